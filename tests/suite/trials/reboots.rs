// SPDX-License-Identifier: GPL-2.0

//! Follows `Documentation/lpar.md` in a Debian guest with firmware, GRUB and systemd.
//!
//! The commands for the LPAR are taken from the manual. `tests/campaign/user` types them, and
//! makes the checks that need to be on it.

use std::{fs, path::Path, time::Duration};

use anyhow::{bail, ensure, Context, Result};

use super::{super::tools::checkout, disk, Cx};
use crate::build::{install, package, package::PackageFormat, Kernel, Spec};
use crate::{campaign::binary, guest::Guest, host};

/// A campaign that takes more is rebooting in a loop.
const MOST_BOOTS: usize = 16;

const BOOT_LIMIT: Duration = Duration::from_secs(2400);
const CUT: &str = "trial: cut the power";
const PLANTED_PANIC: &str = "Kernel panic - not syncing: VFS";

/// Returns the manual's commands from where it comes to the LPAR.
fn manual() -> Result<String> {
    let text = host::read_text(checkout()?.join("Documentation/lpar.md"))?;
    let (_, text) = (text.split_once("## 2. Install")).context("the manual installs nothing")?;
    let block = regex!("(?s)```sh\n(.*?)```");
    let blocks = block.captures_iter(text).map(|found| found[1].to_owned());
    Ok(blocks.collect())
}

/// Returns the default kernel, A and B. One new release is enough to tell them apart.
pub fn kernels() -> Result<[Spec; 3]> {
    let [lts, stock, tuned] = ["lts", "stock", "tuned"].map(Spec::new);
    Ok([lts, stock, install::named(tuned)?])
}

/// Puts in `home` what the build host sends, and the default kernel as a folder.
fn deliver(home: &Path, default: &Kernel, sides: &[Spec; 2]) -> Result<()> {
    let out = home.join("out");
    fs::create_dir(&out)?;
    install::lay_out(default, &out)?;
    for (side, spec) in ["a", "b"].into_iter().zip(sides) {
        let kernel = spec.build()?;
        package::make(&kernel, PackageFormat::Deb, &out)?;
        fs::write(home.join(side), kernel.release)?;
    }
    let lab = binary::build(crate::suite::lpar::programs)?;
    fs::copy(lab, home.join("lab"))?;
    Ok(())
}

fn add_scripts(root: &Path, commands: &str) -> Result<()> {
    let read = |name| host::read_text(host::asset("tests/campaign")?.join(name));
    let files = [
        ("root/install", read("install")?),
        ("root/lib.sh", read("lib.sh")?),
        ("root/user", read("user")?),
        ("root/reboots.toml", read("reboots.toml")?),
        ("root/manual", commands.to_owned()),
        ("etc/systemd/system/trial.service", read("trial.service")?),
    ];
    host::copy_files(root, &files)
}

/// Boots until the user is done, and returns all that the guest printed.
fn run(default: &Kernel, disk: &Path) -> Result<String> {
    let guest = Guest::new(default).module(false).selinux(false);
    let guest = guest.disk(disk).memory(1024).timeout(BOOT_LIMIT);
    let installer = "mount /dev/vda2 /mnt && chroot /mnt /root/install";
    let installer = guest
        .clone()
        .script(format!("mkdir -p /mnt && {installer}"));
    let mut printed = installer.printed()?;
    let guest = guest.boot_from_disk().expect(PLANTED_PANIC).stop_on(CUT);
    for _ in 0..MOST_BOOTS {
        let boot = guest.clone().run()?;
        printed += &boot.console;
        if boot.console.contains("trial: failed") {
            bail!("a check in the guest failed; see {}", boot.log.display());
        } else if boot.console.contains("trial: done") {
            return Ok(printed);
        }
    }
    bail!("the campaign did not end in {MOST_BOOTS} boots")
}

pub fn follow_the_manual(_: &Cx) -> Result<()> {
    let commands = manual()?;
    let [default, sides @ ..] = kernels()?;
    let default = default.build()?;
    let scratch = tempfile::tempdir_in(host::cache()?)?;
    let (root, disk) = (scratch.path().join("root"), scratch.path().join("disk"));
    disk::unpack(&root)?;
    deliver(&root.join("root"), &default, &sides)?;
    add_scripts(&root, &commands)?;
    disk::make(&disk, &root)?;

    let printed = run(&default, &disk)?;
    let typed = commands.lines().map(|line| format!("manual: {line}\n"));
    for wanted in typed.chain([CUT, PLANTED_PANIC].map(String::from)) {
        ensure!(
            printed.contains(&wanted),
            "the guest never printed {wanted:?}"
        );
    }
    Ok(())
}
