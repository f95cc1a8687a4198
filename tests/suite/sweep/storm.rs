// SPDX-License-Identifier: GPL-2.0

//! Boots a guest in which `tests/sweep/storm.c` runs under the plugin.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::{ensure, Context, Result};
use regex::Captures;

use super::{super::scan::Code, coverage::Coverage};
use crate::{
    build::Kernel,
    guest::{escape, Guest, Mitigations, Observer, DEFAULT_TIMEOUT},
    host,
    measure::{self, Interrupt, Symbols, Workload, DRIVER},
};

/// How long a victim gets to start, in the guest's milliseconds.
const PATH_SETTLES: u32 = 2;
const WORKLOAD_SETTLES: u32 = 40;
const PROGRAM_SETTLES: u32 = 1000;

/// Many times what a round takes the host.
const ROUND_TIMEOUT: Duration = Duration::from_millis(10);

/// Two CPUs take turns, and an IPI finds its target where that last stopped. A turn ends at the
/// next of QEMU's timers, or else at a change of thread priority, which each way into the kernel
/// has. This unused network filter has a timer every 2 µs, so that turns end anywhere.
const SHORT_TURNS: [&str; 4] = [
    "-netdev",
    "hubport,id=unused,hubid=0",
    "-object",
    "filter-buffer,id=turns,netdev=unused,interval=2",
];

const SHRINK_AVC: &str = "echo 0 >/sys/fs/selinux/avc/cache_threshold || exit\n";

/// What is being interrupted, and for how many rounds.
pub struct Victim {
    pub name: String,
    pub rounds: u32,
    /// Without one, it is a path of the storm's own.
    pub workload: Option<Workload>,
}

impl Victim {
    fn script(&self) -> String {
        let victim = match &self.workload {
            None => format!("{PATH_SETTLES} path {}", self.name),
            Some(w) if w.programs().is_empty() => format!("{WORKLOAD_SETTLES} run {}", w.endless()),
            Some(w) => format!("{PROGRAM_SETTLES} run {}", w.endless()),
        };
        // A workload that is killed leaves its files behind.
        format!("./storm {} {victim} || exit\nrm -rf /tmp/*\n", self.rounds)
    }
}

/// The machine. Every storm has timers; a second CPU adds IPIs.
#[derive(Clone, Copy)]
pub struct Storm {
    /// The kind of those IPIs, or the decrementer for one CPU.
    pub interrupt: Interrupt,
    pub hash: bool,
    pub mitigations: Mitigations,
    /// Whether SELinux's cache is made too small, so that its slow paths run.
    pub cache_misses: bool,
}

/// Cuts the power once the plugin has reported a breach, which may well hang the guest.
struct BreachFile(PathBuf);

impl Observer for BreachFile {
    fn poll(&self, _: u32, _: &[String]) -> Result<bool> {
        Ok(self.0.exists())
    }
}

impl Storm {
    /// With radix, and POWER10's mitigations.
    pub fn new(interrupt: Interrupt) -> Self {
        Self {
            interrupt,
            hash: false,
            mitigations: Mitigations::Power10,
            cache_misses: false,
        }
    }

    pub fn cpus(&self) -> u32 {
        1 + u32::from(self.interrupt != Interrupt::Decrementer)
    }

    /// Adds to `coverage`, and returns the first thing that the kernel did wrong.
    pub fn blow(
        &self,
        kernel: &Kernel,
        victims: &[Victim],
        coverage: &mut Coverage,
    ) -> Result<Option<String>> {
        let mut boots = BTreeMap::<_, Vec<_>>::new();
        for victim in victims {
            let driver = victim.workload.as_ref().map(Workload::driver).transpose()?;
            boots.entry(driver).or_default().push(victim);
        }
        for (driver, victims) in boots {
            let guest = self.guest(kernel, &victims)?;
            let guest = driver.iter().fold(guest, |g, path| g.put_as(DRIVER, path));
            if let Some(complaint) = watch(guest, kernel, &victims, coverage)? {
                return Ok(Some(complaint));
            }
        }
        Ok(None)
    }

    fn guest(&self, kernel: &Kernel, victims: &[&Victim]) -> Result<Guest> {
        let workloads = || victims.iter().filter_map(|victim| victim.workload.as_ref());
        let rounds = victims.iter().map(|victim| victim.rounds).sum();
        let setup = self.cache_misses.then(|| SHRINK_AVC.to_owned());
        let storms = victims.iter().map(|victim| victim.script());
        // pseries sends an IPI as a doorbell only within a core.
        let threads = 1 + u32::from(self.interrupt == Interrupt::Doorbell);
        let mut guest = Guest::new(kernel)
            .module(false)
            .precise_timers()
            .mitigations(self.mitigations)
            .cpus(self.cpus())
            .threads(threads)
            .memory(workloads().map(|w| w.memory.into()).fold(512, u64::max))
            // An idle CPU that polled would do so for the whole of its turn.
            .cmdline("cpuidle.off=1")
            .programs(&Vec::from_iter(workloads().flat_map(Workload::programs)))
            .put(program()?)
            .put(modules(kernel)?.join("bystanders.ko"))
            .timeout(DEFAULT_TIMEOUT + ROUND_TIMEOUT * rounds)
            .script(String::from_iter(setup.into_iter().chain(storms)));
        if self.cpus() > 1 {
            guest = guest.qemu_args(&SHORT_TURNS);
        }
        Ok(if self.hash { guest.hash_mmu() } else { guest })
    }
}

fn modules(kernel: &Kernel) -> Result<PathBuf> {
    kernel.modules(&host::asset("tests/sweep/modules")?)
}

pub fn program() -> Result<PathBuf> {
    let parts = [
        "tests/sweep/paths.c",
        "tests/sweep/storm.h",
        "tests/sweep/modules/spread.h",
        "tests/guest/clock.h",
        "tests/guest/cpus.h",
        "tests/guest/ktap.h",
        "tests/guest/raw_call.h",
        "tests/guest/rseq_section.h",
        "tests/guest/tracer.h",
        "scripts/guest/marker.h",
    ];
    let paths = host::asset(parts[0])?;
    let digest = format!("-DPARTS={}", host::digest("", &parts)?);
    host::compile_guest_c("tests/sweep/storm.c", &[&paths.to_string_lossy(), &digest])
}

/// Runs `guest` under the plugin, and adds to `coverage`. Returns what the kernel did wrong.
fn watch(
    guest: Guest,
    kernel: &Kernel,
    victims: &[&Victim],
    coverage: &mut Coverage,
) -> Result<Option<String>> {
    let (dir, symbols) = (tempfile::tempdir()?, Symbols::read(&kernel.vmlinux)?);
    let [out, facts, breach] = ["out", "facts", "breach"].map(|name| dir.path().join(name));
    write_facts(kernel, &symbols, &facts)?;
    let [a, b, c] = [&out, &facts, &breach].map(|path| escape(path));
    let arguments = format!("out={a},sweep={b},breach={c}");
    let output = guest
        .plugin(measure::compile_plugin()?, arguments)
        .observer(Arc::new(BreachFile(breach.clone())))
        .run();

    // There is a line for each victim that was followed to its end.
    let windows = fs::read_to_string(out).unwrap_or_default();
    let finished = windows.lines().count();
    if breach.exists() {
        let text = with_symbols(&fs::read_to_string(breach)?, &symbols);
        return Ok(Some(format!("{}: {text}", victims[finished].name)));
    }
    if let Err(cause) = output?.success() {
        let last = &victims[finished.saturating_sub(1)].name;
        return Ok(Some(format!("{last}: {cause}")));
    }
    let wanted = victims.len();
    ensure!(
        finished == wanted,
        "the plugin followed {finished} of {wanted} victims"
    );
    for window in windows.lines() {
        coverage.add(serde_json::from_str(window)?);
    }
    Ok(None)
}

/// Replaces each kernel address by its function and offset.
fn with_symbols(text: &str, symbols: &Symbols) -> String {
    let place = |found: &Captures| symbols.place(u64::from_str_radix(&found[1], 16).unwrap_or(0));
    regex!(r"0x(c[0-9a-f]{15})").replace_all(text, place).into()
}

/// Writes what `Facts::parse` in the plugin reads.
fn write_facts(kernel: &Kernel, symbols: &Symbols, path: &Path) -> Result<()> {
    let constants = Code::read(&modules(kernel)?.join("layout.ko"))?.constants;
    let mut lines = Vec::from_iter(constants.iter().map(|(name, n)| format!("{name} {n:x}\n")));
    let others = ["preempt_schedule_irq", "__end_soft_masked"];
    for name in Interrupt::ALL
        .map(Interrupt::handler)
        .into_iter()
        .chain(others)
    {
        let address = symbols.address(name);
        let address = address.with_context(|| format!("{} has no {name}", kernel.name))?;
        lines.push(format!("{name} {address:x}\n"));
    }
    // GNU ld puts `_etext` in the section that follows the text.
    for name in ["irq_stat", "ksoftirqd", "_etext"] {
        let address = measure::data_address(kernel, name)?;
        lines.push(format!("{name} {address:x}\n"));
    }
    Ok(fs::write(path, lines.concat())?)
}
