// SPDX-License-Identifier: GPL-2.0

//! Runs a campaign on this machine.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};
use fs_err as fs;

use super::engine::{self, Next, SessionRunner};
use super::environment::ShellEnvironment;
use super::grub::Grub;
use super::machine::{kernel_says, Boot};
use super::plan::Which;
use super::store::{self, CampaignState, Phase, Proof, STOPPED};
use super::{entry, ready, safety, service, session, summary};
use crate::compare::Comparison;
use crate::host;

/// Runs sessions here, with these variables and no others.
pub(super) struct Local {
    pub environment: ShellEnvironment,
}

impl SessionRunner for Local {
    fn run(&mut self, state: &CampaignState, which: Which, logs: &Path) -> Result<()> {
        let plan = &state.plan;
        let release = kernel_says("osrelease")?;
        let settle = if plan.reboots() {
            plan.settle_seconds
        } else {
            0
        };
        let script = logs.join("session.sh");
        fs::write(
            &script,
            session::script(plan, which, settle, |w| w.module_for(&release)),
        )?;

        let mut shell = Command::new("/bin/sh");
        shell
            .arg(script)
            .arg(logs)
            .current_dir(&state.workdir)
            .env_clear()
            .envs(self.environment.0.iter().cloned());
        host::die_with_parent(&mut shell, libc::SIGTERM);
        // The script says in its logs whether it failed.
        let started = shell.status().map(drop);
        started.with_context(|| format!("cannot run a shell in {}", state.workdir.display()))
    }
}

/// Takes back all that the campaign put outside its folder.
fn clean_up(dir: &Path) -> Result<()> {
    if service::current().as_deref() != Some(dir) {
        return Ok(());
    }
    let cancelled = Grub::find().and_then(|grub| grub.cancel());
    service::remove().and(cancelled)
}

/// Reads this boot. If the default entry has the same kernel as the side that was asked for, only
/// the command line shows which of the two came up.
pub(super) fn this_boot(
    root: &Path,
    grub: &Grub,
    saved: &str,
    state: &CampaignState,
) -> Result<Boot> {
    let mut boot = Boot::read(root)?;
    if let (Phase::Rebooting(_), Some(&which)) = (&state.phase, state.order.get(state.done)) {
        let menu = grub.menu()?;
        let wanted = entry::for_side(grub, &menu, state.plan.side(which))?.entry;
        let cmdline = host::read_text(root.join("proc/cmdline"))?;
        boot.fell_back = menu.default_entry(saved).is_some_and(|default| {
            default.release.as_ref() == Some(&boot.release) && wanted.gave_way_to(default, &cmdline)
        });
    }
    Ok(boot)
}

/// Does this boot's part, and returns false if it has asked for another.
fn step(state: &mut CampaignState, dir: &Path, local: &mut Local) -> Result<bool> {
    let grub = Grub::find()?;
    let boot = this_boot(Path::new("/"), &grub, &grub.variable("saved_entry")?, state)?;
    let proven = safety::judge_boot(state, dir, &boot, grub.pending()?)?;
    // Whatever happens from here on, the next boot is the default unless this one says otherwise.
    grub.cancel()?;
    if proven {
        let Next::Reboot(which) = engine::advance(state, dir, Some(&boot), local)? else {
            return Ok(true);
        };
        let menu = ready::safe_menu(&grub, state)?;
        grub.boot_once(&entry::for_side(&grub, &menu, state.plan.side(which))?.name)?;
        host::note(format!("rebooting into {}", state.plan.label(which)));
    } else {
        grub.boot_once(&entry::for_release(&grub, &grub.menu()?, &boot.release)?.name)?;
        host::note(format!(
            "rebooting into {}, to try the one-shot entry",
            boot.release
        ));
        // Only now: an entry that was never set would pass for one that was cleared.
        state.proof = Proof::Asked(boot);
        state.save(dir)?;
    }
    service::reboot().map(|()| false)
}

/// Goes as far as this boot can, and returns the table if that is the end. Unless it asks for a
/// reboot, it leaves the machine as it was found.
fn advance(state: &mut CampaignState, dir: &Path, mut local: Local) -> Result<Option<Comparison>> {
    let finished = match state.plan.reboots() {
        true => step(state, dir, &mut local),
        false => engine::advance(state, dir, None, &mut local).map(|_| true),
    };
    if let Ok(false) = finished {
        return Ok(None);
    }
    let cleaned = clean_up(dir);
    finished.and(cleaned).inspect_err(|err| {
        // Nobody may be watching the unit, so the reason is kept for the next look at the plan.
        let _ = fs::write(
            dir.join(STOPPED),
            summary::paragraph(&format!("Stopped: {err:#}")),
        );
    })?;
    let comparison = summary::finish(state, dir)?;
    if state.plan.reboots() {
        host::note("finished; rebooting into the default kernel");
        service::reboot()?;
    }
    Ok(Some(comparison))
}

/// Starts or resumes a campaign whose folder is locked.
pub fn start(state: &mut CampaignState, dir: &Path) -> Result<Option<Comparison>> {
    let environment = ShellEnvironment::current();
    if state.plan.reboots() {
        state.home.get_or_insert(kernel_says("osrelease")?);
        state.proof = Proof::Wanted;
        if let Phase::Rebooting(_) = state.phase {
            state.phase = Phase::Idle;
        }
        state.save(dir)?;
        service::install(dir, &environment).inspect_err(|_| drop(service::remove()))?;
    }
    advance(state, dir, Local { environment })
}

fn current() -> Result<PathBuf> {
    service::current().ok_or_else(|| bad_input!("no campaign is rebooting this machine"))
}

/// What the unit does after each boot.
pub fn carry_on() -> Result<Option<Comparison>> {
    let dir = current()?;
    let state = CampaignState::load(&dir);
    let state = state.and_then(|state| state.context("the campaign's folder is gone"));
    let both = state.and_then(|state| Ok((state, service::environment()?)));
    let (mut state, environment) = both.inspect_err(|_| drop(clean_up(&dir)))?;
    let _lock = store::lock(&dir)?;
    advance(&mut state, &dir, Local { environment })
}

/// Ends the campaign that is rebooting this machine.
pub fn stop() -> Result<()> {
    let dir = current()?;
    service::stop()?;
    clean_up(&dir)?;
    if let Some(mut state) = CampaignState::load(&dir)? {
        state.phase = Phase::Idle;
        state.save(&dir)?;
    }
    host::note(format!(
        "stopped; the results so far are in {}. {} runs until the next reboot",
        dir.display(),
        kernel_says("osrelease")?
    ));
    Ok(())
}
