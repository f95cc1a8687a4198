// SPDX-License-Identifier: GPL-2.0

//! The compilers, and the environment that kbuild runs in.

use std::{env, ffi::OsString, path::PathBuf, process::Command};

use anyhow::{Context, Result};
use fs_err as fs;

use super::Compiler;
use crate::host::Memo;
use crate::host::{self, Group, Tools};

/// All that kbuild sees of the caller's environment, which could otherwise change a kernel.
const INHERITED: [&str; 9] = [
    "CARGO_HOME",
    "HOME",
    "LD_LIBRARY_PATH",
    "LIBCLANG_PATH",
    "PKG_CONFIG_PATH",
    "RUSTUP_HOME",
    "RUSTUP_TOOLCHAIN",
    "RUST_LIB_SRC",
    "TMPDIR",
];

#[derive(Clone, Debug, Default)]
pub struct Toolchain {
    /// The C compiler's name.
    pub cc: String,
    /// The first line of the C compiler's `--version`.
    pub compiler: String,
    /// The versions of all that generates code.
    pub versions: String,
    path: Vec<PathBuf>,
    make: PathBuf,
    variables: Vec<(&'static str, String)>,
}

impl Toolchain {
    /// Only GCC comes without Rust, and only if the config does not ask for it.
    pub fn get(compiler: Compiler, arch: &str, rust: bool) -> Result<Self> {
        static KNOWN: Memo<String, Toolchain> = Memo::new();
        let rust = rust || compiler == Compiler::Clang;
        let name = format!("{compiler:?} {arch} {rust}");
        KNOWN.get(name, || Self::fetch(compiler, arch, rust))
    }

    fn fetch(compiler: Compiler, arch: &str, rust: bool) -> Result<Self> {
        let build = Group::BUILD.fetch()?;
        let mut this = Self {
            make: build.command("make")?.get_program().into(),
            variables: vec![("ARCH", arch.to_owned())],
            ..Self::default()
        };
        this.add_libraries(&build);
        this.extend_path(build.bin);
        let [cc, ld] = if compiler == Compiler::Clang {
            this.variables.push(("LLVM", "1".to_owned()));
            ["clang", "ld.lld"]
        } else if host::is_power() {
            ["gcc", "ld"]
        } else {
            this.extend_path(Group::GCC.fetch()?.bin);
            (this.variables).push(("CROSS_COMPILE", "powerpc64le-linux-gnu-".to_owned()));
            ["powerpc64le-linux-gnu-gcc", "powerpc64le-linux-gnu-ld"]
        };
        if rust {
            let compilers = Group::COMPILERS.fetch()?;
            let library = compilers.locate("usr/lib/rustlib/src/rust/library");
            if let Some(library) = library.filter(|_| compilers.is_fetched()) {
                this.variables
                    .push(("RUST_LIB_SRC", library.display().to_string()));
            }
            this.extend_path(host::bindgen(&compilers)?);
            this.extend_path(compilers.bin);
        }

        this.cc = cc.to_owned();
        this.compiler = this.version(cc)?;
        this.versions = this.compiler.clone();
        let rust_tools = ["rustc", "bindgen"].into_iter().filter(|_| rust);
        for program in [ld].into_iter().chain(rust_tools) {
            this.versions += &format!("\n{}", this.version(program)?);
        }
        Ok(this)
    }

    pub fn version(&self, program: &str) -> Result<String> {
        let text = host::output(self.command(program).arg("--version"))
            .with_context(|| format!("cannot read the version of {program}"))?;
        let line = text.lines().find(|line| !line.trim().is_empty());
        (line.map(String::from)).with_context(|| format!("{program} --version printed nothing"))
    }

    /// Adds a directory of programs.
    pub fn extend_path(&mut self, dir: PathBuf) {
        if dir.is_absolute() && !self.path.contains(&dir) {
            self.path.push(dir);
        }
    }

    /// Lets kbuild's own programs use the headers and libraries among `tools`. They hide earlier
    /// ones, so that libdw finds the libelf that it came with.
    pub fn add_libraries(&mut self, tools: &Tools) {
        if !tools.is_fetched() {
            return;
        }
        let (include, lib) = (tools.root.join("usr/include"), tools.lib());
        let multiarch = include.join(lib.file_name().unwrap_or_default());
        let (include, multiarch, lib) = (include.display(), multiarch.display(), lib.display());
        for (name, flags) in [
            ("HOSTCFLAGS", format!("-I{include} -I{multiarch}")),
            ("HOSTLDFLAGS", format!("-L{lib} -Wl,-rpath={lib}")),
        ] {
            match self.variables.iter_mut().find(|(other, _)| *other == name) {
                Some((_, value)) if value.contains(&flags) => {}
                Some((_, value)) => *value = format!("{flags} {value}"),
                None => self.variables.push((name, flags)),
            }
        }
    }

    pub fn find(&self, program: &str) -> Option<PathBuf> {
        which::which_in(program, Some(self.search_path()), "/").ok()
    }

    pub fn has_header(&self, header: &str) -> bool {
        let mut cc = self.command("sh");
        cc.args([
            "-c",
            "cc $HOSTCFLAGS -E -include \"$0\" -xc /dev/null",
            header,
        ]);
        host::output(&mut cc).is_ok()
    }

    pub fn search_path(&self) -> OsString {
        host::search_path(&Vec::from_iter(self.path.iter().map(PathBuf::as_path)))
    }

    /// Returns a command in kbuild's environment.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear();
        command.envs(
            INHERITED
                .iter()
                .filter_map(|name| Some((name, env::var_os(name)?))),
        );
        command.env("PATH", self.search_path());
        command.envs(self.variables.iter().cloned()).envs([
            // A compiler on PATH may be a link to the user's own ccache.
            ("CCACHE_DISABLE", "1"),
            ("KBUILD_BUILD_HOST", "lab"),
            ("KBUILD_BUILD_TIMESTAMP", "@0"),
            ("KBUILD_BUILD_USER", "lab"),
            ("KBUILD_BUILD_VERSION", "1"),
            // Compilers otherwise spend much of their time growing the heap.
            (
                "GLIBC_TUNABLES",
                "glibc.malloc.hugetlb=1:glibc.malloc.top_pad=16777216",
            ),
        ]);
        command
    }

    pub fn make(&self) -> Command {
        let mut make = self.command(&self.make);
        make.arg(format!("-j{}", host::jobs()));
        if which::which("gcc").is_ok() {
            make.arg("HOSTCC=gcc");
        }
        make
    }

    pub fn strip(&self) -> Command {
        let prefix = self.variables.iter().find_map(|(name, value)| match *name {
            "LLVM" => Some("llvm-"),
            "CROSS_COMPILE" => Some(value),
            _ => None,
        });
        self.command(format!("{}strip", prefix.unwrap_or_default()))
    }

    /// Leaves `lab.mk`, with which a module's Makefile finds the compilers that built the kernel.
    pub fn write_fragment(&self, objtree: &std::path::Path) -> Result<()> {
        let mut text = "# The toolchain that built this kernel.\n".to_owned();
        let path: String = self
            .path
            .iter()
            .map(|dir| format!("{}:", dir.display()))
            .collect();
        text += &format!("export PATH := {path}$(PATH)\n");
        for (name, value) in &self.variables {
            text += &format!("export {name} := {value}\n");
        }
        Ok(fs::write(objtree.join("lab.mk"), text)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_probe_that_fails_is_an_error() {
        let dir = tempfile::tempdir().unwrap();
        let scripts = [
            ("broken", "#!/bin/sh\necho no libclang >&2; exit 1"),
            ("silent", "#!/bin/sh\n"),
        ];
        host::copy_files(dir.path(), &scripts).unwrap();
        let mut toolchain = Toolchain::default();
        toolchain.extend_path(dir.path().into());
        let cause = |program| format!("{:#}", toolchain.version(program).unwrap_err());
        assert!(cause("broken").ends_with("no libclang"));
        assert_eq!(cause("silent"), "silent --version printed nothing");
    }
}
