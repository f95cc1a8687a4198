// SPDX-License-Identifier: GPL-2.0

//! A built kernel, and the modules that are built against it.

use std::{
    path::{Path, PathBuf},
    process::Command,
    sync::Arc,
};

use anyhow::{Context, Result};
use fs_err as fs;

use super::{binary::Binary, recipe::Recipe, toolchain::Toolchain, Config, Source};
use crate::host::{self, Key};

/// The flavour of a kernel that was built elsewhere.
const BINARY: &str = "binary";
const MDP: &str = "scripts/selinux/mdp/mdp";

#[derive(Clone, Debug, Default)]
pub struct Kernel {
    pub name: String,
    pub flavor: String,
    /// Kernels with the same key are the same build.
    pub key: String,
    /// The patched source.
    pub tree: PathBuf,
    /// The object tree, which is a module's `KDIR`.
    pub dir: PathBuf,
    pub vmlinux: PathBuf,
    /// What `uname -r` prints.
    pub release: String,
    /// The C compiler's version line.
    pub compiler: String,
    /// What to tell the user, if its source stands in for the pinned one.
    pub unpinned: Option<String>,
    pub config: Arc<Config>,
    /// What its name adds to its command line, such as `preempt=full`.
    pub cmdline: Vec<String>,
    pub(super) toolchain: Toolchain,
}

impl Kernel {
    pub(super) fn open(name: &str, recipe: Recipe, tree: PathBuf) -> Result<Self> {
        let dir = tree.join("build");
        let release = fs::read_to_string(dir.join("include/config/kernel.release"))
            .with_context(|| format!("{} is damaged; remove it", tree.display()))?;
        Ok(Self {
            name: name.to_owned(),
            key: recipe.key(),
            flavor: recipe.flavor,
            vmlinux: dir.join("vmlinux"),
            release: release.trim().to_owned(),
            compiler: recipe.toolchain.compiler.clone(),
            config: Arc::new(Config::read(&dir.join(".config"))?),
            unpinned: recipe.source.unpinned,
            toolchain: recipe.toolchain,
            cmdline: Vec::new(),
            tree,
            dir,
        })
    }

    pub(super) fn adopt(name: &str, binary: Binary) -> Result<Self> {
        let (key, dir) = binary.store()?;
        Ok(Self {
            name: name.to_owned(),
            key,
            flavor: BINARY.to_owned(),
            vmlinux: dir.join("vmlinux"),
            release: binary.release,
            compiler: binary.compiler,
            config: Arc::new(binary.config),
            tree: dir.clone(),
            dir,
            ..Self::default()
        })
    }

    /// Tells whether it was built elsewhere. `dir` then holds only `vmlinux` and `.config`.
    pub fn is_binary(&self) -> bool {
        self.flavor == BINARY
    }

    /// Returns `mdp`, the kernel's program that writes an SELinux policy.
    ///
    /// A binary gets that of the base flavour. Any kernel loads a policy with other classes
    /// than its own.
    pub fn mdp(&self) -> Result<PathBuf> {
        if !self.is_binary() {
            return Ok(self.dir.join(MDP));
        }
        let source = Source::debian()?;
        let header = Config::read(&host::asset("scripts/configs/base.config")?)?.header();
        let key = Key::new().add_all([MDP, &source.id, &header]).finish();
        let dir = host::cached("programs", key, |dir| {
            host::copy_files(dir, &[("generated/autoconf.h", &header)])?;
            let mut cc = host::tool("cc")?;
            cc.arg(format!("{MDP}.c")).arg("-o").arg(dir.join("mdp"));
            cc.args(["-Iinclude", "-Isecurity/selinux/include", "-I"]);
            host::output(cc.arg(dir).current_dir(&source.dir)).map(drop)
        })?;
        Ok(dir.join("mdp"))
    }

    /// Tells whether a config symbol is `y` or `m`.
    pub fn enabled(&self, symbol: &str) -> bool {
        matches!(self.config.get(symbol), "y" | "m")
    }

    /// Returns what the command line of every guest with this kernel has.
    pub fn parameters(&self) -> Vec<String> {
        let mut parameters = self.cmdline.clone();
        // A distribution may prefer AppArmor. Unlike lsm=, this keeps the modules that stack.
        if self.enabled("SECURITY_SELINUX") && self.config.string("LSM") != "selinux" {
            parameters.push("security=selinux".to_owned());
        }
        parameters
    }

    /// Returns `make -C KDIR`, with the toolchain that built the kernel.
    pub fn make(&self) -> Command {
        let mut make = self.toolchain.make();
        make.arg("-C").arg(&self.dir);
        make
    }

    /// Builds `preempt_bench.ko`, if the kernel can load a Rust module.
    pub fn bench_module(&self) -> Result<Option<PathBuf>> {
        Ok(self.bench_dir()?.map(|dir| dir.join("preempt_bench.ko")))
    }

    /// Builds `steal_policy.ko`, if the kernel can load it.
    pub fn policy_module(&self) -> Result<Option<PathBuf>> {
        if !self.enabled("PARAVIRT_CPUS") {
            return Ok(None);
        }
        Ok(self.bench_dir()?.map(|dir| dir.join("steal_policy.ko")))
    }

    pub(super) fn bench_dir(&self) -> Result<Option<PathBuf>> {
        let build = || self.build_modules("preempt_bench", &host::root()?, &["Kbuild", "rust"]);
        (self.enabled("RUST") && self.enabled("MODULES") && !self.is_binary())
            .then(build)
            .transpose()
    }

    /// Builds a copy of the modules in `source`, and returns the directory that holds them.
    pub fn modules(&self, source: &Path) -> Result<PathBuf> {
        if self.is_binary() {
            let name = &self.name;
            refuse!("{name} has no build tree, which a module needs");
        }
        let name = source.file_name().unwrap_or_default().to_string_lossy();
        self.build_modules(&name, source, &[""])
    }

    fn build_modules(&self, name: &str, root: &Path, parts: &[&str]) -> Result<PathBuf> {
        let mut files = host::read_files(root, parts)?;
        files
            .retain(|(file, _)| is_source(&file.file_name().unwrap_or_default().to_string_lossy()));
        let key = Key::new().add(&self.key).add_files(&files);
        host::cached("modules", key.finish(), |dir| {
            host::copy_files(dir, &files)?;
            let mut make = self.make();
            make.arg(format!("M={}", dir.display())).arg("modules");
            let what = format!("building {name} for {}", self.name);
            host::run(&mut make, &what, &dir.join("lab.log"))
        })
    }
}

/// Tells a module's source from what `make` in the checkout leaves beside it.
fn is_source(name: &str) -> bool {
    const BUILT: [&str; 9] = [
        ".o",
        ".ko",
        ".mod",
        ".mod.c",
        ".rmeta",
        ".order",
        ".symvers",
        "_generated.rs",
        "~",
    ];
    !name.starts_with('.') && !BUILT.iter().any(|suffix| name.ends_with(suffix))
}
