// SPDX-License-Identifier: GPL-2.0

//! Two profiles side by side: as a table, as results, as a chart and as folded stacks.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::tally::{add, Counts, Profile, UNITS};
use crate::measure::chart::{self, Bar, Chart};
use crate::measure::INSTRUCTIONS;
use crate::report::{self, Cell, Table};
use crate::results::Row;

/// A function, or a sum of functions, in both kernels.
type Line = (String, [Counts; 2]);

pub struct Difference<'a> {
    workload: &'a str,
    profiles: &'a [Profile; 2],
    /// The largest change first.
    functions: Vec<Line>,
}

impl<'a> Difference<'a> {
    pub fn new(workload: &'a str, profiles: &'a [Profile; 2]) -> Self {
        let tallies = profiles.each_ref().map(Profile::by_function);
        let mut functions = Vec::from_iter(pair_up(tallies));
        functions.sort_by_key(|(_, [a, b])| Reverse(((b[0] - a[0]).abs(), b[0])));
        Self {
            workload,
            profiles,
            functions,
        }
    }

    /// The first `top` functions, the rest as one line, and the total.
    fn lines(&self, top: usize) -> Vec<Line> {
        let (shown, rest) = self.functions.split_at(top.min(self.functions.len()));
        let mut lines = shown.to_vec();
        if !rest.is_empty() {
            lines.push((format!("({} others)", rest.len()), sum(rest)));
        }
        lines.push(("(total)".into(), sum(&self.functions)));
        lines
    }

    fn each(&self, count: i64) -> f64 {
        self.profiles[0].per_operation(count)
    }

    /// With `absolute`, loads, stores and calls have a column for each kernel too.
    pub fn table(&self, top: usize, absolute: bool) -> Table {
        let [a, b] = self.profiles.each_ref().map(|profile| &profile.kernel);
        let sides = if absolute {
            [a, b, "change"]
        } else {
            ["A", "B", "B-A"]
        };
        let mut headings = vec!["function".to_owned()];
        headings.extend(sides.map(String::from));
        for unit in &UNITS[1..] {
            if absolute {
                headings.extend(sides.map(|side| format!("{unit} {side}")));
            } else {
                headings.push((*unit).into());
            }
        }
        let title = format!("{}: A is {a}, and B is {b}", self.workload);
        let mut table = Table::new(headings).title(title);
        let lines = self.lines(top);
        let mut counts = lines.iter().flat_map(|(_, sides)| sides.as_flattened());
        let fractions = counts.any(|&count| self.each(count).fract() != 0.0);
        let decimals = |count| usize::from(fractions && self.each(count).abs() < 100.0);
        for (name, [a, b]) in lines {
            let mut cells = vec![Cell::from(name)];
            for i in 0..UNITS.len() {
                if absolute || i == 0 {
                    cells.extend([a[i], b[i]].map(|n| Cell::fixed(self.each(n), decimals(n))));
                }
                let change = b[i] - a[i];
                cells.push(Cell::signed(self.each(change), decimals(change)));
            }
            table.row(cells);
        }
        table.note(
            "Kernel instructions in each function itself, per operation. Loads, stores and calls \
             to the function are B-A too.",
        );
        table.note(report::EMULATED_NOTE);
        table
    }

    /// A row for each kernel and function. Each kernel's rows add up to its cost.
    pub fn rows(&self) -> Vec<Row> {
        let mut rows = Vec::new();
        for (name, sides) in &self.functions {
            for (profile, counts) in self.profiles.iter().zip(sides) {
                let mut row = Row::new(&profile.kernel, name, self.each(counts[0]), INSTRUCTIONS);
                for (unit, &count) in UNITS.iter().zip(counts).skip(1) {
                    row.extra.insert((*unit).into(), self.each(count).into());
                }
                rows.push(row);
            }
        }
        rows
    }

    pub fn chart(&self, top: usize) -> Chart {
        let [a, b] = self.profiles.each_ref().map(|profile| &profile.kernel);
        let changed = self.functions.iter().filter(|(_, [a, b])| a[0] != b[0]);
        let group = |(name, [a, b]): Line| {
            let value = self.each(b[0] - a[0]);
            let bar = Bar {
                value,
                label: format!("{value:+.1}"),
                colour: if value > 0.0 {
                    chart::VERMILION
                } else {
                    chart::BLUE
                },
            };
            (name, vec![bar])
        };
        let lines = self.lines(top.min(changed.count()));
        Chart {
            title: format!("{}: from {a} to {b}, by function", self.workload),
            subtitle: "The change in kernel instructions per operation.".into(),
            legend: vec![
                (format!("fewer on {b}"), chart::BLUE),
                (format!("more on {b}"), chart::VERMILION),
            ],
            groups: lines.into_iter().map(group).collect(),
        }
    }

    /// The names and contents of three files for `flamegraph.pl`: one for each kernel, and a
    /// differential one. The counts are for all of the sample's operations.
    pub fn folded(&self) -> [(String, String); 3] {
        let mut texts: [String; 3] = Default::default();
        for (stack, sides) in pair_up(self.profiles.each_ref().map(Profile::by_stack)) {
            let [a, b] = sides.map(|count| count.max(0));
            for (text, count) in texts.iter_mut().zip([a, b]).filter(|side| side.1 > 0) {
                *text += &format!("{stack} {count}\n");
            }
            if a + b > 0 {
                texts[2] += &format!("{stack} {a} {b}\n");
            }
        }
        let [a, b] = self.profiles.each_ref().map(|profile| &profile.kernel);
        let [first, second, both] = texts;
        [
            (format!("{a}.folded"), first),
            (format!("{b}.folded"), second),
            (format!("{a}-to-{b}.folded"), both),
        ]
    }
}

fn pair_up<K: Into<String>, V: Default>(sides: [BTreeMap<K, V>; 2]) -> BTreeMap<String, [V; 2]> {
    let mut pairs = BTreeMap::<String, [V; 2]>::new();
    for (i, side) in sides.into_iter().enumerate() {
        for (key, counts) in side {
            pairs.entry(key.into()).or_default()[i] = counts;
        }
    }
    pairs
}

fn sum(lines: &[Line]) -> [Counts; 2] {
    let mut sum = [Counts::default(); 2];
    for (_, [a, b]) in lines {
        add(&mut sum[0], *a);
        add(&mut sum[1], *b);
    }
    sum
}

#[cfg(test)]
mod tests {
    use super::super::tally::tests::example;
    use super::*;

    #[test]
    fn the_rows_add_up_to_the_total() {
        let profiles = [example("a", 3), example("b", 5)];
        let difference = Difference::new("kill", &profiles);
        let line = |row: &Vec<Cell>| row.iter().map(Cell::display).collect::<Vec<_>>().join(" ");
        assert_eq!(
            Vec::from_iter(difference.table(1, false).rows.iter().map(line)),
            [
                "inner 3 5 +2 +2 +0 +0",
                "(1 others) 1 1 +0 +0 +0 +0",
                "(total) 4 6 +2 +2 +0 +0"
            ]
        );
        assert_eq!(difference.folded()[2].1, "outer 10 10\nouter;inner 30 50\n");
    }
}
