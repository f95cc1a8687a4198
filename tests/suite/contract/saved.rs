// SPDX-License-Identifier: GPL-2.0

//! The recorded results, plans and campaign open whole.

use std::{collections::BTreeSet, fs};

use anyhow::{ensure, Context, Result};
use serde_json::{json, Value};

use super::{all_kept, releases_with, Case, Recording};
use crate::campaign::plan::Which;
use crate::suite::{equal, Desk};
use crate::{compare::Side, suite::Cx};

/// The files in the result format, and the command whose `--from` takes each.
const RESULTS: [(&str, &str); 10] = [
    ("run.json", "cost"),
    ("cost.json", "cost"),
    ("cost-command.json", "cost"),
    ("cost-each.json", "cost"),
    ("estimate.json", "cost"),
    ("profile.json", "cost"),
    ("attribute.json", "attribute"),
    ("modes.json", "modes"),
    ("module.json", "cost"),
    ("module-pmu.json", "cost"),
];

pub fn cases(release: Recording) -> Vec<Case> {
    vec![
        release.case("module-table", module_table),
        release.case("plans", plans),
        release.case("campaign", campaign),
        (release.case("campaign-resumed", resumed)).uses(&["tuned"]),
    ]
}

pub fn results() -> Case {
    Case::quick("contract/results", |cx| {
        let copy = super::copy()?;
        for (file, command) in RESULTS {
            for release in releases_with(file)? {
                let path = format!("{}/{file}", release.folder());
                cx.check(&path, opens_whole(&copy, &path, command));
            }
        }
        Ok(())
    })
}

/// The saved file is read as plain JSON, since today's types could drop a field from both sides.
fn opens_whole(copy: &Desk, path: &str, command: &str) -> Result<()> {
    let saved: Value = serde_json::from_slice(&copy.read(path)?)?;
    let shown = |format| copy.lab(&format!("{command} --format {format} --from {path}"));
    let again = leaves(&serde_json::from_str(&shown("json")?)?);
    all_kept(leaves(&saved), |leaf| again.contains(leaf)).context("in JSON")?;

    let rows = saved["results"]
        .as_array()
        .context("there are no results")?;
    let table = shown("markdown")?.replace('\\', "");
    let names = rows.iter().filter_map(|row| row["name"].as_str());
    all_kept(names, |name| table.contains(&format!("| {name} |"))).context("in a table")?;

    let side = Side::load(&copy.path(path), None)?;
    let figures = side.logs.iter().flat_map(|(_, log)| &log.figures);
    let figures = Vec::from_iter(figures.map(|it| json!([it.kernel, it.name, it.value])));
    let keys = (rows.iter()).map(|row| json!([row["kernel"], row["name"], row["value"].as_f64()]));
    all_kept(keys, |key| figures.contains(key)).context("in compare")
}

/// Each value of the environment and the rows, with its path. Estimates follow today's weights.
fn leaves(document: &Value) -> BTreeSet<String> {
    let mut pending =
        Vec::from(["environment", "results"].map(|key| (key.to_owned(), &document[key])));
    let mut leaves = BTreeSet::new();
    while let Some((path, value)) = pending.pop() {
        match value {
            Value::Array(items) => {
                pending.extend((0..).zip(items).map(|(i, it)| (format!("{path}[{i}]"), it)));
            }
            Value::Object(members) => {
                let members = members.iter().filter(|(key, _)| *key != "estimated_cycles");
                pending.extend(members.map(|(key, it)| (format!("{path}.{key}"), it)));
            }
            _ => drop(leaves.insert(format!("{path} = {}", rounded(value, 12)))),
        }
    }
    leaves
}

fn rounded(value: &Value, digits: usize) -> String {
    match value.as_f64() {
        Some(number) => format!("{number:.digits$e}"),
        None => value.to_string(),
    }
}

fn module_table(release: Recording, _: &Cx) -> Result<()> {
    let side = Side::load(&release.path("module-table.txt")?, None)?;
    let read = Vec::from_iter(side.series().into_iter().map(|it| (it.name, it.boots)));
    let table = release.text("module-table.txt")?;
    let rows = table.lines().skip_while(|it| !it.starts_with("benchmark"));
    all_kept(rows.skip(1), |row| {
        let mut words = row.split_whitespace();
        let (name, median) = (words.next(), words.next().and_then(|it| it.parse().ok()));
        read.contains(&(name.unwrap_or_default().into(), Vec::from_iter(median)))
    })
}

/// The estimate, which follows from the fields, is what shows that each was understood.
fn plans(release: Recording, _: &Cx) -> Result<()> {
    let copy = super::copy()?;
    copy.lab(&format!("campaign {}/example.toml", release.folder()))?;
    let preview = copy.lab("campaign every-field.toml")?;
    let saved = release.text("every-field.txt")?;
    let facts = ["A:", "B:", "Workloads:"];
    let lines = saved
        .lines()
        .filter(|line| facts.iter().any(|it| line.starts_with(it)));
    all_kept(lines, |line| preview.contains(line))
}

/// Each row's name, centres and numbers of boots.
fn comparisons(json: &str) -> Result<Vec<[String; 5]>> {
    let report: Value = serde_json::from_str(json)?;
    let rows = report["comparisons"].as_array().into_iter().flatten();
    let rows = rows.map(|row| ["name", "a", "b", "n_a", "n_b"].map(|key| rounded(&row[key], 6)));
    let rows = Vec::from_iter(rows);
    ensure!(!rows.is_empty(), "there are no comparisons");
    Ok(rows)
}

fn rehearse(copy: &Desk, folder: &str) -> Result<String> {
    copy.lab(&format!(
        "campaign --format json --qemu plan.toml --dir {folder}"
    ))
}

fn campaign(release: Recording, _: &Cx) -> Result<()> {
    let (copy, folder) = (super::copy()?, release.folder() + "/campaign");
    let saved = comparisons(&release.text("campaign/report.json")?)?;
    let compare = format!("compare --format json {folder}/a {folder}/b");
    equal(&comparisons(&rehearse(&copy, &folder)?)?, &saved)?;
    equal(&comparisons(&copy.lab(&compare)?)?, &saved)
}

/// The folder is put back to how it was before its last boot, which today's lab then makes.
fn resumed(release: Recording, _: &Cx) -> Result<()> {
    let (copy, folder) = (super::copy()?, release.folder() + "/campaign");
    let path = format!("{folder}/state.json");
    let mut state: Value = serde_json::from_slice(&copy.read(&path)?)?;
    (state["done"], state["phase"]) = (3.into(), "idle".into());
    fs::write(copy.path(&path), state.to_string())?;
    let side: Which = serde_json::from_value(state["order"][3].clone())?;
    fs::remove_file(copy.path(&format!("{folder}/{side}/004-{side}.json")))?;

    let boots = |json: &str| {
        let rows = comparisons(json)?.into_iter();
        anyhow::Ok(Vec::from_iter(rows.map(|[name, _, _, a, b]| [name, a, b])))
    };
    let saved = boots(&release.text("campaign.json")?)?;
    equal(boots(&rehearse(&copy, &folder)?)?, saved)
}
