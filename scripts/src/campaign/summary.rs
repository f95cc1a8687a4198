// SPDX-License-Identifier: GPL-2.0

//! Reports on a campaign: how far it has come, and what it has found.

use std::{fs, path::Path};

use anyhow::Result;

use super::plan::Which;
use super::store::{write_durably, CampaignState, Phase, STOPPED};
use super::{ready, service};
use crate::compare::{Assumptions, Comparison, Format, Side};
use crate::{doctor::lpar, report};

/// Wraps a message, but not the command that may follow it on a line of its own.
pub(super) fn paragraph(text: &str) -> String {
    match text.split_once('\n') {
        Some((message, command)) => format!("{}{command}\n", report::wrap(message)),
        None => report::wrap(&format!("{text}.")),
    }
}

/// Says what `--yes` would do, and what is in its way.
pub fn preview(state: &CampaignState, dir: &Path) -> Result<String> {
    let mut text = state.plan.estimate();
    if CampaignState::load(dir)?.is_some() {
        text += &progress(state, dir);
        text += &fs::read_to_string(dir.join(STOPPED)).unwrap_or_default();
    }
    text.push('\n');
    if service::current().as_deref() == Some(dir) {
        return Ok(text + "It is under way. --stop ends it.\n");
    }
    for finding in lpar::findings() {
        let (name, value) = (finding.name, finding.value);
        let warning = |why| report::wrap(&format!("Warning, {name} {value}: {why}"));
        text.extend(finding.warning.map(warning));
    }
    for obstacle in ready::obstacles(state, dir)? {
        text += &paragraph(&format!("Not ready: {obstacle}"));
    }
    Ok(text
        + &report::wrap("Nothing was changed. --yes runs the plan here, and --qemu rehearses it."))
}

pub fn progress(state: &CampaignState, dir: &Path) -> String {
    let (done, all) = (state.done, state.order.len());
    let order: String = state.order.iter().map(|which| which.to_string()).collect();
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

pub fn comparison(state: &CampaignState, dir: &Path) -> Result<Comparison> {
    let plan = &state.plan;
    let side = |which: Which| -> Result<Side> {
        let mut side = Side::load(&dir.join(which.to_string()), None)?;
        side.label = plan.label(which);
        if state.rehearsal {
            side.label += &format!(", rehearsed on {}", plan.stand_in(which)?);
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
pub fn finish(state: &mut CampaignState, dir: &Path) -> Result<Comparison> {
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
