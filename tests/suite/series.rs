// SPDX-License-Identifier: GPL-2.0

//! Takes a copy of the patches through `scripts/series`, on the files of Linux that they touch.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{ensure, Context, Result};
use tempfile::TempDir;
use walkdir::WalkDir;

use super::{skip, tools::checkout, Case, Cx};
use crate::{
    build::{read_series, Options},
    host,
};

const USER: (&str, &str) = ("Lab", "lab@localhost");

pub fn cases() -> Result<Vec<Case>> {
    Ok(vec![
        Case::quick("series/round-trip", |_| round_trip(None)),
        Case::quick("series/round-trip-steal", |_| round_trip(Some("steal"))),
        Case::quick("series/half-imported", half_imported),
        Case::quick("series/parts", parts),
        Case::full("series/b4", b4),
    ])
}

/// A copy of the project's patches, and a git tree of unpatched source.
struct Workshop {
    scratch: TempDir,
    patches: PathBuf,
    tree: PathBuf,
}

impl Workshop {
    fn new() -> Result<Self> {
        let (scratch, root) = (tempfile::tempdir()?, checkout()?);
        let [project, tree] = ["project", "linux"].map(|name| scratch.path().join(name));
        // git takes the function names in hunk headers from .gitattributes.
        let mut touched =
            BTreeSet::from([".gitattributes", "arch/powerpc/Kconfig"].map(String::from));
        let entries = WalkDir::new(root.join("arch-powerpc")).into_iter();
        for entry in entries.chain(WalkDir::new(root.join("scripts/series"))) {
            let path = entry?.into_path();
            if path.is_file() {
                let text = host::read_text(&path)?;
                let files = text.lines().filter_map(|line| line.strip_prefix("--- a/"));
                touched.extend(files.map(String::from));
                host::copy_files(&project, &[(path.strip_prefix(&root)?, fs::read(&path)?)])?;
            }
        }
        let source = Options::default().source_tree()?;
        for file in touched.iter().filter(|file| source.join(file).is_file()) {
            host::copy_files(&tree, &[(file, fs::read(source.join(file))?)])?;
        }
        let patches = project.join("arch-powerpc");
        let workshop = Self {
            scratch,
            patches,
            tree,
        };
        for args in [
            &["init", "--initial-branch=linux"][..],
            &["config", "user.name", USER.0],
            &["config", "user.email", USER.1],
            &["add", "."],
            &["commit", "-m", "Linux"],
        ] {
            workshop.git(args)?;
        }
        Ok(workshop)
    }

    fn run(&self, program: impl AsRef<Path>, args: &[&str]) -> Result<String> {
        let mut command = Command::new(program.as_ref());
        command.args(args).current_dir(&self.tree).env_clear();
        command.env("PATH", host::search_path(&[]));
        host::output(command.env("HOME", self.scratch.path()))
    }

    fn git(&self, args: &[&str]) -> Result<String> {
        self.run("git", args)
    }

    fn series(&self, verb: &str, part: Option<&str>) -> Result<String> {
        let script = self.patches.with_file_name("scripts/series");
        self.run(script, &[&[verb, "."], part.as_slice()].concat())
    }
}

fn round_trip(which: Option<&str>) -> Result<()> {
    let workshop = Workshop::new()?;
    let dir = workshop.patches.join(which.unwrap_or_default());
    let series = read_series(&dir.join("series"))?;
    let before = diffs(&dir, &series)?;
    workshop.series("import", which)?;
    for name in &series {
        fs::remove_file(dir.join(name))?;
    }
    let listed = workshop.series("export", which)?;

    ensure!(listed.lines().eq(&series), "export wrote:\n{listed}");
    for ((name, before), after) in series.iter().zip(&before).zip(diffs(&dir, &series)?) {
        ensure!(*before == after, "the diff in {name} changed");
    }

    let first = dir.join(&series[0]);
    let cover = first.with_file_name("0000-cover-letter.patch");
    let backdated = host::read_text(&cover)?.replacen("\nDate: ", "\nDate: before ", 1);
    fs::write(&cover, &backdated)?;
    workshop.series("export", which)?;
    let kept = host::read_text(&cover)? == backdated;
    ensure!(kept, "a cover letter that did not change has a new date");
    Ok(())
}

/// To export what a failed import left would drop every later patch.
fn half_imported(_: &Cx) -> Result<()> {
    let workshop = Workshop::new()?;
    let list = workshop.patches.join("series");
    let series = read_series(&list)?;
    let before = diffs(&workshop.patches, &series)?;
    workshop.git(&["rm", "kernel/signal.c"])?;
    workshop.git(&["commit", "-m", "Another kernel"])?;
    ensure!(workshop.series("import", None).is_err(), "it all applied");

    let refusal = workshop.series("export", None).err();
    let said = format!("{:#}", refusal.context("it was exported")?);
    ensure!(said.contains("finish or abort"), "{said}");
    ensure!(read_series(&list)? == series, "the series changed");
    let after = diffs(&workshop.patches, &series)?;
    ensure!(after == before, "a patch changed");
    Ok(())
}

/// Returns the lines of each patch's diff, without the blob ids, whose length git chooses.
fn diffs(dir: &Path, series: &[String]) -> Result<Vec<Vec<String>>> {
    let diff = |name| {
        let text = host::read_text(dir.join(name))?;
        let start = text.find("\ndiff --git ");
        let lines = text[start.with_context(|| format!("{name} has no diff"))?..].lines();
        let lines = lines.filter(|line| !line.starts_with("index "));
        Ok(lines.map(String::from).collect())
    };
    series.iter().map(diff).collect()
}

/// Each part applies with only what it says it needs, and becomes the user's own.
fn parts(cx: &Cx) -> Result<()> {
    let workshop = Workshop::new()?;
    let series = read_series(&workshop.patches.join("series"))?;
    let parts = Vec::from_iter(
        series
            .iter()
            .filter_map(|name| Some(name.split_once('/')?.0)),
    );
    for run in parts.chunk_by(|a, b| a == b) {
        let prepare = || {
            workshop.git(&["checkout", "linux"])?;
            workshop.series("prepare", Some(run[0]))?;
            let with_cover = format!("--max-count={}", run.len() + 1);
            let authors = workshop.git(&["log", "--format=%ae", &with_cover])?;
            ensure!(authors.lines().all(|a| a == USER.1), "written by {authors}");
            let signed = workshop.git(&["log", "--grep=Signed-off-by", "--oneline"])?;
            ensure!(signed.trim().is_empty(), "somebody signed {signed}");
            Ok(())
        };
        cx.check(run[0], prepare());
    }
    Ok(())
}

/// b4 writes the mails of a part that needs another, and sends nothing.
fn b4(_: &Cx) -> Result<()> {
    let b4 = which::which("b4").map_err(|_| skip("this needs b4 0.14 or later on PATH"))?;
    let workshop = Workshop::new()?;
    let base = workshop.git(&["rev-parse", "HEAD"])?;
    workshop.series("prepare", Some("powerpc"))?;
    let out = workshop.scratch.path().join("mails");
    let to = ["--output-dir", &out.to_string_lossy(), "--to", USER.1];
    workshop.run(
        b4,
        &[&["--offline-mode", "send", "--no-sign"][..], &to].concat(),
    )?;

    let mut mails = Vec::from_iter(fs::read_dir(&out)?.flatten().map(|entry| entry.path()));
    mails.sort();
    let series = read_series(&workshop.patches.join("series"))?;
    let count = |part| series.iter().filter(|name| name.starts_with(part)).count();
    ensure!(mails.len() == count("powerpc/") + 1, "b4 wrote {mails:?}");
    let cover = host::read_text(&mails[0])?;
    for sign in [
        format!("From: {} <{}>", USER.0, USER.1),
        format!("Subject: [PATCH RFC 00/{}] powerpc", count("powerpc/")),
        format!("base-commit: {}", base.trim()),
    ] {
        ensure!(cover.contains(&sign), "{sign:?} is not in:\n{cover}");
    }
    let needed = cover.matches("prerequisite-patch-id: ").count();
    ensure!(needed == count("fixes/"), "it names {needed} prerequisites");
    Ok(())
}
