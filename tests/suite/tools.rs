// SPDX-License-Identifier: GPL-2.0

//! The lab's unit tests and its installed form, and the ways in to the checkout and the compilers.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{anyhow, ensure, Context, Result};

use super::{skip, Case, Cx};
use crate::{build::Spec, host};

pub fn cases() -> Result<Vec<Case>> {
    Ok(vec![
        Case::quick("unit/lab", |cx| unit_tests(cx, cargo("test")?.arg("--lib"))),
        Case::full("installed", installed).kernel(Spec::new("tuned")),
    ])
}

/// Installs the lab, and has it plant a fault and boot a guest with only the files that it carries.
fn installed(cx: &Cx) -> Result<()> {
    let home = tempfile::tempdir()?;
    let mut cargo = host::tool("cargo install --locked --debug --path=. --root")?;

    cargo.arg(home.path()).current_dir(checkout()?);
    host::run(&mut cargo, "installing", &host::log_path("installed")?)?;
    for case in ["fault/copy-of-r13", "module/input/tuned"] {
        let mut lab = Command::new(home.path().join("bin/lab"));
        lab.args(["test", "--full", "--strict", "--fresh", case]);
        lab.env_remove("PACA_LAB_ROOT").current_dir(&home);
        let log = host::log_path("installed")?;
        cx.check(case, host::run(&mut lab, "the installed lab", &log));
    }
    Ok(())
}

/// Returns the checkout, or skips the case when the lab runs without one.
pub fn checkout() -> Result<PathBuf> {
    let root = host::root()?;
    match root.join("scripts/src").is_dir() {
        true => Ok(root),
        false => Err(skip("this needs a checkout of paca-preempt")),
    }
}

/// Returns a cargo command for the lab, with the features that `scripts/lab` builds.
pub fn cargo(subcommand: &str) -> Result<Command> {
    let mut cargo = Command::new("cargo");
    cargo.args([subcommand, "--locked", "--no-default-features"]);
    cargo.current_dir(checkout()?);
    Ok(cargo)
}

/// Returns the words that run a compiler that can link ppc64le programs dynamically. The C
/// library's linker script has absolute paths, which must be taken from where it was unpacked.
pub fn guest_gcc() -> Result<[String; 2]> {
    let gcc = host::tool("powerpc64le-linux-gnu-gcc")?;
    let script = host::Group::GCC
        .fetch()?
        .locate("usr/powerpc64le-linux-gnu/lib/libc.so");
    let root = script.as_deref().and_then(|path| path.ancestors().nth(4));
    let root = root.unwrap_or(Path::new("/")).display();
    Ok([
        gcc.get_program().display().to_string(),
        format!("--sysroot={root}"),
    ])
}

/// Runs a Rust test harness, and counts each test that it reports.
pub fn unit_tests(cx: &Cx, harness: &mut Command) -> Result<()> {
    let log = host::log_path("unit")?;
    let see = format!("see {}", log.display());
    // In a pipe shared with standard error, a message can land inside a verdict's line.
    host::die_with_parent(harness, libc::SIGKILL);
    let out = harness.output().context("cannot run the unit tests")?;
    fs::write(&log, [&out.stderr[..], &out.stdout].concat())?;
    let text = String::from_utf8_lossy(&out.stdout);

    let line = regex!(r"(?m)^test (\S+)(?: - should panic)? \.\.\. (ok|FAILED|ignored)(.*)$");
    let mut counted = 0;
    for (_, [name, verdict, rest]) in line.captures_iter(&text).map(|found| found.extract()) {
        let outcome = match verdict {
            "ok" => Ok(()),
            "ignored" => Err(skip(format!("ignored{rest}"))),
            _ => Err(anyhow!("{see}")),
        };
        cx.check(name, outcome);
        counted += 1;
    }
    ensure!(out.status.success(), "the unit tests failed; {see}");
    ensure!(counted > 0, "no test ran; {see}");
    that!(
        text.contains(&format!("running {counted} test")),
        "{counted} verdicts are not those of all tests; {see}"
    )
}
