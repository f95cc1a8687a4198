// SPDX-License-Identifier: GPL-2.0

//! The variables of the shell that starts a campaign, which its commands get in every boot.

use std::{
    ffi::{OsStr, OsString},
    os::unix::ffi::OsStrExt,
    path::Path,
};

use anyhow::Result;
use fs_err as fs;

use super::store::write_with_mode;

/// How the names of a login's sockets and folders start. A reboot takes those away.
const OF_THE_LOGIN: [&str; 4] = ["SSH_", "DBUS_SESSION_", "XDG_RUNTIME_DIR", "XDG_SESSION_"];

#[derive(Debug, PartialEq)]
pub struct ShellEnvironment(pub Vec<(OsString, OsString)>);

impl ShellEnvironment {
    pub fn current() -> Self {
        Self(std::env::vars_os().collect())
    }

    /// Writes it in the form of `/proc/self/environ`. Only the owner can read the file, since a
    /// variable may hold a password.
    pub fn save(&self, path: &Path) -> Result<()> {
        let mut bytes = Vec::new();
        for (name, value) in &self.0 {
            let (name, value) = (name.as_bytes(), value.as_bytes());
            if !(OF_THE_LOGIN.iter()).any(|start| name.starts_with(start.as_bytes())) {
                bytes.extend([name, b"=", value, b"\0"].concat());
            }
        }
        write_with_mode(path, &bytes, 0o600)
    }

    pub fn load(path: &Path) -> Result<Self> {
        let bytes = fs::read(path)?;
        let variables = bytes.split(|&byte| byte == 0).filter_map(|variable| {
            let mut parts = variable.splitn(2, |&byte| byte == b'=');
            let mut next = || parts.next().map(|part| OsStr::from_bytes(part).to_owned());
            next().zip(next())
        });
        Ok(Self(variables.collect()))
    }
}
