// SPDX-License-Identifier: GPL-2.0

//! The estimate of cycles beside what hardware has measured.

use anyhow::Result;
use serde_json::json;

use super::{Cell, Colour, Document, Strip, Table, EMULATED_NOTE};
use crate::measure::estimate::{models, points::Study, Span, Weights};
use crate::results::Results;

const ABOUT: &str = "Each figure is a ratio of times, a share, or cycles. instructions is that \
    figure if every instruction cost one cycle. A hit is an estimate whose range meets the \
    hardware's, so a wide range hits easily. No weight is fitted to these points.";

fn verdict(estimate: Span, hardware: Span) -> &'static str {
    if estimate.high < hardware.low {
        "miss, too low"
    } else if estimate.low > hardware.high {
        "miss, too high"
    } else {
        "hit"
    }
}

/// Ratios and shares get three decimals, and cycles none.
fn cell(span: Span) -> Cell {
    Cell::range(span, if span.high < 10.0 { 3 } else { 0 })
}

/// The hardware's ends as dots, and the estimate as a bar.
fn strip(estimate: Option<Span>, hardware: Span) -> Strip {
    let spans = estimate.into_iter().chain([hardware]);
    let Span { low, high } = Span::around(spans.flat_map(|span| [span.low, span.high]));
    Strip {
        ends: [low, high],
        lanes: vec![(Colour::VERMILION, vec![hardware.low, hardware.high])],
        interval: estimate.map(|span| [span.low, span.high]),
    }
}

pub fn document(studies: &[Study], results: &Results, weights: &Weights) -> Result<Document> {
    let mut table = Table::new(["point", "hardware", "instructions", "estimate", "verdict"]);
    let ends = [
        "hardware_low",
        "hardware_high",
        "estimate_low",
        "estimate_high",
    ];
    let mut sheet = Table::new(["point", "verdict", "instructions"].into_iter().chain(ends));
    let (mut strips, mut data, mut verdicts) = (Vec::new(), Vec::new(), Vec::new());
    for study in studies {
        for point in &study.points {
            let (name, hardware) = (&*point.name, point.hardware);
            let prediction = point.predict(results, weights);
            let (instructions, estimate) = prediction.map(|p| (p.instructions, p.estimate)).unzip();
            let judged = estimate.map(|estimate| verdict(estimate, hardware));
            let verdict = judged.unwrap_or("not measured");
            let plain = instructions.map(|figure| cell(Span::around([figure])));
            let priced = estimate.map(cell);
            table.row([
                name.into(),
                cell(hardware),
                plain.into(),
                priced.into(),
                verdict.into(),
            ]);

            let ends = [Some(hardware), estimate].map(|it| [it.map(|s| s.low), it.map(|s| s.high)]);
            let ends = ends.into_iter().flatten().map(Cell::from);
            sheet.row(
                [name.into(), verdict.into(), instructions.into()]
                    .into_iter()
                    .chain(ends),
            );
            strips.push(strip(estimate, hardware));
            data.push(json!({
                "name": name, "about": study.about, "source": study.source, "hardware": hardware,
                "instructions": instructions, "estimate": estimate, "verdict": verdict,
            }));
            verdicts.extend(judged);
        }
        let names = Vec::from_iter(study.points.iter().map(|point| &*point.name)).join(", ");
        table.note(format!("{names}: {}. {}.", study.about, study.source));
    }
    if verdicts.is_empty() {
        refuse!("these results are not from `lab estimate`");
    }
    let hits = verdicts.iter().filter(|&&verdict| verdict == "hit").count();
    let title = format!("Hits: {hits}; misses: {}", verdicts.len() - hits);
    table
        .plots
        .push(("hardware (dots) and estimate (bar)".into(), strips));

    let mut json = serde_json::to_value(models::Labelled::from(results.clone()))?;
    json["points"] = data.into();
    Document::new("The estimate of cycles, against hardware")
        .warnings(models::warning(&results.results))
        .table(table.title(title))
        .sheet(sheet)
        .texts([ABOUT, &weights.note(), EMULATED_NOTE])
        .data(&json)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::measure::estimate::points::studies;
    use crate::report::Format;
    use crate::results::{Row, INSTRUCTIONS};

    #[test]
    fn a_miss_is_shown_as_a_hit_is() {
        let row = |name, n| Row::new("lts", name, n, INSTRUCTIONS).with_events([("sync", 0.0)]);
        let rows = vec![row("syscall-sc", 200.0), row("syscall-scv", 100.0)];
        let results = Results::new(Default::default(), rows);
        let document = document(&studies(), &results, &Weights::published()).unwrap();
        let page = document.render(Format::Markdown).unwrap();
        for expected in [
            "Hits: 1; misses: 2",
            "| sc-over-scv | 1.150 | 2.000 | 2.000 | miss, too high |",
            "| sc-cycles | 344 | 200 | 60-460 | hit |",
            "| scv-cycles | 299 | 100 | 30-230 | miss, too low |",
            "| full-10 | 1.430 | - | - | not measured |",
        ] {
            assert!(page.contains(expected), "no {expected} in {page}");
        }
    }
}
