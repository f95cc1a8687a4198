// SPDX-License-Identifier: GPL-2.0

//! What each release offered still works. `tests/contract` has the record of it.

mod names;
mod runs;
mod saved;

use std::path::PathBuf;

use anyhow::{ensure, Result};

use super::{tools, Case, Cx};
use crate::host;
use crate::suite::Desk;

const RELEASES: [Recording; 2] = [Recording("b8154eb"), Recording("044af04")];

pub fn cases() -> Result<Vec<Case>> {
    let mut cases = vec![Case::quick("contract/rust-callers", |cx| {
        tools::unit_tests(cx, tools::cargo("test")?.args(["--test", "caller"]))
    })];
    for release in RELEASES {
        cases.extend(names::cases(release));
        cases.extend(saved::cases(release));
    }
    cases.extend([names::changes(), saved::results()]);
    cases.extend(runs::cases()?);
    Ok(cases)
}

/// The output of a released commit, by that commit.
#[derive(Clone, Copy)]
struct Recording(&'static str);

impl Recording {
    /// Returns the folder of its output, within `tests/contract`.
    fn folder(self) -> String {
        format!("saved/{}", self.0)
    }

    fn path(self, name: &str) -> Result<PathBuf> {
        let top = host::asset("tests/contract")?;
        Ok(top.join(self.folder()).join(name))
    }

    fn text(self, name: &str) -> Result<String> {
        host::read_text(self.path(name)?)
    }

    fn case(self, name: &str, body: fn(Self, &Cx) -> Result<()>) -> Case {
        Case::quick(format!("contract/{}/{name}", self.0), move |cx| {
            body(self, cx)
        })
    }
}

/// Returns the releases that saved a file. An early one lacks the output of a later command.
fn releases_with(name: &str) -> Result<Vec<Recording>> {
    let mut releases = Vec::from(RELEASES);
    releases.retain(|release| release.path(name).is_ok_and(|path| path.is_file()));
    ensure!(!releases.is_empty(), "no release saved {name}");
    Ok(releases)
}

/// Returns a copy of `tests/contract`, in which commands may write.
fn copy() -> Result<Desk> {
    let (from, desk) = (host::asset("tests/contract")?, Desk::new()?);
    host::output(host::tool("cp -rT")?.arg(from).arg(desk.as_ref()))?;
    Ok(desk)
}

/// Fails unless there are items, and `kept` holds for each.
fn all_kept<T: std::fmt::Display>(
    items: impl IntoIterator<Item = T>,
    kept: impl Fn(&T) -> bool,
) -> Result<()> {
    let items = Vec::from_iter(items);
    ensure!(!items.is_empty(), "nothing is recorded");
    let lost = Vec::from_iter(items.iter().filter(|item| !kept(item)).map(T::to_string));
    that!(lost.is_empty(), "lost:\n{}", lost.join("\n"))
}
