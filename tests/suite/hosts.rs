// SPDX-License-Identifier: GPL-2.0

//! Fetches with the host's own apt, from a mirror in a directory.

use anyhow::{Context, Result};

use super::{has, skip, Case};
use crate::host::{self, apt, PackageLists};

const INDEX: &str =
    "Package: kept\nVersion: 1\nArchitecture: all\nFilename: kept_1_all.deb\nSize: 1\n";

pub fn cases() -> Result<Vec<Case>> {
    Ok(vec![Case::quick("host/retired-suite", |cx| {
        if !apt::available() {
            return Err(skip("this host has no apt"));
        }
        let found = look_up(&["retired", "current"]);
        cx.check("beside another", found);
        let refusal = look_up(&["retired"]).err().context("it needs no suite")?;
        has(&refusal.to_string(), &["cannot reach"])
    })])
}

/// Looks for the one package of the suite `current`.
fn look_up(suites: &[&str]) -> Result<()> {
    let dir = tempfile::tempdir()?;
    host::copy_files(dir.path(), &[("current/Packages", INDEX)])?;
    let line = |suite| format!("deb [trusted=yes] copy:{} {suite}/\n", dir.path().display());
    let state = dir.path().join("apt");
    let sources = String::from_iter(suites.iter().map(line));
    let mut apt = PackageLists::fetch(&state, Some(&sources))?.apt_get();
    let said = host::output(apt.args(["download", "--print-uris", "kept"]))?;
    has(&said, &["kept_1_all.deb"])
}
