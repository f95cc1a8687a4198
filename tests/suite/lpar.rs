// SPDX-License-Identifier: GPL-2.0

//! `lab test --lpar`: the checks that are safe on a real machine, for the kernel that is running.
//! They load no module and change no setting, and Linux 6.12 passes them all.

use std::{
    collections::BTreeSet,
    path::PathBuf,
    process::{Command, Output},
};

use anyhow::{ensure, Context, Result};

use super::{scripted, skip, sweep, Case, Cx, Part};
use crate::host;

/// Programs of `tests/guest/`, each with its arguments.
const COMMANDS: [&[&str]; 8] = [
    &["exit_moved"],
    &["seccomp_r3", "sc"],
    &["seccomp_r3", "scv"],
    &["step_ends", "sc"],
    &["step_ends", "scv"],
    &["scv_vectors"],
    &["fp_state"],
    &["copies"],
];
const STORM: &str = "storm";

/// `SKIPPED` in `tests/guest/ktap.h`.
const SKIP_STATUS: i32 = 77;

/// The taints that an oops, a warning and a soft lockup leave.
const TROUBLE: u64 = 1 << 7 | 1 << 9 | 1 << 14;

pub fn cases() -> Result<Vec<Case>> {
    let mut cases = Vec::new();
    for (name, option) in [("near", None), ("far", Some("-f"))] {
        let name = format!("lpar/interrupts-{name}");
        cases.push(Case::new(Part::Lpar, name, move |cx| storms(cx, option)));
    }
    for words in COMMANDS {
        let name = format!("lpar/{}", words.join("-"));
        cases.push(Case::new(Part::Lpar, name, |cx| tests(cx, words)));
    }
    cases.push(Case::new(Part::Lpar, "lpar/no-warning", |_| no_warning()));
    // They share CPUs, and the last one judges what the others did.
    Ok(cases.into_iter().map(Case::alone).collect())
}

pub fn require_machine() -> Result<()> {
    if !host::is_power() {
        refuse!(
            "--lpar checks the kernel that it runs on, and this is not a ppc64le machine; \
             `lab campaign --build-binary` makes a lab to copy to one"
        );
    }
    if !host::is_root() {
        refuse!("--lpar needs root, for real-time priorities");
    }
    Ok(())
}

/// Compiles all that the cases run, for a lab to carry.
pub fn programs() -> Result<Vec<PathBuf>> {
    let names = BTreeSet::from_iter(COMMANDS.iter().map(|words| words[0]).chain([STORM]));
    names.into_iter().map(compile).collect()
}

fn compile(name: &str) -> Result<PathBuf> {
    match name {
        STORM => sweep::storm_program(),
        _ => scripted::compile("tests/guest", name),
    }
}

/// Runs a program in an empty directory. A lab that runs from a checkout has to compile it first.
fn run(name: &str, arguments: &[&str]) -> Result<(Output, String)> {
    let program = host::asset(format!("checks/{name}")).or_else(|_| compile(name))?;
    let dir = tempfile::tempdir()?;
    let mut command = Command::new(&program);
    let output = command.args(arguments).current_dir(&dir).output();
    let output = output.with_context(|| format!("cannot run {}", program.display()))?;
    let text = String::from_utf8_lossy(&output.stdout).trim().to_owned();
    Ok((output, text))
}

fn tests(cx: &Cx, words: &[&str]) -> Result<()> {
    let (output, text) = run(words[0], &words[1..])?;
    if output.status.code() == Some(SKIP_STATUS) {
        return Err(skip(text));
    }
    // What the kernel and the machine offer is the user's choice.
    cx.may_skip(&["*"]);
    cx.record(&text)
}

/// Shares the time among the sweep's paths, and spares the machine the rest once one has failed.
fn storms(cx: &Cx, option: Option<&str>) -> Result<()> {
    if host::jobs() == 1 && option.is_some() {
        return Err(skip("it needs two CPUs"));
    }
    let each = cx.stress() / sweep::PATHS.len() as u32;
    let milliseconds = each.as_millis().to_string();
    let mut events = [0u64; 2];
    for path in sweep::PATHS {
        let usual = ["-r", &milliseconds, "100", "path", path];
        let (output, text) = run(STORM, &Vec::from_iter(option.into_iter().chain(usual)))?;
        ensure!(
            output.status.success(),
            "{path} ({}):\n{text}",
            output.status
        );
        let counts = text.split(' ').filter_map(|word| word.parse::<u64>().ok());
        for (sum, count) in events.iter_mut().zip(counts) {
            *sum += count;
        }
    }
    let [timers, ipis] = events;
    cx.note(format!("{timers} timers and {ipis} IPIs came on time"));
    Ok(())
}

fn no_warning() -> Result<()> {
    let taints: u64 = host::read_text("/proc/sys/kernel/tainted")?
        .trim()
        .parse()?;
    that!(
        taints & TROUBLE == 0,
        "the kernel has had a warning, an oops or a soft lockup since it booted; see dmesg"
    )
}
