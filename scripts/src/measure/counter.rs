// SPDX-License-Identifier: GPL-2.0

//! Boots a guest under the plugin and collects its counts.

use std::path::Path;

use anyhow::{ensure, Context, Result};
use fs_err as fs;

use super::driver::{self, DRIVER, PATHS_FILE};
use super::job::Job;
use super::plugin;
use super::sample::{Cost, Window};
use super::setup::Setup;
use super::workload::Workload;
use crate::build::Kernel;
use crate::guest::{Guest, Output};

const COUNTS: &str = "counts.jsonl";
const PRINTED: &str = "printed";

/// Counts events on one kernel.
#[derive(Clone, Copy)]
pub struct Counter<'a> {
    kernel: &'a Kernel,
    setup: Setup,
    profile: bool,
    epilogue: Option<&'a str>,
}

impl<'a> Counter<'a> {
    pub fn new(kernel: &'a Kernel) -> Self {
        Self {
            kernel,
            setup: Setup::default(),
            profile: false,
            epilogue: None,
        }
    }

    pub fn setup(self, setup: Setup) -> Self {
        Self { setup, ..self }
    }

    /// Counts by call stack and address too.
    pub fn profile(self) -> Self {
        Self {
            profile: true,
            ..self
        }
    }

    /// Runs a script after the workloads of each boot. It may load the module.
    pub(super) fn then(self, epilogue: Option<&'a str>) -> Self {
        Self { epilogue, ..self }
    }

    /// The cost of each workload, in order. Those that can share a boot do.
    pub fn costs(&self, workloads: &[Workload]) -> Result<Vec<Cost>> {
        let mut costs = Vec::new();
        for job in Job::plan(workloads, self.setup) {
            let (printed, windows) = self.run(&job)?;
            let length = |workload: &Workload| workload.windows() * workload.samples as usize;
            let expected: usize = job.workloads.iter().map(|workload| length(workload)).sum();
            ensure!(
                windows.len() == expected,
                "the plugin wrote {} counts, not {expected}",
                windows.len()
            );
            let mut rest = &windows[..];
            for workload in &job.workloads {
                let (own, others) = rest.split_at(length(workload));
                let mut cost = Cost::new(&self.kernel.name, workload, own);
                cost.row = job.describe(self.kernel, workload, cost.row);
                cost.printed.clone_from(&printed);
                costs.push(cost);
                rest = others;
            }
        }
        costs.sort_by_key(|cost| workloads.iter().position(|w| *w == cost.workload));
        Ok(costs)
    }

    /// Runs `guest`, whose script has [`driver::marked`] commands, and returns its output
    /// and a count for each.
    pub fn count(&self, guest: Guest) -> Result<(Output, Vec<Window>)> {
        let dir = tempfile::tempdir()?;
        let guest = guest.put_as(DRIVER, driver::compile(PATHS_FILE)?);
        let output = self.boot(guest, dir.path())?;
        Ok((output, read(dir.path())?))
    }

    /// Takes every sample of `job`. Also returns what the guest printed.
    fn run(&self, job: &Job) -> Result<(String, Vec<Window>)> {
        let guest = job.guest(self.kernel, self.epilogue)?;

        let measure = |dir: &Path| {
            let printed = job.judge(self.boot(guest.clone(), dir)?)?;
            Ok(fs::write(dir.join(PRINTED), printed)?)
        };
        let collect = |dir: &Path| Ok((fs::read_to_string(dir.join(PRINTED))?, read(dir)?));
        self.setup
            .boot_or_reuse(&guest, &[self.profile.into()], measure, collect)
    }

    fn boot(&self, guest: Guest, dir: &Path) -> Result<Output> {
        if !self.kernel.enabled("CPU_LITTLE_ENDIAN") {
            refuse!(
                "{} is big endian here, and only little-endian kernels can be counted",
                self.kernel.name
            );
        }
        let arguments = plugin::arguments(self.kernel, &dir.join(COUNTS), self.profile)?;
        guest.icount().plugin(plugin::compile()?, arguments).run()
    }
}

fn read(dir: &Path) -> Result<Vec<Window>> {
    let path = dir.join(COUNTS);
    let parse = || Window::parse_all(&fs::read_to_string(&path)?);
    parse().with_context(|| format!("cannot read the plugin's counts in {}", path.display()))
}
