// SPDX-License-Identifier: GPL-2.0

//! `lab campaign`: an A/B comparison across reboots, on an LPAR or in QEMU.

use std::{
    fs,
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::Result;

use crate::campaign::store::{self, CampaignState, Phase};
use crate::campaign::{binary, local, plan, plan::Plan, ready, rehearsal::Rehearsal, summary};
use crate::compare::{Comparison, Format};
use crate::{host, report};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("job").required(true))]
pub struct CampaignArgs {
    /// The plan, in TOML. Alone, it shows the estimate, the progress or the final table
    #[arg(group = "job")]
    plan: Option<PathBuf>,
    /// Start or resume the campaign, and reboot this machine as the plan needs
    #[arg(long, conflicts_with_all = ["example", "build_binary"])]
    yes: bool,
    /// Rehearse the plan in QEMU
    #[arg(long, conflicts_with_all = ["example", "build_binary"])]
    qemu: bool,
    /// The folder for results and logs [default: NAME-results or NAME-rehearsal, beside NAME.toml]
    #[arg(long)]
    dir: Option<PathBuf>,
    /// Stop the campaign that is rebooting this machine, and clean up; its results stay
    #[arg(long, conflicts_with_all = ["yes", "qemu"], group = "job")]
    stop: bool,
    /// Print a plan to start from
    #[arg(long, group = "job")]
    example: bool,
    /// Build the lab as one static ppc64le program, and print its path
    #[arg(long, group = "job")]
    build_binary: bool,
    /// What the systemd unit runs after each boot
    #[arg(long = "continue", group = "job", hide = true)]
    carry_on: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

/// Returns the table, once there is one.
fn run_plan(path: &Path, args: &CampaignArgs) -> Result<Option<Comparison>> {
    let plan = Plan::read(path)?;
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    name.push(if args.qemu { "-rehearsal" } else { "-results" });
    let dir = store::resolve(&args.dir.clone().unwrap_or(path.with_file_name(name)))?;
    let open = || CampaignState::open(path, plan.clone(), &dir, args.qemu);
    let state = open()?;
    if state.phase == Phase::Finished {
        let dir_name = dir.display();
        host::note(format!(
            "finished already; to run it again, move {dir_name}"
        ));
        return summary::comparison(&state, &dir).map(Some);
    } else if !args.yes && !args.qemu {
        if args.format != Format::Text {
            refuse!("--format is for the table, and the campaign has not finished");
        }
        return report::print(&summary::preview(&state, &dir)?).map(|()| None);
    }

    plan.estimate().lines().for_each(host::note);
    let rehearsal = args.qemu.then(|| Rehearsal::new(&state)).transpose()?;
    if rehearsal.is_none() {
        let obstacles = ready::obstacles(&state, &dir)?;
        if !obstacles.is_empty() {
            refuse!("{}", obstacles.join("\n"));
        }
    }
    let _lock = store::lock(&dir)?;
    // Another run may have moved the campaign on before the lock was taken.
    let mut state = open()?;
    state.save(&dir)?;
    let _ = fs::remove_file(dir.join(store::STOPPED));
    summary::progress(&state, &dir).lines().for_each(host::note);
    match rehearsal {
        Some(rehearsal) => rehearsal.finish(&mut state, &dir).map(Some),
        None => local::start(&mut state, &dir),
    }
}

pub fn main(args: CampaignArgs) -> Result<ExitCode> {
    let print = |table: Option<Comparison>| table.map_or(Ok(()), |table| table.print(args.format));
    match &args.plan {
        Some(path) => print(run_plan(path, &args)?)?,
        None if args.example => report::print(plan::EXAMPLE)?,
        None if args.build_binary => {
            let lab = binary::build(crate::suite::lpar::programs)?;
            report::print(&format!("{}\n", lab.display()))?
        }
        None if args.stop => local::stop()?,
        None => print(local::carry_on()?)?,
    }
    Ok(ExitCode::SUCCESS)
}
