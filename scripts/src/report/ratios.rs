// SPDX-License-Identifier: GPL-2.0

//! The table of kernels: each figure, and its ratio to a baseline.

use indexmap::IndexMap;

use super::cell::{fixed, signed};
use super::grid::GridLine;
use super::metric::all_ratio;
use super::{format, number, Bar, Cell, Chart, Colour, FigureChoice, Grid, Metric, Table};
use crate::measure::Event;
use crate::results::{Row, INSTRUCTIONS};

/// `floor` with the patches that help any kernel: a second baseline.
const GENERAL: &str = "floor-general";
/// Samples that differ by more than this are reported.
const STEADY_PERCENT: f64 = 0.1;
/// Where functions happen to lie moves a count of misses by tens, so a small one gets no ratio.
const FEWEST_MISSES: f64 = 200.0;

/// Lines that share a unit and a baseline.
pub struct Section<'a> {
    grid: &'a Grid<'a>,
    unit: &'a str,
    baseline: usize,
    lines: Vec<&'a GridLine<'a>>,
}

/// Divides the grid, so that no ratio crosses units, and a line that the baseline lacks has ratios
/// to another kernel.
pub fn sections<'a>(grid: &'a Grid<'a>, chosen: Option<&str>) -> Vec<Section<'a>> {
    let mut groups = IndexMap::<_, Vec<_>>::new();
    for line in &grid.lines {
        let baseline = grid.baseline(chosen, |column| line.rows[column].is_some());
        let key = (line.unit, baseline.expect("a line has a row"));
        groups.entry(key).or_default().push(line);
    }
    let section = |((unit, baseline), lines)| Section {
        grid,
        unit,
        baseline,
        lines,
    };
    groups.into_iter().map(section).collect()
}

fn ratio(figure: f64, base: f64) -> Option<f64> {
    Some(figure / base).filter(|ratio| base > 0.0 && ratio.is_finite())
}

/// A figure, and its ratio in brackets.
fn bracketed(figure: f64, ratio: Option<f64>) -> Cell {
    match ratio {
        Some(ratio) => Cell::shown(figure, format!("{} ({})", number(figure), fixed(ratio, 3))),
        None => figure.into(),
    }
}

fn brief(count: f64) -> String {
    fixed(count, usize::from(count.fract() != 0.0 && count < 100.0))
}

/// The row that `row` has a ratio to: the line's in `column`, unless that is itself.
fn base<'a>(line: &GridLine<'a>, column: usize, row: &Row) -> Option<&'a Row> {
    line.rows[column].filter(|base| base.kernel != row.kernel)
}

impl<'a> Section<'a> {
    fn baseline_name(&self) -> &str {
        self.grid.kernels[self.baseline]
    }

    /// A table of the labelled rows that have a cell, and of the kernels that have one.
    fn table(
        &self,
        title: String,
        rows: impl Iterator<Item = (String, Vec<Cell>)>,
    ) -> Option<Table> {
        let filled = |cell: &Cell| *cell != Cell::Missing;
        let rows = Vec::from_iter(rows.filter(|(_, cells)| cells.iter().any(filled)));
        let columns = 0..self.grid.kernels.len();
        let columns = Vec::from_iter(columns.filter(|&i| rows.iter().any(|row| filled(&row.1[i]))));
        let kernels = columns.iter().map(|&i| self.grid.kernels[i]);
        let mut table = Table::new(["name"].into_iter().chain(kernels)).title(title);
        for (label, cells) in rows {
            let cells = columns.iter().map(|&i| cells[i].clone());
            table.row([label.into()].into_iter().chain(cells));
        }
        (!table.rows.is_empty()).then_some(table)
    }

    /// A table with a row for each line.
    fn by_line(
        &self,
        title: String,
        cell: impl Fn(&GridLine, &Row) -> Option<Cell>,
    ) -> Option<Table> {
        let cells = |line: &&GridLine| (line.name.to_owned(), line.cells(|row| cell(line, row)));
        self.table(title, self.lines.iter().map(cells))
    }

    pub fn tables(&self, figures: &FigureChoice) -> Vec<Table> {
        let mut tables = self.values();
        tables.extend(self.against_general());
        tables.extend(self.spread());
        tables.extend(self.barriers_and_atomics());
        tables.extend(self.icache_misses());
        tables.extend(self.estimates(figures).filter(|_| figures.estimate));
        tables.extend(
            self.lines
                .iter()
                .flat_map(|line| self.events(line, figures)),
        );
        tables
    }

    /// The ratios are beside the figures if a line has room for both, and else below them.
    fn values(&self) -> Vec<Table> {
        let title = format!("In {}", self.unit);
        let plain = self.by_line(title.clone(), |_, row| Some(row.value.into()));
        let plain = plain.map(|table| self.with_user_share(table));
        let Some(ratios) = self.ratios_to(self.baseline) else {
            return Vec::from_iter(plain);
        };
        let title = format!("{title}, with the ratio to {}", self.baseline_name());
        let both = self.by_line(title, |line, row| {
            let base = base(line, self.baseline, row);
            Some(bracketed(
                row.value,
                base.and_then(|base| ratio(row.value, base.value)),
            ))
        });
        match both
            .map(|table| self.with_user_share(self.with_all_ratios(table)))
            .filter(format::fits)
        {
            Some(both) => vec![both],
            None => Vec::from_iter(
                [plain, Some(ratios), self.all_ratios()]
                    .into_iter()
                    .flatten(),
            ),
        }
    }

    /// The ratio to the baseline of a row's instructions, with those of user space.
    fn all_ratio(&self, line: &GridLine, row: &Row) -> Option<Cell> {
        let base = base(line, self.baseline, row)?;
        all_ratio((self.grid, base), (self.grid, row)).map(|ratio| Cell::fixed(ratio, 3))
    }

    fn all_ratios(&self) -> Option<Table> {
        let (what, baseline) = (Metric::All.label(), self.baseline_name());
        let title = format!("Ratio of {what} together to {baseline}");
        self.by_line(title, |line, row| self.all_ratio(line, row))
    }

    /// Adds a column after each kernel's, to a table that has a row for every line.
    fn with_all_ratios(&self, mut table: Table) -> Table {
        let before = table.headings.len();
        for place in (1..before).rev() {
            let column = self.grid.column(&table.headings[place]);
            let cell = |line: &&GridLine| self.all_ratio(line, line.rows[column?]?);
            let cells = self.lines.iter().map(cell).collect();
            table.insert_column(place + 1, &Metric::All.to_string(), cells);
        }
        if table.headings.len() > before {
            table.note(format!(
                "all is the ratio of {} together, for the kernel on its left.",
                Metric::All.label()
            ));
        }
        table
    }

    /// Adds a column to a table that has a row for every line.
    fn with_user_share(&self, mut table: Table) -> Table {
        let share = |line: &&GridLine| {
            let row = line.rows[self.baseline]?;
            let percent = 100.0 * ratio(row.user()?, row.user()? + row.value)?;
            Some(Cell::shown(percent, fixed(percent, 0) + "%"))
        };
        let shares = Vec::from_iter(self.lines.iter().map(share));
        if table.insert_column(table.headings.len(), "user", shares) {
            table.note(format!(
                "user is the share of all instructions on {} that ran in user space.",
                self.baseline_name()
            ));
        }
        table
    }

    fn ratios_to(&self, column: usize) -> Option<Table> {
        let title = format!("Ratio to {}", self.grid.kernels[column]);
        self.by_line(title, |line, row| {
            Some(Cell::fixed(
                ratio(row.value, base(line, column, row)?.value)?,
                3,
            ))
        })
    }

    fn against_general(&self) -> Option<Table> {
        let general = self.grid.column(GENERAL);
        self.ratios_to(general.filter(|&column| column != self.baseline)?)
    }

    fn spread(&self) -> Option<Table> {
        let title = "Lowest and highest sample, in percent from the median";
        self.by_line(title.into(), |_, row| {
            let offset = |key| Some((ratio(row.number(key)?, row.value)? - 1.0) * 100.0);
            let (low, high) = (offset("min")?, offset("max")?);
            let shown = format!("{} {}", signed(low, 1), signed(high, 1));
            (high - low > STEADY_PERCENT).then(|| Cell::shown(high - low, shown))
        })
    }

    fn barriers_and_atomics(&self) -> Option<Table> {
        let title = "Barriers (sync, lwsync, isync) / atomics (larx)";
        self.by_line(title.into(), |_, row| {
            let (barriers, atomics) = (Metric::Barriers.count(row)?, Metric::Atomics.count(row)?);
            Some(Cell::shown(
                barriers,
                format!("{} / {}", brief(barriers), brief(atomics)),
            ))
        })
    }

    fn icache_misses(&self) -> Option<Table> {
        let misses = |row: &Row| row.event(Event::IcacheMiss.key());
        let title = "Instruction-cache misses (model)";
        let mut table = self.by_line(title.into(), |line, row| {
            let base = base(line, self.baseline, row).and_then(misses);
            let own = misses(row)?;
            let shown = brief((own * 10.0).round() / 10.0 + 0.0);
            Some(match base.filter(|&base| base >= FEWEST_MISSES) {
                Some(base) => Cell::shown(own, format!("{shown} ({})", fixed(own / base, 2))),
                None => Cell::shown(own, shown),
            })
        })?;
        if table.headings.len() > 2 {
            table.note(format!(
                "A ratio to {} is given where it has {FEWEST_MISSES} misses or more.",
                self.baseline_name()
            ));
        }
        Some(table)
    }

    fn estimates(&self, figures: &FigureChoice) -> Option<Table> {
        let title = format!("Estimated cycles on {}", self.baseline_name());
        let mut table = self.by_line(title, |line, row| match base(line, self.baseline, row) {
            Some(base) => Some(Cell::range(
                figures.cycles_ratio((self.grid, base), (self.grid, row))?,
                2,
            )),
            None => Some(Cell::range(figures.cycles((self.grid, row))?, 0)),
        })?;
        if table.headings.len() > 2 {
            table.title = table.title.map(|title| title + ", and the ratio to them");
        }
        table.note(figures.weights.note());
        Some(table)
    }

    fn events(&self, line: &GridLine, figures: &FigureChoice) -> Option<Table> {
        let cells = |event: Metric| (event.label(), line.cells(|row| event.count(row)));
        let events = figures.events(line.rows.iter().flatten().copied());
        let title = format!("Events of {}", line.name);
        self.table(title, events.into_iter().map(cells))
    }

    /// Each kernel's counts, in percent above the baseline's.
    pub fn chart(&self, emulated: bool) -> Option<Chart> {
        let lines = self.lines.iter().filter(|_| self.unit == INSTRUCTIONS);
        let percent = |line: &GridLine, column: usize| {
            let row = line.rows[column]?;
            Some((ratio(row.value, base(line, self.baseline, row)?.value)? - 1.0) * 100.0)
        };
        let drawn = |&column: &usize| lines.clone().any(|line| percent(line, column).is_some());
        let columns = Vec::from_iter((0..self.grid.kernels.len()).filter(drawn));
        let names = Vec::from_iter(columns.iter().map(|&column| self.grid.kernels[column]));
        let colours = Colour::of_kernels(&names);
        let group = |line: &&GridLine| {
            let bar = |(&column, &colour)| {
                let value = percent(line, column)?;
                let label = signed(value, 1) + "%";
                Some(Bar {
                    value,
                    label,
                    colour,
                })
            };
            let bars = Vec::from_iter(columns.iter().zip(&colours).filter_map(bar));
            (!bars.is_empty()).then(|| (line.name.to_owned(), bars))
        };
        let groups = Vec::from_iter(lines.filter_map(group));
        let baseline = self.baseline_name();
        (!groups.is_empty()).then(|| Chart {
            title: format!("Kernel instructions, against {baseline}"),
            subtitle: format!("The vertical line is {baseline}. Further left is cheaper."),
            legend: names.into_iter().map(String::from).zip(colours).collect(),
            groups,
            caveat: if emulated { Chart::EMULATED } else { "" }.into(),
        })
    }

    pub fn is_against(&self, kernel: &str) -> bool {
        self.baseline_name() == kernel
    }
}
