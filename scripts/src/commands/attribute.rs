// SPDX-License-Identifier: GPL-2.0

//! `lab attribute`: what each patch gains on each workload, and what it costs in text.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use crate::build::{self, Catalog};
use crate::host;
use crate::measure::{self, Setup, WorkloadArgs};
use crate::report::{steps, FigureArgs, Format};
use crate::results::Results;

#[derive(clap::Args)]
pub struct AttributeArgs {
    /// Measure after the first N patches only; repeat for more. The patches between two such
    /// points are taken together [default: after every patch]
    #[arg(long, value_name = "N", value_delimiter = ',')]
    at: Vec<usize>,

    #[command(flatten)]
    workloads: WorkloadArgs,

    #[command(flatten)]
    setup: Setup,

    #[command(flatten)]
    options: build::Options,

    /// Report this saved JSON, and measure nothing
    #[arg(long, value_name = "FILE", conflicts_with_all = ["WorkloadArgs", "Setup", "at"])]
    from: Option<PathBuf>,

    #[command(flatten)]
    figures: FigureArgs,

    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn main(args: AttributeArgs) -> Result<ExitCode> {
    let figures = args.figures.open()?;
    let results = match &args.from {
        Some(path) => Results::load(path)?,
        None => measure(&args)?,
    };
    steps::document(&results, &figures)?.print(args.format)?;
    Ok(ExitCode::SUCCESS)
}

fn measure(args: &AttributeArgs) -> Result<Results> {
    let series = Catalog::load()?.series;
    let mut points = args.at.clone();
    if points.is_empty() {
        points.extend(1..=series.len());
    }
    points.sort_unstable();
    points.dedup();
    if points.len() < 2 || points.iter().any(|n| !(1..=series.len()).contains(n)) {
        refuse!(
            "--at needs two or more patch numbers from 1 to {}",
            series.len()
        );
    }
    let names: Vec<_> = points.into_iter().map(build::first_patches).collect();
    let specs = args.options.specs(&names)?;
    let workloads = args.workloads.select(None, "default")?;
    let mut results = measure::costs(&specs, &workloads, args.setup, host::note)?;
    results
        .environment
        .insert(steps::SERIES.into(), series.into());
    Ok(results)
}
