// SPDX-License-Identifier: GPL-2.0

//! What each step of a series of patches changes.

use anyhow::Result;
use serde_json::Value;

use super::cell::signed;
use super::grid::GridLine;
use super::{Bar, Cell, Chart, Document, FigureChoice, Grid, Metric, Table, EMULATED_NOTE};
use crate::build::patch_count;
use crate::measure::estimate::models;
use crate::results::{Results, Row, INSTRUCTIONS};

/// The key of `environment` that lists the patch files in order.
pub const SERIES: &str = "series";

/// From one kernel to a later one: their columns in the grid.
struct PatchStep {
    label: String,
    from: usize,
    to: usize,
}

/// Reports on the results of kernels named `patch-N`.
pub fn document(results: &Results, figures: &FigureChoice) -> Result<Document> {
    let grid = Grid::new(&results.results)?;
    let points =
        points(&grid).ok_or_else(|| bad_input!("these results are not from `lab attribute`"))?;
    let steps = steps(&points);
    let others = figures.others(&results.results);
    let metrics = [Metric::Instructions].iter().chain(&others);
    let mut document = Document::new("What each patch changes")
        .results(&figures.priced(results, &grid))?
        .chart(chart(&grid, &steps, results.is_emulated()))
        .warnings(models::warning(&results.results).filter(|_| figures.estimate))
        .tables(metrics.filter_map(|metric| table(&grid, &steps, metric, figures)));

    let series = results.environment.get(SERIES).and_then(Value::as_array);
    let files = series.into_iter().flatten().filter_map(Value::as_str);
    let (first, last) = (points[0].0, points[points.len() - 1].0);
    for (n, file) in (1..).zip(files).take(last).skip(first) {
        document = document.text(format!("{n}: {}", subject(file)));
    }
    Ok(document.texts(figures.notes(&others)).text(EMULATED_NOTE))
}

/// Each kernel's number of patches and its column, in order; two or more, all different.
fn points(grid: &Grid) -> Option<Vec<(usize, usize)>> {
    let point = |(column, kernel): (usize, &&str)| Some((patch_count(kernel)?, column));
    let mut points: Vec<_> = grid
        .kernels
        .iter()
        .enumerate()
        .map(point)
        .collect::<Option<_>>()?;
    points.sort_unstable();
    let distinct = points.windows(2).all(|pair| pair[0].0 < pair[1].0);
    (points.len() > 1 && distinct).then_some(points)
}

/// A step from each point to the next, and one for the whole way.
fn steps(points: &[(usize, usize)]) -> Vec<PatchStep> {
    let step = |pair: &[(usize, usize)]| PatchStep {
        label: match (pair[0].0 + 1, pair[1].0) {
            (first, last) if first == last => last.to_string(),
            (first, last) => format!("{first}-{last}"),
        },
        from: pair[0].1,
        to: pair[1].1,
    };
    let all = PatchStep {
        label: "all".into(),
        ..step(&[points[0], points[points.len() - 1]])
    };
    points.windows(2).map(step).chain([all]).collect()
}

impl PatchStep {
    fn rows<'a>(&self, line: &GridLine<'a>) -> Option<(&'a Row, &'a Row)> {
        line.rows[self.from].zip(line.rows[self.to])
    }

    fn percent(&self, line: &GridLine) -> Option<f64> {
        let (before, after) = self.rows(line)?;
        (before.value > 0.0).then(|| (after.value / before.value - 1.0) * 100.0)
    }
}

/// A row for each step, and a column for each name that has the figure.
fn table(
    grid: &Grid,
    steps: &[PatchStep],
    metric: &Metric,
    figures: &FigureChoice,
) -> Option<Table> {
    let change = |step: &PatchStep, line: &GridLine| {
        let (before, after) = step.rows(line)?;
        Some(match metric {
            Metric::Instructions if line.unit == "bytes" => {
                Cell::signed(after.value - before.value, 0)
            }
            Metric::Instructions => Cell::percent(step.percent(line)?, 2),
            Metric::Estimate => {
                let ratio = figures.cycles_ratio((grid, before), (grid, after))?;
                let [low, high] = [ratio.low, ratio.high].map(|end| (end - 1.0) * 100.0);
                Cell::shown(high, format!("{}..{}", signed(low, 1), signed(high, 1)))
            }
            _ => {
                let change = metric.count(after)? - metric.count(before)?;
                Cell::signed(change, usize::from(change.fract() != 0.0))
            }
        })
    };
    // Barriers and atomics seldom change, so only the names whose count does are shown.
    let shown = |cell: Cell| match metric {
        Metric::Instructions | Metric::Estimate => true,
        _ => cell != Cell::signed(0.0, 0),
    };
    let wanted = |line: &&GridLine| {
        steps
            .iter()
            .any(|step| change(step, line).is_some_and(shown))
    };
    let lines = Vec::from_iter(grid.lines.iter().filter(wanted));

    let names = lines.iter().map(|line| line.name);
    let mut table = Table::new(["patch"].into_iter().chain(names)).title(match metric {
        Metric::Instructions => "The change in kernel instructions, and in bytes of text".into(),
        Metric::Estimate => "The change in estimated cycles, in percent".into(),
        _ => format!(
            "The change in {} per operation, where there is one",
            metric.label()
        ),
    });
    for step in steps {
        let changes = lines.iter().map(|line| change(step, line).into());
        table.row([step.label.as_str().into()].into_iter().chain(changes));
    }
    (!lines.is_empty()).then_some(table)
}

/// The steps of the mean, or else of the first count.
fn chart(grid: &Grid, steps: &[PatchStep], emulated: bool) -> Option<Chart> {
    let counts = || grid.lines.iter().filter(|line| line.unit == INSTRUCTIONS);
    let is_mean = |line: &&GridLine| {
        line.rows
            .iter()
            .flatten()
            .any(|row| row.members().next().is_some())
    };
    let line = counts().find(is_mean).or(counts().next())?;
    let group = |step: &PatchStep| {
        let value = step.percent(line)?;
        let bar = Bar::change(value, signed(value, 2) + "%");
        Some((step.label.clone(), vec![bar]))
    };
    Some(Chart {
        title: format!("{}, patch by patch", line.name),
        subtitle: "The change in kernel instructions. Further left is cheaper.".into(),
        legend: Vec::new(),
        groups: steps.iter().filter_map(group).collect(),
        caveat: if emulated { Chart::EMULATED } else { "" }.into(),
    })
}

/// What is left of a patch's subject in its file name.
fn subject(file: &str) -> String {
    let name = file.trim_start_matches(|c: char| c.is_ascii_digit() || c == '-');
    name.trim_end_matches(".patch").replace('-', " ")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::Format;

    /// The report on kernels with these numbers of patches, instructions, `sync`s and bytes.
    fn shown(kernels: &[(usize, f64, f64, f64)]) -> Result<String> {
        let rows = kernels.iter().flat_map(|&(n, kill, sync, text)| {
            let row = |name, value, unit| Row::new(&format!("patch-{n}"), name, value, unit);
            let events = [
                ("sync", sync),
                ("lwsync", 0.0),
                ("isync", 0.0),
                ("larx", 1.0),
            ];
            [
                row("kill", kill, INSTRUCTIONS).with_events(events),
                row("text", text, "bytes"),
            ]
        });
        let figures = FigureChoice {
            estimate: true,
            ..FigureChoice::default()
        };
        document(&Results::new(Default::default(), rows.collect()), &figures)?
            .render(Format::Markdown)
    }

    #[test]
    fn each_step_is_against_the_one_before() {
        let page = shown(&[
            (2, 900.0, 2.0, 540.0),
            (1, 1000.0, 2.0, 500.0),
            (5, 450.0, 0.0, 520.0),
        ]);
        let page = page.unwrap();
        for expected in [
            "| 2 | -10.00% | +40 |\n| 3-5 | -50.00% | -20 |\n| all | -55.00% | +20 |\n",
            "| 2 | +0 |\n| 3-5 | -2 |\n",
            "estimated cycles",
        ] {
            assert!(page.contains(expected), "no {expected} in {page}");
        }
        assert!(!page.contains("atomics"));
    }

    #[test]
    fn huge_numbers_are_numbers() {
        let last = (usize::MAX, 1e300, 0.0, f64::MAX);
        let page = shown(&[last, (1, 1e-300, 0.0, f64::MIN), (2, 1.0, 0.0, 0.0)]).unwrap();
        assert!(page.contains(&format!("| 3-{} | +1.00e302% | +1.80e308 |", usize::MAX)));
        assert!(shown(&[last]).is_err());
    }
}
