// SPDX-License-Identifier: GPL-2.0

//! Reports on a campaign: how far it has come, and what it has found.

use std::path::Path;

use anyhow::Result;

use super::plan::Which;
use super::rehearsal;
use super::store::{write_durably, Phase, State};
use crate::compare::{Assumptions, Comparison, Format, Side};
use crate::report;

pub fn progress(state: &State, dir: &Path) -> String {
    let (done, all) = (state.done, state.order.len());
    let order: String = state.order.iter().map(|which| which.letter()).collect();
    let lines = [
        format!("Order: {} (seed {})", order.to_uppercase(), state.seed),
        format!("Done: {done} of {all}, in {}", dir.display()),
    ];
    lines
        .iter()
        .chain(&state.events)
        .map(|line| report::wrap(line))
        .collect()
}

pub fn comparison(state: &State, dir: &Path) -> Result<Comparison> {
    let plan = &state.plan;
    let side = |which: Which| -> Result<Side> {
        let mut side = Side::load(&dir.join(which.letter()), None)?;
        side.label = plan.label(which);
        if state.rehearsal {
            side.label += &format!(", rehearsed on {}", rehearsal::stand_in(plan, which)?);
        }
        Ok(side)
    };
    let assumptions = Assumptions {
        emulated: false,
        intended: if plan.a.mode == plan.b.mode {
            &[]
        } else {
            &["preempt"]
        },
    };
    let mut comparison = Comparison::new(&side(Which::A)?, &side(Which::B)?, &assumptions)?;
    comparison.warnings.extend(state.events.iter().cloned());
    if !plan.reboots() && !state.rehearsal {
        let caveat = "n counts rounds without a reboot, so the verdicts hold for this boot";
        comparison.warnings.push(caveat.into());
    }
    Ok(comparison)
}

/// Leaves the answer in the campaign's folder, and marks the campaign as finished.
pub fn finish(state: &mut State, dir: &Path) -> Result<Comparison> {
    let comparison = comparison(state, dir)?;
    for (extension, format) in [
        ("txt", Format::Text),
        ("json", Format::Json),
        ("html", Format::Html),
    ] {
        let path = dir.join("report").with_extension(extension);
        write_durably(&path, comparison.render(format)?.as_bytes())?;
    }
    state.phase = Phase::Finished;
    state.save(dir)?;
    Ok(comparison)
}
