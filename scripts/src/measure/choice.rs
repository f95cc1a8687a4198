// SPDX-License-Identifier: GPL-2.0

//! The options that choose what is counted.

use std::time::Duration;

use anyhow::Result;
use clap::value_parser;

use super::workload::{Work, Workload};
use crate::build::{self, Spec};
use crate::guest::{PolicyArgs, Sched, SessionArgs};

#[derive(clap::Args)]
pub struct KernelArgs {
    #[arg(long = "kernel", value_name = "K", value_delimiter = ',')]
    #[arg(help = format!(
        "{}. Repeat for more [default: {}]",
        build::KERNEL_HELP,
        build::DEFAULT_KERNELS.join(", ")
    ))]
    pub names: Vec<String>,

    #[command(flatten)]
    pub options: build::Options,
}

impl KernelArgs {
    pub fn specs(&self) -> Result<Vec<Spec>> {
        if self.names.is_empty() {
            self.options.specs(&build::DEFAULT_KERNELS)
        } else {
            self.options.specs(&self.names)
        }
    }
}

#[derive(clap::Args)]
// clap leaves the group empty if a member is flattened, and `--from` conflicts with the group.
#[group(args = ["workloads", "processes", "samples", "sched", "policy", "memory", "append"])]
pub struct WorkloadArgs {
    /// A workload, or a group; repeat for more. `lab cost --list` names them
    #[arg(long = "workload", value_name = "NAME", value_delimiter = ',')]
    pub workloads: Vec<String>,

    /// Run kill-all and stress-ng among N user processes, beside the kernel's threads; repeat to
    /// sweep [default: 4]
    #[arg(long, value_name = "N", value_delimiter = ',')]
    processes: Vec<u32>,

    /// Samples of each workload [default: 5, or 3 of a benchmark program or an application]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=100))]
    samples: Option<u32>,

    /// The scheduling class of CMD or an application, and of its server [default: fair for CMD,
    /// fifo for an application]
    #[arg(long, value_name = "CLASS", value_enum)]
    sched: Option<Sched>,

    #[command(flatten)]
    policy: PolicyArgs,

    /// The guests' memory in MiB [default: 512, or what the workload needs]
    #[arg(long, value_name = "MIB", value_parser = value_parser!(u32).range(256..=1 << 20))]
    memory: Option<u32>,

    /// Add to every kernel's command line; may be repeated
    #[arg(long, value_name = "WORDS")]
    append: Vec<String>,
}

impl WorkloadArgs {
    /// The user's `own` command, or else the workloads that were named, or else `default`.
    pub fn select(&self, own: Option<Workload>, default: &str) -> Result<Vec<Workload>> {
        self.adjust(match own {
            Some(own) => vec![own],
            None if self.workloads.is_empty() => Workload::select(&[default])?,
            None => Workload::select(&self.workloads)?,
        })
    }

    /// Applies the options other than `--workload`.
    pub fn adjust(&self, mut workloads: Vec<Workload>) -> Result<Vec<Workload>> {
        if !self.processes.is_empty() {
            if workloads.iter().all(|w| w.processes.is_none()) {
                refuse!("--processes is for kill-all and stress-ng");
            }
            let sweep = |w| {
                self.processes
                    .iter()
                    .map(move |&n| Workload::name_among(w, n))
            };
            workloads = Workload::select(&Vec::from_iter(workloads.iter().flat_map(sweep)))?;
        }
        let policy = self.policy.open()?;
        for workload in &mut workloads {
            workload.samples = self.samples.unwrap_or(workload.samples);
            workload.memory = self.memory.unwrap_or(workload.memory);
            workload.append.clone_from(&self.append);
            if let Some(policy) = &policy {
                workload.policy = policy.clone();
            }
            if self.sched.is_some() {
                if matches!(workload.work, Work::Path(_) | Work::Program(..)) {
                    refuse!(
                        "--sched is for a command or an application, and {} sets its own class",
                        workload.name
                    );
                }
                workload.session.sched = self.sched;
            }
        }
        Ok(workloads)
    }
}

#[derive(clap::Args)]
pub struct CommandArgs {
    #[command(flatten)]
    session: SessionArgs,

    /// Give figures for each of the N operations that CMD does. A word {} in CMD becomes N and
    /// then 2N, so that its set-up cancels
    #[arg(long, value_name = "N", requires = "command")]
    #[arg(value_parser = value_parser!(u32).range(1..=1_000_000_000))]
    operations: Option<u32>,

    /// Stop all the runs of CMD on one kernel after this many seconds of host time
    #[arg(
        long,
        value_name = "SECONDS",
        default_value_t = 600,
        requires = "command"
    )]
    timeout: u32,

    /// Count this command, from its exec to its exit, instead of a workload
    #[arg(last = true, value_name = "CMD", conflicts_with_all = ["workloads", "processes", "reuse"])]
    command: Vec<String>,
}

impl CommandArgs {
    /// The command as a workload, if there is one. Its files and packages are checked.
    pub fn workload(&self) -> Result<Option<Workload>> {
        if self.command.is_empty() {
            return Ok(None);
        }
        Ok(Some(Workload {
            session: self.session.open()?,
            timeout: Duration::from_secs(self.timeout.into()),
            ..Workload::own(&self.command, self.operations)
        }))
    }
}
