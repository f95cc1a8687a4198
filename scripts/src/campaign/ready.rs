// SPDX-License-Identifier: GPL-2.0

//! Finds what would keep a campaign from running on this machine, and changes nothing.

use std::{fs, path::Path, process::Command};

use anyhow::{ensure, Context, Result};

use super::grub::{system_program, Grub};
use super::menu::Menu;
use super::plan::Plan;
use super::store::CampaignState;
use super::{entry, machine::kernel_says, safety, service};
use crate::build::preempt::{Modes, SWITCH};
use crate::doctor::lpar;
use crate::host;
use crate::measure::Tool;

/// Returns the boot menu, if it can start each of the campaign's kernels safely.
pub(super) fn safe_menu(grub: &Grub, state: &CampaignState) -> Result<Menu> {
    let (menu, plan) = (grub.menu()?, &state.plan);
    entry::check_plan(grub, &menu, plan)?;
    let home = state
        .home
        .clone()
        .map_or_else(|| kernel_says("osrelease"), Ok)?;
    safety::check_default(grub, &menu, &grub.variable("saved_entry")?, plan, &home)?;
    Ok(menu)
}

fn check_reboots(state: &CampaignState, dir: &Path) -> Result<()> {
    ensure!(
        service::available(),
        "rebooting needs systemd, which is not running"
    );
    let existing = dir.ancestors().find(|path| path.exists()).unwrap_or(dir);
    let kind = host::output(Command::new("stat").args(["-f", "-c", "%T"]).arg(existing))?;
    ensure!(
        !["tmpfs", "ramfs"].contains(&kind.trim()) && !dir.starts_with("/tmp"),
        "{} may not outlive a reboot; choose another with --dir",
        dir.display()
    );
    let grub = Grub::find()?;
    match service::current() {
        Some(other) => ensure!(
            other == dir,
            "the campaign in {} is under way",
            other.display()
        ),
        None => ensure!(
            !grub.pending()?,
            "GRUB already has a one-shot entry waiting"
        ),
    }
    let menu = safe_menu(&grub, state)?;
    let running = entry::for_release(&grub, &menu, &kernel_says("osrelease")?).map(drop);
    running.context("the first boot tries the one-shot entry on the running kernel")
}

/// Names each mode that its kernel lacks, on the machine whose files are below `root`.
pub(super) fn missing_modes(root: &Path, plan: &Plan, running: &str) -> Vec<String> {
    let missing = [&plan.a, &plan.b].into_iter().filter_map(|side| {
        let mode = side.mode.as_ref()?;
        let release = side.kernel.as_deref().unwrap_or(running);
        let modes = match fs::read_to_string(root.join(SWITCH)) {
            Ok(list) if release == running => Modes::listed(&list),
            _ => Modes::of(
                release,
                lpar::config(root, release, release == running).as_ref(),
            ),
        };
        modes.check(release, mode).err()
    });
    missing.map(|err| err.to_string()).collect()
}

/// An obstacle's second line, if it has one, is a command that removes it.
pub fn obstacles(state: &CampaignState, dir: &Path) -> Result<Vec<String>> {
    let plan = &state.plan;
    let (root, running) = (Path::new("/"), kernel_says("osrelease")?);
    let mut found = missing_modes(root, plan, &running);
    let sides = [&plan.a, &plan.b];
    let modes = sides.iter().any(|side| side.mode.is_some());
    let module = plan.workloads.iter().any(|w| w.tool == Tool::Module);
    if (plan.reboots() || modes || module) && !host::is_root() {
        found.push("this plan needs root".to_owned());
    } else if plan.reboots() {
        found.extend(
            check_reboots(state, dir)
                .err()
                .map(|err| format!("{err:#}")),
        );
    } else if modes && found.is_empty() && fs::read(root.join(SWITCH)).is_err() {
        found.push("a mode needs debugfs and a kernel with PREEMPT_DYNAMIC".to_owned());
    }

    for workload in &plan.workloads {
        for program in workload.tool.programs() {
            if system_program(program).is_none() && !state.workdir.join(program).is_file() {
                found.push(format!("{program} is not on PATH, or beside the plan"));
            }
        }
        for side in sides.iter().filter(|_| workload.tool == Tool::Module) {
            let release = side.kernel.as_ref().unwrap_or(&running);
            let there = match workload.module_for(release) {
                Some(file) => state.workdir.join(file).is_file(),
                None => fs::read_to_string(format!("/lib/modules/{release}/modules.dep"))
                    .is_ok_and(|modules| modules.contains("/preempt_bench.ko")),
            };
            if !there {
                found.push(format!(
                    "there is no preempt_bench.ko for {release}; install it, name it with \
                     `module`, or for a kernel without Rust drop that workload"
                ));
            }
        }
    }
    found.dedup();
    Ok(found)
}
