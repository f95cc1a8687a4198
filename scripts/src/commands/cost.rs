// SPDX-License-Identifier: GPL-2.0

//! `lab cost`: what the kernel does for each operation of a workload, or for a command.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use crate::host;
use crate::measure::{self, CommandArgs, KernelArgs, Setup, WorkloadArgs};
use crate::report::{self, Table, ViewArgs};
use crate::results::Results;

#[derive(clap::Args)]
pub struct CostArgs {
    #[command(flatten)]
    kernels: KernelArgs,

    #[command(flatten)]
    workloads: WorkloadArgs,

    #[command(flatten)]
    setup: Setup,

    /// List the workloads and their groups. Without --workload, cost takes the group default
    #[arg(long)]
    list: bool,

    /// Report this saved JSON, and measure nothing
    #[arg(long, value_name = "FILE")]
    #[arg(conflicts_with_all = ["WorkloadArgs", "Setup", "names", "command"])]
    from: Option<PathBuf>,

    #[command(flatten)]
    view: ViewArgs,

    #[command(flatten)]
    own: CommandArgs,
}

pub fn main(args: CostArgs) -> Result<ExitCode> {
    if args.list {
        let mut table = Table::new(["name", "one operation, or the members"]);
        measure::listing().for_each(|(name, about)| table.row([name.into(), about.into()]));
        table.print(args.view.format)?;
        return Ok(ExitCode::SUCCESS);
    }
    let (view, results) = match &args.from {
        Some(path) => (args.view.open(&[])?, Results::load(path)?),
        None => {
            let specs = args.kernels.specs()?;
            let view = args.view.open_for(&specs)?;
            let workloads = args.workloads.select(args.own.workload()?, "default")?;
            let results = measure::costs(&specs, &workloads, args.setup, host::note)?;
            (view, results)
        }
    };
    let operations = results.results[0].number("operations").unwrap_or(1.0);
    let about = match results.environment.contains_key(measure::COMMAND) && operations == 1.0 {
        true => "The kernel's part of the command, from its exec to its exit.",
        false => "The kernel's part of each operation.",
    };
    view.present(&results, &(about.to_owned() + &report::legend(&results)))
}
