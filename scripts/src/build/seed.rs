// SPDX-License-Identifier: GPL-2.0

//! Starts a new build from the objects of the most similar one.
//!
//! make decides by modification times, so the new tree must look to the copied objects as the
//! seed's did, except that each file with other content is new. That must hold for a file which
//! the seed merely inherited as changed, too: an object that the seed's config did not use can
//! still be older than it. So a manifest lists every file that is not a link to the pristine
//! source, and that list only grows along a chain of seeds.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    path::{Path, PathBuf},
    time::SystemTime,
};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::{patch::unshare, recipe::Base, Config};
use crate::host::{self, remove};

pub const MANIFEST: &str = "lab.json";
pub const STAMP: &str = "lab.done";

/// What a changed header counts as, against one C file. So does a changed config symbol.
const HEADER_WEIGHT: usize = 1000;

/// Its rule compares `cmd_rust_cc_library`, which kbuild never defines, and so misses new flags.
const BLIND_TO_FLAGS: &str = "build/rust/helpers/helpers.o";

/// Written to a tree once it is ready for make.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Manifest {
    /// For people who look into the cache.
    pub about: String,
    /// Builds of one family have the same source, compilers, architecture and flavour.
    pub family: String,
    /// A hash of the requested configuration.
    pub config: String,
    /// Whether it is a whole kernel, and not just a few objects.
    pub whole: bool,
    /// The files that are not links to the pristine source, those that were removed included.
    pub own: BTreeSet<String>,
    /// The files that are not as they were in its seed.
    #[serde(default)]
    pub differing: BTreeSet<String>,
    /// Whether its seed held objects that came from other source.
    #[serde(default)]
    pub seed_reworked: bool,
}

impl Manifest {
    pub fn read(tree: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(tree.join(MANIFEST)).ok()?).ok()
    }

    fn is_reworked(&self) -> bool {
        self.seed_reworked || !self.differing.is_empty()
    }
}

/// Says which kernel a directory of the cache holds, if it holds a build.
pub fn describe(tree: &Path) -> Option<String> {
    let manifest = Manifest::read(tree)?;
    Some(match (manifest.whole, tree.join(STAMP).exists()) {
        (true, true) => manifest.about,
        (true, false) => manifest.about + ", unfinished",
        (false, _) => manifest.about + ", a few objects",
    })
}

/// Tells whether a build, or any in its chain of seeds, began with the objects of other source.
pub fn was_reworked(tree: &Path) -> bool {
    Manifest::read(tree).is_some_and(|manifest| manifest.is_reworked())
}

/// Counts the whole kernels in a cache.
pub fn count_cached(cache: &Path) -> usize {
    let trees = fs::read_dir(cache.join("builds"))
        .into_iter()
        .flatten()
        .flatten();
    let whole = |tree: &PathBuf| Manifest::read(tree).is_some_and(|manifest| manifest.whole);
    trees
        .map(|entry| entry.path())
        .filter(|tree| tree.join(STAMP).exists() && whole(tree))
        .count()
}

pub struct Seed {
    tree: PathBuf,
    pub manifest: Manifest,
    /// The source files whose content is not the same in the new tree.
    differing: BTreeSet<String>,
    _lock: File,
}

impl Seed {
    /// Finds the best seed among the finished, idle builds beside `tree`.
    pub fn find(
        tree: &Path,
        wanted: &Manifest,
        base: &Base,
        required: &Config,
    ) -> Result<Option<Self>> {
        let asked = base.with(required);
        let siblings = fs::read_dir(tree.parent().unwrap_or(tree))?.flatten();
        Ok(siblings
            .filter_map(|entry| Self::open(entry.path(), tree, wanted))
            .min_by_key(|seed| {
                let weight: usize = seed.differing.iter().map(|file| weight(file)).sum();
                let other = &seed.manifest;
                let config = Config::read(&seed.tree.join("build/.config")).unwrap_or_default();
                let symbols =
                    asked.unmet(&config).len() + usize::from(other.config != wanted.config);
                (symbols * HEADER_WEIGHT + weight, !other.whole)
            }))
    }

    fn open(candidate: PathBuf, tree: &Path, wanted: &Manifest) -> Option<Self> {
        let manifest = Manifest::read(&candidate)?;
        if manifest.family != wanted.family || (wanted.whole && !manifest.whole) {
            return None;
        }
        let lock = File::open(candidate.with_extension("lock")).ok()?;
        lock.try_lock_shared().ok()?;
        candidate.join(STAMP).exists().then_some(())?;
        let differs =
            |file: &&String| fs::read(candidate.join(file)).ok() != fs::read(tree.join(file)).ok();
        Some(Self {
            differing: manifest
                .own
                .union(&wanted.own)
                .filter(differs)
                .cloned()
                .collect(),
            tree: candidate,
            manifest,
            _lock: lock,
        })
    }

    /// Copies the objects into `tree`, and adds the files that it takes over to `manifest`.
    pub fn plant(&self, tree: &Path, manifest: &mut Manifest) -> Result<()> {
        host::copy_tree(&self.tree.join("build"), &tree.join("build"))?;

        manifest.own.extend(self.manifest.own.iter().cloned());
        manifest.differing = self.differing.clone();
        manifest.seed_reworked = self.manifest.is_reworked();
        let mut added = Vec::new();
        for file in &manifest.own {
            let (old, new) = (self.tree.join(file), tree.join(file));
            if !new.is_file() {
                continue;
            }
            let time = if self.differing.contains(file) {
                SystemTime::now()
            } else {
                fs::metadata(&old)?.modified()?
            };
            unshare(&new)?;
            File::open(&new)?.set_modified(time)?;
            if !old.exists() && file.ends_with(".h") {
                added.push(format!("/{}", file.rsplit('/').next().unwrap_or(file)));
            }
        }
        remove(&tree.join(BLIND_TO_FLAGS))?;
        self.adopt_commands(tree, &added)
    }

    /// Makes kbuild's records of commands and dependencies speak of the new tree.
    ///
    /// A new header can hide one of the same name further along the include path, which no
    /// record shows. The record goes, as it names the hidden header, and its target with it:
    /// not every rule notices a missing record.
    fn adopt_commands(&self, tree: &Path, added_headers: &[String]) -> Result<()> {
        let (old, new) = (self.tree.to_string_lossy(), tree.to_string_lossy());
        for entry in WalkDir::new(tree.join("build")) {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy();
            let target = name.strip_prefix('.').and_then(|n| n.strip_suffix(".cmd"));
            let Some(target) = target.filter(|_| entry.file_type().is_file()) else {
                continue;
            };
            let text = fs::read_to_string(entry.path())?;
            if added_headers.iter().any(|header| text.contains(header)) {
                remove(&entry.path().with_file_name(target))?;
                remove(entry.path())?;
            } else if text.contains(&*old) {
                fs::write(entry.path(), text.replace(&*old, &new))?;
            }
        }
        Ok(())
    }
}

/// Guesses how much a change to a file rebuilds.
fn weight(file: &str) -> usize {
    match file.rsplit_once('.').map(|(_, extension)| extension) {
        Some("h") if file.contains("include/") => HEADER_WEIGHT,
        Some("c" | "S") => 1,
        _ => 30,
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    const FILES: [&str; 3] = ["a.c", "b.c", "include/c.h"];

    fn mtime(path: PathBuf) -> SystemTime {
        fs::metadata(path).unwrap().modified().unwrap()
    }

    /// A cache of builds whose pristine files date from 1970.
    struct Builds(tempfile::TempDir);

    impl Builds {
        fn new() -> Self {
            let dir = tempfile::tempdir().unwrap();
            let pristine = dir.path().join("pristine");
            host::copy_files(&pristine, &FILES.map(|file| (file, "old"))).unwrap();
            for file in FILES {
                let file = File::open(pristine.join(file)).unwrap();
                file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
            }
            Self(dir)
        }

        fn path(&self, name: &str) -> PathBuf {
            self.0.path().join(name)
        }

        /// Makes a finished build with `changed` files, and returns the name of its seed.
        fn add(&self, name: &str, changed: &[&str]) -> Option<String> {
            let tree = self.path(name);
            host::link_tree(&self.path("pristine"), &tree).unwrap();
            let mut manifest = Manifest {
                about: name.to_owned(),
                ..Manifest::default()
            };
            for file in changed {
                unshare(&tree.join(file)).unwrap();
                fs::write(tree.join(file), "new").unwrap();
                let time = SystemTime::UNIX_EPOCH + Duration::from_secs(name.len() as u64);
                File::open(tree.join(file))
                    .unwrap()
                    .set_modified(time)
                    .unwrap();
                manifest.own.insert((*file).to_owned());
            }
            let seed = Seed::find(&tree, &manifest, &Base::Nothing, &Config::default()).unwrap();
            if let Some(seed) = &seed {
                seed.plant(&tree, &mut manifest).unwrap();
            } else {
                let record = format!("OBJTREE={}/build ../include/c.h", tree.display());
                let made = ["build/.a.o.cmd", "build/a.o", BLIND_TO_FLAGS];
                host::copy_files(&tree, &made.map(|file| (file, &record))).unwrap();
            }
            fs::write(tree.join(MANIFEST), serde_json::to_vec(&manifest).unwrap()).unwrap();
            fs::write(tree.join(STAMP), "").unwrap();
            fs::write(tree.with_extension("lock"), "").unwrap();
            seed.map(|seed| seed.manifest.about)
        }
    }

    #[test]
    fn only_files_that_differ_are_new_and_they_stay_so_down_a_chain() {
        let builds = Builds::new();
        let start = SystemTime::now();
        builds.add("one", &["a.c", "include/c.h"]);
        builds.add("second", &["b.c", "include/c.h"]);
        let time = |file| mtime(builds.path(file));
        assert!(time("second/a.c") >= start, "a change that was undone");
        assert!(time("second/b.c") >= start);
        assert_eq!(time("second/include/c.h"), time("one/include/c.h"));
        assert_eq!(time("pristine/a.c"), SystemTime::UNIX_EPOCH);

        let seed = builds.add("third", &["b.c", "include/c.h"]);
        assert_eq!(seed.as_deref(), Some("second"));
        assert_eq!(time("third/a.c"), time("second/a.c"));
        let record = fs::read_to_string(builds.path("third/build/.a.o.cmd")).unwrap();
        assert!(record.contains("/third/build "));
    }

    #[test]
    fn a_plain_copy_is_reworked_only_if_its_seed_was() {
        let builds = Builds::new();
        let reworked = [
            ("plain", &[][..]),
            ("same", &[]),
            ("new", &["a.c"]),
            ("copy", &["a.c"]),
        ]
        .map(|(name, changed)| {
            builds.add(name, changed);
            was_reworked(&builds.path(name))
        });
        assert_eq!(reworked, [false, false, true, true]);
    }

    #[test]
    fn a_header_counts_for_more_than_two_c_files() {
        let builds = Builds::new();
        builds.add("plain", &[]);
        builds.add("all", &FILES);
        assert_eq!(builds.add("new", &["a.c", "b.c"]).as_deref(), Some("plain"));
    }

    #[test]
    fn a_users_config_starts_from_the_build_that_has_its_drivers() {
        let drivers = "CONFIG_IXGBE=m\nCONFIG_NVME_CORE=m\n";
        let release = "CONFIG_LOCALVERSION=\"-tuned\"\n";
        let builds = Builds::new();
        for (name, config) in [("whole", drivers), ("bare", release)] {
            builds.add(name, &[]);
            fs::write(builds.path(name).join("build/.config"), config).unwrap();
        }
        let base = Base::User(Config::parse(drivers).unwrap());
        let required = Config::parse(release).unwrap();
        let seed = Seed::find(&builds.path("new"), &Manifest::default(), &base, &required);
        assert_eq!(seed.unwrap().unwrap().manifest.about, "whole");
    }

    #[test]
    fn busy_and_unfinished_builds_are_not_copied() {
        let builds = Builds::new();
        builds.add("busy", &[]);
        let _lock = host::lock(&builds.path("busy")).unwrap();
        assert_eq!(builds.add("unfinished", &[]), None);
        fs::remove_file(builds.path("unfinished").join(STAMP)).unwrap();
        assert_eq!(builds.add("new", &[]), None);
    }

    #[test]
    fn a_header_that_may_hide_another_rebuilds_its_users() {
        let builds = Builds::new();
        builds.add("plain", &[]);
        builds.add("new", &["c.h"]);
        assert!(!builds.path("new/build/.a.o.cmd").exists());
        assert!(!builds.path("new/build/a.o").exists());
    }

    #[test]
    fn the_rust_helpers_are_never_inherited() {
        let builds = Builds::new();
        builds.add("plain", &[]);
        builds.add("new", &["b.c"]);
        assert!(builds.path("new/build/a.o").exists());
        assert!(!builds.path("new").join(BLIND_TO_FLAGS).exists());
    }
}
