// SPDX-License-Identifier: GPL-2.0

//! A temporary folder in which a case runs the lab as a user would.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use anyhow::{ensure, Result};

use super::Cx;
use crate::{host, results::Results};

pub struct Desk(tempfile::TempDir);

impl AsRef<Path> for Desk {
    fn as_ref(&self) -> &Path {
        self.0.path()
    }
}

impl Desk {
    pub fn new() -> Result<Self> {
        Ok(Self(tempfile::tempdir()?))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> Result<Vec<u8>> {
        Ok(fs_err::read(self.path(name))?)
    }

    pub fn write(&self, name: &str, data: impl AsRef<[u8]>) -> Result<()> {
        host::copy_files(self.0.path(), &[(name, data)])
    }

    /// Returns the output of another program, which must succeed.
    pub fn tool(&self, line: &str) -> Result<String> {
        host::output(host::tool(line)?.current_dir(self))
    }

    /// Returns the command that runs the lab with `line`, which is split as a shell would.
    pub fn command(&self, line: &str) -> Command {
        // Unlike its path, this survives cargo's replacing the file.
        let mut lab = Command::new(format!("/proc/{}/exe", std::process::id()));
        lab.arg0("lab").stdin(Stdio::null()).current_dir(self);
        lab.args(shlex::split(line).expect("no quote is open"));
        lab
    }

    pub fn run(&self, line: &str) -> Result<Output> {
        Ok(self.command(line).output()?)
    }

    /// Returns the standard output of a command that must succeed.
    pub fn lab(&self, line: &str) -> Result<String> {
        host::output(&mut self.command(line))
    }

    pub fn results(&self, line: &str) -> Result<Results> {
        Results::parse(&self.lab(&format!("{line} --format json"))?, 1)
    }

    /// Runs a command, and judges it as [`expect`] does.
    pub fn ends(&self, line: &str, code: i32, text: &str) -> Result<String> {
        expect(&self.run(line)?, code, text)
    }

    /// Checks that each line exits with status 2, names its cause, and builds and prints nothing.
    pub fn refuses(&self, cx: &Cx, lines: &[(&str, &str)]) -> Result<()> {
        for (line, cause) in lines {
            let output = self.command(line).env("PACA_LAB_NO_BUILD", "1").output()?;
            let silent = that!(output.stdout.is_empty(), "it wrote to standard output");
            cx.check(line, expect(&output, 2, cause).and(silent));
        }
        Ok(())
    }
}

/// Returns standard error, if the status was `code` and standard error has `text`.
pub fn expect(output: &Output, code: i32, text: &str) -> Result<String> {
    let (status, said) = (output.status, String::from_utf8_lossy(&output.stderr));
    let right = status.code() == Some(code) && said.contains(text);
    ensure!(right, "expected {code} and {text:?}, got {status}:\n{said}");
    Ok(said.into_owned())
}
