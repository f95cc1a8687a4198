// SPDX-License-Identifier: GPL-2.0

//! The labels that a policy gives to a guest's files. The host looks them up, since that is slow
//! on an emulated CPU.

use std::path::{Path, PathBuf};

use anyhow::{ensure, Context, Result};
use fs_err as fs;
use tempfile::TempDir;

use super::tools::tools;
use crate::{error::BadInput, host};

/// A file, and those that libselinux reads beside it.
const SUFFIXES: [&str; 5] = ["", ".homedirs", ".local", ".subs", ".subs_dist"];
const NAME: &str = "file_contexts";

/// A copy with plain newlines, since libselinux would take a CR for a part of a label.
pub struct FileContexts {
    origin: PathBuf,
    copy: TempDir,
}

impl FileContexts {
    pub fn read(path: &Path) -> Result<Self> {
        let copy = tempfile::tempdir()?;
        for suffix in SUFFIXES {
            let mut from = path.as_os_str().to_owned();
            from.push(suffix);
            if suffix.is_empty() || fs::metadata(&from).is_ok_and(|meta| meta.len() > 0) {
                let to = copy.path().join(format!("{NAME}{suffix}"));
                fs::write(to, host::read_text(from)?)?;
            }
        }
        let origin = path.into();
        Ok(Self { origin, copy })
    }

    pub fn check(&self) -> Result<()> {
        let labels = self.look_up(libc::S_IFDIR, &[Path::new("/")])?;
        let problem = || BadInput(format!("{} has no label for /", self.origin.display()));
        labels[0].as_ref().map(drop).with_context(problem)
    }

    /// Returns the label, if any, of each of `paths`, whose file type is `kind`.
    pub fn look_up(&self, kind: u32, paths: &[&Path]) -> Result<Vec<Option<String>>> {
        let kind = match kind {
            libc::S_IFDIR => "dir",
            libc::S_IFLNK => "lnk_file",
            libc::S_IFCHR => "chr_file",
            _ => "file",
        };
        let tools = tools()?;
        let mut labels = Vec::new();
        // A command line has a limit.
        for paths in paths.chunks(2000) {
            let mut command = tools.command("matchpathcon")?;
            command.args(["-n", "-N", "-m", kind, "-f"]);
            command.arg(self.copy.path().join(NAME)).args(paths);
            let said = host::output(&mut command).with_context(|| {
                BadInput(format!(
                    "cannot use the file contexts {}",
                    self.origin.display()
                ))
            })?;
            let label = |line: &str| (line != "<<none>>").then(|| line.to_owned());
            labels.extend(said.lines().map(label));
        }
        ensure!(labels.len() == paths.len(), "matchpathcon left files out");
        Ok(labels)
    }
}
