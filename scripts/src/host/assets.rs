// SPDX-License-Identifier: GPL-2.0

//! The project's own files: patches, configs, the module and the tests.

use std::{
    env,
    path::{Path, PathBuf},
};

use anyhow::{bail, Result};
use fs_err as fs;
use walkdir::WalkDir;

use super::Key;

const CARRIED: &[&str] = &include!("carried.in");

/// Returns the checkout, or else a copy of the files that the binary carries.
pub fn root() -> Result<PathBuf> {
    match env::var_os("PACA_LAB_ROOT").filter(|root| !root.is_empty()) {
        Some(root) if Path::new(&root).join("arch-powerpc").is_dir() => {
            Ok(std::path::absolute(root)?)
        }
        Some(root) => Err(bad_input!(
            "PACA_LAB_ROOT is {root:?}, which is not a checkout of paca-preempt"
        )),
        None => built_in(),
    }
}

/// Returns the path of one of the project's files or directories.
pub fn asset(name: impl AsRef<Path>) -> Result<PathBuf> {
    let path = root()?.join(name);
    if !path.exists() {
        bail!("{} is missing", path.display());
    }
    Ok(path)
}

/// Writes files under `dir`, and makes the scripts and programs among them executable.
pub fn copy_files(dir: &Path, files: &[(impl AsRef<Path>, impl AsRef<[u8]>)]) -> Result<()> {
    use std::{fs::Permissions, os::unix::fs::PermissionsExt};

    for (name, data) in files {
        let path = dir.join(name);
        fs::create_dir_all(path.parent().unwrap_or(dir))?;
        fs::write(&path, data)?;
        if matches!(
            data.as_ref(),
            [b'#', b'!', ..] | [0x7f, b'E', b'L', b'F', ..]
        ) {
            fs::set_permissions(&path, Permissions::from_mode(0o755))?;
        }
    }
    Ok(())
}

/// Reads every file under `tops`, and returns them in order with their names below `root`.
pub fn read_files(root: &Path, tops: &[&str]) -> Result<Vec<(PathBuf, Vec<u8>)>> {
    let mut files = Vec::new();
    for top in tops {
        for entry in WalkDir::new(root.join(top)).sort_by_file_name() {
            let path = entry?.into_path();
            if path.is_file() {
                files.push((path.strip_prefix(root)?.into(), fs::read(&path)?));
            }
        }
    }
    Ok(files)
}

/// Hashes the names and contents of all the files that an installed lab carries.
pub fn project_key() -> Result<Key> {
    Ok(Key::new().add_files(&read_files(&root()?, CARRIED)?))
}

/// A binary that carries no files uses the checkout that it was built from.
#[cfg(not(feature = "embed"))]
fn built_in() -> Result<PathBuf> {
    Ok(PathBuf::from(env!("CARGO_MANIFEST_DIR")))
}

#[cfg(feature = "embed")]
fn built_in() -> Result<PathBuf> {
    static UNPACKED: super::Memo<(), PathBuf> = super::Memo::new();
    let files: &[(&str, &[u8])] = &include!(concat!(env!("OUT_DIR"), "/files.rs"));
    let parts = files.iter().flat_map(|file| [file.0.as_bytes(), file.1]);
    UNPACKED.get((), || {
        let key = Key::new().add_all(parts).finish();
        super::cached("assets", key, |dir| copy_files(dir, files))
    })
}
