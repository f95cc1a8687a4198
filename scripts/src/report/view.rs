// SPDX-License-Identifier: GPL-2.0

//! How a command shows and judges results from several kernels.

#[cfg(test)]
mod tests;

use std::{collections::HashMap, path::PathBuf, process::ExitCode};

use anyhow::Result;

use super::metric::Placed;
use super::ratios::{sections, Section};
use super::{
    number, Cell, Chart, Document, Excess, FigureArgs, FigureChoice, Format, Grid, Metric,
};
use super::{Table, Threshold, EMULATED_NOTE};
use crate::build::Spec;
use crate::measure::estimate::models;
use crate::results::{Results, Row, INSTRUCTIONS};

/// A modelled event can be next to nothing on both sides, as a cache fills or a branch is learned.
/// A threshold ignores a change of less than this many in an operation.
const LEAST_MODELLED_CHANGE: f64 = 0.5;

#[derive(clap::Args)]
pub struct ViewArgs {
    /// The kernel that ratios are to [default: lts, else floor, else the first]
    #[arg(long, value_name = "K")]
    baseline: Option<String>,

    #[command(flatten)]
    figures: FigureArgs,

    /// Exit with 1 if a count is more than PERCENT above the baseline's
    #[arg(long, value_name = "PERCENT", allow_negative_numbers = true)]
    fail_above: Option<Threshold>,

    /// What --fail-above judges: instructions, all (with those of user space), barriers, atomics,
    /// estimate (the top of its range) or an event, such as icache_misses (a model); repeat for more
    #[arg(long, value_name = "FIGURE", value_delimiter = ',')]
    #[arg(default_value = INSTRUCTIONS, requires = "fail_above")]
    judge: Vec<Metric>,

    /// For --fail-above, compare each kernel with itself in this saved JSON instead
    #[arg(long, value_name = "FILE", requires = "fail_above")]
    against: Option<PathBuf>,

    /// Draw the ratios as an SVG bar chart
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,

    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
}

/// [`ViewArgs`], with the files that they name.
pub struct View<'a> {
    args: &'a ViewArgs,
    figures: FigureChoice,
    against: Option<Results>,
}

impl ViewArgs {
    /// Like [`Self::open`], for a column for each of `specs`.
    pub fn open_for(&self, specs: &[Spec]) -> Result<View<'_>> {
        self.open(&Vec::from_iter(specs.iter().map(|spec| &*spec.kernel)))
    }

    /// Refuses bad options before time is spent on measuring `kernels`. If the results are saved
    /// ones, `kernels` is empty.
    pub fn open(&self, kernels: &[&str]) -> Result<View<'_>> {
        let needs_two =
            self.chart.is_some() || (self.fail_above.is_some() && self.against.is_none());
        if needs_two && kernels.len() == 1 {
            refuse!("--chart compares two or more kernels, as does --fail-above without --against");
        }
        if !kernels.is_empty() {
            self.check_baseline(kernels)?;
        }
        self.chart.as_deref().map(Chart::check_path).transpose()?;
        Ok(View {
            args: self,
            figures: self.figures.open()?,
            against: self.against.as_deref().map(Results::load).transpose()?,
        })
    }

    fn check_baseline(&self, kernels: &[&str]) -> Result<()> {
        match self.baseline.as_deref() {
            Some(chosen) if !kernels.contains(&chosen) => Err(bad_input!(
                "--baseline {chosen} is not one of the kernels: {}",
                kernels.join(", ")
            )),
            _ => Ok(()),
        }
    }
}

impl View<'_> {
    /// Prints the results, draws them and judges them. `about` says what their counts are.
    pub fn present(&self, results: &Results, about: &str) -> Result<ExitCode> {
        let grid = Grid::new(&results.results)?;
        self.args
            .check_baseline(&Vec::from_iter(grid.kernels.clone()))?;
        self.document(results, &grid, about)?
            .print(self.args.format)?;
        if let Some(path) = &self.args.chart {
            self.chart(results, &grid)?.write(path)?;
        }
        match self.args.fail_above {
            Some(threshold) => Ok(threshold.judge(self.excesses(&grid)?)),
            None => Ok(ExitCode::SUCCESS),
        }
    }

    fn sections<'a>(&self, grid: &'a Grid) -> Vec<Section<'a>> {
        sections(grid, self.args.baseline.as_deref())
    }

    fn baseline<'a>(&self, grid: &Grid<'a>) -> &'a str {
        let column = grid.baseline(self.args.baseline.as_deref(), |_| true);
        column.map_or("", |column| grid.kernels[column])
    }

    fn document(&self, results: &Results, grid: &Grid, about: &str) -> Result<Document> {
        let priced = self.figures.priced(results, grid);
        let document = Document::new("What each kernel costs").results(&priced)?;
        let document = document.sheet(self.sheet(results, grid));
        let mut document = document.warnings(self.warnings(results, grid));
        for section in self.sections(grid) {
            document = document.chart(section.chart(results.is_emulated()));
            document = document.tables(section.tables(&self.figures));
        }
        if grid.lines.iter().any(|line| line.unit == INSTRUCTIONS) {
            document = document.text(about);
        }
        let modelled = |row: &Row| row.events().any(|(event, _)| models::is_modelled(event));
        if results.results.iter().any(modelled) {
            document = document.text(models::NOTE);
        }
        if results.is_emulated() {
            document = document.text(EMULATED_NOTE);
        }
        Ok(document)
    }

    fn warnings(&self, results: &Results, grid: &Grid) -> Vec<String> {
        let mut warnings = super::noise::warnings(grid, self.args.baseline.as_deref());
        let mut units = HashMap::new();
        for line in &grid.lines {
            if let Some(other) = units.insert(line.name, line.unit) {
                let (name, unit) = (line.name, line.unit);
                warnings.push(format!(
                    "{name} is in {other} and in {unit}, which do not compare"
                ));
            }
        }
        let changes = self
            .against
            .iter()
            .flat_map(|saved| results.setup_changes(saved));
        let changes = Vec::from_iter(changes).join("; ");
        if !changes.is_empty() {
            warnings.push(format!(
                "the results of --against had another set-up: {changes}"
            ));
        }
        if self.figures.estimate || self.args.judge.contains(&Metric::Estimate) {
            let all = self.against.iter().chain([results]);
            warnings.extend(models::warning(all.flat_map(|it| &it.results)).map(String::from));
        }
        warnings
    }

    /// A line for each result. Its other figures follow if the estimate or all events are wanted.
    fn sheet(&self, results: &Results, grid: &Grid) -> Table {
        let events = self.figures.events(&results.results);
        let mut headings = Vec::from(["kernel", "name", "value", "unit"].map(String::from));
        if self.figures.estimate {
            headings.extend(
                ["user", "estimated_cycles_low", "estimated_cycles_high"].map(String::from),
            );
            headings.extend(events.iter().map(Metric::label));
        }
        let mut sheet = Table::new(&headings);
        for row in &results.results {
            let [kernel, name, unit] = [&*row.kernel, &row.name, &row.unit].map(Cell::from);
            let cycles = self.figures.cycles((grid, row));
            let others = [row.user(), cycles.map(|c| c.low), cycles.map(|c| c.high)];
            let others = others
                .into_iter()
                .chain(events.iter().map(|event| event.count(row)));
            let cells = [kernel, name, row.value.into(), unit].into_iter();
            sheet.row(cells.chain(others.map(Cell::from)).take(headings.len()));
        }
        sheet
    }

    fn chart(&self, results: &Results, grid: &Grid) -> Result<Chart> {
        let sections = self.sections(grid);
        let mut sections = sections
            .iter()
            .filter(|s| s.is_against(self.baseline(grid)));
        let chart = sections.find_map(|section| section.chart(results.is_emulated()));
        chart.ok_or_else(|| {
            bad_input!("a chart needs kernel instruction counts from two or more kernels")
        })
    }

    /// Each judged figure, against the baseline's or the saved one.
    fn excesses(&self, grid: &Grid) -> Result<Vec<Excess>> {
        let saved = self.against.as_ref().map(|saved| Grid::new(&saved.results));
        let (saved, baseline) = (saved.transpose()?, self.baseline(grid));
        let base = |row: &Row| match &saved {
            Some(saved) => Some((saved, saved.find(&row.kernel, &row.name, &row.unit)?)),
            None if row.kernel == baseline => None,
            None => Some((grid, grid.find(baseline, &row.name, &row.unit)?)),
        };
        let mut all = Vec::new();
        for metric in &self.args.judge {
            let rows = grid
                .lines
                .iter()
                .flat_map(|line| line.rows.iter().flatten());
            let excesses = rows.filter_map(|&row| self.excess(metric, base(row)?, (grid, row)));
            let before = all.len();
            all.extend(excesses);
            if all.len() == before {
                refuse!(
                    "--fail-above has nothing to compare: no kernel shares a figure for {} with \
                     the baseline",
                    metric.label()
                );
            }
        }
        Ok(all)
    }

    fn excess(&self, metric: &Metric, base: Placed, placed: Placed) -> Option<Excess> {
        let Row { name, kernel, .. } = placed.1;
        let source = match self.against {
            Some(_) => "in the saved results".to_owned(),
            None => format!("on {}", base.1.kernel),
        };
        if *metric == Metric::Estimate {
            return Some(Excess {
                percent: (self.figures.cycles_ratio(base, placed)?.high - 1.0) * 100.0,
                what: format!("{name}'s estimate of cycles on {kernel}, against that {source}"),
            });
        }
        let (from, to) = (metric.count(base.1)?, metric.count(placed.1)?);
        let slight = metric.is_modelled() && (to - from).abs() < LEAST_MODELLED_CHANGE;
        Some(Excess {
            percent: if to == from || slight {
                0.0
            } else {
                (to - from) * 100.0 / from.abs()
            },
            what: format!(
                "{name} costs {} {} on {kernel}, against {} {source}",
                number(to),
                metric.label(),
                number(from)
            ),
        })
    }
}
