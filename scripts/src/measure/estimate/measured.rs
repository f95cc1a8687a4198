// SPDX-License-Identifier: GPL-2.0

//! Works out one machine's weights from the module's `event_*` benchmarks.

use std::path::Path;

use anyhow::{Context, Result};

use super::weights::{Probe, Span, Weight, Weights};
use crate::results::Results;

const HOW: &str = "on a real machine, load preempt_bench.ko with run=events and save results.json";

/// No event takes this long on a processor that is running, or less than `1 / MAX_CYCLES`.
const MAX_CYCLES: f64 = 10_000.0;

pub(super) fn load(path: &Path) -> Result<Weights> {
    let about = format!("cannot take weights from {}", path.display());
    weights(&Results::load(path)?).context(about)
}

fn weights(results: &Results) -> Result<Weights> {
    if results.is_emulated() {
        refuse!("it was measured under an emulator, whose times are not hardware's; {HOW}");
    }

    let mut entries: Vec<Weight> = Vec::new();
    for weight in Weights::published().entries {
        if weight.probes.is_empty() {
            entries.push(weight);
            continue;
        }
        let solve = |probe: &Probe| {
            let price = |other: &Weight| {
                let Span { low, high } = other.cycles;
                let count = probe.holds.get(&other.event).unwrap_or(&0.0);
                count * if probe.chained { high } else { low }
            };
            let rest: f64 = entries.iter().map(price).sum();
            // An event that hides behind the rest costs nothing, and never less.
            let own = (time(results, &probe.benchmark)? - rest).max(0.0);
            Ok(own / probe.holds[&weight.event])
        };
        let figures: Vec<f64> = weight.probes.iter().map(solve).collect::<Result<_>>()?;
        entries.push(Weight {
            cycles: Span::around(figures),
            ..weight
        });
    }
    let processor = results
        .environment
        .get("processor")
        .and_then(|name| name.as_str());
    Ok(Weights {
        entries,
        origin: format!("measured on {:.40}", processor.unwrap_or("your machine")),
    })
}

/// The cycles of one operation of `benchmark`.
fn time(results: &Results, benchmark: &str) -> Result<f64> {
    let row = results.results.iter().find(|row| row.name == benchmark);
    let row = row.ok_or_else(|| bad_input!("the row {benchmark} is missing; {HOW}"))?;
    if row.unit != "cycles" {
        refuse!(
            "the unit of {benchmark} is {:?}, not cycles; the module needs clock=pmu",
            row.unit
        );
    }
    let flaw = match row.value {
        ..0.0 => "negative",
        cycles if (MAX_CYCLES.recip()..=MAX_CYCLES).contains(&cycles) => return Ok(cycles),
        _ => "impossible",
    };
    Err(bad_input!(
        "{benchmark} is {:?} cycles, which is {flaw}; measure again on an idle core",
        row.value
    ))
}
