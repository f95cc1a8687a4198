// SPDX-License-Identifier: GPL-2.0

//! `lab test`: runs the suite.

use std::{process::ExitCode, time::Duration};

use anyhow::Result;

use crate::{
    host,
    report::{self, Format},
    suite::{self, CaseFilter, Runner, Totals},
};

#[derive(clap::Args)]
pub struct TestArgs {
    #[command(flatten)]
    selection: CaseFilter,
    /// List the cases, and run none
    #[arg(long)]
    list: bool,
    /// Run a long case even if its pass is remembered
    #[arg(long)]
    fresh: bool,
    /// Fail a case that cannot run, instead of skipping it
    #[arg(long)]
    strict: bool,
    /// How long each stress test runs
    #[arg(long, value_name = "N", default_value_t = 15)]
    #[arg(value_parser = clap::value_parser!(u64).range(10..=86_400))]
    seconds: u64,
    /// How many cases run at a time [default: 2, or 1 on one CPU]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=64))]
    jobs: Option<u8>,
    /// How to print the results
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn main(args: TestArgs) -> Result<ExitCode> {
    let cases = args.selection.pick(suite::cases()?)?;
    if args.list {
        suite::list(&cases).print(args.format)?;
        return Ok(ExitCode::SUCCESS);
    }

    if args.selection.lpar {
        suite::lpar::require_machine()?;
    }
    let runner = Runner {
        jobs: args.jobs.map_or(host::jobs().min(2), usize::from),
        stress: Duration::from_secs(args.seconds),
        fresh: args.fresh,
        strict: args.strict,
    };
    let live = args.format == Format::Text;
    let mut printed = Ok(());
    let outcomes = runner.run(&cases, |outcome| {
        if !live {
            host::note(outcome.to_string().trim_end());
        } else if printed.is_ok() {
            printed = report::print(&outcome.to_string());
        }
    });
    printed?;

    suite::document(&outcomes, live)?.print(args.format)?;
    let totals = Totals::of(&outcomes);
    if !args.format.is_for_people() {
        host::note(&totals);
    }
    let success = totals.failed == 0 && totals.passed > 0;
    Ok(ExitCode::from(u8::from(!success)))
}
