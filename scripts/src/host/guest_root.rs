// SPDX-License-Identifier: GPL-2.0

//! ppc64le packages, unpacked for guests to take programs from.

use std::{
    env,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};

use super::{
    apt::{self, Archive},
    cache_location, cached, note,
    tools::key,
    Mirrors, Pin, Purpose,
};

fn users_root() -> Option<PathBuf> {
    env::var_os("PACA_LAB_GUEST_ROOT")
        .filter(|root| !root.is_empty())
        .map(PathBuf::from)
}

/// Returns a ppc64le root file system that holds `packages` and what their programs load.
pub fn guest_root(packages: &[&str]) -> Result<PathBuf> {
    if let Some(root) = users_root() {
        return Ok(root);
    }
    cached("guest", key("root", packages), |dir| {
        if apt::available() {
            // Without this, apt would take the host's build of a package that has no other.
            let names = Vec::from_iter(packages.iter().map(|name| format!("{name}:ppc64el")));
            let names = Vec::from_iter(names.iter().map(String::as_str));
            match Archive::Debian12.unpack("guest programs", &names, Purpose::Guest, dir) {
                Err(err) if Pin::all(packages).is_ok() => note(format!("{err:#}")),
                outcome => return outcome.map_err(name_missing),
            }
        }
        unpack_pinned(packages, dir)
    })
}

/// A package that apt does not know is the user's to correct.
fn name_missing(err: anyhow::Error) -> anyhow::Error {
    let pattern = regex!(r"(?:Unable to locate package |E: Package ')([a-z0-9+.-]+)");
    match pattern.captures(&format!("{err:#}")) {
        Some(found) => bad_input!("Debian 12 has no package {} for ppc64el", &found[1]),
        None => err,
    }
}

fn unpack_pinned(packages: &[&str], root: &Path) -> Result<()> {
    let pins = Pin::all(packages).ok().with_context(|| {
        format!(
            "fetching these packages needs apt; set PACA_LAB_GUEST_ROOT to a ppc64le root \
             file system that has them: {}",
            packages.join(", ")
        )
    })?;
    note(format!("fetching guest programs: {}", packages.join(" ")));
    let (mirrors, downloads) = (Mirrors::get(), super::Scratch::new_in(root)?);
    for pin in pins {
        apt::unpack_deb(&pin.fetch(&mirrors, downloads.path())?, root)?;
    }
    Ok(())
}

/// Returns that root if it needs no fetching.
pub fn peek_guest_root(packages: &[&str]) -> Result<Option<PathBuf>> {
    let dir = cache_location()?.join("guest").join(key("root", packages));
    Ok(users_root().or(dir.with_extension("done").exists().then_some(dir)))
}
