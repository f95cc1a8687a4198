// SPDX-License-Identifier: GPL-2.0

//! A campaign's folder. The state in it is whole whenever the power goes.

use std::{
    fs::{self, File, TryLockError},
    io::{ErrorKind, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::plan::{Plan, Which};
use crate::{bad_input, report};

const STATE: &str = "state.json";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    /// Nothing is under way.
    Idle,
    /// The boot with this id has asked for the next side's kernel.
    Rebooting(String),
    Measuring,
    Finished,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct State {
    pub plan: Plan,
    pub rehearsal: bool,
    pub seed: u32,
    pub order: Vec<Which>,
    /// How many of `order` have results.
    pub done: usize,
    pub phase: Phase,
    /// How many tries in a row have failed.
    pub failures: u32,
    /// What went wrong on the way.
    pub events: Vec<String>,
    /// Where the workloads run, and their `PATH`, as when the user started them.
    pub workdir: PathBuf,
    pub path: String,
}

impl State {
    pub fn new(plan: Plan, workdir: PathBuf, rehearsal: bool) -> Self {
        let seed = plan.seed.unwrap_or_else(rand::random);
        Self {
            order: plan.order(seed),
            plan,
            rehearsal,
            seed,
            done: 0,
            phase: Phase::Idle,
            failures: 0,
            events: Vec::new(),
            workdir,
            path: std::env::var("PATH").unwrap_or_else(|_| "/usr/bin:/bin".into()),
        }
    }

    /// Reads the state in `dir`, if a campaign has begun there.
    pub fn load(dir: &Path) -> Result<Option<Self>> {
        let path = dir.join(STATE);
        let state = match fs::read(&path) {
            Err(err) if err.kind() == ErrorKind::NotFound => return Ok(None),
            Err(err) => Err(err.to_string()),
            Ok(bytes) => serde_json::from_slice(&bytes).map_err(|err| err.to_string()),
        };
        state.map_err(|err| bad_input!("{}: {err}", path.display()))
    }

    pub fn save(&self, dir: &Path) -> Result<()> {
        write_durably(&dir.join(STATE), report::json(self)?.as_bytes())
    }

    /// Names the next boot: its number and its side.
    pub fn next_name(&self) -> String {
        format!("{:03}-{}", self.done + 1, self.order[self.done].letter())
    }
}

/// Replaces a file, so that a power cut leaves the old one or the new one.
pub fn write_durably(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || -> std::io::Result<()> {
        let dir = path.parent().unwrap_or(path);
        fs::create_dir_all(dir)?;
        let draft = dir.join(".paca-preempt-draft");
        let mut file = File::create(&draft)?;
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
    fs::create_dir_all(&logs).with_context(|| format!("cannot create {}", logs.display()))?;
    Ok(logs)
}
