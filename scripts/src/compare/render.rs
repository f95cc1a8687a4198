// SPDX-License-Identifier: GPL-2.0

//! Presents a comparison.

use anyhow::Result;
use indexmap::IndexMap;
use serde::Serialize;
use serde_json::{json, Map};

use super::comparison::Comparison;
use super::difference::{Difference, Verdict};
use crate::measure::estimate::Span;
use crate::report::{self, Cell, Colour, Document, Format, Strip, Table};
use crate::results::{Results, Row};

/// An interval that reaches no further than this, in percent, is always drawn whole.
const MODEST: f64 = 20.0;

impl Difference {
    fn delta(&self) -> Cell {
        match self.delta_percent {
            Some(delta) if delta != 0.0 && delta.abs() < 0.05 => Cell::percent(delta, 3),
            delta => delta.map(|delta| Cell::percent(delta, 1)).into(),
        }
    }

    fn interval(&self) -> Cell {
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
    fn caption(&self) -> String {
        let direction = match self.has_direction {
            true => format!("{} is better", self.better.word()),
            false => "no direction".into(),
        };
        format!(
            "{}, {direction}; n = {} and {}",
            self.unit, self.n_a, self.n_b
        )
    }

    /// How far from zero the delta and its interval go.
    fn size(&self) -> f64 {
        let ends = self.interval_percent.into_iter().flatten();
        ends.chain(self.delta_percent)
            .map(f64::abs)
            .fold(0.0, f64::max)
    }

    fn delta_plot(&self, reach: f64) -> Strip {
        Strip {
            ends: [-reach, reach],
            lanes: vec![(Colour::INK, Vec::from_iter(self.delta_percent))],
            interval: self.interval_percent,
        }
    }

    fn boots_plot(&self, colours: &[Colour]) -> Strip {
        let Span { low, high } = Span::around(self.boots.concat());
        Strip {
            ends: [low, high],
            lanes: colours.iter().copied().zip(self.boots.clone()).collect(),
            interval: None,
        }
    }
}

impl Comparison {
    pub fn render(&self, format: Format) -> Result<String> {
        self.document()?.render(format)
    }

    pub fn print(&self, format: Format) -> Result<()> {
        self.document()?.print(format)
    }

    pub(crate) fn document(&self) -> Result<Document> {
        let [a, b] = &self.labels;
        Document::new("B against A")
            .texts([format!("A: {a}"), format!("B: {b}")])
            .warnings(&self.warnings)
            .tables(self.tables())
            .texts(self.notes())
            .sheet(self.sheet())
            .data(&self.record())
    }

    /// How to read the table.
    fn notes(&self) -> Vec<String> {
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
            notes.push("An exact count repeats, and needs no interval.".into());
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
        let reach = report::reach(self.rows.iter().map(Difference::size), MODEST);
        let reach = reach.ceil().max(1.0);
        let kernels = self
            .labels
            .each_ref()
            .map(|label| label.split(' ').next().unwrap_or(label));
        let colours = Colour::of_kernels(&kernels);
        let mut tables = IndexMap::new();
        for row in &self.rows {
            let plots = ["delta and interval, %", "each boot: A above, B below"];
            let table = tables.entry(row.caption()).or_insert_with(|| Table {
                plots: plots.map(|heading| (heading.into(), Vec::new())).into(),
                ..Table::new(["", "A", "B", "delta", "95% interval", "verdict"])
                    .title(row.caption())
            });
            let same = row.exact && row.a == row.b;
            let verdict = match (same, row.has_direction) {
                (true, _) => "the same",
                (_, false) => "none",
                _ => row.verdict.word(),
            };
            table.row([
                row.name.as_str().into(),
                row.a.into(),
                row.b.into(),
                row.delta(),
                row.interval(),
                verdict.into(),
            ]);
            table.plots[0].1.push(row.delta_plot(reach));
            table.plots[1].1.push(row.boots_plot(&colours));
        }
        tables.into_values().collect()
    }

    fn sheet(&self) -> Table {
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
        table
    }

    fn record(&self) -> impl Serialize + '_ {
        #[derive(Serialize)]
        struct ComparisonRecord<'a> {
            #[serde(flatten)]
            results: Results,
            comparisons: &'a [Difference],
            warnings: &'a [String],
        }

        let mut rows = Vec::new();
        for row in &self.rows {
            for ((kernel, centre), boots) in [("A", row.a), ("B", row.b)].iter().zip(&row.boots) {
                let result = Row::new(kernel, &row.name, *centre, &row.unit).with_exact(row.exact);
                let result = match row.has_direction {
                    true => result.with("better", row.better.word()),
                    false => result,
                };
                rows.push(Row {
                    samples: boots.clone(),
                    ..result
                });
            }
        }
        let kernels = json!({"A": self.labels[0], "B": self.labels[1]});
        let mut environment = Map::from_iter([("kernels".into(), kernels)]);
        environment.extend((self.emulated).map(|it| ("emulated".into(), it.into())));
        ComparisonRecord {
            results: Results::new(environment, rows),
            comparisons: &self.rows,
            warnings: &self.warnings,
        }
    }
}
