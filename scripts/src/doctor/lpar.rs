// SPDX-License-Identifier: GPL-2.0

//! What a machine offers a measurement, and what would spoil one.

use std::{fs, path::Path};

use super::Check;
use crate::build::preempt::{Modes, SWITCH};
use crate::build::Config;

/// The files that [`inspect`] reads, below `/`. A copy of them describes a boot afterwards.
pub const FILES: [&str; 18] = [
    "proc/cmdline",
    "proc/cpuinfo",
    "proc/device-tree/hypervisor/compatible",
    "proc/loadavg",
    "proc/meminfo",
    "proc/powerpc/lparcfg",
    "proc/sys/kernel/osrelease",
    "proc/sys/kernel/panic",
    "proc/sys/kernel/random/boot_id",
    "proc/sys/kernel/version",
    "sys/devices/system/cpu/cpu0/cpufreq/scaling_governor",
    "sys/devices/system/cpu/cpu0/topology/thread_siblings_list",
    "sys/devices/system/cpu/online",
    "sys/fs/selinux/enforce",
    SWITCH,
    "sys/kernel/security/lockdown",
    "sys/kernel/tracing/current_tracer",
    "sys/module/module/parameters/sig_enforce",
];

/// Where a kernel's config may be, below `/`.
pub fn config_files(release: &str) -> [String; 3] {
    [
        format!("boot/config-{release}"),
        format!("lib/modules/{release}/config"),
        "proc/config.gz".into(),
    ]
}

/// Reads the config of an installed kernel. `/proc` has only that of the `running` one.
pub fn config(root: &Path, release: &str, running: bool) -> Option<Config> {
    let files = config_files(release);
    let mut files = (files.iter()).filter(|file| running || !file.starts_with("proc/"));
    files.find_map(|file| Config::read(&root.join(file)).ok())
}

/// Options that add work to the primitives under test.
const DEBUG_OPTIONS: [&str; 7] = [
    "DEBUG_PREEMPT",
    "DEBUG_SPINLOCK",
    "KASAN",
    "KCSAN",
    "PPC_IRQ_SOFT_MASK_DEBUG",
    "PROVE_LOCKING",
    "TRACE_PREEMPT_TOGGLE",
];

struct Survey<'a> {
    root: &'a Path,
    findings: Vec<Check>,
}

/// The value of the first line that reads `key`, `separator`, value.
fn field<'a>(text: &'a str, key: &str, separator: char) -> Option<&'a str> {
    let mut fields = text.lines().filter_map(|line| line.split_once(separator));
    Some(fields.find(|(name, _)| name.trim() == key)?.1.trim())
}

/// The marked word in a list such as `none [integrity] confidentiality`.
fn chosen(list: &str, [open, close]: [char; 2]) -> Option<&str> {
    Some(list.split_once(open)?.1.split_once(close)?.0)
}

/// Counts the CPUs in a list such as `0-3,8`.
fn count_cpus(list: &str) -> Option<u64> {
    let count = |range: &str| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let (first, last): (u32, u32) = (first.parse().ok()?, last.parse().ok()?);
        Some(u64::from(last.checked_sub(first)?) + 1)
    };
    list.split(',').map(count).sum()
}

impl Survey<'_> {
    fn read(&self, file: &str) -> Option<String> {
        let bytes = fs::read(self.root.join(file)).ok()?;
        let text = String::from_utf8_lossy(&bytes).trim().to_owned();
        (!text.is_empty()).then_some(text)
    }

    fn add(&mut self, name: &'static str, value: impl ToString) {
        self.check(name, value, false, "");
    }

    fn check(&mut self, name: &'static str, value: impl ToString, bad: bool, why: &'static str) {
        let check = Check::new(name, value);
        (self.findings).push(if bad { check.warn(why) } else { check });
    }

    fn processor(&mut self) {
        let info = self.read("proc/cpuinfo").unwrap_or_default();
        let get = |key| field(&info, key, ':');
        let cpu = get("cpu").or(get("model name")).unwrap_or("unknown");
        let why = "This is not a POWER processor, so its figures say nothing of one.";
        // The kernel writes POWER10, but Power11.
        let is_power = cpu.to_ascii_uppercase().starts_with("POWER");
        self.check("processor", cpu, !is_power, why);

        // QEMU's model says "emulated" under KVM too.
        let hypervisor = self.read("proc/device-tree/hypervisor/compatible");
        let kvm = hypervisor.is_some_and(|names| names.contains("linux,kvm"));
        let emulated = !kvm && get("model").is_some_and(|model| model.contains("qemu"));
        let why = "Time under an emulator says nothing of hardware speed.";
        self.check("emulated", emulated, emulated, why);
        if let Some(platform) = get("platform") {
            let host = if kvm { " on KVM" } else { "" };
            self.add("platform", format!("{platform}{host}"));
        }
        if let Some(mmu) = get("MMU") {
            self.add("MMU", mmu);
        }
        for (name, file) in [
            ("online CPUs", "online"),
            ("SMT", "cpu0/topology/thread_siblings_list"),
        ] {
            let list = self.read(&format!("sys/devices/system/cpu/{file}"));
            if let Some(count) = list.as_deref().and_then(count_cpus) {
                self.add(name, count);
            }
        }
        if let Some(governor) = self.read("sys/devices/system/cpu/cpu0/cpufreq/scaling_governor") {
            let why = "The clock speed follows the load. Choose the performance governor.";
            self.check("governor", &governor, governor != "performance", why);
        }
    }

    fn partition(&mut self) {
        let Some(config) = self.read("proc/powerpc/lparcfg") else {
            return self.add("partition", "unknown (no /proc/powerpc/lparcfg)");
        };
        let number = |key| field(&config, key, '=')?.parse::<f64>().ok();
        let shared = number("shared_processor_mode") == Some(1.0);
        let kind = match (shared, number("capped") == Some(1.0)) {
            (true, true) => "shared, capped",
            (true, false) => "shared, uncapped",
            _ if number("DedDonMode") == Some(1.0) => "dedicated, donating",
            _ => "dedicated",
        };
        let why = "Other partitions can take these cores. Use dedicated processors that do not \
                   donate, or plan more boots.";
        self.check("partition", kind, kind != "dedicated", why);

        let entitled = number("partition_entitled_capacity");
        if let Some((hundredths, cores)) = entitled.zip(number("partition_active_processors")) {
            let value = format!("{:.2} of {cores} cores", hundredths / 100.0);
            let why = "Work beyond the entitlement waits for the hypervisor. Raise it, or keep \
                       the load below it.";
            let short = shared && hundredths < cores * 100.0;
            self.check("entitlement", value, short, why);
        }
    }

    /// The mode, as far as it can be known without debugfs.
    fn mode_at_boot(&self, modes: &Modes, cmdline: &str) -> String {
        let version = self.read("proc/sys/kernel/version").unwrap_or_default();
        let model = version.split(' ').find(|word| word.starts_with("PREEMPT"));
        match (modes.default.and(modes.at_boot(cmdline)), model) {
            (_, Some("PREEMPT_RT")) => "PREEMPT_RT".into(),
            (Some(mode), _) if modes.offered.is_empty() => mode.into(),
            (Some(mode), _) => format!("{mode} at boot"),
            (None, Some("PREEMPT_DYNAMIC")) => "dynamic (the mode is in debugfs, for root)".into(),
            (None, Some(model)) => model.into(),
            (None, None) => "none or voluntary".into(),
        }
    }

    fn preemption(&mut self, release: &str, config: Option<&Config>) {
        let cmdline = self.read("proc/cmdline").unwrap_or_default();
        let switch = self.read(SWITCH);
        let modes = (switch.as_deref()).map_or_else(|| Modes::of(release, config), Modes::listed);
        let now = switch.as_deref().and_then(|list| chosen(list, ['(', ')']));
        let mode = now.map_or_else(|| self.mode_at_boot(&modes, &cmdline), String::from);
        let why = "The kernel ignored preempt= on its command line, because it lacks that mode.";
        self.check("preempt", mode, modes.ignores(&cmdline), why);
    }

    fn kernel(&mut self) {
        let release = self.read("proc/sys/kernel/osrelease").unwrap_or_default();
        self.add("release", &release);
        let config = config(self.root, &release, true);
        self.preemption(&release, config.as_ref());
        if let Some(config) = config {
            let on = |name: &&str| config.get(name) == "y";
            let on: Vec<_> = DEBUG_OPTIONS.into_iter().filter(on).collect();
            let value = if on.is_empty() {
                "none".into()
            } else {
                on.join(" ")
            };
            let why = "These options swamp the cost of the primitives. Build without them.";
            self.check("debug options", value, !on.is_empty(), why);
        } else {
            let why = "The kernel's config is not in /boot, /lib/modules or /proc/config.gz. \
                       Check it for lockdep, KASAN and DEBUG_PREEMPT, which swamp a measurement.";
            self.check("debug options", "unknown", true, why);
        }
        if let Some(tracer) = self.read("sys/kernel/tracing/current_tracer") {
            let why = "Tracing adds to every figure. Write nop to current_tracer.";
            self.check("tracer", &tracer, tracer != "nop", why);
        }
        if let Some(seconds) = self.read("proc/sys/kernel/panic") {
            let why = "A kernel that panics will not restart, and a campaign will wait for you. \
                       Boot with panic=30.";
            self.check("panic timeout", &seconds, seconds == "0", why);
        }
    }

    fn security(&mut self) {
        let selinux = match self.read("sys/fs/selinux/enforce").as_deref() {
            Some("1") => "enforcing",
            Some(_) => "permissive",
            None => "disabled",
        };
        let why = "The kill regression was seen with SELinux on; much of its path does not run.";
        self.check("SELinux", selinux, selinux == "disabled", why);

        let levels = self
            .read("sys/kernel/security/lockdown")
            .unwrap_or_default();
        let level = chosen(&levels, ['[', ']']).unwrap_or("none");
        let why = "The module must be signed and set by its parameters, and the preemption mode \
                   cannot be switched at run time.";
        self.check("lockdown", level, level != "none", why);
        let enforced = self.read("sys/module/module/parameters/sig_enforce");
        if enforced.as_deref() == Some("Y") {
            self.check("signatures", "required", true, "The module must be signed.");
        }
    }

    fn load(&mut self) {
        let memory = self.read("proc/meminfo").unwrap_or_default();
        let kibibytes = field(&memory, "MemTotal", ':').and_then(|total| total.strip_suffix(" kB"));
        if let Some(kibibytes) = kibibytes.and_then(|total| total.parse::<f64>().ok()) {
            let gibibytes = (kibibytes / f64::from(1 << 20)).ceil();
            self.add("memory", format!("{gibibytes} GiB"));
        }
        let averages = self.read("proc/loadavg").unwrap_or_default();
        if let Some(Ok(load)) = averages.split(' ').next().map(str::parse::<f64>) {
            let why = "Something else is running. Stop it first.";
            self.check("load", load, load >= 1.0, why);
        }
    }
}

/// Describes the machine whose files are below `root`.
pub fn inspect(root: &Path) -> Vec<Check> {
    let mut survey = Survey {
        root,
        findings: Vec::new(),
    };
    survey.processor();
    survey.partition();
    survey.kernel();
    survey.security();
    survey.load();
    survey.findings
}

/// Describes this machine.
pub fn findings() -> Vec<Check> {
    inspect(Path::new("/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn described(files: &[(&str, &str)]) -> Vec<String> {
        let root = tempfile::tempdir().unwrap();
        crate::host::copy_files(root.path(), files).unwrap();
        let line = |f: Check| format!("{}={}{}", f.name, f.value, f.warning.map_or("", |_| "!"));
        inspect(root.path()).into_iter().map(line).collect()
    }

    #[test]
    fn a_shared_locked_down_partition_draws_warnings() {
        let lparcfg = "lparcfg 1.9\npartition_entitled_capacity=50\ncapped=0\n\
                       partition_active_processors=2\nshared_processor_mode=1\n";
        let found = described(&[
            (
                "proc/cpuinfo",
                "cpu\t\t: POWER10\nmodel\t\t: IBM,9080-HEX\n",
            ),
            ("proc/powerpc/lparcfg", lparcfg),
            ("proc/sys/kernel/osrelease", "7.3.8\n"),
            (
                "boot/config-7.3.8",
                "CONFIG_PROVE_LOCKING=y\n# CONFIG_KASAN is not set\n",
            ),
            (
                "sys/devices/system/cpu/cpu0/topology/thread_siblings_list",
                "0-3,8\n",
            ),
            ("sys/fs/selinux/enforce", "1"),
            ("sys/kernel/debug/sched/preempt", "full (lazy) \n"),
            (
                "sys/kernel/security/lockdown",
                "none [integrity] confidentiality\n",
            ),
        ]);
        let expected = [
            "processor=POWER10",
            "emulated=false",
            "SMT=5",
            "partition=shared, uncapped!",
            "entitlement=0.50 of 2 cores!",
            "release=7.3.8",
            "preempt=lazy",
            "debug options=PROVE_LOCKING!",
            "SELinux=enforcing",
            "lockdown=integrity!",
        ];
        assert_eq!(found, expected);
    }

    #[test]
    fn power11_is_a_power_processor() {
        let processor = |name| described(&[("proc/cpuinfo", name)]).remove(0);
        assert_eq!(
            processor("cpu\t\t: Power11 (architected), altivec supported\n"),
            "processor=Power11 (architected), altivec supported"
        );
        assert_eq!(processor("model name\t: Xeon\n"), "processor=Xeon!");
    }

    #[test]
    fn the_config_gives_the_mode_where_debugfs_does_not_and_is_missed() {
        let kernel = |file, config| {
            let release = ("proc/sys/kernel/osrelease", "7");
            let cmdline = ("proc/cmdline", "preempt=none ro preempt=full\n");
            described(&[release, cmdline, (file, config)])[4..6].join("; ")
        };
        let (fixed, dynamic) = (
            "CONFIG_PREEMPT_LAZY=y",
            "CONFIG_PREEMPT_LAZY=y\nCONFIG_PREEMPT_DYNAMIC=y",
        );
        assert_eq!(
            kernel("boot/config-7", fixed),
            "preempt=lazy!; debug options=none"
        );
        assert_eq!(
            kernel("lib/modules/7/config", dynamic),
            "preempt=full at boot; debug options=none"
        );
        assert!(kernel("boot/config-6", fixed).ends_with("debug options=unknown!"));
    }

    #[test]
    fn a_mode_that_the_kernel_ignored_is_not_reported_as_its_own() {
        let config =
            "CONFIG_PREEMPT_LAZY=y\nCONFIG_PREEMPT_DYNAMIC=y\nCONFIG_ARCH_HAS_PREEMPT_LAZY=y";
        for (release, cmdline, switch, expected) in [
            ("7.3.8", "preempt=none", "", "lazy at boot!"),
            ("7.3.8", "preempt=full preempt=none", "", "full at boot!"),
            ("7.3.8", "ro -- preempt=full", "", "lazy at boot"),
            ("7.3.8", "preempt=none", "full (lazy)", "lazy!"),
            ("7.3.8", "preempt=full", "full (lazy)", "lazy"),
            ("6.17.0", "preempt=none", "", "none at boot"),
        ] {
            let found = described(&[
                ("proc/sys/kernel/osrelease", release),
                (&format!("boot/config-{release}"), config),
                ("proc/cmdline", cmdline),
                (SWITCH, switch),
            ]);
            assert_eq!(found[4], format!("preempt={expected}"), "{cmdline}");
        }
    }

    #[test]
    fn qemu_is_an_emulator_unless_it_runs_on_kvm() {
        let qemu = ("proc/cpuinfo", "model\t: IBM pSeries (emulated by qemu)\n");
        let kvm = ("proc/device-tree/hypervisor/compatible", "linux,kvm\0");
        assert_eq!(described(&[qemu])[1], "emulated=true!");
        assert_eq!(described(&[qemu, kvm])[1], "emulated=false");
    }
}
