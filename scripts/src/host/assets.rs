// SPDX-License-Identifier: GPL-2.0

//! The project's own files: patches, configs, the module and the tests.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use anyhow::{bail, Context, Result};

use crate::bad_input;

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

/// Writes files under `dir`, and makes the scripts among them executable.
pub fn copy_files(dir: &Path, files: &[(impl AsRef<Path>, impl AsRef<[u8]>)]) -> Result<()> {
    use std::os::unix::fs::PermissionsExt;

    for (name, data) in files {
        let path = dir.join(name);
        fs::create_dir_all(path.parent().unwrap_or(dir))?;
        fs::write(&path, data).with_context(|| format!("cannot write {}", path.display()))?;
        if data.as_ref().starts_with(b"#!") {
            fs::set_permissions(&path, fs::Permissions::from_mode(0o755))?;
        }
    }
    Ok(())
}

/// A binary that carries no files uses the checkout that it was built from.
#[cfg(not(feature = "embed"))]
fn built_in() -> Result<PathBuf> {
    Ok(PathBuf::from(env!("CARGO_MANIFEST_DIR")))
}

#[cfg(feature = "embed")]
fn built_in() -> Result<PathBuf> {
    use include_dir::{include_dir, Dir};

    // scripts/build.rs has the same list.
    static DIRS: [(&str, Dir); 7] = [
        (
            "arch-powerpc",
            include_dir!("$CARGO_MANIFEST_DIR/arch-powerpc"),
        ),
        ("rust", include_dir!("$CARGO_MANIFEST_DIR/rust")),
        (
            "scripts/configs",
            include_dir!("$CARGO_MANIFEST_DIR/scripts/configs"),
        ),
        (
            "scripts/guest",
            include_dir!("$CARGO_MANIFEST_DIR/scripts/guest"),
        ),
        (
            "scripts/pch",
            include_dir!("$CARGO_MANIFEST_DIR/scripts/pch"),
        ),
        (
            "scripts/plugin",
            include_dir!("$CARGO_MANIFEST_DIR/scripts/plugin"),
        ),
        ("tests", include_dir!("$CARGO_MANIFEST_DIR/tests")),
    ];
    static UNPACKED: std::sync::OnceLock<PathBuf> = std::sync::OnceLock::new();

    if let Some(dir) = UNPACKED.get() {
        return Ok(dir.clone());
    }
    let mut files: Vec<(PathBuf, &[u8])> = vec![
        ("Kbuild".into(), include_bytes!("../../../Kbuild")),
        ("Kconfig".into(), include_bytes!("../../../Kconfig")),
        ("Makefile".into(), include_bytes!("../../../Makefile")),
    ];
    let mut dirs: Vec<_> = DIRS
        .iter()
        .map(|(top, dir)| (Path::new(top), dir))
        .collect();
    while let Some((top, dir)) = dirs.pop() {
        files.extend(
            dir.files()
                .map(|file| (top.join(file.path()), file.contents())),
        );
        dirs.extend(dir.dirs().map(|below| (top, below)));
    }
    let parts = files
        .iter()
        .flat_map(|(name, data)| [name.as_os_str().as_encoded_bytes(), data]);
    let key = super::Key::new().add_all(parts).finish();
    let dir = super::cached("assets", key, |dir| copy_files(dir, &files))?;
    Ok(UNPACKED.get_or_init(|| dir).clone())
}
