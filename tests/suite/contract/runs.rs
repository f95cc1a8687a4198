// SPDX-License-Identifier: GPL-2.0

//! Every command runs to success, and its output has all that each release's had.

use std::collections::BTreeSet;

use anyhow::{bail, Result};
use serde_json::Value;

use super::{all_kept, releases_with, Case, Recording, RELEASES};
use crate::build::Catalog;
use crate::{commands, host, suite::Cx, suite::Part};

pub fn cases() -> Result<Vec<Case>> {
    let (mut cases, mut run) = (Vec::new(), BTreeSet::new());
    let table = host::read_text(host::asset("tests/contract/runs")?)?;
    let table = table.replace("LAST", &Catalog::load()?.series.len().to_string());
    for line in table.lines().filter(|line| !line.starts_with('#')) {
        let words = Vec::from_iter(line.split_whitespace().map(String::from));
        let [name, check, part, kernels, command, ..] = &words[..] else {
            bail!("tests/contract/runs has a short line: {line}");
        };
        run.insert(command.clone());
        let part = match part.as_str() {
            "full" => Part::Full,
            _ => Part::Quick,
        };
        let (file, check, arguments) = (name.clone(), check.clone(), words[4..].join(" "));
        let case = Case::new(part, format!("contract/runs/{name}"), move |cx| {
            run_line(cx, &file, &check, &arguments)
        });
        let kernels = kernels.split(',').filter(|&kernel| kernel != "-");
        cases.push(case.uses(&Vec::from_iter(kernels)));
    }
    cases.push(Case::quick("contract/every-command", move |_| {
        let grammar = commands::grammar();
        let names = grammar.get_subcommands().map(clap::Command::get_name);
        all_kept(names, |&name| name == "help" || run.contains(name))
    }));
    Ok(cases)
}

/// Runs a command once for all releases, unless it reads what each one saved.
fn run_line(cx: &Cx, name: &str, check: &str, arguments: &str) -> Result<()> {
    let releases = match check {
        "plot" | "runs" => RELEASES.into(),
        _ => releases_with(name)?,
    };
    let copy = super::copy()?;
    let spell = |release: &Recording| arguments.replace("SAVED", &release.folder());
    for alike in releases.chunk_by(|a, b| spell(a) == spell(b)) {
        let output = copy.lab(&spell(&alike[0]))?;
        for release in alike {
            cx.check(release.0, judge(check, || release.text(name), &output));
        }
    }
    Ok(())
}

/// `tests/contract/runs` describes the checks.
fn judge(check: &str, saved: impl Fn() -> Result<String>, output: &str) -> Result<()> {
    match check {
        "fields" | "rows" => {
            let today = fields(output, check == "rows")?;
            all_kept(fields(&saved()?, check == "rows")?, |field| {
                today.contains(field)
            })
        }
        "headings" => {
            let saved = saved()?;
            let [then, now] = [&*saved, output].map(|csv| csv.lines().next().unwrap_or_default());
            let kept = format!("{now},").starts_with(&format!("{then},"));
            that!(kept, "the columns were {then}, and are {now}")
        }
        "lines" => all_kept(saved()?.lines(), |&saved| {
            output.lines().any(|line| line == saved)
        }),
        "plot" => all_kept(["<!DOCTYPE html>", "<table", "<svg"], |&part| {
            output.contains(part)
        }),
        "runs" => {
            that!(!output.trim().is_empty(), "there is no output")
        }
        _ => bail!("there is no check called {check}"),
    }
}

/// The path of each field, alone and with its type. With `by_row`, the path through an item of an
/// array has the item's name and unit.
fn fields(json: &str, by_row: bool) -> Result<BTreeSet<String>> {
    // The kernel with the whole series has another number whenever the series changes.
    let json = regex!("patch-[0-9]+").replace_all(json, "patch-N");
    let mut fields = BTreeSet::new();
    let document: Value = serde_json::from_str(&json)?;
    let mut pending = vec![(String::new(), &document)];
    while let Some((path, value)) = pending.pop() {
        let kind = match value {
            // A field that may be null has no one type.
            Value::Null => "",
            Value::Bool(_) => ": boolean",
            Value::Number(_) => ": number",
            Value::String(_) => ": string",
            Value::Array(items) => {
                pending.extend(items.iter().map(|item| match by_row {
                    true => (format!("{path}[{} {}]", item["name"], item["unit"]), item),
                    false => (format!("{path}[]"), item),
                }));
                ": array"
            }
            Value::Object(members) => {
                let member = |(key, it)| (format!("{path}.{key}"), it);
                pending.extend(members.iter().map(member));
                ": object"
            }
        };
        fields.extend([format!("{path}{kind}"), path]);
    }
    Ok(fields)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_addition_keeps_the_fields() {
        let kept = |today: &str, by_row| {
            let saved = r#"{"p": null, "results": [{"name": "kill", "value": 1}]}"#;
            let [saved, today] = [saved, today].map(|json| fields(json, by_row).unwrap());
            saved.is_subset(&today)
        };
        let today = r#"{"p": 0.5, "results": [{"name": "kill", "value": 2, "user": 3}]}"#;
        assert!(kept(today, true));
        assert!(kept(&today.replace("kill", "open"), false));
        for (from, to) in [
            ("kill", "open"),
            ("value", "v"),
            ("2", "\"2\""),
            ("\"p", "\"q"),
        ] {
            assert!(!kept(&today.replace(from, to), true), "{to}");
        }
    }
}
