// SPDX-License-Identifier: GPL-2.0

//! Takes the project's patches through `scripts/series`.

mod export;
mod rules;
mod workshop;

use std::fs;

use anyhow::{ensure, Result};

use super::{skip, Case, Cx};
use crate::suite::{equal, has};
use crate::{build::Catalog, host};
use workshop::{PatchFiles, Workshop, USER};

pub fn cases() -> Result<Vec<Case>> {
    let mut cases = vec![
        Case::quick("series/round-trip", |_| round_trip("", "series")),
        Case::quick("series/round-trip-steal", |_| {
            round_trip("steal", "steal/series")
        }),
        Case::quick("series/parts", parts),
        Case::quick("series/rules", rules::check),
        Case::full("series/b4", b4),
    ];
    cases.extend(export::cases());
    Ok(cases)
}

/// An export changes nothing, and writes the same patches again if they were deleted.
fn round_trip(which: &str, list: &str) -> Result<()> {
    let workshop = Workshop::real()?;
    let before = workshop.files()?;
    workshop.sh(&format!("series import . {which}; series export . {which}"))?;
    workshop.changed_only(&before, &[])?;

    workshop.sh(&format!(
        "(cd $(dirname $P/{list}) && rm $(grep '^[^#]' series)); series export . {which}"
    ))?;
    let after = workshop.files()?;
    for name in before.keys() {
        let same = content(&before, name) == content(&after, name);
        ensure!(same, "{name} changed");
    }
    Ok(())
}

/// Returns a file's lines, without blank ones and the blob ids, whose length git chooses.
fn content<'a>(files: &'a PatchFiles, name: &str) -> Vec<&'a str> {
    let lines = files.get(name).into_iter().flat_map(|text| text.lines());
    Vec::from_iter(lines.filter(|line| !line.is_empty() && !line.starts_with("index ")))
}

/// Each part applies without fuzz with only what it needs. The lab and the script agree on what
/// that is, and the part becomes the user's own.
fn parts(cx: &Cx) -> Result<()> {
    let (workshop, catalog) = (Workshop::real()?, Catalog::load()?);
    for (part, own) in catalog.parts()? {
        let check = || {
            workshop.sh("git checkout --force linux")?;
            let patches = catalog.part_patches(&[&part])?.join(" ");
            let tree = workshop.sh(&format!(
                "for patch in {patches}; do git apply --index $P/$patch; done
                git write-tree; git reset --quiet --hard"
            ))?;
            workshop.sh(&format!(
                "series prepare . {part}; git diff --exit-code {tree}"
            ))?;

            let authors = workshop.sh(&format!("git log --format=%ae -{}", own.len() + 1))?;
            ensure!(authors.lines().all(|a| a == USER.1), "written by {authors}");
            let signed = workshop.sh("git log --grep=^Signed-off-by --oneline")?;
            that!(signed.trim().is_empty(), "somebody signed {signed}")
        };
        cx.check(&part, check());
    }
    Ok(())
}

/// b4 writes the mails of a part that needs another, and sends nothing.
fn b4(_: &Cx) -> Result<()> {
    let b4 = which::which("b4").map_err(|_| skip("this needs b4 0.14 or later on PATH"))?;
    let workshop = Workshop::real()?;
    let base = workshop.sh("git rev-parse HEAD")?;
    workshop.sh(&format!(
        "series prepare . powerpc
        '{}' --offline-mode send --no-sign --output-dir ../mails --to {}",
        b4.display(),
        USER.1
    ))?;

    let out = workshop.scratch.path().join("mails");
    let mut mails = Vec::from_iter(fs::read_dir(&out)?.flatten().map(|entry| entry.path()));
    mails.sort();
    let series = workshop.series()?;
    let count = |part| series.iter().filter(|name| name.starts_with(part)).count();
    ensure!(mails.len() == count("powerpc/") + 1, "b4 wrote {mails:?}");
    let cover = host::read_text(&mails[0])?;
    let from = format!("From: {} <{}>", USER.0, USER.1);
    let subject = format!("0/{}] powerpc", count("powerpc/"));
    has(
        &cover,
        &[&from, &subject, &format!("base-commit: {}", base.trim())],
    )?;
    let needed = cover.matches("prerequisite-patch-id: ").count();
    let all = Catalog::load()?.part_patches(&["powerpc"])?.len();
    equal(needed, all - count("powerpc/"))
}
