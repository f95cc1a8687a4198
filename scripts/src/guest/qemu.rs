// SPDX-License-Identifier: GPL-2.0

//! QEMU's command line.

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::value_parser;
use derive_setters::Setters;

use super::Machine;
use crate::{build::Config, host};

const CPUS: [&str; 4] = ["power8", "power9", "power10", "power11"];

/// Which speculation defences the guest runs. QEMU asks for POWER9's, whatever its CPU.
#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum Mitigations {
    /// The speculation barrier, and the count-cache and link-stack flushes
    #[default]
    Power10,
    /// Those, the store-forwarding barrier, and L1D flushes on entry, exit and user access
    Power9,
}

impl Mitigations {
    fn cmdline(self) -> &'static str {
        match self {
            Self::Power10 => "no_rfi_flush no_entry_flush no_uaccess_flush no_stf_barrier ",
            Self::Power9 => "",
        }
    }
}

/// The emulated machine. [`super::Guest`] has a method to set each of the first fields.
#[derive(Clone, Debug, Setters, clap::Args)]
#[setters(generate = false)]
#[setters(generate_delegates(ty = "super::Guest", field = "hardware"))]
pub struct Hardware {
    /// Number of logical CPUs
    #[setters(generate)]
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..))]
    pub cpus: u32,

    /// How many of them share a core
    #[setters(generate)]
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub threads: u32,

    /// CPU model
    #[setters(generate, into)]
    #[arg(
        long,
        value_name = "MODEL",
        default_value = "power10",
        ignore_case = true
    )]
    #[arg(value_parser = PossibleValuesParser::new(CPUS).map(|name| name.to_lowercase()))]
    pub cpu: String,

    /// Machine type
    #[setters(generate)]
    #[arg(long, value_enum, default_value_t)]
    pub machine: Machine,

    /// Whose speculation defences the kernel runs
    #[setters(generate)]
    #[arg(long, value_name = "CPU", value_enum, default_value_t)]
    pub mitigations: Mitigations,

    /// Memory in MiB. A guest with large files gets more
    #[setters(generate)]
    #[arg(long, value_name = "MIB", default_value_t = 512, value_parser = value_parser!(u64).range(256..=1 << 20))]
    pub memory: u64,

    /// Add to the kernel's command line, such as preempt=full; may be repeated
    #[arg(long = "append", value_name = "WORDS")]
    pub cmdline: Vec<String>,

    /// Make a nanosecond one instruction, and a run on one CPU repeatable
    #[arg(long)]
    pub icount: bool,

    /// Let an interrupt arrive between any two instructions
    #[arg(long)]
    pub one_insn_per_tb: bool,

    /// Under `icount`, an instruction takes 2 to this power nanoseconds.
    #[arg(skip)]
    pub icount_shift: u8,
    #[arg(skip)]
    pub disk: Option<PathBuf>,
    #[arg(skip)]
    pub boot_from_disk: bool,
    #[arg(skip)]
    pub extra: Vec<OsString>,
}

default_from_flags!(Hardware);

/// The files that connect a guest to the lab.
pub struct Wiring<'a> {
    pub vmlinux: &'a Path,
    pub initrd: &'a Path,
    /// The memory that its files take.
    pub initrd_bytes: u64,
    /// The console, the job's standard output and error, and perhaps one for files.
    pub terminals: &'a [&'a Path],
}

/// Makes a path fit for the value of an option, which a single comma would end.
pub fn escape(path: &Path) -> String {
    path.to_string_lossy().replace(',', ",,")
}

impl Hardware {
    pub fn check(&self) -> Result<()> {
        let Self { cpus, threads, .. } = *self;
        if !threads.is_power_of_two() || threads > 8 {
            refuse!("a core has 1, 2, 4 or 8 threads, not {threads}");
        }
        if cpus == 0 || cpus % threads != 0 {
            refuse!("{cpus} CPUs do not make whole cores of {threads} threads");
        }
        Ok(())
    }

    /// Refuses what would otherwise hang before the console works.
    pub fn check_kernel(&self, name: &str, config: &Config) -> Result<()> {
        let limit = config.get("NR_CPUS").parse().unwrap_or(1);
        if self.cpus > limit {
            refuse!("{name} is built for at most {limit} CPUs");
        }
        let generation = |cpu: &str| cpu.strip_prefix("power")?.parse::<u32>().ok();
        let target = config.string("TARGET_CPU");
        if generation(&self.cpu).is_some_and(|cpu| Some(cpu) < generation(target)) {
            refuse!("{name} is built for {target} and later; the debug flavor runs on power8");
        }
        let platform = match self.machine {
            Machine::Pseries => ["PPC_PSERIES", "HVC_CONSOLE"],
            Machine::Powernv => ["PPC_POWERNV", "HVC_OPAL"],
        };
        let mut needed = platform.into_iter().chain(["BLK_DEV_INITRD", "BINFMT_ELF"]);
        if let Some(symbol) = needed.find(|symbol| config.get(symbol) != "y") {
            refuse!(
                "{name} lacks CONFIG_{symbol}=y, which this guest needs; the debug flavor has it"
            );
        }
        Ok(())
    }

    /// The speculation capabilities keep their defaults. Turning them off silences QEMU's
    /// warnings, but has the kernel add hundreds of instructions to every system call.
    fn arguments(&self, wiring: &Wiring) -> Vec<String> {
        let flags = ["-nodefaults", "-no-user-config", "-no-reboot", "-S"];
        let mut args = Vec::from(flags.map(String::from));
        let mut option = |name: &str, value: &str| args.extend([name, value].map(String::from));

        let mut memory = self.memory.max(256 + 4 * (wiring.initrd_bytes >> 20));
        let terminal = |n: usize| {
            let path = escape(wiring.terminals[n]);
            format!("file,id=tty{n},append=on,path={path}")
        };
        if self.machine == Machine::Pseries {
            // Only the full firmware, which is slower, sets up PCI and reads a disk.
            let firmware = if self.disk.is_some() { "off" } else { "on" };
            option("-M", &format!("pseries,x-vof={firmware}"));
            option("-cpu", &self.cpu);
            for n in 0..wiring.terminals.len() {
                option("-chardev", &terminal(n));
                let device = format!("spapr-vty,chardev=tty{n},reg=0x3000{n}000");
                option("-device", &device);
            }
        } else {
            // OPAL keeps the low gigabyte for itself and its payload.
            memory += 1536;
            option("-M", &self.cpu.replace("power", "powernv"));
            option("-device", "ipmi-bmc-sim,id=bmc");
            option("-device", "isa-ipmi-bt,bmc=bmc,irq=10");
            option("-chardev", &terminal(0));
            option("-serial", "chardev:tty0");
        }
        option("-m", &memory.next_multiple_of(256).to_string());
        let (cpus, threads, cores) = (self.cpus, self.threads, self.cpus / self.threads);
        option("-smp", &format!("{cpus},cores={cores},threads={threads}"));
        let thread = if self.icount { "single" } else { "multi" };
        let stepping = if self.one_insn_per_tb { "on" } else { "off" };
        let accelerator = format!("tcg,thread={thread},one-insn-per-tb={stepping}");
        option("-accel", &accelerator);
        if self.icount {
            let mut icount = format!("shift={},sleep=off", self.icount_shift);
            // On a busy host, an idle guest's clock slips by nanoseconds unless QEMU records the
            // run. It cannot record several CPUs, or a plain disk.
            if cpus == 1 && self.disk.is_none() {
                icount += ",rr=record,rrfile=/dev/null";
            }
            option("-icount", &icount);
            option("-rtc", "base=2026-01-01,clock=vm");
            option("-seed", "1");
        }
        option("-display", "none");
        option("-qmp", "stdio");
        if let Some(disk) = &self.disk {
            let drive = format!("file={},format=raw,if=virtio,cache=unsafe", escape(disk));
            option("-drive", &drive);
        }
        if self.boot_from_disk {
            return args;
        }
        option("-kernel", &wiring.vmlinux.to_string_lossy());
        option("-initrd", &wiring.initrd.to_string_lossy());
        let cmdline = format!(
            "console=hvc0 loglevel=5 panic=-1 {}{}",
            self.mitigations.cmdline(),
            self.cmdline.join(" ")
        );
        option("-append", cmdline.trim_end());
        args
    }

    pub fn command(&self, wiring: &Wiring) -> Result<Command> {
        let tools = host::Group::QEMU.fetch()?;
        let mut qemu = tools.command("qemu-system-ppc64")?;
        if tools.is_fetched() {
            // Firmware that the host has already was not fetched.
            qemu.arg("-L")
                .arg(tools.root.join("usr/share/qemu"))
                .args(["-L", "/usr/share/qemu"]);
        }
        qemu.args(self.arguments(wiring)).args(&self.extra);
        Ok(qemu)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BOOTS: &str =
        "CONFIG_PPC_PSERIES=y\nCONFIG_HVC_CONSOLE=y\nCONFIG_BLK_DEV_INITRD=y\nCONFIG_BINFMT_ELF=y\n";

    fn line(hardware: &Hardware, initrd_mib: u64) -> String {
        let path = Path::new("f");
        let wiring = Wiring {
            vmlinux: path,
            initrd: path,
            initrd_bytes: initrd_mib << 20,
            terminals: &[path; 3],
        };
        hardware.arguments(&wiring).join(" ")
    }

    #[test]
    fn the_default_is_power10_on_pseries_with_its_capabilities_untouched() {
        let line = line(&Hardware::default(), 2);
        assert!(line.contains("-M pseries,x-vof=on -cpu power10 "));
        assert!(line.contains(" -m 512 ") && !line.contains("cap-"));
    }

    #[test]
    fn a_counted_guest_is_recorded_if_it_has_one_cpu() {
        let mut hardware = Hardware::default().cpus(1);
        hardware.icount = true;
        assert!(line(&hardware, 2).contains("sleep=off,rr=record"));
        assert!(line(&hardware.cpus(2), 2).contains("sleep=off -rtc"));
    }

    #[test]
    fn memory_grows_with_the_image_in_steps_that_pseries_takes() {
        assert!(line(&Hardware::default(), 200).contains(" -m 1280 "));
    }

    #[test]
    fn a_cpu_older_than_the_kernel_is_refused() {
        let config = Config::parse(&format!("{BOOTS}CONFIG_TARGET_CPU=\"power9\"")).unwrap();
        let fits = |cpu| Hardware::default().cpu(cpu).check_kernel("k", &config);
        let fits = ["power8", "power9", "power10"].map(|cpu| fits(cpu).is_ok());
        assert_eq!(fits, [false, true, true]);
    }

    #[test]
    fn a_kernel_that_would_hang_in_silence_is_refused() {
        let config = Config::parse(&BOOTS.replace("INITRD", "LOOP")).unwrap();
        let refusal = Hardware::default().check_kernel("k", &config).unwrap_err();
        assert!(refusal.to_string().contains("lacks CONFIG_BLK_DEV_INITRD"));
    }

    #[test]
    fn cpus_must_fill_their_cores() {
        let check = |cpus, n| Hardware::default().cpus(cpus).threads(n).check().is_ok();
        assert!(check(8, 4));
        assert!(!check(6, 4) && !check(3, 3) && !check(0, 1) && !check(1, 0));
    }
}
