// SPDX-License-Identifier: GPL-2.0

//! Boots a guest under the plugin and collects its counts.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{ensure, Context, Result};

use super::workload::{Work, PATHS_FILE};
use super::{plugin, Cost, Window, Workload};
use crate::build::{Kernel, Spec};
use crate::guest::{Guest, Mitigations, Output};
use crate::{bad_input, host};

/// Where the guest has the program built from `scripts/guest/workload.c`.
pub const DRIVER: &str = "/bin/lab-workload";
const COUNTS: &str = "counts.jsonl";
const PRINTED: &str = "printed";

/// kill(-1) visits kernel threads too, and kernels differ in how many they start. So sleepers make
/// them up to one number: for the base flavour or any other config, and more for each further CPU.
const BASE_THREADS: u32 = 30;
const OTHER_THREADS: u32 = 100;
const THREADS_PER_CPU: u32 = 8;

/// How long a distribution's kernel goes on with the work that it put off at boot.
const SETTLE_SECONDS: u32 = 30;

/// The guests of one measurement, which are alike for all its kernels.
#[derive(Clone, Copy, clap::Args)]
pub struct Setup {
    /// Whose speculation defences the guests run
    #[arg(long, value_enum, value_name = "CPU", default_value_t)]
    pub mitigations: Mitigations,

    /// How many CPUs the guests have. They take turns, and the count is for all of them
    #[arg(long, value_name = "N", default_value_t = 1)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=16))]
    pub cpus: u32,

    /// Keep the counts in the cache, and boot only for those that are not there
    #[arg(long)]
    pub reuse: bool,

    /// Whether any kernel has another config than the base flavour's.
    #[arg(skip)]
    pub other_config: bool,
}

impl Default for Setup {
    fn default() -> Self {
        Self {
            mitigations: Mitigations::default(),
            cpus: 1,
            reuse: false,
            other_config: false,
        }
    }
}

impl Setup {
    /// The set-up in which all of `specs` can be counted alike.
    pub fn fit(self, specs: &[Spec]) -> Self {
        let other = |spec: &Spec| {
            spec.is_binary() || spec.options.config.is_some() || spec.options.flavor != "base"
        };
        Self {
            other_config: specs.iter().any(other),
            ..self
        }
    }

    fn kernel_threads(&self) -> u32 {
        let first = if self.other_config {
            OTHER_THREADS
        } else {
            BASE_THREADS
        };
        first + THREADS_PER_CPU * (self.cpus - 1)
    }
}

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
        let mut boots = BTreeMap::<_, Vec<_>>::new();
        for workload in workloads {
            let alone = workload.alone.then_some(&workload.name);
            let cpus = workload.cpus.max(self.setup.cpus);
            let guest = (workload.selinux, cpus, alone, workload.operations_file);
            boots.entry(guest).or_default().push(workload);
        }
        let mut costs = Vec::new();
        for ((selinux, cpus, ..), batch) in boots {
            let (printed, windows) = self.batch(&batch, selinux, cpus)?;
            let length = |workload: &Workload| workload.windows() * workload.samples as usize;
            let expected: usize = batch.iter().map(|workload| length(workload)).sum();
            ensure!(
                windows.len() == expected,
                "the plugin wrote {} counts, not {expected}",
                windows.len()
            );
            let mut rest = &windows[..];
            for workload in batch {
                let (own, others) = rest.split_at(length(workload));
                costs.push(Cost {
                    selinux: selinux && self.kernel.enabled("SECURITY_SELINUX"),
                    cpus,
                    kernel_threads: self.setup.kernel_threads(),
                    printed: printed.clone(),
                    ..Cost::new(workload, own)
                });
                rest = others;
            }
        }
        costs.sort_by_key(|cost| workloads.iter().position(|w| *w == cost.workload));
        Ok(costs)
    }

    /// The shell command that runs `command` between one pair of markers.
    pub fn marked(command: &str) -> String {
        format!("{DRIVER} once {command}")
    }

    /// Runs `guest`, whose script has [`marked`](Self::marked) commands, and returns its output
    /// and a count for each.
    pub fn count(&self, guest: Guest) -> Result<(Output, Vec<Window>)> {
        let dir = tempfile::tempdir()?;
        let output = self.boot(guest, &driver(PATHS_FILE)?, dir.path())?;
        Ok((output, read(dir.path())?))
    }

    /// Takes every sample of `batch` in one boot. Also returns what the guest printed.
    fn batch(
        &self,
        batch: &[&Workload],
        selinux: bool,
        cpus: u32,
    ) -> Result<(String, Vec<Window>)> {
        let own_files = batch.iter().find_map(|workload| match &workload.work {
            Work::Command(_, files) => Some(files),
            _ => None,
        });
        let mut script = String::new();
        if own_files.is_none() {
            // Writing straight to the terminals ends the two processes that relay the output.
            script += "exec >/dev/hvc1 2>/dev/hvc2\n";
        }
        if !selinux {
            // With no policy its hooks still run, at the same cost.
            script += "if grep -q selinuxfs /proc/filesystems; then
                echo 'SELinux cannot be turned off without CONFIG_SECURITY_SELINUX_BOOTPARAM' >&2
                exit 2
            fi\n";
        }
        if self.setup.other_config {
            script += &format!("sleep {SETTLE_SECONDS}\n");
        }
        script.extend(batch.iter().map(|w| w.script(self.setup.kernel_threads())));
        script.extend(self.epilogue);

        let mut guest = Guest::new(self.kernel)
            .module(own_files.is_some() || self.epilogue.is_some())
            .selinux(selinux)
            .mitigations(self.setup.mitigations)
            .cpus(cpus)
            .memory(batch.iter().map(|w| w.memory.into()).fold(0, u64::max))
            .programs(&Vec::from_iter(batch.iter().flat_map(|w| w.programs())))
            .timeout(batch.iter().map(|w| w.timeout).sum())
            .script(&script);
        if cpus > 1 {
            // An idle CPU that polled would do so for the whole of its turn.
            guest = guest.cmdline("cpuidle.off=1");
        }
        let guest = own_files.into_iter().flatten().fold(guest, Guest::put);

        let driver = driver(batch[0].operations_file)?;
        let measure = |dir: &Path| {
            let output = self.boot(guest, &driver, dir)?;
            let errors = String::from_utf8_lossy(&output.stderr).into_owned();
            match (output.status, own_files) {
                (2, None) => Err(bad_input!("{}", errors.trim())),
                (126 | 127, Some(_)) => Err(bad_input!(
                    "the guest cannot run the command ({}); --put adds a script or a ppc64le program",
                    errors.trim()
                )),
                _ => Ok(fs::write(dir.join(PRINTED), output.success()?.text() + &errors)?),
            }
        };
        let scratch = tempfile::tempdir()?;
        let dir = if self.setup.reuse && own_files.is_none() {
            host::cached("counts", self.key(&driver, &script, cpus)?, measure)?
        } else {
            measure(scratch.path())?;
            scratch.path().into()
        };
        Ok((fs::read_to_string(dir.join(PRINTED))?, read(&dir)?))
    }

    /// Stands for all that decides what a boot counts.
    fn key(&self, driver: &Path, script: &str, cpus: u32) -> Result<String> {
        let module = self
            .epilogue
            .map(|_| self.kernel.bench_module())
            .transpose()?;
        let guest = (self.setup.mitigations, cpus, self.profile, module);
        let key = host::Key::new()
            .add(&self.kernel.key)
            .add_all(self.kernel.parameters())
            .add(plugin::qemu_version()?)
            .add(fs::read(plugin::compile()?)?)
            .add(fs::read(driver)?)
            .add(host::digest("scripts/guest", &["init"])?)
            .add(script)
            .add(format!("{guest:?}"));
        Ok(key.finish())
    }

    fn boot(&self, guest: Guest, driver: &Path, dir: &Path) -> Result<Output> {
        if !self.kernel.enabled("CPU_LITTLE_ENDIAN") {
            return Err(bad_input!(
                "{} is big endian here, and only little-endian kernels can be counted",
                self.kernel.name
            ));
        }
        let arguments = plugin::arguments(self.kernel, &dir.join(COUNTS), self.profile)?;
        guest
            .icount()
            .plugin(plugin::compile()?, arguments)
            .put_as(DRIVER, driver)
            .run()
    }
}

pub(super) fn driver(operations_file: &str) -> Result<PathBuf> {
    let paths = host::asset(format!("scripts/guest/{operations_file}"))?;
    let parts = host::digest(
        "scripts/guest",
        &["marker.h", "workload.h", operations_file],
    )?;
    let flags = [&*paths.to_string_lossy(), &format!("-DPARTS={parts}")];
    host::compile_guest_c("scripts/guest/workload.c", &flags)
}

fn read(dir: &Path) -> Result<Vec<Window>> {
    let path = dir.join(COUNTS);
    let parse = || Window::parse_all(&fs::read_to_string(&path)?);
    parse().with_context(|| format!("cannot read the plugin's counts in {}", path.display()))
}
