// SPDX-License-Identifier: GPL-2.0

//! Runs a plan in QEMU, with the lab's kernels standing in for the plan's.

use std::{path::Path, process::Command, time::Duration};

use anyhow::Result;
use fs_err as fs;

use super::engine::{self, SessionRunner};
use super::plan::Which;
use super::store::CampaignState;
use super::{session, summary};
use crate::build::preempt::Modes;
use crate::build::{Config, Kernel, Spec};
use crate::compare::Comparison;
use crate::guest::{Failure, Guest};
use crate::host;
use crate::measure::Tool;

/// What tbench replays.
const TBENCH_LOAD: &str = "usr/share/dbench/client.txt";

pub struct Rehearsal {
    kernels: [Kernel; 2],
}

impl Rehearsal {
    pub fn new(state: &CampaignState) -> Result<Self> {
        let plan = &state.plan;
        if let Some(file) = plan
            .files
            .iter()
            .find(|file| !state.workdir.join(file).is_file())
        {
            refuse!("the plan's file {} is missing", file.display());
        }
        if plan.workloads.iter().any(|w| w.tool == Tool::Schbench)
            && !plan.files.iter().any(|file| file.ends_with("schbench"))
        {
            refuse!(
                "Debian has no schbench; to rehearse it, list a static ppc64le build in `files`"
            );
        }
        let spec = |which| plan.stand_in(which).map(|name| Spec::new(&name));
        let (a, b) = (spec(Which::A)?, spec(Which::B)?);
        b.check()?;
        let kernels = [a.build()?, b.build()?];
        for (kernel, side) in kernels.iter().zip([&plan.a, &plan.b]) {
            if let Some(mode) = &side.mode {
                let config = Config::read(&kernel.dir.join(".config")).ok();
                let modes = Modes::of(&kernel.release, config.as_ref());
                (modes.check(&kernel.name, mode)).map_err(|err| bad_input!("{err}"))?;
            }
        }
        Ok(Self { kernels })
    }

    /// Runs the campaign to its end.
    pub fn finish(mut self, state: &mut CampaignState, dir: &Path) -> Result<Comparison> {
        engine::advance(state, dir, None, &mut self)?;
        summary::finish(state, dir)
    }
}

impl SessionRunner for Rehearsal {
    fn run(&mut self, state: &CampaignState, which: Which, logs: &Path) -> Result<()> {
        let plan = &state.plan;
        let script = session::script(plan, which, 0, |_| Some("/preempt_bench.ko".into()));
        let limits = plan
            .workloads
            .iter()
            .map(|w| w.timeout_seconds() * u64::from(w.repeat()));
        let mut guest = Guest::new(&self.kernels[which as usize])
            .cpus(2)
            .timeout(Duration::from_secs(
                limits.fold(600, u64::saturating_add).min(u32::MAX.into()),
            ))
            .file("/logs/session.sh", script.into_bytes())
            .script("sh /logs/session.sh /logs >&2; tar -cf - -C /logs .");
        for file in &plan.files {
            guest = guest.put(state.workdir.join(file));
        }
        for workload in &plan.workloads {
            let programs = workload.tool.programs();
            guest = match workload.tool {
                Tool::Module | Tool::Command | Tool::Schbench => guest,
                Tool::Tbench => {
                    let load = host::guest_root(&["dbench"])?.join(TBENCH_LOAD);
                    let guest = guest.put_as(format!("/{TBENCH_LOAD}"), load);
                    guest.programs_from(&["dbench"], &programs)
                }
                _ => guest.programs(&programs),
            };
        }

        let output = match guest.run() {
            Err(err) if err.is::<Failure>() => {
                return Ok(fs::write(logs.join("failure"), format!("{err:#}"))?)
            }
            output => output?.success()?,
        };
        fs::write(logs.join("console.log"), &output.console)?;
        let archive = tempfile::NamedTempFile::new()?;
        fs::write(&archive, &output.stdout)?;
        let mut tar = Command::new("tar");
        host::output(tar.arg("-xmof").arg(archive.path()).arg("-C").arg(logs)).map(drop)
    }
}
