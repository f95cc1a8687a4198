// SPDX-License-Identifier: GPL-2.0

//! Builds kernels and modules in the cache, and the `build` command.

mod catalog;
mod config;
mod install;
mod kernel;
mod patch;
mod recipe;
mod seed;
mod snapshot;
mod source;
mod spec;
mod toolchain;

use std::{fs, path::PathBuf, process::ExitCode};

use anyhow::Result;

pub use catalog::{read_series, Catalog, Compiler, Flavor, KernelEntry};
pub use config::Config;
pub use kernel::Kernel;
pub use recipe::{count_cached, NotBuilt};
pub use source::Source;
pub use spec::{Objects, Options, Spec};

use crate::{bad_input, host, report};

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
    /// floor, stock, paca, tuned, steal, or patch-N for the first N patches; may be repeated
    #[arg(long, value_name = "NAME", required = true)]
    kernel: Vec<String>,
    /// Give each kernel a release name of its own, lay it out for installation in
    /// DIR/RELEASE, and show how the configs differ
    #[arg(long, value_name = "DIR")]
    install: Option<PathBuf>,
    #[command(flatten)]
    variant: Variant,
}

pub fn main(args: Args) -> Result<ExitCode> {
    let specs = args.kernel.iter().map(|name| args.variant.spec(name));
    let mut specs = specs.collect::<Result<Vec<_>>>()?;
    if let Some(dir) = &args.install {
        specs = specs
            .into_iter()
            .map(install::named)
            .collect::<Result<_>>()?;
        fs::create_dir_all(dir)
            .and_then(|()| tempfile::tempfile_in(dir))
            .map_err(|err| bad_input!("cannot write to {}: {err}", dir.display()))?;
    }

    let mut kernels = Vec::new();
    for spec in specs {
        let kernel = spec.build()?;
        host::note(match kernel.bench_module()? {
            Some(module) => format!("the module for {} is {}", kernel.name, module.display()),
            None => format!(
                "{} cannot load Rust modules, so it has no preempt_bench",
                kernel.name
            ),
        });
        if let Some(module) = kernel.policy_module()? {
            host::note(format!("its steal policy is {}", module.display()));
        }
        if let Some(dir) = &args.install {
            install::lay_out(&kernel, dir)?;
        }
        kernels.push(kernel);
    }

    if args.install.is_some() {
        let configs: Vec<_> = kernels
            .iter()
            .map(|k| (k.name.as_str(), &*k.config))
            .collect();
        let show = |title, configs| {
            let table = install::differences(title, configs);
            report::print(&(table.render(report::Format::Text)? + "\n"))
        };
        let given = args
            .variant
            .options
            .config
            .as_deref()
            .map(Config::read)
            .transpose()?;
        let from_given = given.as_ref().map(|given| [("given", given), configs[0]]);
        if let Some(pair) = &from_given {
            show("Changes from the given config", pair)?;
        }
        if configs.len() > 1 {
            show("Config differences between the kernels", &configs)?;
        }
    }
    for kernel in kernels {
        report::print(&format!("{}\n", kernel.dir.display()))?;
    }
    Ok(ExitCode::SUCCESS)
}
