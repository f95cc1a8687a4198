// SPDX-License-Identifier: GPL-2.0

//! The arguments of `lab compare`, and the steps from them to its exit status.

use std::{path::PathBuf, process::ExitCode};

use anyhow::{bail, ensure, Result};
use regex::Regex;

use super::comparison::{Assumptions, Comparison};
use super::gate::Gate;
use super::read::{Better, Pattern};
use super::side::Side;
use super::words::list;
use crate::host;
use crate::report::{Format, Threshold};

#[derive(clap::Args)]
pub struct CompareArgs {
    #[command(flatten)]
    sides: SidesArgs,

    /// Exit 1 if a verdict is "worse" by more than this many percent, and 2 if the data could hide such a loss
    #[arg(long, value_name = "PERCENT", value_parser = Threshold::tolerance)]
    threshold: Option<Threshold>,

    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(clap::Args)]
pub(super) struct SidesArgs {
    /// The baseline: a file, or a folder with a file for each boot
    a: PathBuf,
    /// What to compare with it; leave it out to compare two kernels within A
    b: Option<PathBuf>,
    /// The kernel to take from A, when it holds several
    #[arg(long, value_name = "KERNEL")]
    a_kernel: Option<String>,
    /// The kernel to take from B, when it holds several
    #[arg(long, value_name = "KERNEL")]
    b_kernel: Option<String>,
    /// Read any other tool's logs: a regular expression with one group around the figure
    #[arg(long, value_name = "REGEX", requires = "unit")]
    pattern: Option<String>,
    /// The unit of the figure that --pattern finds
    #[arg(long, requires = "pattern")]
    unit: Option<String>,
    /// Which way that figure improves [default: higher for a unit that ends in /s, lower for a time]
    #[arg(long, value_enum, requires = "pattern")]
    better: Option<Better>,
    /// Compare only the rows whose names match
    #[arg(long, value_name = "REGEX")]
    rows: Option<Regex>,
    /// The plain logs come from an emulator
    #[arg(long)]
    emulated: bool,
}

/// Narrows each side to one kernel, or pairs their kernels by name.
fn choose_kernels(args: &SidesArgs, a: &mut Side, b: &mut Side) -> Result<()> {
    let mut chosen = [args.a_kernel.clone(), args.b_kernel.clone()];
    let kernels = a.kernels();
    if args.b.is_none() {
        match (&chosen, &kernels[..]) {
            ([Some(_), Some(_)], _) => {}
            ([None, None], [first, second]) => chosen = [first, second].map(|k| Some(k.clone())),
            (_, [] | [_]) => bail!("{} holds only one side; name B too", a.label),
            _ => bail!(
                "{} holds {}; choose two with --a-kernel and --b-kernel",
                a.label,
                list(kernels)
            ),
        }
    } else if chosen == [None, None] && kernels.len() > 1 {
        let others = b.kernels();
        if others.len() > 1 && others.iter().any(|kernel| kernels.contains(kernel)) {
            a.name_by_kernel();
            b.name_by_kernel();
        }
    }
    for ((side, kernel), option) in [a, b].into_iter().zip(chosen).zip(["a", "b"]) {
        match (kernel, side.kernels()) {
            (Some(kernel), _) => side.select(&kernel)?,
            (None, kernels) if kernels.len() > 1 => bail!(
                "{} holds {}; choose one with --{option}-kernel",
                side.label,
                list(kernels)
            ),
            _ => {}
        }
    }
    Ok(())
}

pub(super) fn compare(args: &SidesArgs) -> Result<Comparison> {
    let pattern = args.pattern.as_ref().zip(args.unit.as_ref());
    let pattern = pattern.map(|(regex, unit)| Pattern::new(regex, "figure", unit, args.better));
    let pattern = pattern.transpose()?;
    if let Some(unit) = &args.unit {
        ensure!(
            args.better.or(Better::stated_by(unit)).is_some(),
            "the unit {unit:?} does not say which way is better; add --better lower or --better higher"
        );
    }
    let mut a = Side::load(&args.a, pattern.as_ref())?;
    let mut b = match &args.b {
        Some(path) => Side::load(path, pattern.as_ref())?,
        None => a.clone(),
    };
    choose_kernels(args, &mut a, &mut b)?;
    if let Some(names) = &args.rows {
        a.keep_rows(names)?;
        b.keep_rows(names)?;
    }
    let assumptions = Assumptions {
        emulated: args.emulated,
        ..Assumptions::default()
    };
    Comparison::new(&a, &b, &assumptions)
}

pub fn main(args: CompareArgs) -> Result<ExitCode> {
    let comparison = compare(&args.sides).map_err(|err| bad_input!("{err:#}"))?;
    comparison.print(args.format)?;
    match args.threshold.map(|threshold| comparison.gate(threshold)) {
        None | Some(Gate::Passed) => Ok(ExitCode::SUCCESS),
        Some(Gate::Failed(breaches)) => {
            breaches.iter().for_each(host::note);
            Ok(ExitCode::FAILURE)
        }
        Some(Gate::Undecided(reasons)) => Err(bad_input!(
            "there is too little evidence to pass --threshold:\n  {}",
            reasons.join("\n  ")
        )),
    }
}
