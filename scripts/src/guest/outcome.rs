// SPDX-License-Identifier: GPL-2.0

//! What comes of a boot.

use std::{collections::BTreeSet, path::PathBuf};

use anyhow::Result;
use derive_more::{Display, Error};

#[derive(Clone, Debug, Default)]
pub struct Output {
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    /// The job's exit status.
    pub status: i32,
    /// What the firmware and the kernel printed.
    pub console: String,
    /// A file with the console, QEMU's command line and its messages.
    pub log: PathBuf,
    /// How many different instructions ran one at a time.
    pub single_steps: u64,
}

impl Output {
    /// Returns the standard output.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.stdout).into_owned()
    }

    /// Returns a sentence for each different access that SELinux refused.
    pub fn denials(&self) -> Vec<String> {
        const DENIAL: &str =
            r"avc: +denied +(\{.*\}) for +pid=\d+ (.*?)( ino=\d+)? (scontext.*) permissive=0";
        let found = regex!(DENIAL).captures_iter(&self.console);
        let denials = found.map(|it| format!("SELinux denied {} to {} {}", &it[1], &it[2], &it[4]));
        Vec::from_iter(BTreeSet::from_iter(denials))
    }

    /// Makes any status but 0 an error.
    pub fn success(self) -> Result<Self> {
        if self.status == 0 {
            return Ok(self);
        }
        let said =
            [&self.stdout, &self.stderr].map(|text| last_lines(&String::from_utf8_lossy(text)));
        let headline = format!("the guest's job ended with status {}", self.status);
        Err(self.failure(&headline, &[said.concat(), self.denials()].concat()))
    }

    /// Makes the error for a guest that went wrong, with the lines that show it.
    pub(super) fn failure(&self, headline: &str, lines: &[String]) -> anyhow::Error {
        let rest = match lines {
            [] => ", and printed nothing.".to_owned(),
            lines => format!(":\n  {}", lines.join("\n  ")),
        };
        let log = self.log.display();
        Failure(format!("{headline}{rest}\nThe console log is {log}")).into()
    }
}

/// The error of a guest that went wrong, as against one that the lab could not set up.
#[derive(Debug, Display, Error)]
pub struct Failure(#[error(not(source))] String);

pub(super) fn last_lines(text: &str) -> Vec<String> {
    let lines: Vec<_> = text
        .lines()
        .filter(|line| !line.trim().is_empty())
        .collect();
    let last = &lines[lines.len().saturating_sub(8)..];
    last.iter().map(|line| format!("{line:.200}")).collect()
}
