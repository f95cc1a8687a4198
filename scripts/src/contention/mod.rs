// SPDX-License-Identifier: GPL-2.0

//! `lab contention`: what the steal policy does for guests that overcommit this host.

mod hypervisor;
mod load;
#[cfg(test)]
mod policy_tests;
mod round;

use std::{
    fs,
    path::{Path, PathBuf},
    process::ExitCode,
    time::Duration,
};

use anyhow::Result;
use clap::{value_parser, ValueEnum};
use statrs::statistics::Statistics;

pub use load::Load;
pub use round::{Figures, Round};

use crate::{
    bad_input,
    build::Spec,
    compare::{Assumptions, Comparison, Format, Side},
    host, measure,
    report::{self, Cell, Table},
    results::{Results, Row},
};

/// The policy's two states, in the order of A and B.
const SIDES: [&str; 2] = ["off", "on"];

const CAVEAT: &str = "this is an emulator result: the host's scheduler stands in for the \
    hypervisor, and the rates say nothing of POWER hardware";

#[derive(clap::Args)]
pub struct Args {
    /// What the guests run [default: each in turn]
    #[arg(long, value_enum, value_delimiter = ',')]
    load: Vec<Load>,
    /// Boots with the policy off, and as many with it on
    #[arg(long, value_name = "N", default_value_t = 6, value_parser = value_parser!(u32).range(2..=500))]
    boots: u32,
    /// How long each boot is measured for
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = value_parser!(u64).range(1..=3600))]
    seconds: u64,
    /// The CPUs of each guest, one to a core
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = value_parser!(u32).range(2..=16))]
    cpus: u32,
    /// Keep each boot's results in DIR/off and DIR/on, for `lab compare`
    #[arg(long)]
    dir: Option<PathBuf>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn main(args: Args) -> Result<ExitCode> {
    let (cpus, host_cpus) = (args.cpus, host::jobs());
    if 2 * cpus as usize <= host_cpus {
        return Err(bad_input!(
            "two guests of {cpus} CPUs do not overcommit {host_cpus}; raise --cpus, or run the lab \
             under `taskset -c 0,1`"
        ));
    }
    hypervisor::check_host()?;
    let scratch = tempfile::tempdir()?;
    let dir = args.dir.as_deref().unwrap_or(scratch.path());
    make_room(dir)?;

    let mut loads = Load::value_variants().to_vec();
    loads.retain(|load| args.load.is_empty() || args.load.contains(load));
    let kernel = Spec::new("steal").build()?;
    let mut environment = measure::environment([&kernel])?;
    environment.insert("host_cpus".into(), host_cpus.into());
    environment.insert("guest_cpus".into(), cpus.into());
    environment.insert("seconds".into(), args.seconds.into());

    let mut measured = Vec::new();
    for boot in 1..=args.boots {
        let mut results = SIDES.map(|_| Results::new(environment.clone(), Vec::new()));
        for &load in &loads {
            // Each side goes first in turn, so that drift falls on both alike.
            for policy in [boot % 2 == 0, boot % 2 != 0] {
                let side = usize::from(policy);
                let round = Round {
                    load,
                    policy,
                    cpus,
                    window: Duration::from_secs(args.seconds),
                };
                let figures = round.run(&kernel)?;
                let row = row(load, SIDES[side], figures);
                host::note(format!(
                    "{boot} of {}, {}, {}: {:.0} {}",
                    args.boots, row.name, row.kernel, row.value, row.unit
                ));
                results[side].results.push(row);
                measured.push((load, policy, figures));
            }
        }
        for (side, results) in SIDES.iter().zip(&results) {
            let file = dir.join(side).join(format!("{boot:03}.json"));
            fs::write(file, report::json(results)?)?;
        }
    }

    comparison(dir)?.print(args.format)?;
    let table = conditions(&loads, &measured);
    match args.format {
        Format::Text => report::print(&format!("\n{}", table.render(report::Format::Text)?))?,
        Format::Markdown => {
            report::print(&format!("\n{}", table.render(report::Format::Markdown)?))?
        }
        _ => eprint!("{}", table.render(report::Format::Text)?),
    }
    Ok(ExitCode::SUCCESS)
}

fn make_room(dir: &Path) -> Result<()> {
    let sides = SIDES.map(|side| dir.join(side));
    let used = |side: &&PathBuf| fs::read_dir(side).is_ok_and(|mut files| files.next().is_some());
    if let Some(side) = sides.iter().find(used) {
        let side = side.display();
        return Err(bad_input!("{side} is not empty; choose another --dir"));
    }
    let made = sides.iter().try_for_each(fs::create_dir_all);
    made.map_err(|err| bad_input!("cannot write to {}: {err}", dir.display()))
}

fn row(load: Load, side: &str, figures: Figures) -> Row {
    let kernel = format!("policy {side}");
    let mut row = Row::new(&kernel, &load.name(), figures.rate, load.unit());
    let mut add = |key: &str, value: f64| row.extra.insert(key.into(), value.into());
    add("steal_percent", figures.steal_percent);
    add("cpus_in_use", figures.cpus_in_use);
    row
}

fn comparison(dir: &Path) -> Result<Comparison> {
    let [off, on] = SIDES.map(|name| {
        Side::load(&dir.join(name), None).map(|side| Side {
            label: format!("policy {name}"),
            ..side
        })
    });
    let mut comparison = Comparison::new(&off?, &on?, &Assumptions::default())?;
    comparison.warnings.push(CAVEAT.into());
    Ok(comparison)
}

/// What the policy changed, whatever came of it.
fn conditions(loads: &[Load], measured: &[(Load, bool, Figures)]) -> Table {
    let headings = ["", "steal %, off", "steal %, on", "CPUs in use, on"];
    let mut table = Table::new(headings).title("Means for a measured guest");
    for &load in loads {
        let mean = |policy, figure: fn(&Figures) -> f64| {
            let rounds = measured.iter().filter(|m| (m.0, m.1) == (load, policy));
            Cell::fixed(rounds.map(|m| figure(&m.2)).mean(), 1)
        };
        table.row([
            load.name().into(),
            mean(false, |figures| figures.steal_percent),
            mean(true, |figures| figures.steal_percent),
            mean(true, |figures| figures.cpus_in_use),
        ]);
    }
    table.note("Steal is a share of the time of all its CPUs, marked or not.");
    table
}
