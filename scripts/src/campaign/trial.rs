// SPDX-License-Identifier: GPL-2.0

//! Tests whole campaigns in guests, with the files in `tests/campaign`.

use std::{
    fs::{self, File},
    io::{BufRead, BufReader, Write},
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::mpsc,
    time::Duration,
};

use anyhow::{bail, ensure, Context, Result};

use super::{binary, engine, plan::Plan, rehearsal::Rehearsal, store::State, summary};
use crate::build::{Kernel, Spec};
use crate::compare::{Comparison, Format};
use crate::host::{self, Group, Tools};

const PACKAGES: [&str; 11] = [
    "busybox-static",
    "coreutils",
    "dash",
    "grep",
    "grub-ieee1275-bin",
    "grub2-common",
    "mawk",
    "rt-tests",
    "sed",
    "stress-ng",
    "systemd",
];

const SECTORS_PER_MIB: u32 = 2048;

/// The MBR type, start and size in MiB of the PReP boot partition and of the root.
const PARTITIONS: [(u8, u32, u32); 2] = [(0x41, 1, 7), (0x83, 8, 504)];

/// How long a guest may say nothing.
const SILENCE: Duration = Duration::from_secs(900);

/// A guest that says more than this is rebooting in a loop.
const MAX_LINES: usize = 3000;

/// Copies a kernel to `boot` with its name as its release, which a campaign knows it by.
///
/// The lab's kernels share one release, and a suffix is not worth a build.
fn install_kernel(kernel: &Kernel, boot: &Path) -> Result<()> {
    let mut image = fs::read(&kernel.vmlinux)?;
    let release = format!("7.3-{}", kernel.name);
    let field = format!(r"\x00{}\x00{{16}}", regex::escape(&kernel.release));
    let field = regex::bytes::Regex::new(&field)?;
    let places: Vec<_> = field
        .find_iter(&image)
        .map(|found| found.start() + 1..found.end())
        .collect();
    ensure!(!places.is_empty(), "vmlinux has no utsname");
    for place in places {
        image[place.clone()].fill(0);
        image[place][..release.len()].copy_from_slice(release.as_bytes());
    }
    Ok(fs::write(boot.join(format!("vmlinux-{release}")), image)?)
}

fn fill_root(root: &Path, kernels: &[Kernel]) -> Result<()> {
    let packages = host::guest_root(&PACKAGES)?;
    host::output(Command::new("cp").arg("-a").arg(packages).arg(root))?;
    let read = |name| host::read_text(&host::asset(format!("tests/campaign/{name}"))?);
    let files = [
        ("root/install", read("install")?),
        ("root/user", read("user")?),
        ("root/plan.toml", read("reboots.toml")?),
        ("etc/systemd/system/trial.service", read("trial.service")?),
    ];
    host::copy_files(root, &files)?;
    for dir in [
        "boot",
        "dev",
        "proc",
        "run",
        "sys",
        "tmp",
        "usr/local",
        "var/lib",
    ] {
        fs::create_dir_all(root.join(dir))?;
    }
    fs::copy(binary::build(false)?, root.join("root/lab"))?;
    kernels
        .iter()
        .try_for_each(|kernel| install_kernel(kernel, &root.join("boot")))
}

fn make_disk(disk: &Path, root: &Path) -> Result<()> {
    let file = File::create(disk)?;
    for ((kind, start, size), at) in PARTITIONS.into_iter().zip([446, 462]) {
        let active = if start == 1 { 0x80 } else { 0 };
        let [start, size] = [start, size].map(|mib| (mib * SECTORS_PER_MIB).to_le_bytes());
        file.write_all_at(
            &[[active, 0, 0, 0], [kind, 0, 0, 0], start, size].concat(),
            at,
        )?;
    }
    file.write_all_at(&[0x55, 0xaa], 510)?;
    let (_, start, size) = PARTITIONS[1];
    file.set_len(u64::from(start + size) << 20)?;
    let mut mke2fs = Tools::fetch("e2fsprogs", &["e2fsprogs"])?.command("mke2fs")?;
    mke2fs.args([
        "-qFt",
        "ext2",
        "-b4096",
        &format!("-Eoffset={}", start << 20),
        "-d",
    ]);
    host::output(mke2fs.arg(root).arg(disk).arg(format!("{size}M"))).map(drop)
}

struct Machine {
    disk: PathBuf,
    log: File,
}

impl Machine {
    /// Runs until the guest powers off or prints `cut`, and returns its console.
    fn power_on(&mut self, installer: Option<&Path>, cut: &str) -> Result<String> {
        let tools = Group::QEMU.fetch()?;
        let mut qemu = tools.command("qemu-system-ppc64")?;
        qemu.args(
            "-M pseries -cpu power10 -m 1G -nodefaults -display none -serial stdio".split(' '),
        );
        // As on PowerVM, a kernel that panics is left to restart itself.
        qemu.args(["-action", "panic=none"]);
        qemu.arg("-L").arg(tools.root.join("usr/share/qemu"));
        let disk = self.disk.to_string_lossy().replace(',', ",,");
        qemu.args([
            "-drive",
            &format!("file={disk},format=raw,if=virtio,cache=unsafe"),
        ]);
        if let Some(kernel) = installer {
            let cmdline = "root=/dev/vda2 rw console=hvc0 quiet selinux=0 init=/root/install";
            qemu.args(["-no-reboot", "-append", cmdline, "-kernel"])
                .arg(kernel);
        }
        host::die_with_parent(&mut qemu, libc::SIGKILL);
        qemu.stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(self.log.try_clone()?);
        let mut child = qemu.spawn()?;

        let output = BufReader::new(child.stdout.take().context("QEMU has no output")?);
        let (sender, receiver) = mpsc::channel();
        std::thread::spawn(move || {
            output
                .split(b'\n')
                .map_while(Result::ok)
                .try_for_each(|line| sender.send(line))
        });
        let mut console = String::new();
        let mut progress = host::Progress::new("the campaign's guest");
        let lines = std::iter::from_fn(|| receiver.recv_timeout(SILENCE).ok());
        for (count, line) in lines.take(MAX_LINES).enumerate() {
            let line = String::from_utf8_lossy(&line).replace('\r', "");
            writeln!(self.log, "{line}")?;
            console += &format!("{line}\n");
            progress.update(&format!("{count} lines"));
            if line.contains(cut) {
                break;
            }
        }
        child.kill()?;
        child.wait()?;
        Ok(console)
    }

    fn campaign(&mut self, stock: &Path) -> Result<String> {
        let console = self.power_on(Some(stock), "Kernel panic")?;
        ensure!(
            console.contains("\ntrial: installed"),
            "GRUB was not installed"
        );
        let cut = "trial: cut the power";
        let before = self.power_on(None, cut)?;
        ensure!(
            before.contains(cut),
            "the campaign did not reach its third boot"
        );
        ensure!(
            before.contains("Kernel panic"),
            "the planted panic did not happen"
        );
        let after = self.power_on(None, cut)?;
        ensure!(
            after.contains("trial: clean"),
            "the campaign did not end, or not cleanly"
        );

        let table = after.split_once("trial: table\n").map(|(_, rest)| rest);
        let table = table.and_then(|rest| rest.split_once("trial: end of table"));
        let table = table.context("there is no table")?.0;
        for wanted in [
            "n = 3 and 3",
            "stress-ng kill",
            "came up, not",
            "cut off",
            "emulation",
        ] {
            if !table.replace('\n', " ").contains(wanted) {
                bail!("the table does not say {wanted:?}:\n{table}");
            }
        }
        Ok(table.to_owned())
    }
}

/// Has the ppc64le binary run a campaign under real firmware, GRUB and systemd, through a kernel
/// that panics and a power cut. Returns its table.
pub fn reboots() -> Result<String> {
    let kernels = [Spec::new("stock").build()?, Spec::new("tuned").build()?];
    let scratch = tempfile::tempdir_in(host::cache()?)?;
    let (root, disk) = (scratch.path().join("root"), scratch.path().join("disk"));
    fill_root(&root, &kernels)?;
    make_disk(&disk, &root)?;
    let path = host::log_path("campaign")?;
    let log = File::options().create(true).append(true).open(&path)?;
    let table = Machine { disk, log }.campaign(&root.join("boot/vmlinux-7.3-stock"));
    table.with_context(|| format!("the console is in {}", path.display()))
}

/// Rehearses a plan with each workload and two modes. Returns its table.
pub fn rehearsal() -> Result<String> {
    let plan = Plan::read(&host::asset("tests/campaign/rehearsal.toml")?)?;
    let dir = tempfile::tempdir()?;
    let comparison = rehearse(plan, dir.path())?;
    let table = comparison.render(Format::Text)?;
    for name in [
        "preempt",
        "stress-ng",
        "hackbench",
        "tbench",
        "cyclictest",
        "tasks",
    ] {
        let mut rows = comparison
            .rows
            .iter()
            .filter(|row| row.name.starts_with(name));
        ensure!(
            rows.any(|row| (row.n_a, row.n_b) == (2, 2)),
            "no {name} in:\n{table}"
        );
    }
    ensure!(
        comparison.emulated == Some(true),
        "not marked as emulated:\n{table}"
    );
    let b = crate::compare::Side::load(&dir.path().join("b"), None)?;
    ensure!(
        b.environment()["preempt"] == ["full"].into(),
        "B did not run in full mode"
    );
    Ok(table)
}

/// Rehearses the steal policy's plan, cut short.
pub fn steal() -> Result<String> {
    let text = host::read_text(host::asset("arch-powerpc/steal/campaign.toml")?)?;
    let brief = regex::Regex::new("--groups .*[0-9]")?.replace_all(&text, "-g 1 -f 3 -l 50");
    let plan = Plan {
        boots: 2,
        ..Plan::parse(&brief)?
    };
    let dir = tempfile::tempdir()?;
    let comparison = rehearse(plan, dir.path())?;
    let table = comparison.render(Format::Text)?;
    let counts = Vec::from_iter(comparison.rows.iter().map(|row| (row.n_a, row.n_b)));
    let clean = !table.contains("was not counted");
    ensure!(counts == [(2, 2); 2] && clean, "{table}");
    Ok(table)
}

fn rehearse(plan: Plan, dir: &Path) -> Result<Comparison> {
    let mut state = State::new(plan, dir.into(), true);
    let mut rehearsal = Rehearsal::new(&state)?;
    engine::advance(&mut state, dir, None, &mut rehearsal)?;
    summary::finish(&mut state, dir)
}
