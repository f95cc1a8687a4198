// SPDX-License-Identifier: GPL-2.0

//! `lab attribute`: what each patch gains on each workload, and what it costs in text.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use serde_json::Value;

use super::cost::{self, WorkloadArgs};
use super::{kernels, layout, summary};
use crate::bad_input;
use crate::build::{self, Catalog};
use crate::report::{self, Cell, Format, Table};
use crate::results::Results;

/// The key of `environment` that lists the patch files in order.
const SERIES: &str = "series";

#[derive(clap::Args)]
pub struct Args {
    /// Measure after the first N patches only; repeat for more. The patches between two such
    /// points are taken together [default: after every patch]
    #[arg(long, value_name = "N", value_delimiter = ',')]
    at: Vec<usize>,

    #[command(flatten)]
    workloads: WorkloadArgs,

    #[command(flatten)]
    options: build::Options,

    /// Report this saved JSON, and measure nothing
    #[arg(long, value_name = "FILE", conflicts_with_all = ["WorkloadArgs", "at"])]
    from: Option<PathBuf>,

    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn main(args: Args) -> Result<ExitCode> {
    let results = match &args.from {
        Some(path) => cost::load(path)?,
        None => measure(&args)?,
    };
    match args.format {
        Format::Json => report::print_results(&results, args.format)?,
        format => report::print(&layout::in_blocks(&table(&results)?, format)?)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn measure(args: &Args) -> Result<Results> {
    let series = Catalog::load()?.series;
    let mut points = args.at.clone();
    if points.is_empty() {
        points.extend(1..=series.len());
    }
    points.sort_unstable();
    points.dedup();
    if points.len() < 2 || points.iter().any(|n| !(1..=series.len()).contains(n)) {
        return Err(bad_input!(
            "--at needs two or more patch numbers from 1 to {}",
            series.len()
        ));
    }
    let names: Vec<_> = points.iter().map(|n| format!("patch-{n}")).collect();
    let specs = kernels::specs(&args.options, &names)?;
    let mut results = args.workloads.measure(&specs)?;
    results.environment.insert(SERIES.into(), series.into());
    Ok(results)
}

/// A row for each step from one kernel to the next, and one for the whole way.
fn table(results: &Results) -> Result<Table> {
    let rows = &results.results;
    let point = |kernel: &str| kernel.strip_prefix("patch-")?.parse::<usize>().ok();
    let points = summary::distinct(rows, |row| &row.kernel);
    let points: Option<Vec<_>> = points.into_iter().map(point).collect();
    let points = points.filter(|points| points.len() > 1);
    let points = points.ok_or_else(|| bad_input!("these results are not from `lab attribute`"))?;

    let names = summary::distinct(rows, |row| &row.name);
    let mut table = Table::new(["patch"].iter().chain(&names).copied());
    let value = |n, name| Some(summary::find(rows, &format!("patch-{n}"), name)?.value);
    let mut step = |label: String, from: usize, to: usize| {
        let change = |&name| {
            let (before, after) = (value(from, name)?, value(to, name)?);
            if name == summary::TEXT {
                return Some(Cell::signed(after - before, 0));
            }
            let percent = (after / before - 1.0) * 100.0;
            (before > 0.0).then(|| Cell::shown(percent, format!("{percent:+.2}%")))
        };
        let changes = names.iter().map(change).map(Cell::from);
        table.row([label.into()].into_iter().chain(changes));
    };
    for pair in points.windows(2) {
        let label = match (pair[0] + 1, pair[1]) {
            (first, last) if first == last => last.to_string(),
            (first, last) => format!("{first}-{last}"),
        };
        step(label, pair[0], pair[1]);
    }
    let (first, last) = (points[0], points[points.len() - 1]);
    step("all".into(), first, last);

    table.note("The change in kernel instructions per operation, and in bytes of text.");
    let series = results.environment.get(SERIES).and_then(Value::as_array);
    let files = series.into_iter().flatten().filter_map(Value::as_str);
    let legend = (1..).zip(files).take(last).skip(first);
    let legend: Vec<_> = legend
        .map(|(n, f)| format!("{n}: {}", subject(f)))
        .collect();
    table.note(legend.join("; "));
    table.note(report::EMULATED_NOTE);
    Ok(table)
}

/// What is left of a patch's subject in its file name.
fn subject(file: &str) -> String {
    let name = file.trim_start_matches(|c: char| c.is_ascii_digit() || c == '-');
    name.trim_end_matches(".patch").replace('-', " ")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::results::Row;

    #[test]
    fn each_step_is_against_the_one_before() {
        let figures = [(1, 1000.0, 500.0), (2, 900.0, 540.0), (5, 450.0, 520.0)];
        let rows = figures.into_iter().flat_map(|(n, kill, text)| {
            let row = |name, value| Row::new(&format!("patch-{n}"), name, value, "");
            [row("kill", kill), row(summary::TEXT, text)]
        });
        let table = table(&Results::new(Default::default(), rows.collect())).unwrap();
        let line = |row: &Vec<Cell>| row.iter().map(Cell::display).collect::<Vec<_>>().join(" ");
        let lines: Vec<_> = table.rows.iter().map(line).collect();
        assert_eq!(
            lines,
            ["2 -10.00% +40", "3-5 -50.00% -20", "all -55.00% +20"]
        );
    }
}
