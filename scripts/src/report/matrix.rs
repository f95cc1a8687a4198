// SPDX-License-Identifier: GPL-2.0

//! Shows results with a row for each name and a column for each kernel.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use anyhow::Result;

use super::{Cell, Format, Table};
use crate::results::Results;

/// Goes beside every table of emulated figures.
pub const EMULATED_NOTE: &str = "Measured under emulation. Instructions are not cycles: they miss \
    store forwarding, cache misses and SMT contention. Emulated time says nothing of hardware speed.";

pub fn is_emulated(results: &Results) -> bool {
    results.environment.get("emulated") == Some(&true.into())
}

fn distinct<T: Copy + Eq + Hash>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut seen = HashSet::new();
    items.filter(|item| seen.insert(*item)).collect()
}

/// Makes the name-by-kernel table, in order of first appearance.
///
/// With a `baseline` kernel, the other kernels' figures carry their ratio to it.
pub fn results_table(results: &Results, baseline: Option<&str>) -> Table {
    let rows = &results.results;
    let kernels = distinct(rows.iter().map(|row| row.kernel.as_str()));
    let names = distinct(rows.iter().map(|row| (&*row.name, &*row.unit)));
    let units = distinct(names.iter().map(|&(_, unit)| unit));
    let values: HashMap<_, _> = rows
        .iter()
        .map(|row| ((&*row.name, &*row.unit, &*row.kernel), row.value))
        .collect();
    let baseline = baseline.filter(|kernel| kernels.contains(kernel) && kernels.len() > 1);

    let mut headings = vec!["name"];
    headings.extend((units.len() > 1).then_some("unit"));
    let keys = headings.len();
    let mut table = Table::new(headings.into_iter().chain(kernels.iter().copied())).keys(keys);
    for (name, unit) in names {
        let value = |kernel: &str| values.get(&(name, unit, kernel)).copied();
        let base = baseline.and_then(value).filter(|&base| base > 0.0);
        let figures = kernels.iter().map(|&kernel| match (value(kernel), base) {
            (Some(value), Some(base)) if Some(kernel) != baseline => Cell::shown(
                value,
                format!("{} ({:.3})", super::number(value), value / base),
            ),
            (value, _) => value.into(),
        });
        table.row(
            [name, unit]
                .map(Cell::from)
                .into_iter()
                .take(keys)
                .chain(figures),
        );
    }
    if let [unit] = units[..] {
        table.note(format!("Unit: {unit}."));
    }
    if let Some(baseline) = baseline {
        table.note(format!("In brackets: the ratio to {baseline}."));
    }
    if is_emulated(results) {
        table.note(EMULATED_NOTE);
    }
    table
}

/// JSON is the result format and CSV has a line for each result. Text and Markdown are
/// [`results_table`], with ratios to `floor` when it is there.
pub fn render_results(results: &Results, format: Format) -> Result<String> {
    match format {
        Format::Json => super::json(results),
        Format::Csv => {
            let mut table = Table::new(["kernel", "name", "value", "unit"]);
            for row in &results.results {
                let [kernel, name, unit] = [&*row.kernel, &row.name, &row.unit].map(Cell::from);
                table.row([kernel, name, row.value.into(), unit]);
            }
            table.render(format)
        }
        Format::Text | Format::Markdown => results_table(results, Some("floor")).render(format),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::results::Row;

    #[test]
    fn ratios_gaps_and_the_emulation_note() {
        let rows = [
            ("floor", "kill", 800.0),
            ("stock", "kill", 1000.0),
            ("stock", "rcu", 33.0),
        ];
        let rows = rows.map(|(kernel, name, value)| Row::new(kernel, name, value, "instructions"));
        let mut results = Results::new(Default::default(), rows.to_vec());
        let text = render_results(&results, Format::Text).unwrap();
        assert!(
            text.contains("kill    800  1000 (1.250)\nrcu       -            33\n"),
            "{text}"
        );
        assert!(!text.contains("not cycles"));

        results.environment.insert("emulated".into(), true.into());
        let text = render_results(&results, Format::Text).unwrap();
        assert!(text.contains("not cycles"));
    }
}
