// SPDX-License-Identifier: GPL-2.0

//! Runs the same thing on `tuned` and on a kernel without the series, and fails on any difference.
//! Every guest counts instructions, so that a run can be repeated whatever the host is doing.

mod selinux;
mod stressors;
mod tracers;

use std::{fs, path::PathBuf};

use anyhow::{bail, Result};

use super::Case;
use crate::{build::Spec, guest::Guest, host};

/// The headers of `tests/guest` that the programs here include.
const HEADERS: [&str; 4] = ["auditd.h", "filter.h", "ktap.h", "raw_call.h"];

pub fn cases() -> Result<Vec<Case>> {
    Ok(vec![
        Case::full("parity/selinux", selinux::run).uses(&["stock", "tuned"]),
        Case::full("parity/stress-ng", stressors::run).uses(&["stock", "tuned"]),
        // On `stock`, tracers meet defects that the series fixes.
        Case::full("parity/tracers", tracers::run).uses(&["lts", "tuned"]),
    ])
}

fn guest(kernel: &str) -> Result<Guest> {
    let guest = Guest::new(&Spec::new(kernel).build()?).module(false);
    // With fixed addresses, QEMU does not translate a program again each time that it starts.
    Ok(guest.icount().cmdline("norandmaps"))
}

/// Compiles a program of `tests/parity`, and keeps its symbols for a debugger.
fn compile(program: &str) -> Result<PathBuf> {
    let digest = format!("-DPARTS={}", host::digest("tests/guest", &HEADERS)?);
    let source = format!("tests/parity/{program}.c");
    host::compile_guest_c(source, &[&digest, "-Wl,--strip-debug"])
}

/// Fails at the first line in which two texts differ, and saves both.
fn same_text(baseline: &str, expected: &str, tuned: &str) -> Result<()> {
    let Some(difference) = first_difference(baseline, expected, tuned) else {
        return Ok(());
    };
    let (a, b) = (host::log_path("parity")?, host::log_path("parity")?);
    fs::write(&a, expected)?;
    fs::write(&b, tuned)?;
    bail!("{difference}\nCompare {} with {}", a.display(), b.display())
}

fn first_difference(baseline: &str, expected: &str, tuned: &str) -> Option<String> {
    let [expected, tuned] = [expected, tuned].map(|text| text.lines().chain(["(the end)"]));
    let (number, (was, now)) = (1..).zip(expected.zip(tuned)).find(|(_, (a, b))| a != b)?;
    Some(format!(
        "line {number} differs:\n{baseline}: {was}\ntuned: {now}"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_that_changes_goes_or_is_added_is_a_difference() {
        assert_eq!(first_difference("lts", "a\nb\n", "a\nb\n"), None);
        for (tuned, difference) in [
            ("a\nc\n", "line 2 differs:\nlts: b\ntuned: c"),
            ("a\n", "line 2 differs:\nlts: b\ntuned: (the end)"),
            ("a\nb\nb\n", "line 3 differs:\nlts: (the end)\ntuned: b"),
        ] {
            let found = first_difference("lts", "a\nb\n", tuned);
            assert_eq!(found.as_deref(), Some(difference));
        }
    }
}
