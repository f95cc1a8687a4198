// SPDX-License-Identifier: GPL-2.0

//! `lab campaign`: an A/B comparison across reboots, on an LPAR or in QEMU.

mod binary;
mod engine;
mod grub;
mod local;
mod plan;
mod rehearsal;
mod service;
mod session;
mod store;
mod summary;
#[cfg(test)]
mod tests;
pub mod trial;
mod workload;

use std::{
    fs,
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result};

use crate::{bad_input, compare::Format, doctor::lpar, host, report};
use engine::Next;
use plan::Plan;
use store::{Phase, State};

/// The file that says why a campaign stopped by itself.
const STOPPED: &str = "stopped.txt";

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("job").required(true))]
pub struct Args {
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

/// Reads the campaign in `dir`, or makes a new one without yet writing it.
fn open(path: &Path, plan: Plan, dir: &Path, rehearsal: bool) -> Result<State> {
    let clash = |what| bad_input!("{} holds {what}; move it, or use --dir", dir.display());
    match State::load(dir)? {
        Some(state) if state.rehearsal != rehearsal => Err(clash(if rehearsal {
            "a real campaign"
        } else {
            "a rehearsal"
        })),
        Some(state) if state.plan == plan => Ok(state),
        // A plan can be corrected for as long as it has no results.
        Some(state) if state.done > 0 => Err(clash("the results of another plan")),
        None if fs::read_dir(dir).is_ok_and(|mut files| files.next().is_some()) => {
            Err(clash("other files"))
        }
        _ => {
            let workdir = std::path::absolute(path)?.with_file_name("");
            Ok(State::new(plan, workdir, rehearsal))
        }
    }
}

/// Says what `--yes` would do.
fn preview(state: &State, dir: &Path, format: Format) -> Result<()> {
    if format != Format::Text {
        return Err(bad_input!(
            "--format is for the table, and the campaign has not finished"
        ));
    }
    let mut text = state.plan.estimate();
    if State::load(dir)?.is_some() {
        text += &summary::progress(state, dir);
        text += &fs::read_to_string(dir.join(STOPPED)).unwrap_or_default();
    }
    let mut lines = Vec::new();
    if service::current().as_deref() == Some(dir) {
        lines.push("It is under way. --stop ends it.".to_owned());
    } else {
        for finding in lpar::findings() {
            let (name, value) = (finding.name, finding.value);
            lines.extend(
                finding
                    .warning
                    .map(|why| format!("Warning, {name} {value}: {why}")),
            );
        }
        let obstacles = local::obstacles(state, dir)?;
        lines.extend(obstacles.iter().map(|why| format!("Not ready: {why}.")));
        lines
            .push("Nothing was changed. --yes runs the plan here, and --qemu rehearses it.".into());
    }
    text.push('\n');
    text.extend(lines.iter().map(|line| report::wrap(line)));
    report::print(&text)
}

fn run_here(state: &mut State, dir: &Path, format: Format) -> Result<()> {
    let next = local::advance(state, dir).inspect_err(|err| {
        // Nobody may be watching the unit, so the reason is kept for the next look at the plan.
        let _ = fs::write(
            dir.join(STOPPED),
            report::wrap(&format!("Stopped: {err:#}.")),
        );
    })?;
    if next == Next::Finished {
        summary::finish(state, dir)?.print(format)?;
        if state.plan.reboots() {
            host::note("finished; rebooting into the default kernel");
            service::reboot()?;
        }
    }
    Ok(())
}

fn run_plan(path: &Path, args: &Args) -> Result<()> {
    let plan = Plan::read(path)?;
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    name.push(if args.qemu { "-rehearsal" } else { "-results" });
    let dir = resolve(&args.dir.clone().unwrap_or(path.with_file_name(name)))?;
    let state = open(path, plan.clone(), &dir, args.qemu)?;
    if state.phase == Phase::Finished {
        host::note(format!(
            "finished already; to run it again, move {}",
            dir.display()
        ));
        return summary::comparison(&state, &dir)?.print(args.format);
    } else if !args.yes && !args.qemu {
        return preview(&state, &dir, args.format);
    }

    eprint!("{}", plan.estimate());
    let rehearsal = args
        .qemu
        .then(|| rehearsal::Rehearsal::new(&state))
        .transpose()?;
    if rehearsal.is_none() {
        let obstacles = local::obstacles(&state, &dir)?;
        if !obstacles.is_empty() {
            return Err(bad_input!("{}", obstacles.join("; ")));
        }
    }
    let _lock = store::lock(&dir)?;
    // Another run may have moved the campaign on before the lock was taken.
    let mut state = open(path, plan, &dir, args.qemu)?;
    state.save(&dir)?;
    let _ = fs::remove_file(dir.join(STOPPED));
    eprint!("{}", summary::progress(&state, &dir));
    if let Some(mut rehearsal) = rehearsal {
        engine::advance(&mut state, &dir, None, &mut rehearsal)?;
        return summary::finish(&mut state, &dir)?.print(args.format);
    }
    if state.plan.reboots() {
        service::install(&dir).inspect_err(|_| drop(service::remove()))?;
    }
    run_here(&mut state, &dir, args.format)
}

/// Gives a folder one name, whether or not it exists yet.
fn resolve(dir: &Path) -> Result<PathBuf> {
    let dir = std::path::absolute(dir)?;
    match (dir.canonicalize(), dir.parent(), dir.file_name()) {
        (Err(_), Some(parent), Some(name)) => Ok(resolve(parent)?.join(name)),
        (found, ..) => found.map_err(|err| bad_input!("{}: {err}", dir.display())),
    }
}

fn current() -> Result<PathBuf> {
    service::current().ok_or_else(|| bad_input!("no campaign is rebooting this machine"))
}

fn carry_on() -> Result<()> {
    let dir = current()?;
    let state = State::load(&dir).and_then(|state| state.context("the campaign's folder is gone"));
    let mut state = state.inspect_err(|_| drop(local::clean_up(&dir)))?;
    let _lock = store::lock(&dir)?;
    run_here(&mut state, &dir, Format::Text)
}

fn stop() -> Result<()> {
    let dir = current()?;
    service::stop()?;
    local::clean_up(&dir)?;
    if let Some(mut state) = State::load(&dir)? {
        state.phase = Phase::Idle;
        state.save(&dir)?;
    }
    host::note(format!(
        "stopped; the results so far are in {}",
        dir.display()
    ));
    Ok(())
}

pub fn main(args: Args) -> Result<ExitCode> {
    match &args.plan {
        Some(path) => run_plan(path, &args)?,
        None if args.example => report::print(plan::EXAMPLE)?,
        None if args.build_binary => {
            report::print(&format!("{}\n", binary::build(true)?.display()))?
        }
        None if args.stop => stop()?,
        None => carry_on()?,
    }
    Ok(ExitCode::SUCCESS)
}
