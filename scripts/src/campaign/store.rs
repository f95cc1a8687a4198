// SPDX-License-Identifier: GPL-2.0

//! A campaign's folder. The state in it is whole whenever the power goes.

use std::{
    fs::{self, File, TryLockError},
    io::{ErrorKind, Write},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
};

use anyhow::{ensure, Context, Result};
use serde::{Deserialize, Serialize};

use super::machine::Boot;
use super::plan::{refuse, Plan, Which};
use crate::{host, report, results};

const STATE: &str = "state.json";

/// The file that says why a campaign stopped by itself.
pub const STOPPED: &str = "stopped.txt";

#[derive(Clone, Debug, PartialEq, Default, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    /// Nothing is under way.
    #[default]
    Idle,
    /// The boot with this id has asked for the next side's kernel.
    Rebooting(String),
    Measuring,
    Finished,
}

/// Whether the boot loader has been seen to take a one-shot entry, and to clear it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Proof {
    #[default]
    Wanted,
    /// This boot has set a one-shot entry for its own kernel.
    Asked(Boot),
    Given,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CampaignState {
    pub plan: Plan,
    pub rehearsal: bool,
    pub seed: u32,
    pub order: Vec<Which>,
    /// How many of `order` have results.
    pub done: usize,
    pub phase: Phase,
    #[serde(default)]
    pub proof: Proof,
    /// The kernel on which the campaign began.
    pub home: Option<String>,
    /// How many tries in a row have failed.
    pub failures: u32,
    /// What went wrong on the way.
    pub events: Vec<String>,
    /// Where the workloads run.
    pub workdir: PathBuf,
}

impl CampaignState {
    pub fn new(plan: Plan, workdir: PathBuf, rehearsal: bool) -> Self {
        let seed = plan.seed.unwrap_or_else(rand::random);
        Self {
            order: plan.order(seed),
            plan,
            rehearsal,
            seed,
            workdir,
            ..Self::default()
        }
    }

    /// Reads the state in `dir`, if a campaign has begun there.
    pub fn load(dir: &Path) -> Result<Option<Self>> {
        let path = dir.join(STATE);
        if fs::metadata(&path).is_err_and(|err| err.kind() == ErrorKind::NotFound) {
            return Ok(None);
        }
        let parse = |text: String| {
            let state: Self = results::from_json(&text, 1)?;
            state.plan.check()?;
            ensure!(
                state.done <= state.order.len() && state.order.len() == 2 * state.plan.boots,
                "its count of boots is not the plan's"
            );
            Ok(Some(state))
        };
        parse(host::read_text(&path)?).map_err(|err| refuse(&path, &err))
    }

    /// Reads the campaign in `dir`, or makes a new one for the plan at `path` without writing it.
    pub fn open(path: &Path, plan: Plan, dir: &Path, rehearsal: bool) -> Result<Self> {
        let clash = |what| bad_input!("{} holds {what}; move it, or use --dir", dir.display());
        match Self::load(dir)? {
            Some(state) if state.rehearsal != rehearsal => Err(clash(if rehearsal {
                "a real campaign"
            } else {
                "a rehearsal"
            })),
            Some(state) if state.plan == plan => Ok(state),
            // A plan can be corrected for as long as it has no results.
            Some(state) if state.done > 0 => Err(clash("the results of another plan")),
            None if fs::read_dir(dir).is_ok_and(|mut files| files.next().is_some()) => {
                Err(clash("other files"))
            }
            _ => {
                let workdir = std::path::absolute(path)?.with_file_name("");
                Ok(Self::new(plan, workdir, rehearsal))
            }
        }
    }

    pub fn save(&self, dir: &Path) -> Result<()> {
        write_durably(&dir.join(STATE), report::json(self)?.as_bytes())
    }

    /// Names the next boot: its number and its side.
    pub fn next_name(&self) -> String {
        format!("{:03}-{}", self.done + 1, self.order[self.done])
    }
}

/// Gives a folder one name, whether or not it exists yet.
pub fn resolve(dir: &Path) -> Result<PathBuf> {
    let dir = std::path::absolute(dir)?;
    match (dir.canonicalize(), dir.parent(), dir.file_name()) {
        (Err(_), Some(parent), Some(name)) => Ok(resolve(parent)?.join(name)),
        (found, ..) => found.map_err(|err| bad_input!("{}: {err}", dir.display())),
    }
}

/// Replaces a file, so that a power cut leaves the old one or the new one.
pub fn write_durably(path: &Path, bytes: &[u8]) -> Result<()> {
    write_with_mode(path, bytes, 0o666)
}

/// Like [`write_durably`]. The file never has more than the permissions `mode`.
pub fn write_with_mode(path: &Path, bytes: &[u8], mode: u32) -> Result<()> {
    let write = || -> std::io::Result<()> {
        let dir = path.parent().unwrap_or(path);
        fs::create_dir_all(dir)?;
        let draft = dir.join(".paca-preempt-draft");
        // One that a power cut left would keep its own permissions.
        let _ = fs::remove_file(&draft);
        let mut options = File::options();
        let mut file = options
            .write(true)
            .create_new(true)
            .mode(mode)
            .open(&draft)?;
        file.write_all(bytes)?;
        file.sync_all()?;
        fs::rename(draft, path)?;
        File::open(dir)?.sync_all()
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// Makes `dir` this process's own until the returned file is closed.
pub fn lock(dir: &Path) -> Result<File> {
    let folder = fs::create_dir_all(dir).and_then(|()| File::open(dir));
    let folder = folder.map_err(|err| bad_input!("cannot use {}: {err}", dir.display()))?;
    match folder.try_lock() {
        Ok(()) => Ok(folder),
        Err(TryLockError::WouldBlock) => Err(bad_input!(
            "the campaign in {} is running; leave out --yes to see its progress",
            dir.display()
        )),
        Err(TryLockError::Error(err)) => Err(err).context("cannot lock the campaign's folder"),
    }
}

/// Makes an empty folder for logs, and leaves those of earlier tries alone.
pub fn new_logs(dir: &Path, name: &str) -> Result<PathBuf> {
    let mut logs = dir.join("logs").join(name);
    let mut attempt = 1;
    while logs.exists() {
        attempt += 1;
        logs.set_file_name(format!("{name}-try{attempt}"));
    }
    fs_err::create_dir_all(&logs)?;
    Ok(logs)
}
