// SPDX-License-Identifier: GPL-2.0

//! `lab contention`: what the steal policy does for guests that overcommit this host.

use std::{path::PathBuf, process::ExitCode};

use anyhow::Result;

use crate::{build::Spec, contention::Experiment, host, report::Format};

#[derive(clap::Args)]
pub struct ContentionArgs {
    /// The guests' kernel, which needs the second series
    #[arg(long, value_name = "K", default_value = "steal")]
    kernel: String,
    #[command(flatten)]
    experiment: Experiment,
    /// Keep each boot's results in DIR/off, DIR/on and DIR/plain, for `lab compare`
    #[arg(long)]
    dir: Option<PathBuf>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn main(args: ContentionArgs) -> Result<ExitCode> {
    let spec = Spec::new(&args.kernel);
    spec.check()?;
    let scratch = tempfile::tempdir()?;
    let dir = args.dir.as_deref().unwrap_or(scratch.path());
    args.experiment.prepare(dir)?;

    let findings = args.experiment.run(&spec.build()?, dir)?;

    let document = findings.comparison()?.tables(findings.details());
    document.print(args.format)?;
    if !args.format.is_for_people() {
        for table in findings.details() {
            table.render(Format::Text)?.lines().for_each(host::note);
        }
    }
    Ok(ExitCode::SUCCESS)
}
