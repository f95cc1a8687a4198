// SPDX-License-Identifier: GPL-2.0

//! Checks that the two sides differ in nothing but the kernel.

use std::collections::BTreeSet;

use anyhow::{bail, Result};

use super::side::{list, Side};

/// Conditions that describe the kernel, and so are meant to differ.
const KERNEL: [&str; 9] = [
    "kernel",
    "kernels",
    "release",
    "kernel_release",
    "patches",
    "preempt_count",
    "preempt_dynamic",
    "preempt_rcu",
    "preempt_rt",
];

/// Conditions that differ from one boot to the next.
const PASSING: [&str; 5] = ["boot", "boot_id", "date", "timestamp", "uptime"];

/// Says whether the figures are emulated, and refuses a mixture.
///
/// A plain log does not say where it ran. It passes beside hardware results, but beside emulated
/// ones only when the user has `declared` it emulated.
pub fn emulated(a: &Side, b: &Side, declared: bool) -> Result<Option<bool>> {
    let find = |state| {
        let mut logs = a.logs.iter().chain(&b.logs);
        let found = logs.find(|(_, log)| log.emulated.or(declared.then_some(true)) == state);
        found.map(|(path, _)| path.display())
    };
    match (find(Some(true)), find(Some(false)), find(None)) {
        (Some(emulated), Some(hardware), _) => {
            bail!("{emulated} is emulated and {hardware} is from hardware; they do not compare")
        }
        (Some(emulated), _, Some(unknown)) => bail!(
            "{emulated} is emulated, and {unknown} may be from hardware; if it is emulated too, \
             say so with --emulated"
        ),
        (Some(_), ..) => Ok(Some(true)),
        (None, Some(_), None) => Ok(Some(false)),
        _ => Ok(None),
    }
}

/// The kernels that a side's files name.
pub fn kernels(side: &Side) -> Vec<String> {
    let named = side.kernels();
    if !named.is_empty() {
        return named;
    }
    let releases = side.environment().remove("release").unwrap_or_default();
    releases.into_iter().map(String::from).collect()
}

/// Describes each difference, except in the conditions that are `intended` to differ.
pub fn warnings(a: &Side, b: &Side, intended: &[&str]) -> Vec<String> {
    let mut warnings = Vec::new();
    for (name, side) in [("A", a), ("B", b)] {
        let kernels = kernels(side);
        if kernels.len() > 1 {
            warnings.push(format!("{name} mixes kernels: {}", list(kernels)));
        }
    }

    let (a, b) = (a.environment(), b.environment());
    let mut one_sided = Vec::new();
    for key in a.keys().chain(b.keys()).collect::<BTreeSet<_>>() {
        let mut expected = KERNEL.iter().chain(&PASSING).chain(intended);
        if expected.any(|name| key.split('.').any(|part| part == *name)) {
            continue;
        }
        match (a.get(key), b.get(key)) {
            (Some(a), Some(b)) if a != b => {
                let mut warning = format!("{key} differs: A has {}; B has {}", list(a), list(b));
                if *key == "stress-ng version" {
                    warning += ". Figures from different versions do not compare";
                }
                warnings.push(warning);
            }
            (Some(both), Some(_)) if both.len() > 1 => {
                warnings.push(format!("{key} varies within each side: {}", list(both)));
            }
            (Some(_), Some(_)) => {}
            _ => one_sided.push(key),
        }
    }
    if !one_sided.is_empty() {
        warnings.push(format!("only one side records {}", list(one_sided)));
    }
    warnings
}
