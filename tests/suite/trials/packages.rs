// SPDX-License-Identifier: GPL-2.0

//! What a kernel's `.deb` and `.rpm` hold.

use std::{
    fs,
    path::{Path, PathBuf},
    time::SystemTime,
};

use anyhow::{ensure, Context, Result};
use walkdir::WalkDir;

use super::Cx;
use crate::build::{install, package, package::PackageFormat, Kernel};
use crate::{guest::Guest, host};

fn modification_times(tree: &Path) -> Result<Vec<(PathBuf, SystemTime)>> {
    let files = WalkDir::new(tree).sort_by_file_name().into_iter();
    let time = |file: walkdir::DirEntry| Ok((file.path().into(), file.metadata()?.modified()?));
    files.map(|file| time(file?)).collect()
}

/// Boots the package's kernel, and loads modules from the package.
fn check(kernel: &Kernel, format: PackageFormat) -> Result<()> {
    let dir = tempfile::tempdir_in(host::cache()?)?;
    let file = package::make(kernel, format, dir.path())?;
    let modules = format!("lib/modules/{}", kernel.release);
    let (unpack, image, config) = match format {
        PackageFormat::Deb => (
            "dpkg-deb -x \"$0\" .",
            format!("boot/vmlinux-{}", kernel.release),
            format!("boot/config-{}", kernel.release),
        ),
        PackageFormat::Rpm => (
            "rpm2archive -n - <\"$0\" | tar -x",
            format!("{modules}/vmlinuz"),
            format!("{modules}/config"),
        ),
    };
    let mut shell = format.tools()?.command("sh")?;
    host::output(shell.args(["-c", unpack]).arg(file).current_dir(&dir))?;
    let config = fs::read(dir.path().join(config)).context("it has no config")?;
    ensure!(
        config == fs::read(kernel.dir.join(".config"))?,
        "its config is not the build's"
    );

    let mut packaged = kernel.clone();
    packaged.vmlinux = dir.path().join(image);
    let mut guest = Guest::new(&packaged).put(dir.path().join(modules).join("kernel"));
    let mut steps = vec!["insmod kernel/kernel/torture.ko"];
    if kernel.enabled("RUST") {
        steps.push("insmod kernel/paca-preempt/preempt_bench.ko run=preempt samples=3");
        steps.push("grep ^preempt /sys/kernel/debug/preempt_bench/results");
    }
    if kernel.enabled("MODULE_SIG") {
        // The module that the lab gives every guest is the same one, unsigned.
        guest = guest.cmdline("module.sig_enforce=1");
        steps.insert(0, "! insmod /preempt_bench.ko");
    }
    guest.script(steps.join(" && ")).run()?.success().map(drop)
}

pub fn contents(cx: &Cx, kernel: &Kernel) -> Result<()> {
    let before = modification_times(&kernel.tree)?;
    cx.check("deb", check(kernel, PackageFormat::Deb));
    cx.check("rpm", check(kernel, PackageFormat::Rpm));
    let folder = tempfile::tempdir_in(host::cache()?)?;
    install::lay_out(kernel, folder.path())?;
    that!(
        before == modification_times(&kernel.tree)?,
        "packaging wrote to {}",
        kernel.tree.display()
    )
}
