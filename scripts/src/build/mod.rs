// SPDX-License-Identifier: GPL-2.0

//! Builds kernels and modules in the cache, and the `build` command.

mod catalog;
mod config;
mod kernel;
mod patch;
mod recipe;
mod seed;
mod source;
mod spec;
mod toolchain;

use std::{path::PathBuf, process::ExitCode};

use anyhow::Result;

pub use catalog::{Catalog, Compiler, Flavor, KernelEntry};
pub use config::Config;
pub use kernel::Kernel;
pub use recipe::NotBuilt;
pub use spec::{Objects, Options, Spec};

use crate::{host, report};

/// The kernels of the main table.
pub const FOUR: [&str; 4] = ["floor", "stock", "paca", "tuned"];

/// The options that change one kernel, for `build` and `exec`.
#[derive(clap::Args)]
pub struct Variant {
    /// Apply this patch after the kernel's own; may be repeated
    #[arg(long, value_name = "FILE")]
    patch: Vec<PathBuf>,
    /// Add a line such as CONFIG_HZ_1000=y to the config; may be repeated
    #[arg(long, value_name = "LINE")]
    set: Vec<String>,
    #[command(flatten)]
    options: Options,
}

impl Variant {
    /// Returns a spec that has been checked.
    pub fn spec(&self, kernel: &str) -> Result<Spec> {
        let spec = self
            .patch
            .iter()
            .fold(self.options.spec(kernel), Spec::patch);
        let spec = self.set.iter().fold(spec, Spec::config);
        spec.check().map(|()| spec)
    }
}

#[derive(clap::Args)]
pub struct Args {
    /// floor, stock, paca, tuned, or patch-N for the first N patches; may be repeated
    #[arg(long, value_name = "NAME", required = true)]
    kernel: Vec<String>,
    #[command(flatten)]
    variant: Variant,
}

pub fn main(args: Args) -> Result<ExitCode> {
    let specs = args.kernel.iter().map(|name| args.variant.spec(name));
    for spec in specs.collect::<Result<Vec<_>>>()? {
        let kernel = spec.build()?;
        if let Some(module) = kernel.bench_module()? {
            host::note(format!("the module is {}", module.display()));
        }
        report::print(&format!("{}\n", kernel.dir.display()))?;
    }
    Ok(ExitCode::SUCCESS)
}
