// SPDX-License-Identifier: GPL-2.0

//! Checks that the two sides differ in nothing but the kernel.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{bail, Result};
use statrs::statistics::Statistics;

use super::concerns::Concerns;
use super::read::{CAVEATS, DOUBTS, UNDIRECTED};
use super::side::Side;
use super::words::list;

/// Conditions that describe the kernel, and so are meant to differ.
const KERNEL: [&str; 11] = [
    "build_id",
    "fast_paths",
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
const PASSING: [&str; 6] = [
    "boot",
    "boot_id",
    "date",
    "epoch-secs",
    "timestamp",
    "uptime",
];

/// The conditions that a mailed table must name, and how it names them.
const SUMMARY: [(&str, &str); 9] = [
    ("build_id", "build "),
    ("preempt", "preempt "),
    ("processor", ""),
    ("smt", "SMT "),
    ("SMT", "SMT "),
    ("online_cpus", "CPUs "),
    ("online CPUs", "CPUs "),
    ("partition", "partition "),
    ("SELinux", "SELinux "),
];

/// Runs whose lengths are within this factor lasted about as long.
const SAME_LENGTH: f64 = 1.2;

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

/// The module's table shows only the start of a build ID.
fn builds<'a>(ids: impl IntoIterator<Item = &'a str>) -> BTreeSet<&'a str> {
    ids.into_iter()
        .map(|id| id.get(..12).unwrap_or(id))
        .collect()
}

/// The main conditions of a side, for its label.
pub fn summary(side: &Side) -> Vec<String> {
    let mut all = side.environment();
    all.entry("build_id")
        .and_modify(|ids| *ids = builds(ids.iter().copied()));
    let describe = |(key, name): &(&str, &str)| Some(format!("{name}{}", list(all.get(key)?)));
    SUMMARY.iter().filter_map(describe).collect()
}

/// Whether `key` is `name`, as a reader gives it or after a campaign's name for the workload.
pub fn has_part(key: &str, name: &str) -> bool {
    key.split('.').any(|part| part == name)
}

/// The values of the condition `name`, each with its files.
fn with_files(a: &Side, b: &Side, name: &str) -> Vec<String> {
    let mut files: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for (path, log) in a.logs.iter().chain(&b.logs) {
        let caveats = log
            .environment
            .iter()
            .filter(|(key, _)| has_part(key, name));
        for caveat in caveats.flat_map(|(_, caveats)| caveats) {
            files
                .entry(caveat)
                .or_default()
                .insert(path.to_string_lossy());
        }
    }
    let describe = |(caveat, files)| format!("{}: {}", list(files), list([caveat]));
    files.into_iter().map(describe).collect()
}

/// Whether these are lengths from stress-ng's YAML, which are measured and not chosen, and differ
/// only as a measured time does.
fn about_as_long<'a>(key: &str, values: impl Iterator<Item = &'a &'a str>) -> bool {
    let seconds = values
        .flat_map(|value| value.split(", "))
        .map(|value| value.parse().ok());
    let seconds: Option<Vec<f64>> = seconds.collect();
    key.ends_with("stress-ng: seconds")
        && seconds.is_some_and(|seconds| {
            Statistics::max(&seconds) <= SAME_LENGTH * Statistics::min(&seconds)
        })
}

/// Describes each caveat, and each difference except in the conditions that are `intended` to
/// differ.
pub fn check(a: &Side, b: &Side, intended: &[&str], found: &mut Concerns) {
    found.warnings.extend(with_files(a, b, CAVEATS));
    found.doubts.extend(with_files(a, b, DOUBTS));
    let environments = [a, b].map(Side::environment);
    for ((name, side), environment) in [("A", a), ("B", b)].into_iter().zip(&environments) {
        let kernels = kernels(side);
        let builds = builds(environment.get("build_id").into_iter().flatten().copied());
        if kernels.len() > 1 {
            found.doubt(format!("{name} mixes kernels: {}", list(kernels)));
        } else if builds.len() > 1 {
            found.doubt(format!("{name} mixes builds: {}", list(builds)));
        }
    }

    let [a, b] = &environments;
    let mut one_sided = Vec::new();
    for key in a.keys().chain(b.keys()).collect::<BTreeSet<_>>() {
        let mut expected = KERNEL
            .iter()
            .chain(&PASSING)
            .chain(intended)
            .chain(&[CAVEATS, DOUBTS, UNDIRECTED]);
        // Beside a build ID, `version` is the kernel's.
        let build = key
            .strip_suffix("version")
            .map(|stem| format!("{stem}build_id"));
        let values = [a, b]
            .into_iter()
            .filter_map(|side| side.get(key))
            .flatten();
        if expected.any(|name| has_part(key, name))
            || build.is_some_and(|build| a.contains_key(&*build) || b.contains_key(&*build))
            || about_as_long(key, values)
            // A row whose unit changes is left out, with a warning of its own.
            || key.ends_with(": unit")
        {
            continue;
        }
        // A tool's version and settings make the load. The length of a run does not.
        let is_load =
            regex!(": | version").is_match(key) && !regex!(": (?:seconds|time)$").is_match(key);
        match (a.get(key), b.get(key)) {
            (Some(a), Some(b)) if a != b => {
                let mut warning = format!("{key} differs: A has {}; B has {}", list(a), list(b));
                if a.len().max(b.len()) > 1 {
                    warning += ", so it also varies within a side";
                }
                if key.contains(" version") {
                    warning += ". Figures from different versions do not compare";
                }
                found.add(is_load, warning);
            }
            (Some(both), Some(_)) if both.len() > 1 => {
                found.add(
                    is_load,
                    format!("{key} varies within each side: {}", list(both)),
                );
            }
            (Some(one), None) | (None, Some(one)) if one.len() > 1 => {
                found.add(
                    is_load,
                    format!(
                        "{key} varies within the side that records it: {}",
                        list(one)
                    ),
                );
            }
            (Some(_), Some(_)) => {}
            // Whether a log shows its command line says nothing of the run.
            _ if key.ends_with(": command") || key.ends_with(": options") => {}
            _ => one_sided.push(key),
        }
    }
    if !one_sided.is_empty() {
        found
            .warnings
            .push(format!("only one side records {}", list(one_sided)));
    }
}
