// SPDX-License-Identifier: GPL-2.0

//! Makes a `.deb` or `.rpm` of a built kernel, with the kernel's own packaging targets.
//!
//! Those targets build first, and write into the object tree. Here they get a scratch tree that
//! holds only what they install, and skip the build. The lab's modules join the kernel's own in
//! that tree, so kbuild strips, signs and compresses them alike.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use fs_err as fs;
use walkdir::WalkDir;

use super::{install, Kernel};
use crate::host::{self, Group, Tools};

/// What the targets read from an object tree, besides the image and the modules.
const INPUTS: [&str; 8] = [
    ".config",
    "System.map",
    "certs",
    "include",
    "modules.builtin",
    "modules.builtin.modinfo",
    "modules.builtin.ranges",
    "scripts",
];

/// Where the lab's modules go, below `/lib/modules/RELEASE/kernel`.
const MODULE_DIR: &str = "paca-preempt";

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum PackageFormat {
    /// For Debian and Ubuntu
    Deb,
    /// For Fedora, RHEL and SLES
    Rpm,
}

impl PackageFormat {
    /// Fetches the programs that make such a package, or names one that is missing.
    pub fn tools(self) -> Result<Tools> {
        let (group, packages) = match self {
            Self::Deb => (Group::DEB, "debhelper, dpkg-dev and kmod"),
            Self::Rpm => (Group::RPM, "rpm-build and rsync"),
        };
        group.require("--package", &format!("install {packages}"))
    }

    fn make_arguments(self) -> [&'static str; 2] {
        match self {
            Self::Deb => [
                "bindeb-pkg",
                "DPKG_FLAGS=--no-check-builddeps --rules-target=binary-image \
                 --rules-file='$(MAKE) -f debian/rules --assume-old=build-arch'",
            ],
            Self::Rpm => [
                "binrpm-pkg",
                "RPMOPTS=--nodeps --without=devel --without=debuginfo \
                 --define='install_mod_strip 1' --define='__spec_build_cmd /bin/true'",
            ],
        }
    }

    /// Tells the kernel's package from that of its headers.
    fn is_kernel(self, file: &str) -> bool {
        match self {
            Self::Deb => file.starts_with("linux-image-") && file.ends_with(".deb"),
            Self::Rpm => !file.starts_with("kernel-headers-") && file.ends_with(".rpm"),
        }
    }
}

fn fill(objects: &Path, kernel: &Kernel) -> Result<()> {
    let mut order = match kernel.enabled("MODULES") {
        true => fs::read_to_string(kernel.dir.join("modules.order"))?,
        false => String::new(),
    };
    let modules = order
        .lines()
        .map(|line| Path::new(line).with_extension("ko"));
    let inputs = INPUTS.iter().filter(|file| kernel.dir.join(file).exists());
    fs::create_dir_all(objects.join(MODULE_DIR))?;
    let mut cp = host::tool("cp")?;
    cp.current_dir(&kernel.dir).args(["-a", "--parents"]);
    host::output(cp.args(inputs).args(modules).arg(objects))?;
    install::write_image(kernel, &objects.join("vmlinux"))?;

    let ours = [kernel.bench_module()?, kernel.policy_module()?];
    for module in ours.into_iter().flatten() {
        let file = Path::new(MODULE_DIR).join(module.file_name().unwrap_or_default());
        fs::copy(&module, objects.join(&file))?;
        order += &format!("{}\n", file.with_extension("o").display());
    }
    Ok(fs::write(objects.join("modules.order"), order)?)
}

/// Puts the kernel's package in `dir`, and returns its path.
pub fn make(kernel: &Kernel, format: PackageFormat, dir: &Path) -> Result<PathBuf> {
    let mut toolchain = kernel.toolchain.clone();
    toolchain.extend_path(format.tools()?.bin);
    let scratch = host::Scratch::new_in(host::cache()?)?;
    let objects = scratch.path().join("build");
    fill(&objects, kernel)?;

    let make = || {
        let mut make = toolchain.make();
        // rpm starts a database in the home directory.
        make.current_dir(&kernel.tree).env("HOME", scratch.path());
        make.arg(format!("O={}", objects.display()));
        make
    };
    host::output(make().arg("outputmakefile"))?;
    let mut make = make();
    // The config and the release stay as they were built.
    make.args([
        "may-sync-config=",
        &format!("KERNELRELEASE={}", kernel.release),
    ])
    .args(install::signing(kernel))
    .args(format.make_arguments());
    let what = format!("packaging {}", kernel.name);
    host::run(&mut make, &what, &host::log_path("package")?)?;

    let mut files = WalkDir::new(scratch.path()).into_iter().flatten();
    let package = files.find(|file| format.is_kernel(&file.file_name().to_string_lossy()));
    let package = package.with_context(|| format!("{what} left no package"))?;
    let target = dir.join(package.file_name());
    host::output(host::tool("mv")?.arg("--").arg(package.path()).arg(&target))?;
    host::note(format!("{} is in {}", kernel.name, target.display()));
    Ok(target)
}
