// SPDX-License-Identifier: GPL-2.0

//! One boot's work: the script that does it, and the results in the logs that it leaves.
//!
//! The script is the same on an LPAR and in a rehearsal, and is kept with its logs.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
};

use anyhow::{bail, Result};
use serde_json::{json, Map};

use super::plan::{Plan, Which};
use super::workload::PlanWorkload;
use crate::doctor::lpar;
use crate::measure::Tool;
use crate::results::{Results, Row};

pub fn quote(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// Every run of a boot, with the stem of its logs.
fn runs(plan: &Plan) -> impl Iterator<Item = (&PlanWorkload, String)> {
    plan.workloads.iter().zip(1..).flat_map(|(workload, i)| {
        let tool = workload.tool.name();
        (1..=workload.repeat()).map(move |run| (workload, format!("{i}-{tool}-{run}")))
    })
}

/// Writes the script for a side. `module` gives the file of a workload that loads the module.
pub fn script(
    plan: &Plan,
    which: Which,
    settle_seconds: u32,
    module: impl Fn(&PlanWorkload) -> Option<PathBuf>,
) -> String {
    let side = plan.side(which);
    let mut lines = vec![include_str!("session.sh").to_owned()];
    lines.extend(side.mode.iter().map(|mode| format!("set_mode {mode}")));
    lines.extend(
        side.teardown
            .iter()
            .map(|c| format!("teardown={}", quote(c))),
    );
    lines.extend(
        side.setup
            .iter()
            .map(|c| format!("run setup 3600 {}", quote(c))),
    );
    lines.push(format!("sleep {settle_seconds}"));
    lines.push(format!(
        "record {} {}",
        lpar::FILES.join(" "),
        lpar::config_files("\"$(uname -r)\"").join(" ")
    ));
    for (workload, stem) in runs(plan) {
        if workload.tool == Tool::Module {
            let file = module(workload).unwrap_or_default();
            lines.push(format!("use_module {}", quote(&file.to_string_lossy())));
        }
        let (limit, commands) = (workload.timeout_seconds(), workload.commands());
        lines.push(format!("run {stem} {limit} {}", quote(&commands)));
    }
    lines.push("echo >\"$LOGS/complete\"\n".to_owned());
    lines.join("\n")
}

/// Reads the logs of one boot.
pub fn results(plan: &Plan, which: Which, logs: &Path) -> Result<Results> {
    if let Ok(failure) = fs::read(logs.join("failure")) {
        bail!(
            "{}",
            String::from_utf8_lossy(&failure).trim().replace('\n', "; ")
        );
    } else if !logs.join("complete").exists() {
        bail!("the workloads did not finish");
    }

    let mut reported: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    let mut rows = Vec::new();
    for (workload, stem) in runs(plan) {
        let log = workload.figures(&logs.join(stem))?;
        for (key, values) in log.environment {
            let key = format!("{}.{key}", workload.name());
            reported.entry(key).or_default().extend(values);
        }
        for figure in log.figures {
            let row = Row::new(&plan.label(which), &figure.name, figure.value, &figure.unit);
            let row = row
                .with("better", json!(figure.better))
                .with("disturbed", figure.disturbed);
            rows.push(row.with_exact(figure.exact));
        }
    }

    let joined = |(key, values)| (key, Vec::from_iter(values).join(", ").into());
    let mut environment: Map<_, _> = reported.into_iter().map(joined).collect();
    let system = logs.join("system");
    for finding in lpar::inspect(&system) {
        match &*finding.name {
            "load" => None,
            "emulated" => environment.insert("emulated".into(), (finding.value == "true").into()),
            name => environment.insert(name.into(), finding.value.into()),
        };
    }
    let cmdline = fs::read_to_string(system.join("proc/cmdline")).unwrap_or_default();
    let words = cmdline
        .split_whitespace()
        .filter(|word| !word.starts_with("BOOT_IMAGE="));
    environment.insert("cmdline".into(), Vec::from_iter(words).join(" ").into());
    Ok(Results::new(environment, rows))
}
