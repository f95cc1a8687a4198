// SPDX-License-Identifier: GPL-2.0

//! The recorded flags, kernels, flavours and workloads are still taken.

use anyhow::{Context, Result};
use clap::Arg;
use serde_json::Value;

use super::{all_kept, Case, Recording};
use crate::suite::{header::files_in, Cx};
use crate::{build::Spec, commands, host, measure::Workload};

pub fn cases(release: Recording) -> Vec<Case> {
    vec![
        release.case("flags", flags),
        release.case("kernels", |release, _| {
            all_kept(release.text("kernels.txt")?.lines(), |name| is_kernel(name))
        }),
        release.case("flavors", |release, _| {
            let spec = |name| Spec::new("stock").flavor(name);
            let names = release.text("flavors.txt")?;
            all_kept(names.lines(), |name| spec(name).check().is_ok())
        }),
        release.case("workloads", workloads),
    ]
}

/// The forms of a kernel's name that the manual of 044af04 gives, and that need no other kernel.
pub fn changes() -> Case {
    Case::quick("contract/kernel-changes", |_| {
        let dir = tempfile::tempdir()?;
        let diff = "--- a/f\n+++ b/f\n@@ -1 +1 @@\n-a\n+b\n";
        let config = "CONFIG_PPC64=y\n";
        host::copy_files(dir.path(), &[("my.patch", diff), ("my.config", config)])?;
        let names = [
            "mine=tuned+DIR/my.patch+CONFIG_HZ_1000=y",
            "patch-0+DIR/my.config",
            "stock+preempt=full+flavor=distro",
            "stock+config=DIR/my.config",
        ];
        let dir = dir.path().to_string_lossy();
        all_kept(names, |name| is_kernel(&name.replace("DIR", &dir)))
    })
}

fn is_kernel(name: &str) -> bool {
    Spec::new(name).check().is_ok()
}

fn flags(release: Recording, cx: &Cx) -> Result<()> {
    let grammar = commands::grammar();
    for path in files_in(&format!("tests/contract/{}/help", release.folder()))? {
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        let command = grammar.find_subcommand(&*name);
        let command = command.with_context(|| format!("there is no command {name}"))?;
        let today = Vec::from_iter(command.get_arguments().flat_map(offers));
        let recorded = offered(&host::read_text(&path)?)?;
        cx.check(&name, all_kept(recorded, |offer| today.contains(offer)));
    }
    Ok(())
}

/// What a page of help offers, in the words of [`offers`].
fn offered(help: &str) -> Result<Vec<String>> {
    let flag = regex!(r"(?m)^ +(?:-., )?(--[a-z-]+)( <\w+>)?(.*)");
    let note = regex!(r"\[(possible values|alias): ([^\]]*)\]");
    // The unit that a campaign installs uses a flag that only the line of usage shows.
    let mut offers = Vec::from_iter(help.matches("--continue").map(String::from));
    for found in flag.captures_iter(help) {
        let (name, value) = (&found[1], found.get(2).map_or("", |_| " VALUE"));
        offers.push(format!("{name}{value}"));
        for (_, [kind, words]) in note.captures_iter(&found[3]).map(|note| note.extract()) {
            offers.extend(words.split(", ").map(|word| match kind {
                "alias" => format!("{word}{value}"),
                _ => format!("{name} {word}"),
            }));
        }
    }
    Ok(offers)
}

/// Each way to write an option: `--flag`, `--option VALUE` and `--option choice`.
fn offers(arg: &Arg) -> Vec<String> {
    let choices = arg.get_possible_values();
    let mut values = vec![String::new()];
    if arg.get_action().takes_values() {
        let choices = choices.iter().flat_map(|it| it.get_name_and_aliases());
        values = Vec::from_iter(choices.chain(["VALUE"]).map(|value| format!(" {value}")));
    }
    let names = arg.get_all_aliases().into_iter().flatten();
    let spell = |name| values.iter().map(move |value| format!("--{name}{value}"));
    names.chain(arg.get_long()).flat_map(spell).collect()
}

/// The list has patterns, each of which is tried with every choice.
fn workloads(release: Recording, _: &Cx) -> Result<()> {
    let list: Vec<Value> = serde_json::from_str(&release.text("cost-list.json")?)?;
    let names = list.iter().filter_map(|row| row["name"].as_str());
    let mut names = Vec::from_iter(names.map(String::from));
    for (hole, choices) in [
        ("[-N]", ["", "-N"]),
        ("[-noselinux]", ["", "-noselinux"]),
        ("N", ["4", "60"]),
        ("TASK", ["process", "thread"]),
        ("IPC", ["socket", "pipe"]),
    ] {
        let fill = |name: &String| choices.map(|choice| name.replace(hole, choice));
        names = names.iter().flat_map(fill).collect();
        names.dedup();
    }
    all_kept(names, |name| Workload::select(&[name]).is_ok())
}
