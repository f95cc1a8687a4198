// SPDX-License-Identifier: GPL-2.0

//! What an experiment found, as a document.

use std::path::Path;

use anyhow::Result;
use statrs::statistics::Statistics;

use super::Rule;
use crate::{
    compare::{
        stats::{self, Estimate},
        Assumptions, Comparison, Side,
    },
    report::{Cell, Document, Table},
    results::Row,
};

const CAVEAT: &str = "this is an emulator result: the host's scheduler stands in for the \
    hypervisor, and the rates say nothing of POWER hardware";

/// The columns of means: heading, rule, field and decimals.
const MEANS: [(&str, Rule, &str, usize); 5] = [
    ("steal %, off", Rule::Off, "steal_percent", 1),
    ("on", Rule::On, "steal_percent", 1),
    ("CPU time, off", Rule::Off, "cpu_time", 2),
    ("on", Rule::On, "cpu_time", 2),
    ("CPUs in use, on", Rule::On, "cpus_in_use", 1),
];

pub struct Findings {
    rows: Vec<Row>,
    /// The policy on against off.
    comparison: Comparison,
}

/// The policy's gain in percent of the plain rule's, if that has been shown to gain.
fn gain_kept(on: &Estimate, plain: &Estimate) -> Option<f64> {
    let [least, _] = plain.interval_percent?;
    (least > 0.0).then_some(100.0 * on.delta_percent? / plain.delta_percent?)
}

/// A change, and its interval.
fn cells(change: &Estimate) -> [Cell; 2] {
    let delta = change.delta_percent.map(|delta| Cell::percent(delta, 1));
    let ends = |[low, high]: [f64; 2]| Cell::shown(high - low, format!("{low:+.1}..{high:+.1}"));
    [delta.into(), change.interval_percent.map(ends).into()]
}

impl Findings {
    /// `dir` holds the same rows, a file for each boot.
    pub(super) fn new(dir: &Path, rows: Vec<Row>) -> Result<Self> {
        let side = |rule: Rule| -> Result<_> {
            let (label, side) = (rule.label(), Side::load(&dir.join(rule.to_string()), None)?);
            Ok(Side { label, ..side })
        };
        let (off, on) = (side(Rule::Off)?, side(Rule::On)?);
        let mut comparison = Comparison::new(&off, &on, &Assumptions::default())?;
        comparison.warnings.push(CAVEAT.into());
        Ok(Self { rows, comparison })
    }

    pub fn comparison(&self) -> Result<Document> {
        self.comparison.document()
    }

    /// The tables that go with the comparison.
    pub fn details(&self) -> [Table; 2] {
        [self.changes(), self.means()]
    }

    fn loads(&self) -> impl Iterator<Item = &str> {
        self.comparison.rows.iter().map(|row| row.name.as_str())
    }

    fn boots<'a>(&'a self, load: &'a str, rule: Rule) -> impl Iterator<Item = &'a Row> {
        let label = rule.label();
        (self.rows.iter()).filter(move |row| row.name == load && row.kernel == label)
    }

    /// CPU time is the steadier figure, as it does not follow the speed of the host.
    fn changes(&self) -> Table {
        let headings = ["", "rate", "interval", "CPU time", "interval", "% kept"];
        let mut table = Table::new(headings).title("Against the policy off");
        for load in self.loads() {
            let change = |rule, figure: fn(&Row) -> Option<f64>| {
                let of = |rule| Vec::from_iter(self.boots(load, rule).filter_map(figure));
                let boots = of(rule);
                (!boots.is_empty()).then(|| stats::estimate(&of(Rule::Off), &boots))
            };
            let rate = |rule| change(rule, |row| Some(row.value));
            for rule in [Rule::On, Rule::Plain] {
                let time = change(rule, |row| row.number("cpu_time"));
                let (Some(own), Some(time)) = (rate(rule), time) else {
                    continue;
                };
                let plain = rate(Rule::Plain).filter(|_| rule == Rule::On);
                let kept = plain.and_then(|plain| gain_kept(&own, &plain));
                let mut row = vec![format!("{load}, {rule}").into()];
                row.extend([cells(&own), cells(&time)].into_iter().flatten());
                row.push(kept.map(|kept| Cell::fixed(kept, 0)).into());
                table.row(row);
            }
        }
        table.note("Intervals are 95%. With --plain, the last column is the part of its gain.");
        table
    }

    /// What the policy changed, whatever came of it.
    fn means(&self) -> Table {
        let headings = [""].into_iter().chain(MEANS.map(|column| column.0));
        let mut table = Table::new(headings).title("Means for a measured guest");
        for load in self.loads() {
            let means = MEANS.map(|(_, rule, field, decimals)| {
                let boots = self.boots(load, rule).filter_map(|row| row.number(field));
                Cell::fixed(boots.mean(), decimals)
            });
            table.row([load.into()].into_iter().chain(means));
        }
        table.note("Steal is a share of all its CPUs' time. CPU time is in host CPUs.");
        table
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_gain_that_has_been_shown_can_be_kept() {
        let against_off = |rate: f64| stats::estimate(&[99.0, 101.0], &[0.99 * rate, 1.01 * rate]);
        let kept = |on, plain| gain_kept(&against_off(on), &against_off(plain)).map(f64::round);
        assert_eq!(kept(250.0, 300.0), Some(75.0));
        assert_eq!(kept(250.0, 101.0), None);
        assert_eq!(kept(95.0, 50.0), None);
    }
}
