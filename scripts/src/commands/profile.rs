// SPDX-License-Identifier: GPL-2.0

//! `lab profile`: one kernel's costs, or the difference between two kernels, by function.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use fs_err as fs;

use crate::measure::{profile, CommandArgs, Event, Setup, WorkloadArgs};
use crate::report::profile::{annotate, Costliest, ProfileDifference};
use crate::report::{noise, Chart, FigureArgs, Format, Grid};
use crate::{build, host};

const TOP: usize = 30;

#[derive(clap::Args)]
#[command(mut_arg("workloads", |arg| arg.help("The workload; `lab cost --list` names them [default: kill]")))]
pub struct ProfileArgs {
    #[arg(help = build::KERNEL_HELP)]
    a: String,

    /// The kernel to compare with it. Without one, the most expensive functions of A are listed
    b: Option<String>,

    #[command(flatten)]
    workload: WorkloadArgs,

    /// Count this event instead
    #[arg(long, value_name = "EVENT", default_value = "instructions", value_parser = event())]
    by: Event,

    /// Count each function with all that it calls, and leave out those that only one kernel runs
    #[arg(long, conflicts_with = "annotate")]
    inclusive: bool,

    /// Show the N functions that cost or changed most, and the rest as one row; 0 shows all
    /// [default: 30, or all in CSV and JSON]
    #[arg(long, value_name = "N")]
    top: Option<usize>,

    /// List the instructions that this function ran instead; repeat for more
    #[arg(long, value_name = "FUNCTION", value_delimiter = ',')]
    annotate: Vec<String>,

    /// Write folded stacks to DIR: A.folded, B.folded and A-to-B.folded
    #[arg(long, value_name = "DIR")]
    folded: Option<PathBuf>,

    /// Draw the functions as SVG
    #[arg(long, visible_alias = "svg", value_name = "FILE")]
    chart: Option<PathBuf>,

    #[command(flatten)]
    setup: Setup,

    #[command(flatten)]
    options: build::Options,

    #[command(flatten)]
    figures: FigureArgs,

    #[arg(long, value_enum, default_value_t)]
    format: Format,

    #[command(flatten)]
    own: CommandArgs,
}

fn event() -> impl TypedValueParser<Value = Event> {
    let find = |key: String| Event::ALL.into_iter().find(|event| event.key() == key);
    let keys = PossibleValuesParser::new(Event::ALL.map(Event::key));
    keys.try_map(move |key| find(key).ok_or("no such event"))
}

pub fn main(args: ProfileArgs) -> Result<ExitCode> {
    let [workload] = &args.workload.select(args.own.workload()?, "kill")?[..] else {
        refuse!("a profile is of one workload, not of a group");
    };
    let names = Vec::from_iter([&args.a].into_iter().chain(&args.b));
    let specs = args.options.specs(&names)?;
    if specs.len() < names.len() {
        refuse!("A and B are both {}; name two kernels, or only one", args.a);
    }
    let figures = args.figures.open()?;
    args.chart.as_deref().map(Chart::check_path).transpose()?;
    if let Some(dir) = &args.folded {
        fs::create_dir_all(dir).map_err(|err| bad_input!("{err}"))?;
    }

    let measured = profile::measure(&specs, workload, args.setup, host::note)?;
    let top = match args.top {
        None if args.format.is_for_people() => TOP,
        None | Some(0) => usize::MAX,
        Some(top) => top,
    };
    let bars = if args.top.is_some() { top } else { TOP };
    let (name, environment) = (&workload.name, measured.environment.clone());
    let wanted = args.folded.is_some();
    let (document, chart, folded) = match <&[_; 2]>::try_from(&measured.profiles[..]) {
        Ok(pair) => {
            let view = ProfileDifference::new(name, pair, args.by, args.inclusive);
            let document = view.document(top, &figures, environment)?;
            let folded = wanted.then(|| view.folded().to_vec());
            (document, view.chart(bars), folded)
        }
        Err(_) => {
            let view = Costliest::new(name, &measured.profiles[0], args.by, args.inclusive);
            let document = view.document(top, &figures, environment)?;
            let folded = wanted.then(|| vec![view.folded()]);
            (document, view.chart(bars), folded)
        }
    };

    if let Some((dir, texts)) = args.folded.as_ref().zip(folded) {
        let mut names = Vec::from_iter(specs.iter().map(build::Spec::slug));
        names.push(names.join("-to-"));
        for (name, text) in names.into_iter().zip(texts) {
            fs::write(dir.join(name + ".folded"), text)?;
        }
    }
    if let Some(path) = &args.chart {
        chart.write(path)?;
    }
    let document = match &args.annotate[..] {
        [] => document,
        functions => annotate(&measured, functions, args.by)?,
    };
    let warnings = noise::warnings(&Grid::new(&measured.totals)?, Some(&specs[0].kernel));
    document.warnings(warnings).print(args.format)?;
    Ok(ExitCode::SUCCESS)
}
