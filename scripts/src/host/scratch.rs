// SPDX-License-Identifier: GPL-2.0

//! Temporary directories that go when the lab ends, in whatever way.

use std::path::Path;

use anyhow::Result;
use tempfile::TempDir;

use super::job::Watchdog;

/// Waits for a pipe from the lab to close. The lab's children may need a moment to stop writing.
const SWEEPER: &str =
    r#"trap '' HUP INT TERM; read _; rm -rf -- "$0" || { sleep 2; rm -rf -- "$0"; }"#;

pub struct Scratch {
    _sweeper: Watchdog,
    dir: TempDir,
}

impl Scratch {
    pub fn new_in(parent: impl AsRef<Path>) -> Result<Self> {
        let dir = TempDir::with_prefix_in(".lab", parent)?;
        let _sweeper = Watchdog::new(SWEEPER, dir.path())?;
        Ok(Self { _sweeper, dir })
    }

    /// Makes the directory in which `tempfile` puts this run's files from now on.
    pub fn for_this_run() -> Option<Self> {
        // Only a command that needs a temporary file should fail for want of a place.
        let scratch = Self::new_in(std::env::temp_dir()).ok()?;
        tempfile::env::override_temp_dir(scratch.path()).ok()?;
        Some(scratch)
    }

    pub fn path(&self) -> &Path {
        self.dir.path()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_directory_goes_without_a_destructor() {
        let mut scratch = Scratch::new_in(std::env::temp_dir()).unwrap();
        crate::host::copy_files(scratch.path(), &[("a/b", "")]).unwrap();
        // All that a killed lab does is to close its files.
        drop(scratch._sweeper.0.stdin.take());
        assert!(scratch._sweeper.0.wait().unwrap().success());
        assert!(!scratch.path().exists());
    }
}
