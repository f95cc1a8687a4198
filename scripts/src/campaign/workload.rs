// SPDX-License-Identifier: GPL-2.0

//! The workloads: how each is started, and where it leaves its figures.

use std::path::{Path, PathBuf};

use anyhow::{ensure, Context, Result};
use serde::{Deserialize, Serialize};

use crate::compare::read::{self, Better, Log, Pattern};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Tool {
    Module,
    StressNg,
    Hackbench,
    Schbench,
    Tbench,
    Cyclictest,
    Command,
}

impl Tool {
    pub fn name(self) -> &'static str {
        match self {
            Self::Module => "module",
            Self::StressNg => "stress-ng",
            Self::Hackbench => "hackbench",
            Self::Schbench => "schbench",
            Self::Tbench => "tbench",
            Self::Cyclictest => "cyclictest",
            Self::Command => "command",
        }
    }

    /// The programs that must be on `PATH`.
    pub fn programs(self) -> Vec<&'static str> {
        match self {
            Self::Module | Self::Command => vec![],
            Self::Tbench => vec!["tbench", "tbench_srv"],
            _ => vec![self.name()],
        }
    }

    fn default_args(self) -> &'static str {
        match self {
            Self::StressNg => "--kill 0",
            Self::Hackbench => "--groups 10 --loops 10000",
            Self::Tbench => "$(nproc)",
            Self::Cyclictest => "--mlockall --smp --priority=80",
            Self::Module | Self::Schbench | Self::Command => "",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Workload {
    pub tool: Tool,
    name: Option<String>,
    /// Shell words: the tool's arguments, or the module's parameters.
    args: Option<String>,
    /// How long a run lasts, for the tools that can be told; otherwise an estimate.
    seconds: Option<u32>,
    timeout_seconds: Option<u32>,
    repeat: Option<u32>,
    /// The module's file, in which `{kernel}` stands for the release.
    module: Option<String>,
    command: Option<String>,
    pattern: Option<String>,
    unit: Option<String>,
    better: Option<Better>,
}

impl Workload {
    pub fn name(&self) -> &str {
        self.name.as_deref().unwrap_or(self.tool.name())
    }

    fn seconds(&self) -> u64 {
        self.seconds.unwrap_or(30).into()
    }

    pub fn repeat(&self) -> u32 {
        self.repeat.unwrap_or(1)
    }

    pub fn total_seconds(&self) -> u64 {
        self.seconds() * u64::from(self.repeat())
    }

    pub fn timeout_seconds(&self) -> u64 {
        self.timeout_seconds
            .map_or(600 + 10 * self.seconds(), u64::from)
    }

    /// How many rows the tool usually adds to the table.
    pub fn expected_rows(&self) -> usize {
        match self.tool {
            Tool::Module => 14,
            Tool::Schbench => 9,
            Tool::Cyclictest => 3,
            _ => 1,
        }
    }

    pub fn module_for(&self, release: &str) -> Option<PathBuf> {
        Some(self.module.as_ref()?.replace("{kernel}", release).into())
    }

    fn pattern(&self) -> Result<Option<Pattern>> {
        let given = self.pattern.as_ref().zip(self.unit.as_ref());
        let pattern =
            given.map(|(regex, unit)| Pattern::new(regex, self.name(), unit, self.better));
        pattern.transpose()
    }

    pub fn check(&self) -> Result<()> {
        ensure!(
            (1..=1000).contains(&self.repeat()),
            "repeat must be from 1 to 1000"
        );
        ensure!(
            self.seconds() > 0 && self.timeout_seconds() > 0,
            "seconds and timeout_seconds must be at least 1"
        );
        let own = [&self.command, &self.pattern, &self.unit].map(Option::is_some);
        if self.tool == Tool::Command {
            ensure!(own == [true; 3], "it needs command, pattern and unit");
            ensure!(self.args.is_none(), "its arguments belong in command");
        } else {
            ensure!(
                own == [false; 3] && self.better.is_none(),
                "command, pattern, unit and better go with tool = \"command\""
            );
        }
        ensure!(
            self.module.is_none() || self.tool == Tool::Module,
            "module goes with tool = \"module\""
        );
        self.pattern().map(drop)
    }

    /// The shell commands of one run. Figures go to `$OUT.log` or to a file beside it.
    pub fn commands(&self) -> String {
        let args = self
            .args
            .as_deref()
            .unwrap_or(self.tool.default_args())
            .trim();
        let seconds = self.seconds();
        match self.tool {
            Tool::Module => format!(
                "if [ -n \"$MODULE\" ]; then insmod \"$MODULE\" {args}; \
                 else modprobe --first-time preempt_bench {args}; fi || exit\n\
                 trap 'rmmod preempt_bench' EXIT; trap exit TERM\n\
                 cat /sys/kernel/debug/preempt_bench/results.json >\"$OUT.json\""
            ),
            Tool::StressNg => {
                format!("stress-ng --metrics-brief --yaml \"$OUT.yaml\" -t {seconds} {args}")
            }
            Tool::Hackbench => format!("hackbench {args}"),
            Tool::Schbench => format!("schbench -r {seconds} {args}"),
            Tool::Tbench => format!(
                "tbench_srv >/dev/null & trap \"kill $!\" EXIT; sleep 1\n\
                 tbench -t {seconds} {args} 127.0.0.1"
            ),
            Tool::Cyclictest => format!("cyclictest -q --json=\"$OUT.json\" -D {seconds} {args}"),
            Tool::Command => self.command.clone().unwrap_or_default(),
        }
    }

    /// Reads the figures of the run whose `$OUT` was `out`.
    pub fn figures(&self, out: &Path) -> Result<Log> {
        let path = out.with_extension(match self.tool {
            Tool::Module | Tool::Cyclictest => "json",
            Tool::StressNg => "yaml",
            _ => "log",
        });
        let pattern = self.pattern()?;
        let log = read::contents(&path).and_then(|bytes| read::parse(&bytes, pattern.as_ref()));
        let mut log = log.with_context(|| path.display().to_string())?;
        if let Some(name) = self.name.as_ref().filter(|_| pattern.is_none()) {
            for figure in &mut log.figures {
                figure.name = format!("{name}: {}", figure.name);
            }
        }
        Ok(log)
    }
}
