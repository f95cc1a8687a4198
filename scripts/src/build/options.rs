// SPDX-License-Identifier: GPL-2.0

//! The options that commands share for choosing kernels.

use std::path::PathBuf;

use anyhow::Result;

use super::{
    name::Change,
    source::{self, Source},
    Spec,
};

pub const DEFAULT_FLAVOR: &str = "base";

/// The options of every command that builds kernels.
#[derive(Clone, Debug, clap::Args)]
#[group(id = "build-options")]
pub struct Options {
    /// Config and compiler: base, distro, distro-clang, debug, big-endian, pcrel, power8 or small
    #[arg(long, value_name = "NAME", default_value = DEFAULT_FLAVOR)]
    pub flavor: String,
    /// Use this kernel tree, which is left unchanged, instead of Debian's Linux 7.3
    #[arg(long, value_name = "DIR")]
    pub source: Option<PathBuf>,
    /// Use this kernel config, which is left unchanged, instead of the flavor's
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Use only builds that took no object from ccache
    #[arg(long)]
    pub clean: bool,
}

default_from_flags!(Options);

impl Options {
    pub fn spec(&self, kernel: &str) -> Spec {
        Spec::with_options(kernel, self.clone())
    }

    /// Checks every name before anything is built, and drops repeats.
    pub fn specs(&self, kernels: &[impl AsRef<str>]) -> Result<Vec<Spec>> {
        let mut specs: Vec<(&str, Spec)> = Vec::new();
        for text in kernels.iter().map(AsRef::as_ref) {
            let spec = self.spec(text);
            match specs.iter().find(|(_, other)| other.kernel == spec.kernel) {
                Some((other, _)) if *other == text => {}
                Some((other, _)) => {
                    let name = spec.kernel;
                    refuse!("{other} and {text} are both called {name}");
                }
                None => {
                    spec.check()?;
                    specs.push((text, spec));
                }
            }
        }
        Ok(specs.into_iter().map(|(_, spec)| spec).collect())
    }

    /// Returns the unpatched source, which must not be written to.
    pub fn source_tree(&self) -> Result<PathBuf> {
        match &self.source {
            Some(dir) => source::version(dir).and_then(|_| Ok(std::path::absolute(dir)?)),
            None => Ok(Source::debian()?.dir),
        }
    }
}

/// The options that change every kernel of `build` and `exec`.
#[derive(clap::Args)]
pub struct Variant {
    /// Apply this patch after the kernel's own; may be repeated
    #[arg(long, value_name = "FILE")]
    patch: Vec<PathBuf>,
    /// Add a line such as CONFIG_HZ_1000=y to the config; may be repeated
    #[arg(long, value_name = "LINE")]
    set: Vec<String>,
    #[command(flatten)]
    pub options: Options,
}

impl Variant {
    /// Returns a spec that has been checked.
    pub fn spec(&self, kernel: &str) -> Result<Spec> {
        let patches = self.patch.iter().cloned().map(Change::Patch);
        let changes = patches.chain(self.set.iter().cloned().map(Change::Line));
        let spec = changes.fold(self.options.spec(kernel), Spec::change);
        spec.check().map(|()| spec)
    }
}
