// SPDX-License-Identifier: GPL-2.0

//! Lays kernels out for installation on another machine.

use std::path::Path;

use anyhow::Result;
use fs_err as fs;

use super::{Config, Kernel, Spec};
use crate::host;

/// Marks a directory as the lab's, and so as one that it may replace.
const MARK: &str = "built-by-lab.txt";

/// Gives a kernel a release name of its own, so that it installs beside the others.
pub fn named(spec: Spec) -> Result<Spec> {
    let users = spec.options.config.as_deref().map(Config::read_users);
    let users = users.transpose()?.unwrap_or_default();
    let own = users.string("LOCALVERSION");
    // The name of a .deb allows no more.
    let suffix = spec.slug().to_ascii_lowercase().replace('_', "-");
    Ok(spec.config(format!("CONFIG_LOCALVERSION=\"{own}-{suffix}\"")))
}

/// Fills `dir/RELEASE` with `boot` and `lib/modules`, as they belong under `/`.
pub fn lay_out(kernel: &Kernel, dir: &Path) -> Result<()> {
    let release = &kernel.release;
    let target = dir.join(release);
    if target.exists() && !target.join(MARK).exists() {
        refuse!("{} exists and is not the lab's", target.display());
    }
    // kbuild cannot install to a path with spaces, which the cache's never has.
    let staging = host::Scratch::new_in(host::cache()?)?;
    let root = staging.path().join(release);
    let boot = root.join("boot");
    fs::create_dir_all(&boot)?;
    fs::write(
        root.join(MARK),
        format!("{}\n{}\n", kernel.name, kernel.compiler),
    )?;
    for (from, to) in [(".config", "config"), ("System.map", "System.map")] {
        fs::copy(kernel.dir.join(from), boot.join(format!("{to}-{release}")))?;
    }
    // Debian's installkernel looks for this beside the map, and mkinitramfs stops without it.
    fs::copy(kernel.dir.join(".config"), boot.join(".config"))?;
    write_image(kernel, &boot.join(format!("vmlinuz-{release}")))?;
    if kernel.enabled("MODULES") {
        install_modules(kernel, &root)?;
    }

    host::remove(&target)?;
    host::output(host::tool("mv")?.arg("--").arg(root).arg(&target))?;
    host::note(format!("{} is in {}", kernel.name, target.display()));
    Ok(())
}

/// Writes the kernel as a boot loader takes it, without symbols or debugging information.
pub(super) fn write_image(kernel: &Kernel, path: &Path) -> Result<()> {
    let mut strip = kernel.toolchain.strip();
    host::output(strip.arg("-o").arg(path).arg(&kernel.vmlinux)).map(drop)
}

/// Has `modules_install` sign with the build's key, even where the config leaves that to a
/// distribution's own packaging.
pub(super) fn signing(kernel: &Kernel) -> Option<&'static str> {
    kernel
        .enabled("MODULE_SIG")
        .then_some("CONFIG_MODULE_SIG_ALL=y")
}

fn install_modules(kernel: &Kernel, root: &Path) -> Result<()> {
    let depmod = host::Group::PACKAGING.fetch()?.command("depmod")?;
    let bench = kernel
        .bench_dir()?
        .map(|dir| format!("M={}", dir.display()));
    for external in std::iter::once(None).chain(bench.map(Some)) {
        let mut make = kernel.make();
        make.args(external)
            .args(signing(kernel))
            .args(["modules_install", "INSTALL_MOD_STRIP=1"]);
        make.env("INSTALL_MOD_PATH", root)
            .env("DEPMOD", depmod.get_program());
        let what = format!("installing the modules of {}", kernel.name);
        host::run(&mut make, &what, &host::log_path("install")?)?;
    }
    // It leads into this host's cache.
    let link = root.join("lib/modules").join(&kernel.release).join("build");
    Ok(fs::remove_file(link)?)
}
