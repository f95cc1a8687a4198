// SPDX-License-Identifier: GPL-2.0

//! ppc64le packages, unpacked for guests to take programs from.

use std::{env, path::PathBuf};

use anyhow::{bail, Result};

use super::{
    apt::{self, Purpose},
    cache_location, cached,
    tools::key,
};

fn users_root() -> Option<PathBuf> {
    env::var_os("PACA_LAB_GUEST_ROOT")
        .filter(|root| !root.is_empty())
        .map(PathBuf::from)
}

/// Returns a ppc64le root file system that holds `packages` and all that they depend on.
pub fn guest_root(packages: &[&str]) -> Result<PathBuf> {
    if let Some(root) = users_root() {
        return Ok(root);
    }
    cached("guest", key("root", packages), |dir| {
        if !apt::available() {
            bail!(
                "this host cannot fetch Debian's ppc64el packages; set PACA_LAB_GUEST_ROOT to \
                 a ppc64le root file system that has {}",
                packages.join(", ")
            );
        }
        apt::unpack("guest programs", packages, Purpose::Guest, dir)
    })
}

/// Returns that root if it needs no fetching.
pub fn peek_guest_root(packages: &[&str]) -> Result<Option<PathBuf>> {
    let dir = cache_location()?.join("guest").join(key("root", packages));
    Ok(users_root().or(dir.with_extension("done").exists().then_some(dir)))
}
