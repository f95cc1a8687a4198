// SPDX-License-Identifier: GPL-2.0

//! The rows that sum up a kernel's costs.

use statrs::statistics::Statistics;

use super::workload;
use crate::results::{Row, INSTRUCTIONS};

/// The row for the geometric mean, and the row for the size of the kernel's text.
pub const MEAN: &str = "geomean";
pub const TEXT: &str = "text";

/// The mean of one kernel's ordinary paths and hackbench, if it has several. The ratio of two
/// such rows is the geometric mean of the ratios.
pub fn geometric_mean(rows: &[Row]) -> Option<Row> {
    let general = rows.iter().filter(|row| workload::is_general(&row.name));
    let mean = general.clone().map(|row| row.value).geometric_mean();
    let exact = general.clone().all(|row| row.exact == Some(true));
    let row = Row::new(&rows.first()?.kernel, MEAN, mean, INSTRUCTIONS).with_exact(exact);
    (general.clone().count() > 1).then(|| row.with_members(general.map(|row| row.name.as_str())))
}

/// One kernel's figures, to show while the others are still to come.
pub fn one_line(kernel: &str, rows: &[Row]) -> String {
    let figure = |row: &Row| format!("{}={}", row.name, (row.value * 100.0).round() / 100.0);
    let figures: Vec<_> = rows.iter().map(figure).collect();
    format!("{kernel}: {}", figures.join(" "))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rows(figures: &[(&str, &str, f64)]) -> Vec<Row> {
        let row = |&(kernel, name, value)| Row::new(kernel, name, value, INSTRUCTIONS);
        figures.iter().map(row).collect()
    }

    #[test]
    fn the_mean_leaves_signals_out() {
        let rows = rows(&[("a", "kill", 1e6), ("a", "open", 4.0), ("a", "stat", 9.0)]);
        assert!((geometric_mean(&rows).unwrap().value - 6.0).abs() < 1e-9);
        assert_eq!(geometric_mean(&rows[..2]), None);
    }
}
