// SPDX-License-Identifier: GPL-2.0

//! `lab modes`: cost and latency for each kernel in each preemption mode.

mod latency;
mod throughput;

use std::process::ExitCode;

use anyhow::Result;
use clap::ValueEnum;

use crate::build::Kernel;
use crate::guest::Guest;
use crate::measure::{self, KernelArgs};
use crate::report::{self, Format};
use crate::results::{Results, Row};
use crate::{bad_input, host};

const ABOUT: &str = "hackbench is kernel instructions per message, and tbench per request. \
    Involuntary switches are per 1000 messages, and scheduling delay is per message. Delay and \
    the latency percentiles are in instruction time: one nanosecond for each instruction.";

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    kernels: KernelArgs,

    /// A mode for the kernels that offer a choice; repeat for more [default: lazy, full]
    #[arg(long = "mode", value_name = "MODE", value_delimiter = ',')]
    modes: Vec<Mode>,

    /// Measure one half of the table only
    #[arg(long, value_name = "PART")]
    only: Option<Part>,

    /// Samples of hackbench and tbench
    #[arg(long, value_name = "N", default_value_t = 3)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=100))]
    samples: u32,

    /// Report this saved JSON, and measure nothing
    #[arg(long, value_name = "FILE", conflicts_with_all = ["names", "modes", "only", "samples"])]
    from: Option<std::path::PathBuf>,

    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Mode {
    Lazy,
    Full,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    Throughput,
    Latency,
}

/// A kernel in one mode: a column of the table.
struct Setting<'a> {
    kernel: &'a Kernel,
    /// The value of `preempt=`, if the kernel takes one.
    mode: Option<&'static str>,
}

impl Setting<'_> {
    fn name(&self) -> String {
        match self.mode {
            Some(mode) => format!("{}/{mode}", self.kernel.name),
            None => self.kernel.name.clone(),
        }
    }

    /// A guest that runs `script` once it has checked that the mode is in force.
    fn guest(&self, script: &str) -> Guest {
        let guest = Guest::new(self.kernel).icount().memory(1024);
        let guest = guest.timeout(std::time::Duration::from_secs(3600));
        match self.mode {
            Some(mode) => guest.cmdline(format!("preempt={mode}")).script(format!(
                "set -e
                grep -qF '({mode})' /sys/kernel/debug/sched/preempt ||
                    {{ echo 'preempt={mode} is not in force' >&2; exit 1; }}
                {script}"
            )),
            None => guest.script(format!("set -e\n{script}")),
        }
    }
}

pub fn main(args: Args) -> Result<ExitCode> {
    let results = match &args.from {
        Some(path) => measure::load(path)?,
        None => {
            let measured = measure::for_each(&args.kernels.specs()?, |k| columns(k, &args))?;
            let environment = measure::environment(measured.iter().map(|(kernel, _)| kernel))?;
            let rows = measured.into_iter().flat_map(|(_, rows)| rows);
            Results::new(environment, rows.collect())
        }
    };
    report::print(&measure::render(&results, ABOUT, args.format)?)?;
    Ok(ExitCode::SUCCESS)
}

fn columns(kernel: &Kernel, args: &Args) -> Result<Vec<Row>> {
    if !kernel.enabled("SCHEDSTATS") && args.only != Some(Part::Latency) {
        return Err(bad_input!("scheduling delay needs CONFIG_SCHEDSTATS"));
    }
    let wanted = |mode| args.modes.is_empty() || args.modes.contains(&mode);
    let modes: Vec<_> = if kernel.enabled("PREEMPT_DYNAMIC") {
        let all = [(Mode::Lazy, "lazy"), (Mode::Full, "full")].into_iter();
        all.filter(|m| wanted(m.0)).map(|m| Some(m.1)).collect()
    } else {
        vec![None]
    };

    let mut rows = Vec::new();
    for mode in modes {
        let setting = Setting { kernel, mode };
        let first = rows.len();
        if args.only != Some(Part::Latency) {
            rows.extend(throughput::measure(&setting, args.samples)?);
        }
        if args.only != Some(Part::Throughput) {
            rows.extend(latency::measure(&setting)?);
        }
        host::note(measure::one_line(&setting.name(), &rows[first..]));
    }
    Ok(rows)
}
