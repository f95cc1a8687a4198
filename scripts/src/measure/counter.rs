// SPDX-License-Identifier: GPL-2.0

//! Boots a guest under the plugin and collects its counts.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{ensure, Context, Result};

use super::{symbols::Symbols, Cost, Window, Workload};
use crate::build::Kernel;
use crate::guest::{Guest, Output};
use crate::{bad_input, host};

/// Where the guest has the program built from `scripts/guest/workload.c`.
const DRIVER: &str = "/bin/lab-workload";
const COUNTS: &str = "counts.jsonl";

/// Counts instructions on one kernel.
#[derive(Clone, Copy)]
pub struct Counter<'a> {
    kernel: &'a Kernel,
    profile: bool,
    reuse: bool,
}

impl<'a> Counter<'a> {
    pub fn new(kernel: &'a Kernel) -> Self {
        Self {
            kernel,
            profile: false,
            reuse: false,
        }
    }

    /// Counts by call stack and address too.
    pub(super) fn profile(mut self) -> Self {
        self.profile = true;
        self
    }

    /// Takes the counts of an earlier, identical boot from the cache if they are there.
    pub fn reuse(mut self, reuse: bool) -> Self {
        self.reuse = reuse;
        self
    }

    /// The cost of each workload, in order. It takes one boot for each SELinux setting.
    pub fn costs(&self, workloads: &[Workload]) -> Result<Vec<Cost>> {
        let mut costs = Vec::new();
        for selinux in [true, false] {
            let batch: Vec<_> = workloads.iter().filter(|w| w.selinux == selinux).collect();
            if batch.is_empty() {
                continue;
            }
            let windows = self.batch(&batch, selinux)?;
            let expected: usize = batch.iter().map(|w| 2 * w.samples as usize).sum();
            ensure!(
                windows.len() == expected,
                "the plugin wrote {} counts for {}, not {expected}",
                windows.len(),
                self.kernel.name
            );
            let mut rest = &windows[..];
            for workload in batch {
                let (own, others) = rest.split_at(2 * workload.samples as usize);
                costs.push(Cost::new(workload, own));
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
        let output = self.boot(guest, dir.path())?;
        Ok((output, read(dir.path())?))
    }

    fn batch(&self, batch: &[&Workload], selinux: bool) -> Result<Vec<Window>> {
        let line = |w: &&Workload| format!("{DRIVER} {} || exit\n", w.command_line());
        // Writing straight to the terminals ends the two processes that relay the output.
        let mut script = "exec >/dev/hvc1 2>/dev/hvc2\n".to_owned();
        if !selinux {
            // With no policy its hooks still run, at the same cost.
            script += "! grep selinuxfs /proc/filesystems >&2 || exit\n";
        }
        script.extend(batch.iter().map(line));
        let mut programs: Vec<_> = batch.iter().filter_map(|w| w.program).collect();
        let limit = Duration::from_secs(600) * (1 + programs.len() as u32);
        programs.sort_unstable();
        programs.dedup();

        let measure = |dir: &Path| {
            let guest = Guest::new(self.kernel)
                .module(false)
                .selinux(selinux)
                .cmdline(format!("selinux={}", u8::from(selinux)))
                .memory(batch.iter().map(|w| w.memory.into()).fold(0, u64::max))
                .programs(&programs)
                .timeout(limit)
                .script(&script);
            let output = self.boot(guest, dir)?;
            if output.status == 2 {
                let cause = String::from_utf8_lossy(&output.stderr);
                return Err(bad_input!("{}", cause.trim()));
            }
            output.success().map(drop)
        };
        if !self.reuse {
            let dir = tempfile::tempdir()?;
            measure(dir.path())?;
            return read(dir.path());
        }
        let key = host::Key::new()
            .add(&self.kernel.key)
            .add(fs::read(plugin()?)?)
            .add(fs::read(driver()?)?)
            .add(&script)
            .add([u8::from(selinux), u8::from(self.profile)]);
        read(&host::cached("counts", key.finish(), measure)?)
    }

    fn boot(&self, guest: Guest, dir: &Path) -> Result<Output> {
        let name = &self.kernel.name;
        if !self.kernel.enabled("CPU_LITTLE_ENDIAN") {
            return Err(bad_input!(
                "{name} is big endian here, and only little-endian kernels can be counted"
            ));
        }
        let symbols = Symbols::read(&self.kernel.vmlinux)?;
        let out = dir.join(COUNTS).display().to_string();
        let mut arguments = format!("out={}", out.replace(',', ",,"));
        let tick = ["tick_nohz_handler", "tick_handle_periodic"];
        if let Some(address) = tick.iter().find_map(|name| symbols.address(name)) {
            arguments += &format!(",tick={address:x}");
        }
        if self.profile {
            let address = symbols.address("_switch");
            let address = address.with_context(|| format!("{name} has no symbol _switch"))?;
            arguments += &format!(",profile={address:x}");
        }
        guest
            .icount()
            .plugin(plugin()?, &arguments)
            .put_as(DRIVER, driver()?)
            .run()
    }
}

fn plugin() -> Result<PathBuf> {
    let parts = host::digest(
        "scripts/plugin",
        &["block.rs", "qemu.rs", "stacks.rs", "window.rs"],
    )?;
    let flags = ["--crate-type=cdylib", &format!("-Cmetadata={parts}")];
    host::compile_rust("scripts/plugin/lib.rs", &flags)
}

fn driver() -> Result<PathBuf> {
    let paths = host::asset("scripts/guest/workload_paths.c")?;
    let parts = host::digest("scripts/guest", &["workload.h", "workload_paths.c"])?;
    let flags = [&*paths.to_string_lossy(), &format!("-DPARTS={parts}")];
    host::compile_guest_c("scripts/guest/workload.c", &flags)
}

fn read(dir: &Path) -> Result<Vec<Window>> {
    let path = dir.join(COUNTS);
    let parse = || Window::parse_all(&fs::read_to_string(&path)?);
    parse().with_context(|| format!("cannot read the plugin's counts in {}", path.display()))
}
