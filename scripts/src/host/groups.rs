// SPDX-License-Identifier: GPL-2.0

//! The host programs that the lab uses, fetched in groups on first use.

use std::{
    env,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};

use super::{
    apt::{self, Archive},
    cache_location, cached, copy_files, is_power, log_path, note, run,
    tools::{key, multiarch},
    System, Tools,
};

const BINDGEN_VERSION: &str = "0.73.2";

/// Packages that are fetched together, and the programs that the lab uses from them.
pub struct Group {
    pub name: &'static str,
    archive: Archive,
    pub packages: &'static [&'static str],
    pub programs: &'static [&'static str],
}

impl Group {
    pub const BUILD: Self = Self {
        name: "build-tools",
        archive: Archive::Host,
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
    pub const CCACHE: Self = Self {
        name: "ccache",
        archive: Archive::Host,
        packages: &["ccache"],
        programs: &["ccache"],
    };
    pub const COMPILERS: Self = Self {
        name: "compilers",
        archive: Archive::Debian12,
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
        archive: Archive::Debian12,
        packages: &["gcc-powerpc64le-linux-gnu", "libc6-dev-ppc64el-cross"],
        programs: &["powerpc64le-linux-gnu-gcc"],
    };
    pub const QEMU: Self = Self {
        name: "qemu",
        archive: Archive::Debian12,
        packages: &[
            "qemu-system-common/bookworm-backports",
            "qemu-system-data/bookworm-backports",
            "qemu-system-ppc/bookworm-backports",
        ],
        programs: &["qemu-system-ppc64", "qemu-system-ppc"],
    };
    pub const CHECKERS: Self = Self {
        name: "checkers",
        archive: Archive::Host,
        packages: &["checkpolicy", "shellcheck"],
        programs: &["checkpolicy", "shellcheck"],
    };
    pub const SELINUX: Self = Self {
        name: "selinux-tools",
        archive: Archive::Host,
        packages: &["bzip2", "policycoreutils", "secilc", "selinux-utils"],
        programs: &["bzip2", "matchpathcon", "secilc"],
    };
    pub const PACKAGING: Self = Self {
        name: "packaging",
        archive: Archive::Host,
        packages: &["dwarves", "kmod", "openssl", "zstd"],
        programs: &["depmod", "openssl", "zstd"],
    };
    pub const DEBUG_INFO: Self = Self {
        name: "debug-info",
        archive: Archive::Host,
        packages: &["gawk", "python3", "zlib1g-dev"],
        programs: &["gawk", "python3"],
    };
    /// Debian 12's own 0.188 cannot list the files of an object that has AutoFDO's discriminators.
    pub const LIBDW: Self = Self {
        name: "libdw",
        archive: Archive::Debian12,
        packages: &[
            "libdw-dev/bookworm-backports",
            "libdw1/bookworm-backports",
            "libelf-dev/bookworm-backports",
            "libelf1/bookworm-backports",
        ],
        programs: &[],
    };
    /// Linux 7.3 asks for 1.26, and Debian 12 has 1.24.
    pub const PAHOLE: Self = Self {
        name: "pahole",
        archive: Archive::Debian13,
        packages: &["pahole"],
        programs: &["pahole"],
    };
    pub const DEB: Self = Self {
        name: "deb-tools",
        archive: Archive::Host,
        packages: &["debhelper", "dpkg-dev", "kmod"],
        programs: &["dh_builddeb", "dpkg-buildpackage", "depmod"],
    };
    pub const RPM: Self = Self {
        name: "rpm-tools",
        archive: Archive::Host,
        packages: &["rpm", "rsync"],
        programs: &["rpmbuild", "rsync"],
    };
    pub const E2FS: Self = Self {
        name: "e2fsprogs",
        archive: Archive::Host,
        packages: &["e2fsprogs"],
        programs: &["mke2fs"],
    };
    /// The memory model of Linux 7.3 asks for 7.58.
    pub const HERD: Self = Self {
        name: "herdtools",
        archive: Archive::Debian14,
        packages: &["herdtools7"],
        programs: &["herd7"],
    };
    pub(super) const CURL: Self = Self {
        name: "curl",
        archive: Archive::Host,
        packages: &["curl"],
        programs: &["curl"],
    };
    /// For when Debian 12's backports are gone.
    const SPARE_QEMU: Self = Self {
        archive: Archive::Debian13,
        packages: &["qemu-system-ppc"],
        ..Self::QEMU
    };

    pub fn fetch(&self) -> Result<Tools> {
        if let Some(tools) = self.users_own()? {
            return Ok(tools);
        }
        if self.name != Self::QEMU.name || self.unpacked()?.is_some() {
            return self.unpack();
        }
        if Self::SPARE_QEMU.unpacked()?.is_none() {
            match self.unpack() {
                Ok(tools) => return Ok(tools),
                Err(err) => note(format!("{err:#}\ntrying Debian 13's QEMU")),
            }
        }
        Self::SPARE_QEMU.unpack()
    }

    /// Like [`Self::fetch`], but a host that uses its own tools must have every program.
    pub fn require(&self, what: &str, advice: &str) -> Result<Tools> {
        let tools = self.fetch()?;
        match self.programs.iter().find(|it| tools.find(it).is_none()) {
            Some(program) => refuse!("{what} needs {program}; {advice}"),
            None => Ok(tools),
        }
    }

    /// Returns the group if it needs no fetching.
    pub fn peek(&self) -> Result<Option<Tools>> {
        match self.users_own()?.or(self.unpacked()?) {
            None if self.name == Self::QEMU.name => Self::SPARE_QEMU.unpacked(),
            tools => Ok(tools),
        }
    }

    fn users_own(&self) -> Result<Option<Tools>> {
        let qemu = env::var_os("PACA_LAB_QEMU").filter(|path| !path.is_empty());
        if let Some(path) = qemu.filter(|_| self.name == Self::QEMU.name) {
            let path = std::path::absolute(path)?;
            if !path.is_file() || !path.ends_with(self.programs[0]) {
                refuse!("PACA_LAB_QEMU is {path:?}, which is not a file named qemu-system-ppc64");
            }
            let bin = path.with_file_name("");
            return Ok(Some(Tools {
                bin,
                ..Tools::on_path()
            }));
        }
        let native = self.name == Self::GCC.name && is_power();
        Ok((native || !apt::fetches_tools()).then(Tools::on_path))
    }

    /// What is fetched depends on the host's release, which an upgrade changes.
    fn key(&self) -> String {
        let system = System::get();
        let release = (!system.is_debian("bookworm")).then_some(&*system.codename);
        key(self.name, &[self.packages, release.as_slice()].concat())
    }

    fn unpacked(&self) -> Result<Option<Tools>> {
        let dir = cache_location()?.join("tools").join(self.key());
        Ok(dir.with_extension("done").exists().then(|| Tools::at(&dir)))
    }

    fn unpack(&self) -> Result<Tools> {
        let fill = |dir: &Path| {
            let (tools, purpose) = (Tools::at(dir), self.archive.purpose());
            (self.archive).unpack(self.name, self.packages, purpose, &tools.root)?;
            tools.set_up(purpose, self.programs)
        };
        Ok(Tools::at(&cached("tools", self.key(), fill)?))
    }
}

/// The groups that `doctor` reports on, and that [`tool`] searches.
pub const GROUPS: [Group; 9] = [
    Group::BUILD,
    Group::CCACHE,
    Group::COMPILERS,
    Group::GCC,
    Group::QEMU,
    Group::CHECKERS,
    Group::PACKAGING,
    Group::DEBUG_INFO,
    Group::PAHOLE,
];

/// Returns a command as [`Tools::command`] does, and fetches the program's group if need be.
pub fn tool(line: &str) -> Result<Command> {
    if let Some(native) = line.strip_prefix("powerpc64le-linux-gnu-") {
        let line = if is_power() { native } else { line };
        return Group::GCC.fetch()?.command(line);
    }
    let program = line.split(' ').next().unwrap_or_default();
    match GROUPS.iter().find(|g| g.programs.contains(&program)) {
        Some(group) => group.fetch()?.command(line),
        None if program.starts_with("llvm-") || program == "clippy-driver" => {
            Group::COMPILERS.fetch()?.command(line)
        }
        None => Tools::on_path().command(line),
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
        let mut cargo = tool("cargo install --locked --debug bindgen-cli --version")?;
        cargo
            .args([BINDGEN_VERSION, "--root"])
            .arg(dir.join("root"));
        // It runs in every kernel build, so a little optimisation soon pays for itself.
        cargo.env("CARGO_PROFILE_DEV_OPT_LEVEL", "1");
        cargo.env("CARGO_PROFILE_DEV_DEBUG", "false");
        cargo.env("CARGO_PROFILE_DEV_DEBUG_ASSERTIONS", "false");
        cargo.env_remove("CARGO_TARGET_DIR");
        cargo.env_remove("CARGO_BUILD_TARGET");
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
