// SPDX-License-Identifier: GPL-2.0

//! Runs the programs of Debian packages that are unpacked, not installed.
//!
//! A fetched program is reached through a small script that sets what it needs to run from the
//! cache, so a directory on `PATH` is all that a caller has to arrange.

use std::{
    collections::BTreeMap,
    env,
    ffi::OsString,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};
use fs_err as fs;
use walkdir::WalkDir;

use super::{copy_files, is_power, Key};

const LLVM_BIN: &str = "usr/lib/llvm-22/bin";

/// What packages are wanted for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    /// To run on the release that they belong to: only what this host lacks.
    Host,
    /// To run on another release, with its C library and linker.
    Beside,
    /// To run on an older release: every dependency, the C library included.
    Alone,
    /// To run in a ppc64le guest: every dependency.
    Guest,
    /// One package, without its dependencies.
    Data,
}

/// A set of host packages. What this host has installed already is used where it is.
#[derive(Clone, Debug)]
pub struct Tools {
    /// The unpacked files, or `/` on a host that uses its own tools.
    pub root: PathBuf,
    /// The scripts that run the programs; empty on a host that uses its own tools.
    pub bin: PathBuf,
}

impl Tools {
    /// Makes the packages that are unpacked in `root` ready to run.
    pub(super) fn set_up(&self, purpose: Purpose, programs: &[&str]) -> Result<()> {
        self.fix_links()?;
        self.write_scripts(purpose, programs)
    }

    pub(super) fn at(dir: &Path) -> Self {
        Self {
            root: dir.join("root"),
            bin: dir.join("bin"),
        }
    }

    pub fn on_path() -> Self {
        Self {
            root: "/".into(),
            bin: PathBuf::new(),
        }
    }

    pub fn is_fetched(&self) -> bool {
        self.root != Path::new("/")
    }

    /// Finds a program here, or else on `PATH`.
    pub fn find(&self, program: &str) -> Option<PathBuf> {
        let mut path = search_path(&[&self.bin]);
        path.push(":/usr/sbin:/sbin");
        which::which_in(program, Some(path), "/").ok()
    }

    /// `line` is a program's name, and any arguments that are plain words.
    pub fn command(&self, line: &str) -> Result<Command> {
        let mut words = line.split_whitespace();
        let program = words.next().unwrap_or_default();
        let path = self.find(program).with_context(|| {
            format!("{program} is not on PATH; `lab doctor` names the tools to install")
        })?;
        let mut command = Command::new(path);
        command.args(words).env("PATH", search_path(&[&self.bin]));
        Ok(command)
    }

    /// Finds a file, such as `usr/share/qemu/vof.bin`, here or else on the host.
    pub fn locate(&self, file: impl AsRef<Path>) -> Option<PathBuf> {
        [self.root.as_path(), Path::new("/")]
            .into_iter()
            .map(|root| root.join(&file))
            .find(|path| path.exists())
    }

    /// Returns the directory of the unpacked libraries.
    pub fn lib(&self) -> PathBuf {
        self.root.join("usr/lib").join(multiarch())
    }

    /// Points each symbolic link at its target here, or at the host's if that was not fetched.
    fn fix_links(&self) -> Result<()> {
        for entry in WalkDir::new(&self.root) {
            let entry = entry?;
            if !entry.path_is_symlink() {
                continue;
            }
            let target = fs::read_link(entry.path())?;
            if target.is_relative() && entry.path().exists() {
                continue;
            }
            let installed = Path::new("/").join(entry.path().strip_prefix(&self.root)?);
            let target = installed.parent().unwrap_or(&installed).join(target);
            if let Some(found) = self.locate(target.strip_prefix("/")?) {
                fs::remove_file(entry.path())?;
                symlink(found, entry.path())?;
            }
        }
        Ok(())
    }

    fn write_scripts(&self, purpose: Purpose, wanted: &[&str]) -> Result<()> {
        let compilers = wanted.contains(&"clang");
        let mut dirs = Vec::new();
        if compilers {
            dirs.extend([Path::new("/").join(LLVM_BIN), self.root.join(LLVM_BIN)]);
        }
        dirs.extend(["usr/bin", "usr/sbin", "bin", "sbin"].map(|dir| self.root.join(dir)));
        let mut programs = BTreeMap::new();
        // A compiler that the host has must still come before rustup's, and perl's
        // interpreter is always the host's even when its modules are not.
        for (name, needed) in [
            ("rustc", compilers),
            ("perl", self.root.join("usr/share/perl").exists()),
        ] {
            if let Some(path) = self.locate(format!("usr/bin/{name}")).filter(|_| needed) {
                programs.insert(name.into(), path);
            }
        }
        for entry in dirs.iter().flat_map(fs::read_dir).flatten() {
            let entry = entry?;
            if entry.path().is_file() {
                programs.insert(entry.file_name(), entry.path());
            }
        }
        let (environment, loader) = if purpose == Purpose::Alone {
            // Such a root has a shell and coreutils too, which must not hide the host's.
            programs.retain(|name, _| wanted.iter().any(|program| name == program));
            (String::new(), self.loader()?)
        } else {
            (self.environment(), String::new())
        };
        let scripts: Vec<_> = programs
            .into_iter()
            .map(|(name, path): (OsString, PathBuf)| {
                let path = path.display();
                let script = format!("#!/bin/sh\n{environment}exec {loader}'{path}' \"$@\"\n");
                (name, script)
            })
            .collect();
        fs::create_dir_all(&self.bin)?;
        copy_files(&self.bin, &scripts)
    }

    /// Returns the words that run a program with the C library that was unpacked with it.
    fn loader(&self) -> Result<String> {
        let is_loader = |name: &str| name.starts_with("ld-linux") || name.starts_with("ld64.so");
        let mut libraries = fs::read_dir(self.lib())?.flatten();
        let loader = libraries.find(|file| is_loader(&file.file_name().to_string_lossy()));
        let loader = loader.context("libc6 holds no dynamic linker")?.path();
        Ok(format!(
            "{} --library-path {} ",
            loader.display(),
            self.lib().display()
        ))
    }

    /// Returns the shell commands that let programs find their unpacked parts.
    pub(super) fn environment(&self) -> String {
        let arch = multiarch();
        let libraries = format!("usr/lib/{arch}:lib/{arch}:usr/lib");
        let mut perl = format!("usr/lib/{arch}/perl-base:usr/share/perl5");
        for parent in [
            "usr/share/perl".into(),
            format!("usr/lib/{arch}/perl"),
            format!("usr/lib/{arch}/perl5"),
        ] {
            for version in fs::read_dir(self.root.join(parent))
                .into_iter()
                .flatten()
                .flatten()
            {
                perl += &format!(":{}", version.path().display());
            }
        }
        [
            ("LD_LIBRARY_PATH", libraries.as_str()),
            ("PERL5LIB", &perl),
            ("BISON_PKGDATADIR", "usr/share/bison"),
            ("M4", "usr/bin/m4"),
            ("MAGIC", "usr/lib/file/magic.mgc"),
            ("RPM_CONFIGDIR", "usr/lib/rpm"),
        ]
        .into_iter()
        .filter_map(|(name, paths)| {
            let paths = paths.split(':').map(|path| self.root.join(path));
            let value = env::join_paths(paths.filter(|path| path.exists())).ok()?;
            (!value.is_empty()).then(|| format!("export {name}={}\n", value.display()))
        })
        .collect()
    }
}

pub(super) fn key(name: &str, packages: &[&str]) -> String {
    format!("{name}-{}", Key::new().add_all(packages).finish())
}

pub(super) fn multiarch() -> String {
    let cpu = if is_power() {
        "powerpc64le"
    } else {
        env::consts::ARCH
    };
    format!("{cpu}-linux-gnu")
}

/// Returns `PATH` with `dirs` in front.
pub fn search_path(dirs: &[&Path]) -> OsString {
    let mut path = OsString::new();
    for dir in dirs.iter().filter(|dir| dir.is_absolute()) {
        path.push(dir);
        path.push(":");
    }
    path.push(env::var_os("PATH").unwrap_or("/usr/bin:/bin".into()));
    path
}
