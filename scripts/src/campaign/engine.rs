// SPDX-License-Identifier: GPL-2.0

//! Takes a campaign from whatever state it is in to its next reboot, or to its end.

use std::path::Path;

use anyhow::{bail, Result};

use super::machine::Boot;
use super::plan::Which;
use super::session;
use super::store::{self, CampaignState, Phase};
use crate::{host, report};

/// How many times in a row a boot may fail before the campaign stops.
const TRIES: u32 = 3;

/// Runs the workloads.
pub trait SessionRunner {
    /// Runs one side's session, and leaves its files in `logs`.
    fn run(&mut self, state: &CampaignState, which: Which, logs: &Path) -> Result<()>;
}

#[derive(Debug, PartialEq)]
pub enum Next {
    /// Boot this side's kernel once, and call again.
    Reboot(Which),
    Finished,
}

/// Records a failed try, and gives up when there have been too many.
fn fail(state: &mut CampaignState, dir: &Path, why: &str) -> Result<()> {
    let event = format!("boot {} was not counted: {why}", state.next_name());
    host::note(&event);
    state.events.push(event.clone());
    state.failures = (state.failures + 1) % TRIES;
    state.phase = Phase::Idle;
    state.save(dir)?;
    if state.failures == 0 {
        bail!(
            "{event}. That makes {TRIES} failures in a row, so the campaign has stopped. The logs \
             are in {}; the same command resumes it",
            dir.join("logs").display()
        );
    }
    Ok(())
}

fn measure(state: &mut CampaignState, dir: &Path, runner: &mut dyn SessionRunner) -> Result<()> {
    let (which, name) = (state.order[state.done], state.next_name());
    let label = state.plan.label(which);
    host::note(format!(
        "measuring {} of {}: {label}",
        state.done + 1,
        state.order.len()
    ));
    state.phase = Phase::Measuring;
    state.save(dir)?;
    let logs = store::new_logs(dir, &name)?;
    runner.run(state, which, &logs)?;
    match session::results(&state.plan, which, &logs) {
        Ok(results) => {
            let path = dir.join(which.to_string()).join(name + ".json");
            store::write_durably(&path, report::json(&results)?.as_bytes())?;
            (state.done, state.failures, state.phase) = (state.done + 1, 0, Phase::Idle);
            state.save(dir)
        }
        Err(err) => fail(state, dir, &format!("{err:#}")),
    }
}

/// Does all that can be done in this boot. Without `boot`, no side needs a reboot.
pub fn advance(
    state: &mut CampaignState,
    dir: &Path,
    boot: Option<&Boot>,
    runner: &mut dyn SessionRunner,
) -> Result<Next> {
    while let Some(&which) = state.order.get(state.done) {
        let wanted = state.plan.side(which).kernel.clone().unwrap_or_default();
        match (&state.phase, boot) {
            (Phase::Measuring, _) => fail(state, dir, "it was cut off")?,
            (_, None) => measure(state, dir, runner)?,
            (Phase::Rebooting(from), Some(boot)) if *from != boot.id => {
                match boot.instead_of(&wanted) {
                    None => measure(state, dir, runner)?,
                    Some(why) => fail(state, dir, &why).map_err(|err| boot.with_remedy(err))?,
                }
            }
            (_, Some(boot)) => {
                state.phase = Phase::Rebooting(boot.id.clone());
                state.save(dir)?;
                return Ok(Next::Reboot(which));
            }
        }
    }
    Ok(Next::Finished)
}
