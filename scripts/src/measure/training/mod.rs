// SPDX-License-Identifier: GPL-2.0

//! Takes a profile for the compiler, from an exact trace of some workloads.

mod counts;
mod llvm;
mod set;

use anyhow::{ensure, Result};
use fs_err as fs;

pub use llvm::merge;
pub use set::default_set;

use super::{job::Job, plugin, setup::Setup, symbols::Symbols, workload::Workload};
use crate::build::{Kernel, SampleProfile, Spec, Trainer};
use crate::guest::escape;
use crate::host;
use counts::BlockCounts;

/// Part of the default profile's key. Raise it when the same traces would give another profile.
const REVISION: &str = "1";
/// Every profile is scaled to this many instructions, so that merged ones weigh the same. LLVM's
/// branch weights have 32 bits.
const TOTAL: u64 = 1 << 32;

/// Runs each workload on the kernel of `spec`, which must be [`Spec::for_training`]. Its weight is
/// its share of the profile, however long it runs.
pub fn train(spec: &Spec, set: &[(Workload, u32)], setup: Setup) -> Result<SampleProfile> {
    host::tool(llvm::PROFGEN)?;
    let (kernel, setup) = (spec.build()?, setup.fit(std::slice::from_ref(spec)));
    if !kernel.enabled("CPU_LITTLE_ENDIAN") {
        refuse!("{} is big endian, so it cannot be traced", kernel.name);
    }
    let symbols = Symbols::read(&kernel.vmlinux)?;
    let (workloads, weights): (Vec<_>, Vec<_>) = set.iter().cloned().unzip();
    let unit = TOTAL / u64::from(weights.iter().sum::<u32>());

    let mut counts = BlockCounts::default();
    for job in Job::plan(&workloads, setup) {
        let trace = trace(&kernel, &job, setup)?;
        let mut lines = trace.lines();
        for &workload in &job.workloads {
            let length = workload.windows() * workload.samples as usize;
            let own = Vec::from_iter(lines.by_ref().take(length));
            ensure!(own.len() == length, "{} left no trace", workload.name);
            let weight = set.iter().find(|it| it.0 == *workload);
            let own = BlockCounts::parse(&own, &symbols)?;
            counts.add_scaled(&own, unit * weight.map_or(0, |it| it.1.into()));
        }
    }
    if counts.instructions() == 0 {
        refuse!("the workloads ran no kernel code");
    }
    let names = Vec::from_iter(workloads.iter().map(|workload| &*workload.name));
    llvm::symbolize(&kernel, &counts, &names)
}

/// Boots one guest, and returns a line for each pair of markers.
fn trace(kernel: &Kernel, job: &Job, setup: Setup) -> Result<String> {
    let (first, others) = (&job.workloads[0].name, job.workloads.len() - 1);
    host::note(match others {
        0 => format!("training {} on {first}", kernel.name),
        _ => format!("training {} on {first} and {others} more", kernel.name),
    });
    let (guest, plugin) = (job.guest(kernel, None)?.icount(), plugin::compile()?);
    let run = |dir: &std::path::Path| {
        let arguments = format!("trace={}", escape(&dir.join("trace")));
        let guest = guest.clone().plugin(plugin, arguments);
        job.judge(guest.run()?).map(drop)
    };
    setup.boot_or_reuse(&guest, b"trace", run, |dir| {
        Ok(fs::read_to_string(dir.join("trace"))?)
    })
}

pub const DEFAULT_TRAINER: Trainer = Trainer {
    key: default_key,
    profile: default_profile,
};

fn default_key(spec: &Spec) -> Result<String> {
    let mut key = host::Key::new().add(REVISION).add(spec.key()?);
    for (workload, weight) in default_set()? {
        let program = ["workload.c", workload.operations_file];
        key = key.add(host::digest("scripts/guest", &program)?);
        key = key.add(format!(
            "{weight} {} {}",
            workload.policy,
            workload.script(0)
        ));
    }
    Ok(key.finish())
}

/// Returns the profile of the default set on `spec`, and takes it if the cache lacks it.
pub fn default_profile(spec: &Spec) -> Result<SampleProfile> {
    const FILE: &str = "default.afdo";
    let dir = host::cached("profiles", default_key(spec)?, |dir| {
        let profile = train(spec, &default_set()?, Setup::default())?;
        Ok(fs::write(dir.join(FILE), profile.bytes)?)
    })?;
    SampleProfile::read(&dir.join(FILE))
}
