// SPDX-License-Identifier: GPL-2.0

//! `lab build`.

use std::{fs, path::PathBuf, process::ExitCode};

use anyhow::Result;

use crate::{
    build::{
        install, package, package::PackageFormat, Config, Objects, Spec, Variant, KERNEL_HELP,
    },
    host, report,
};

#[derive(clap::Args)]
pub struct BuildArgs {
    #[arg(long, value_name = "K", required = true, help = KERNEL_HELP)]
    kernel: Vec<String>,
    /// Give each kernel a release name of its own, lay it out for installation in
    /// DIR/RELEASE, and show how the configs differ
    #[arg(long, value_name = "DIR")]
    install: Option<PathBuf>,
    /// Make only this target, such as prepare or kernel/signal.o; may be repeated
    #[arg(long, value_name = "TARGET", conflicts_with = "install")]
    only: Vec<String>,
    /// Put a package of each kernel and its modules in the DIR of --install, instead of a folder
    #[arg(long, value_enum, value_name = "FORMAT", requires = "install")]
    package: Option<PackageFormat>,
    #[command(flatten)]
    variant: Variant,
}

pub fn main(args: BuildArgs) -> Result<ExitCode> {
    let specs = args.kernel.iter().map(|name| args.variant.spec(name));
    let mut specs = specs.collect::<Result<Vec<_>>>()?;
    if !args.only.is_empty() {
        return make_only(&specs, &args.only);
    }
    if let Some(dir) = &args.install {
        specs = Result::from_iter(specs.into_iter().map(install::named))?;
        fs::create_dir_all(dir)
            .and_then(|()| tempfile::tempfile_in(dir))
            .map_err(|err| bad_input!("cannot write to {}: {err}", dir.display()))?;
        args.package.map(PackageFormat::tools).transpose()?;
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
        match (&args.install, args.package) {
            (Some(dir), Some(format)) => drop(package::make(&kernel, format, dir)?),
            (Some(dir), None) => install::lay_out(&kernel, dir)?,
            (None, _) => {}
        }
        kernels.push(kernel);
    }

    if args.install.is_some() {
        let configs = Vec::from_iter(kernels.iter().map(|it| (&*it.name, &*it.config)));
        let show = |title, configs: &[(&str, &Config)]| {
            let table = report::config_differences(title, configs);
            report::print(&(table.render(report::Format::Text)? + "\n"))
        };
        if let Some(path) = &args.variant.options.config {
            let pair = [("given", &Config::read(path)?), configs[0]];
            show("Changes from the given config", &pair)?;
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

fn make_only(specs: &[Spec], targets: &[String]) -> Result<ExitCode> {
    let objects = Objects {
        arch: "powerpc",
        defconfig: None,
        targets: &Vec::from_iter(targets.iter().map(String::as_str)),
    };
    for spec in specs {
        report::print(&format!("{}\n", spec.objects(&objects)?.display()))?;
    }
    Ok(ExitCode::SUCCESS)
}
