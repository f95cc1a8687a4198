// SPDX-License-Identifier: GPL-2.0

//! Measures a kernel in each preemption mode.

mod latency;
mod throughput;

use anyhow::Result;
use clap::ValueEnum;

use crate::build::Kernel;
use crate::guest::Guest;
use crate::results::Row;
use crate::{host, measure};

/// What to measure.
#[derive(clap::Args)]
pub struct ModeSurvey {
    /// A mode for the kernels that offer a choice; repeat for more [default: lazy, full]
    #[arg(long = "mode", value_name = "MODE", value_delimiter = ',')]
    modes: Vec<Mode>,

    /// Measure one half of the table only
    #[arg(long, value_name = "PART")]
    only: Option<SurveyPart>,

    /// Samples of hackbench and tbench
    #[arg(long, value_name = "N", default_value_t = 3)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=100))]
    samples: u32,
}

/// It is shown as the value of `preempt=`.
#[derive(Clone, Copy, PartialEq, ValueEnum, derive_more::Display)]
#[display(rename_all = "lowercase")]
enum Mode {
    Lazy,
    Full,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum SurveyPart {
    Throughput,
    Latency,
}

fn column(kernel: &str, mode: Option<Mode>) -> String {
    match mode {
        Some(mode) => format!("{kernel}/{mode}"),
        None => kernel.to_owned(),
    }
}

impl ModeSurvey {
    fn modes(&self) -> impl Iterator<Item = Option<Mode>> + '_ {
        let wanted = |mode: &Mode| self.modes.is_empty() || self.modes.contains(mode);
        Mode::value_variants()
            .iter()
            .copied()
            .filter(wanted)
            .map(Some)
    }

    /// The names that a kernel's columns may have, before its config is known.
    pub fn columns<'a>(&'a self, kernel: &'a str) -> impl Iterator<Item = String> + 'a {
        self.modes().chain([None]).map(|mode| column(kernel, mode))
    }

    pub fn measure(&self, kernel: &Kernel) -> Result<Vec<Row>> {
        if !kernel.enabled("SCHEDSTATS") && self.only != Some(SurveyPart::Latency) {
            refuse!("scheduling delay needs CONFIG_SCHEDSTATS");
        }
        let chosen = kernel
            .cmdline
            .iter()
            .any(|word| word.starts_with("preempt="));
        let modes = if kernel.enabled("PREEMPT_DYNAMIC") && !chosen {
            self.modes().collect()
        } else {
            vec![None]
        };

        let mut rows = Vec::new();
        for mode in modes {
            let setting = Setting { kernel, mode };
            let first = rows.len();
            if self.only != Some(SurveyPart::Latency) {
                rows.extend(throughput::measure(&setting, self.samples)?);
            }
            if self.only != Some(SurveyPart::Throughput) {
                rows.extend(latency::measure(&setting)?);
            }
            host::note(measure::one_line(&setting.name(), &rows[first..]));
        }
        // Every figure depends on the order in which tasks happened to run.
        Ok(rows.into_iter().map(|row| row.with_exact(false)).collect())
    }
}

/// A kernel in one mode: a column of the table.
struct Setting<'a> {
    kernel: &'a Kernel,
    /// Absent if the kernel offers no choice, or its name has made one.
    mode: Option<Mode>,
}

impl Setting<'_> {
    fn name(&self) -> String {
        column(&self.kernel.name, self.mode)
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
