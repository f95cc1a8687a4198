// SPDX-License-Identifier: GPL-2.0

//! Pristine kernel source in the cache: Debian's, or a copy of the user's tree.

use std::path::{Path, PathBuf};

use anyhow::Result;
use fs_err as fs;

use super::{download, snapshot};
use crate::host;
use crate::host::Memo;

/// Marks a source that had to stand in for the pinned one.
const UNPINNED: &str = "unpinned";

/// A line of stable releases.
#[derive(Clone, Copy, Debug, PartialEq, serde::Deserialize)]
pub enum Release {
    #[serde(rename = "6.12")]
    LongTerm,
    #[serde(rename = "7.3")]
    Current,
}

impl Release {
    pub fn line(self) -> &'static str {
        self.places()[0].trim_start_matches("linux-source-")
    }

    /// Returns its package, and that package's suite.
    pub(super) fn places(self) -> [&'static str; 2] {
        match self {
            Self::LongTerm => ["linux-source-6.12", "bookworm-security"],
            Self::Current => ["linux-source-7.3", "trixie-backports"],
        }
    }

    /// Names its entry in the cache, so that a new pin is fetched.
    fn key(self) -> Result<String> {
        let pin = host::Key::new().add(download::pin(self)?.sha256);
        Ok(format!("linux-{}", pin.finish()))
    }
}

#[derive(Clone, Debug)]
pub struct Source {
    /// What to call it in a message.
    pub name: String,
    /// Identifies the contents of `dir`.
    pub id: String,
    pub dir: PathBuf,
    /// What to tell the user, if the pinned source was gone and this took its place.
    pub unpinned: Option<String>,
}

impl Source {
    pub fn debian() -> Result<Self> {
        Self::release(Release::Current)
    }

    /// Fetches the pinned version of a release, or else a substitute, which it then keeps.
    pub fn release(release: Release) -> Result<Self> {
        let dir = host::cached("sources", release.key()?, |dir| {
            let (downloads, tree) = (dir.join("downloads"), dir.join("linux"));
            let (tarball, pinned) = download::tarball(release, &downloads)?;
            if !pinned {
                fs::write(dir.join(UNPINNED), "")?;
            }
            let id = host::Key::new().add(fs::read(&tarball)?).finish();
            fs::write(dir.join("id"), id)?;

            fs::create_dir(&tree)?;
            let mut tar = host::Group::BUILD
                .fetch()?
                .command("tar --strip-components=1 --no-same-owner -xf")?;

            tar.arg(tarball).current_dir(&tree).env("XZ_OPT", "-T0");
            let log = host::log_path("tar")?;
            host::run(&mut tar, "unpacking the kernel source", &log)?;
            Ok(fs::remove_dir_all(downloads)?)
        })?;
        let tree = dir.join("linux");
        let name = format!("Linux {}", version(&tree)?);
        let pin = download::pin(release)?.version();
        let unpinned = (dir.join(UNPINNED).exists())
            .then(|| format!("{name} stands in for Debian's {pin}, which could not be fetched"));
        if let Some(warning) = &unpinned {
            static SAID: Memo<String, ()> = Memo::new();
            SAID.get(warning.clone(), || {
                host::note(warning);
                Ok(())
            })?;
        }
        Ok(Self {
            unpinned,
            name,
            id: fs::read_to_string(dir.join("id"))?,
            dir: tree,
        })
    }

    /// Names the substitute as the cause of a patch's failure.
    pub(super) fn blame(&self, err: anyhow::Error) -> anyhow::Error {
        match &self.unpinned {
            Some(cause) => err.context(format!("a patch failed, most likely because {cause}")),
            None => err,
        }
    }

    /// Takes a user's tree as it is now, for the rest of this run.
    pub fn user(dir: &Path) -> Result<Self> {
        static TAKEN: Memo<PathBuf, Source> = Memo::new();
        TAKEN.get(dir.into(), || {
            let name = format!("{} (Linux {})", dir.display(), version(dir)?);
            let tree = dir.canonicalize()?;
            if host::cache()?.starts_with(&tree) {
                refuse!("the cache is inside {name}; set PACA_LAB_CACHE");
            }
            let (id, copy) = snapshot::take(&tree)?;
            Ok(Self {
                name,
                id,
                dir: copy,
                unpinned: None,
            })
        })
    }

    /// Returns the version of Debian's source, if it has been fetched.
    pub fn debian_version() -> Option<String> {
        let sources = host::cache_location().ok()?.join("sources");
        let dir = sources.join(Release::Current.key().ok()?);
        dir.with_extension("done").exists().then_some(())?;
        version(&dir.join("linux")).ok()
    }
}

/// Returns the version of a kernel tree, and refuses any other directory.
pub fn version(tree: &Path) -> Result<String> {
    let refuse =
        |cause: &str| bad_input!("{} is not a kernel source tree: {cause}", tree.display());
    if !tree.is_dir() {
        return Err(refuse("it is not a directory"));
    }
    for file in ["Makefile", "Kconfig", "arch/powerpc/Kconfig"] {
        if !tree.join(file).is_file() {
            return Err(refuse(&format!("it has no {file}")));
        }
    }
    let makefile = host::read_text(tree.join("Makefile"))?;
    let field = |name: &str| {
        let mut assignments = makefile.lines().filter_map(|line| line.split_once('='));
        let found = assignments.find(|(left, _)| left.trim() == name);
        let missing = || refuse(&format!("its Makefile sets no {name}"));
        found.map(|(_, value)| value.trim()).ok_or_else(missing)
    };
    Ok(format!(
        "{}.{}.{}{}",
        field("VERSION")?,
        field("PATCHLEVEL")?,
        field("SUBLEVEL")?,
        field("EXTRAVERSION")?
    ))
}
