// SPDX-License-Identifier: GPL-2.0

//! The host programs that the lab uses, fetched in groups on first use.

use std::{os::unix::fs::symlink, path::PathBuf, process::Command};

use anyhow::{Context, Result};

use super::{
    apt, cache_location, cached, copy_files, is_power, log_path, note, run,
    tools::{key, multiarch},
    Tools,
};

const BINDGEN_VERSION: &str = "0.73.2";

/// Packages that are fetched together, and the programs that the lab uses from them.
pub struct Group {
    pub name: &'static str,
    pub packages: &'static [&'static str],
    pub programs: &'static [&'static str],
}

impl Group {
    pub const BUILD: Self = Self {
        name: "build-tools",
        packages: &[
            "bc",
            "bison",
            "cpio",
            "flex",
            "libelf-dev",
            "libssl-dev",
            "make",
            "patch",
            "perl",
            "xz-utils",
        ],
        programs: &["bc", "bison", "cpio", "flex", "make", "patch", "perl", "xz"],
    };
    pub const COMPILERS: Self = Self {
        name: "compilers",
        packages: &[
            "clang-22",
            "libclang1-22",
            "lld-22",
            "llvm-22",
            "rust-web-clippy",
            "rust-web-src",
            "rustc-web",
        ],
        programs: &["clang", "ld.lld", "llvm-objdump", "rustc"],
    };
    pub const GCC: Self = Self {
        name: "cross-gcc",
        packages: &["gcc-powerpc64le-linux-gnu", "libc6-dev-ppc64el-cross"],
        programs: &["powerpc64le-linux-gnu-gcc"],
    };
    pub const QEMU: Self = Self {
        name: "qemu",
        packages: &[
            "qemu-system-common/bookworm-backports",
            "qemu-system-data/bookworm-backports",
            "qemu-system-ppc/bookworm-backports",
        ],
        programs: &["qemu-system-ppc64", "qemu-system-ppc"],
    };
    pub const CHECKERS: Self = Self {
        name: "checkers",
        packages: &["checkpolicy", "shellcheck"],
        programs: &["checkpolicy", "shellcheck"],
    };
    pub const PACKAGING: Self = Self {
        name: "packaging",
        packages: &["dwarves", "kmod", "openssl", "zstd"],
        programs: &["depmod", "openssl", "pahole", "zstd"],
    };

    pub fn fetch(&self) -> Result<Tools> {
        if self.name == Self::GCC.name && is_power() {
            return Ok(Tools::on_path());
        }
        Tools::fetch(self.name, self.packages)
    }

    /// Returns the group if it needs no fetching.
    pub fn peek(&self) -> Result<Option<Tools>> {
        if !apt::fetches_tools() {
            return Ok(Some(Tools::on_path()));
        }
        let dir = cache_location()?.join("tools");
        let dir = dir.join(key(self.name, self.packages));
        Ok(dir.with_extension("done").exists().then(|| Tools::at(&dir)))
    }
}

pub const GROUPS: [Group; 6] = [
    Group::BUILD,
    Group::COMPILERS,
    Group::GCC,
    Group::QEMU,
    Group::CHECKERS,
    Group::PACKAGING,
];

/// Returns a command for a program, and fetches its group if need be.
pub fn tool(program: &str) -> Result<Command> {
    if let Some(name) = program.strip_prefix("powerpc64le-linux-gnu-") {
        let program = if is_power() { name } else { program };
        return Group::GCC.fetch()?.command(program);
    }
    match GROUPS.iter().find(|g| g.programs.contains(&program)) {
        Some(group) => group.fetch()?.command(program),
        None if program.starts_with("llvm-") || program == "clippy-driver" => {
            Group::COMPILERS.fetch()?.command(program)
        }
        None => Tools::on_path().command(program),
    }
}

/// Returns the directory of a `bindgen` that uses the fetched libclang.
pub fn bindgen(compilers: &Tools) -> Result<PathBuf> {
    if !compilers.is_fetched() {
        return Ok(PathBuf::new());
    }
    let inputs = [BINDGEN_VERSION, &compilers.bin.to_string_lossy()];
    let dir = cached("tools", key("bindgen", &inputs), |dir| {
        note(format!(
            "fetching and compiling bindgen {BINDGEN_VERSION} from crates.io into {}",
            dir.display()
        ));
        let mut cargo = Command::new("cargo");
        cargo.args(["install", "--locked", "--debug", "bindgen-cli"]);
        cargo.args(["--version", BINDGEN_VERSION, "--root"]);
        cargo.arg(dir.join("root"));
        // It runs in every kernel build, so a little optimisation soon pays for itself.
        cargo.envs([
            ("CARGO_PROFILE_DEV_DEBUG", "false"),
            ("CARGO_PROFILE_DEV_DEBUG_ASSERTIONS", "false"),
            ("CARGO_PROFILE_DEV_OPT_LEVEL", "1"),
        ]);
        cargo
            .env_remove("CARGO_TARGET_DIR")
            .env_remove("CARGO_BUILD_TARGET");
        run(&mut cargo, "compiling bindgen", &log_path("bindgen")?)?;

        let libclang = compilers.locate(format!("usr/lib/{}/libclang-22.so.22", multiarch()));
        let libclang = libclang.context("libclang1-22 holds no libclang-22.so.22")?;
        symlink(libclang, dir.join("libclang.so"))?;
        let (environment, here) = (compilers.environment(), dir.display());
        let script = format!(
            "#!/bin/sh\n{environment}export LIBCLANG_PATH={here}\n\
             exec {here}/root/bin/bindgen \"$@\"\n"
        );
        copy_files(dir, &[("bin/bindgen", script)])
    })?;
    Ok(dir.join("bin"))
}
