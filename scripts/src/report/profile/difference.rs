// SPDX-License-Identifier: GPL-2.0

//! Two profiles side by side: as a document, as a chart and as folded stacks.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::{Map, Value};

use crate::measure::estimate::{self, models};
use crate::measure::profile::{Profile, Tally};
use crate::measure::Event;
use crate::report::{self, Bar, Cell, Chart, Colour, Document, FigureChoice, Metric, Table};
use crate::results::{Results, Row};

/// A function, or a sum of functions, in both kernels.
type Pair<'a> = (&'a str, [Tally; 2]);

pub struct ProfileDifference<'a> {
    workload: &'a str,
    profiles: &'a [Profile; 2],
    event: Event,
    inclusive: bool,
    /// The largest change in `event` first.
    functions: Vec<Pair<'a>>,
}

impl<'a> ProfileDifference<'a> {
    pub fn new(
        workload: &'a str,
        profiles: &'a [Profile; 2],
        event: Event,
        inclusive: bool,
    ) -> Self {
        let view = if inclusive {
            Profile::inclusive
        } else {
            Profile::by_function
        };
        let mut functions = Vec::from_iter(pair_up(profiles.each_ref().map(view)));
        if inclusive {
            // What was renamed or inlined is then compared as a part of its callers.
            functions.retain(|(_, sides)| !sides.contains(&Tally::default()));
        }
        functions.sort_by_key(|(_, sides)| {
            let [a, b] = sides.map(|tally| tally.of(event));
            Reverse(((b - a).abs(), b))
        });
        Self {
            workload,
            profiles,
            event,
            inclusive,
            functions,
        }
    }

    pub fn document(
        &self,
        top: usize,
        figures: &FigureChoice,
        mut environment: Map<String, Value>,
    ) -> Result<Document> {
        let mut rows = Vec::new();
        for (name, sides) in &self.functions {
            for (profile, tally) in self.profiles.iter().zip(sides) {
                let row = self
                    .row(&profile.kernel, name, tally)
                    .with_exact(profile.exact);
                let cycles = serde_json::to_value(figures.weights.cycles(&row))?;
                rows.push(row.with("estimated_cycles", cycles));
            }
        }
        environment.insert("inclusive".into(), self.inclusive.into());
        let [a, b] = self
            .profiles
            .each_ref()
            .map(|profile| report::number(profile.user));
        let scope = match self.inclusive {
            true => "each function that both kernels run, with all that it calls",
            false => "each function itself",
        };
        let about = format!(
            "Kernel {} in {scope}, per operation. The other columns are B-A too. User space ran \
             {a} instructions on A, and {b} on B.",
            self.label()
        );
        let mut shown = figures.others([&self.row("", "", &Tally::default())]);
        shown.push(Metric::Event(self.event.key().into()));
        Document::new(self.title())
            .table(self.table(top, figures))
            .chart(self.chart(top))
            .text(about)
            .texts(figures.notes(&shown))
            .text(report::EMULATED_NOTE)
            .sheet(self.sheet(top))
            .results(&Results::new(environment, rows))
    }

    fn label(&self) -> String {
        models::label(self.event.key())
    }

    fn title(&self) -> String {
        let [a, b] = self.kernels();
        format!("{}: A is {a}, and B is {b}", self.workload)
    }

    fn kernels(&self) -> [&str; 2] {
        self.profiles.each_ref().map(|profile| &*profile.kernel)
    }

    /// The first `top` functions, the rest as one line if they add up, and the total.
    fn lines(&self, top: usize) -> Vec<(String, [Tally; 2])> {
        let (shown, rest) = self.functions.split_at(top.min(self.functions.len()));
        let mut lines = Vec::from_iter(shown.iter().map(|&(name, sides)| (name.into(), sides)));
        if !rest.is_empty() && !self.inclusive {
            let sums = [0, 1].map(|i| rest.iter().map(|(_, sides)| sides[i]).sum());
            lines.push((format!("({} others)", rest.len()), sums));
        }
        let total = |profile: &Profile| profile.by_function().into_values().sum();
        lines.push(("(total)".into(), self.profiles.each_ref().map(total)));
        lines
    }

    fn each(&self, count: i64) -> f64 {
        self.profiles[0].per_operation(count)
    }

    /// Its `calls` are to the function; those in `events` are by it.
    fn row(&self, kernel: &str, name: &str, tally: &Tally) -> Row {
        let each = |event| self.each(tally.of(event));
        (self.profiles[0].row(kernel, name, tally))
            .with("loads", each(Event::Load))
            .with("stores", each(Event::Store))
            .with("calls", self.each(tally.called))
    }

    fn table(&self, top: usize, figures: &FigureChoice) -> Table {
        let metrics = figures.others([&self.row("", "", &Tally::default())]);
        let heading = |metric: &Metric| match metric {
            Metric::Estimate => estimate::HEADING.into(),
            _ => metric.label(),
        };
        let headings = ["function", "A", "B", "B-A"].map(String::from);
        let mut table = Table::new(headings.into_iter().chain(metrics.iter().map(heading)));
        for (name, [a, b]) in self.lines(top) {
            let change = self.row("", "", &(b - a));
            let cell = |metric: &Metric| match metric {
                Metric::Estimate => Cell::from(figures.weights.cycles(&change).map(cycles)),
                _ => metric.count(&change).map(signed).into(),
            };
            let [a, b] = [a, b].map(|tally| self.each(tally.of(self.event)));
            let counts = [name.into(), plain(a), plain(b), signed(b - a)];
            table.row(counts.into_iter().chain(metrics.iter().map(cell)));
        }
        table.short_names = !figures.all_events;
        table.title(self.title())
    }

    /// Every event, for each kernel and as a change.
    fn sheet(&self, top: usize) -> Table {
        // `None` stands for the calls to a function.
        let mut columns = vec![
            Some(Event::Instruction),
            Some(Event::Load),
            Some(Event::Store),
            None,
        ];
        let others = Event::ALL
            .map(Some)
            .into_iter()
            .filter(|event| !columns.contains(event));
        columns.extend(Vec::from_iter(others));

        let [a, b] = self.kernels();
        let headings = columns.iter().flat_map(|column| {
            [a, b, "change"].map(|side| match column {
                Some(Event::Instruction) => side.to_owned(),
                Some(Event::Call) => format!("calls made {side}"),
                Some(event) => format!("{} {side}", models::label(event.key())),
                None => format!("calls {side}"),
            })
        });
        let mut sheet = Table::new(["function".into()].into_iter().chain(headings));
        for (name, sides) in self.lines(top) {
            let cells = columns.iter().flat_map(|column| {
                let [a, b] =
                    sides.map(|tally| column.map_or(tally.called, |event| tally.of(event)));
                [a, b, b - a].map(|count| Cell::from(self.each(count)))
            });
            sheet.row([name.into()].into_iter().chain(cells));
        }
        sheet
    }

    pub fn chart(&self, top: usize) -> Chart {
        let [a, b] = self.kernels();
        let change = |[a, b]: [Tally; 2]| self.each((b - a).of(self.event));
        let changed = self
            .functions
            .iter()
            .filter(|(_, sides)| change(*sides) != 0.0);
        let group = |(name, sides)| {
            let value = change(sides);
            (name, vec![Bar::change(value, format!("{value:+.1}"))])
        };
        Chart {
            title: format!("{}: from {a} to {b}, by function", self.workload),
            subtitle: format!("The change in kernel {} per operation.", self.label()),
            legend: vec![
                (format!("fewer on {b}"), Colour::BLUE),
                (format!("more on {b}"), Colour::VERMILION),
            ],
            groups: self
                .lines(top.min(changed.count()))
                .into_iter()
                .map(group)
                .collect(),
            caveat: Chart::EMULATED.into(),
        }
    }

    /// Three files for `flamegraph.pl`: one for each kernel, and a differential one. The counts
    /// are for all of the sample's operations.
    pub fn folded(&self) -> [String; 3] {
        let mut texts: [String; 3] = Default::default();
        for (stack, sides) in pair_up(self.profiles.each_ref().map(Profile::by_stack)) {
            let stack = stack.join(";");
            let [a, b] = sides.map(|tally| tally.of(self.event).max(0));
            for (text, count) in texts.iter_mut().zip([a, b]).filter(|side| side.1 > 0) {
                *text += &format!("{stack} {count}\n");
            }
            if a + b > 0 {
                texts[2] += &format!("{stack} {a} {b}\n");
            }
        }
        texts
    }
}

fn decimals(count: f64) -> usize {
    usize::from(count.fract() != 0.0 && count.abs() < 100.0)
}

pub(super) fn plain(count: f64) -> Cell {
    Cell::fixed(count, decimals(count))
}

fn signed(count: f64) -> Cell {
    Cell::signed(count, decimals(count))
}

/// A hyphen between the ends of a range would read as a sign.
fn cycles(change: estimate::Span) -> Cell {
    let [low, high] = [change.low, change.high].map(|end| end.round() + 0.0);
    let shown = match low == high {
        true => format!("{low:+}"),
        false => format!("{low:+}..{high:+}"),
    };
    Cell::shown(high, shown)
}

fn pair_up<K: Ord>(sides: [BTreeMap<K, Tally>; 2]) -> BTreeMap<K, [Tally; 2]> {
    let mut pairs = BTreeMap::<K, [Tally; 2]>::new();
    for (i, side) in sides.into_iter().enumerate() {
        for (key, tally) in side {
            pairs.entry(key).or_default()[i] = tally;
        }
    }
    pairs
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::measure::profile::example;

    fn lines(profiles: &[Profile; 2], inclusive: bool, top: usize) -> Vec<String> {
        let figures = FigureChoice::default();
        let difference = ProfileDifference::new("kill", profiles, Event::Instruction, inclusive);
        let line = |row: &Vec<Cell>| Vec::from_iter(row[..4].iter().map(Cell::display)).join(" ");
        difference
            .table(top, &figures)
            .rows
            .iter()
            .map(line)
            .collect()
    }

    #[test]
    fn the_rows_add_up_to_the_total() {
        let profiles = [example("a", "inner", 3), example("b", "inner", 5)];
        let expected = ["inner 3 5 +2", "(1 others) 1 1 +0", "(total) 4 6 +2"];
        assert_eq!(lines(&profiles, false, 1), expected);
        let difference = ProfileDifference::new("kill", &profiles, Event::Instruction, false);
        assert_eq!(difference.folded()[2], "outer 10 10\nouter;inner 30 50\n");
        let headings = "function,a,b,change,loads a,loads b,loads change,stores a";
        assert!(difference.sheet(1).headings.join(",").starts_with(headings));
    }

    #[test]
    fn a_renamed_function_is_compared_within_its_caller() {
        let profiles = [example("a", "old", 30), example("b", "new", 32)];
        assert_eq!(
            lines(&profiles, false, 9)[..2],
            ["new 0 32 +32", "old 30 0 -30"]
        );
        assert_eq!(
            lines(&profiles, true, 9),
            ["outer 31 33 +2", "(total) 31 33 +2"]
        );
    }
}
