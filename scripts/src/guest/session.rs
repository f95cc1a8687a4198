// SPDX-License-Identifier: GPL-2.0

//! What happens in a guest before and after its job. `scripts/guest/session` does it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use fs_err as fs;

use super::packages::Packages;
use crate::host;

/// The job's status if a step other than the job itself failed.
pub const SESSION_FAILED: i32 = 125;

/// A scheduling class.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Sched {
    /// The usual one, in which chance decides whether a wakeup preempts
    Fair,
    /// The fair class, without preemption by a wakeup
    Batch,
    /// Real-time priority 1: a task runs until it blocks
    Fifo,
}

impl Sched {
    /// The options with which chrt sets it for a process.
    fn chrt(self) -> &'static str {
        match self {
            Self::Fair => "--other --pid 0",
            Self::Batch => "--batch --pid 0",
            Self::Fifo => "--fifo --pid 1",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Session {
    /// Files and directories for the working directory.
    pub put: Vec<PathBuf>,
    pub packages: Packages,
    /// The class of the set-up, the server and the job.
    pub sched: Option<Sched>,
    /// A shell script that must succeed first.
    pub setup: Option<String>,
    /// A shell script that starts a server. The job waits until that listens.
    pub server: Option<String>,
    /// Files and directories to bring back, and where they go, in a folder for each kernel.
    pub get: Vec<String>,
    pub get_into: PathBuf,
}

impl Session {
    /// The steps that there are, as the names and contents of files in `/etc/lab`.
    pub(super) fn steps(&self) -> Vec<(&'static str, String)> {
        let chrt = |class: Sched| format!("exec chrt {} $1", class.chrt());
        let get = (!self.get.is_empty()).then(|| self.get.join("\n") + "\n");
        let steps = [
            ("sched", self.sched.map(chrt)),
            ("setup", self.setup.clone()),
            ("server", self.server.clone()),
            ("get", get),
        ];
        Vec::from_iter((steps.into_iter()).filter_map(|(name, text)| Some((name, text?))))
    }

    /// Unpacks the `archive` that a guest on `kernel` sent.
    pub(super) fn receive(&self, kernel: &str, archive: &Path) -> Result<()> {
        let dir = self.folder(kernel);
        fs::create_dir_all(&dir).map_err(|err| bad_input!("{err}"))?;
        let mut tar = host::tool("tar --no-same-owner --no-same-permissions --touch -xf")?;

        host::output(tar.arg(archive).current_dir(&dir))
            .with_context(|| format!("cannot unpack the guest's files in {}", dir.display()))?;
        Ok(())
    }

    /// Where the files from a guest on `kernel` go.
    pub fn folder(&self, kernel: &str) -> PathBuf {
        self.get_into.join(kernel.replace('/', "_"))
    }
}
