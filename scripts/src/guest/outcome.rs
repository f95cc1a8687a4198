// SPDX-License-Identifier: GPL-2.0

//! What comes of a boot.

use std::{fmt, path::PathBuf};

use anyhow::{bail, Result};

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
}

impl Output {
    /// Returns the standard output.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.stdout).into_owned()
    }

    /// Makes any status but 0 an error.
    pub fn success(self) -> Result<Self> {
        if self.status != 0 {
            let said = [&self.stdout, &self.stderr].map(|text| {
                let text = String::from_utf8_lossy(text);
                last_lines(&text)
                    .into_iter()
                    .map(|line| format!("  {line}\n"))
                    .collect::<String>()
            });
            bail!(
                "the guest's job ended with status {}:\n{}The console log is {}",
                self.status,
                said.concat(),
                self.log.display()
            );
        }
        Ok(self)
    }
}

pub(super) fn last_lines(text: &str) -> Vec<String> {
    let lines: Vec<_> = text
        .lines()
        .filter(|line| !line.trim().is_empty())
        .collect();
    let last = &lines[lines.len().saturating_sub(8)..];
    last.iter().map(|line| format!("{line:.200}")).collect()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureKind {
    /// A panic or an oops.
    Panic,
    Warning,
    Timeout,
    /// QEMU or the guest ended before the job did.
    Died,
}

/// A guest that went wrong, whatever its job's status.
#[derive(Debug)]
pub struct Failure {
    pub kind: FailureKind,
    /// The console lines that show it.
    pub lines: Vec<String>,
    /// What there was by then.
    pub output: Output,
    pub(super) headline: String,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rest = if self.lines.is_empty() {
            ", and printed nothing."
        } else {
            ":"
        };
        writeln!(f, "{}{rest}", self.headline)?;
        for line in &self.lines {
            writeln!(f, "  {line}")?;
        }
        write!(f, "The console log is {}", self.output.log.display())
    }
}

impl std::error::Error for Failure {}
