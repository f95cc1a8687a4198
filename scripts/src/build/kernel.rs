// SPDX-License-Identifier: GPL-2.0

//! A built kernel, and the modules that are built against it.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::Arc,
};

use anyhow::{Context, Result};
use walkdir::WalkDir;

use super::{recipe::Recipe, toolchain::Toolchain, Config};
use crate::host::{self, Key};

#[derive(Clone, Debug)]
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
    pub config: Arc<Config>,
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
            toolchain: recipe.toolchain,
            tree,
            dir,
        })
    }

    /// Tells whether a config symbol is `y` or `m`.
    pub fn enabled(&self, symbol: &str) -> bool {
        matches!(self.config.get(symbol), "y" | "m")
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
        (self.enabled("RUST") && self.enabled("MODULES"))
            .then(build)
            .transpose()
    }

    /// Builds a copy of the modules in `source`, and returns the directory that holds them.
    pub fn modules(&self, source: &Path) -> Result<PathBuf> {
        let name = source.file_name().unwrap_or_default().to_string_lossy();
        self.build_modules(&name, source, &[""])
    }

    fn build_modules(&self, name: &str, root: &Path, parts: &[&str]) -> Result<PathBuf> {
        let mut key = Key::new().add(&self.key);
        let mut files = Vec::new();
        for entry in parts
            .iter()
            .flat_map(|part| WalkDir::new(root.join(part)).sort_by_file_name())
        {
            let entry = entry?;
            if entry.path().is_file() && is_source(&entry.file_name().to_string_lossy()) {
                let file = entry.path().strip_prefix(root)?.to_owned();
                let data = fs::read(entry.path())?;
                key = key.add(file.as_os_str().as_encoded_bytes()).add(&data);
                files.push((file, data));
            }
        }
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
