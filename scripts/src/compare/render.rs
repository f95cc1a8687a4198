// SPDX-License-Identifier: GPL-2.0

//! Presents a comparison.

use std::collections::HashMap;

use anyhow::Result;
use serde::Serialize;
use serde_json::{json, Map};

use super::comparison::{Comparison, Difference, Verdict};
use super::html;
use crate::report::{self, Cell, Table};
use crate::results::{Results, Row};

/// The value of `--format`: the usual ones, and a page with plots.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    Csv,
    Markdown,
    Html,
}

impl Difference {
    pub(super) fn delta(&self) -> Cell {
        match self.delta_percent {
            Some(delta) if delta != 0.0 && delta.abs() < 0.05 => {
                Cell::shown(delta, format!("{delta:+.3}%"))
            }
            delta => delta.map(Cell::percent).into(),
        }
    }

    pub(super) fn interval(&self) -> Cell {
        let end = |end: f64| match end.abs() {
            ..100.0 => format!("{end:+.1}"),
            100.0..1e5 => format!("{end:+.0}"),
            _ => format!("{end:+.0e}"),
        };
        match self.interval_percent {
            _ if self.exact => "exact".into(),
            Some([low, high]) => Cell::shown(high - low, format!("{}..{}", end(low), end(high))),
            None => Cell::Missing,
        }
    }

    /// The unit, the direction and the number of boots.
    pub(super) fn caption(&self) -> String {
        let (unit, better) = (&self.unit, self.better.word());
        format!(
            "{unit}, {better} is better; n = {} and {}",
            self.n_a, self.n_b
        )
    }
}

impl Comparison {
    pub fn render(&self, format: Format) -> Result<String> {
        match format {
            Format::Text => self.document(report::Format::Text, report::wrap),
            Format::Markdown => self.document(report::Format::Markdown, |text| {
                format!("- {}\n", report::escape_markdown(text))
            }),
            Format::Json => self.json(),
            Format::Csv => self.csv(),
            Format::Html => html::page(self),
        }
    }

    /// Prints the comparison. CSV has no place for warnings, so they go to standard error.
    pub fn print(&self, format: Format) -> Result<()> {
        if format == Format::Csv {
            for warning in &self.warnings {
                eprintln!("lab: warning: {}", report::printable(warning));
            }
        }
        report::print(&self.render(format)?)
    }

    /// How to read the table.
    pub(super) fn notes(&self) -> Vec<String> {
        let any = |test: fn(&Difference) -> bool| self.rows.iter().any(test);
        let tested = self.rows.iter().filter(|row| row.p.is_some()).count();
        let mut notes = vec!["Delta and verdict are B against A, and n counts boots.".to_owned()];
        if tested > 1 {
            notes.push(format!(
                "Verdicts allow for {tested} rows being tested at once; the intervals (Welch, in \
                 percent) are for each row alone."
            ));
        }
        if any(|row| !row.exact && row.n_a.min(row.n_b) < 2) {
            notes.push(
                "One boot says nothing of the noise between boots. A verdict needs at least two \
                 a side, each in a file of its own."
                    .into(),
            );
        }
        if any(|row| row.exact) {
            notes.push("An exact count repeats from boot to boot, and needs no interval.".into());
        }
        if any(|row| row.p.is_some() && row.verdict == Verdict::Inconclusive) {
            notes.push("Inconclusive does not mean equal: see the interval.".into());
        }
        if self.emulated == Some(true) {
            notes.push(report::EMULATED_NOTE.into());
        }
        notes
    }

    /// Rows that share a caption share a table, which leaves room for their names.
    fn tables(&self) -> Vec<Table> {
        let mut index = HashMap::new();
        let mut tables = Vec::new();
        for row in &self.rows {
            let i = *index.entry(row.caption()).or_insert(tables.len());
            if i == tables.len() {
                let mut table = Table::new(["", "A", "B", "delta", "95% interval", "verdict"]);
                table.title = Some(row.caption());
                tables.push(table);
            }
            let (name, verdict) = (row.name.as_str().into(), row.verdict.word().into());
            tables[i].row([
                name,
                row.a.into(),
                row.b.into(),
                row.delta(),
                row.interval(),
                verdict,
            ]);
        }
        tables
    }

    fn document(&self, format: report::Format, line: fn(&str) -> String) -> Result<String> {
        let [a, b] = &self.labels;
        let mut parts = vec![line(&format!("A: {a}")) + &line(&format!("B: {b}"))];
        if !self.warnings.is_empty() {
            let warnings = self
                .warnings
                .iter()
                .map(|w| line(&format!("Warning: {w}.")));
            parts.push(warnings.collect());
        }
        for table in self.tables() {
            parts.push(table.render(format)?);
        }
        parts.push(self.notes().iter().map(|note| line(note)).collect());
        Ok(parts.join("\n"))
    }

    fn csv(&self) -> Result<String> {
        let headings = "name unit better a b n_a n_b delta_percent low_percent high_percent p verdict emulated";
        let mut table = Table::new(headings.split(' '));
        for row in &self.rows {
            let end = |i: usize| row.interval_percent.map(|ends| ends[i]);
            let words = [&row.name, &row.unit, row.better.word()].map(Cell::from);
            let figures = [row.a, row.b, row.n_a as f64, row.n_b as f64].map(Cell::from);
            let test = [row.delta_percent, end(0), end(1), row.p].map(Cell::from);
            let emulated = self.emulated.map(|emulated| emulated.to_string());
            let last = [row.verdict.word().into(), emulated.into()];
            table.row(words.into_iter().chain(figures).chain(test).chain(last));
        }
        table.render(report::Format::Csv)
    }

    fn json(&self) -> Result<String> {
        #[derive(Serialize)]
        struct Document<'a> {
            #[serde(flatten)]
            results: Results,
            comparisons: &'a [Difference],
            warnings: &'a [String],
        }

        let mut rows = Vec::new();
        for row in &self.rows {
            for ((kernel, centre), boots) in [("A", row.a), ("B", row.b)].iter().zip(&row.boots) {
                let mut result = Row::new(kernel, &row.name, *centre, &row.unit);
                result.extra.insert("better".into(), json!(row.better));
                result.extra.insert("samples".into(), json!(boots));
                rows.push(result);
            }
        }
        let mut environment = Map::new();
        environment.insert(
            "kernels".into(),
            json!({"A": self.labels[0], "B": self.labels[1]}),
        );
        environment.extend(
            self.emulated
                .map(|emulated| ("emulated".into(), emulated.into())),
        );
        report::json(&Document {
            results: Results::new(environment, rows),
            comparisons: &self.rows,
            warnings: &self.warnings,
        })
    }
}
