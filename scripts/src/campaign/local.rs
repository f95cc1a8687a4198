// SPDX-License-Identifier: GPL-2.0

//! Runs a campaign on this machine.

use std::{fs, os::unix::fs::MetadataExt, path::Path, process::Command};

use anyhow::{ensure, Context, Result};

use super::engine::{self, Boot, Next, Runner};
use super::grub::{system_program, Grub};
use super::plan::{Side, Which};
use super::store::State;
use super::workload::Tool;
use super::{service, session};
use crate::host;

fn kernel_says(name: &str) -> Result<String> {
    let path = Path::new("/proc/sys/kernel").join(name);
    let text = fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()));
    Ok(text?.trim().to_owned())
}

fn entry(grub: &Grub, side: &Side) -> Result<String> {
    let find = || grub.entry(side.kernel.as_deref().unwrap_or_default());
    side.entry.clone().map_or_else(find, Ok)
}

pub struct Local;

impl Runner for Local {
    fn run(&mut self, state: &State, which: Which, logs: &Path) -> Result<()> {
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
            .env("PATH", &state.path);
        host::die_with_parent(&mut shell, libc::SIGTERM);
        // The script says in its logs whether it failed.
        let started = shell.status().map(drop);
        started.with_context(|| format!("cannot run a shell in {}", state.workdir.display()))
    }
}

fn check_reboots(state: &State, dir: &Path) -> Result<()> {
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
    entry(&grub, &state.plan.a)?;
    entry(&grub, &state.plan.b)?;
    match service::current() {
        Some(other) => ensure!(
            other == dir,
            "the campaign in {} is under way",
            other.display()
        ),
        None => ensure!(
            grub.pending()?.is_none(),
            "GRUB already has a one-shot entry waiting"
        ),
    }
    Ok(())
}

/// Lists what would keep the campaign from running here. Changes nothing.
pub fn obstacles(state: &State, dir: &Path) -> Result<Vec<String>> {
    let plan = &state.plan;
    let mut found = Vec::new();
    let sides = [&plan.a, &plan.b];
    let modes = sides.iter().any(|side| side.mode.is_some());
    let module = plan.workloads.iter().any(|w| w.tool == Tool::Module);
    if (plan.reboots() || modes || module) && fs::metadata("/proc/self")?.uid() != 0 {
        found.push("this plan needs root".to_owned());
    } else if plan.reboots() {
        found.extend(
            check_reboots(state, dir)
                .err()
                .map(|err| format!("{err:#}")),
        );
    } else if modes && fs::read("/sys/kernel/debug/sched/preempt").is_err() {
        found.push("a mode needs debugfs and a kernel with PREEMPT_DYNAMIC".to_owned());
    }

    let running = kernel_says("osrelease")?;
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

/// Takes back all that the campaign put outside its folder.
pub fn clean_up(dir: &Path) -> Result<()> {
    if service::current().as_deref() != Some(dir) {
        return Ok(());
    }
    let cancelled = Grub::find().and_then(|grub| grub.cancel());
    service::remove().and(cancelled)
}

fn step(state: &mut State, dir: &Path) -> Result<Next> {
    let boot = Boot {
        id: kernel_says("random/boot_id")?,
        release: kernel_says("osrelease")?,
    };
    // Whatever happens from here on, the next boot is the default unless this one says otherwise.
    let grub = Grub::find()?;
    grub.cancel()?;
    let next = engine::advance(state, dir, Some(&boot), &mut Local)?;
    if let Next::Reboot(which) = next {
        grub.boot_once(&entry(&grub, state.plan.side(which))?)?;
        host::note(format!("rebooting into {}", state.plan.label(which)));
        service::reboot()?;
    }
    Ok(next)
}

/// Does this boot's part. Unless that ends in a reboot, it leaves the machine as it was found.
pub fn advance(state: &mut State, dir: &Path) -> Result<Next> {
    if !state.plan.reboots() {
        return engine::advance(state, dir, None, &mut Local);
    }
    let next = step(state, dir);
    if matches!(next, Ok(Next::Reboot(_))) {
        return next;
    }
    let cleaned = clean_up(dir);
    next.and_then(|next| cleaned.map(|()| next))
}
