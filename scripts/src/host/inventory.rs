// SPDX-License-Identifier: GPL-2.0

//! What is in the cache, and how an entry leaves it.

use std::{
    collections::HashMap,
    fs::{self, File},
    path::{Path, PathBuf},
    process::Command,
    time::{Duration, SystemTime},
};

use anyhow::{Context, Result};
use walkdir::WalkDir;

use super::{cache::let_go, usage::Usage};

/// What comes from the network. The archive may no longer have the same versions.
const DOWNLOADS: [&str; 4] = ["apt", "guest", "sources", "tools"];

/// A directory that the lab made, and can make again.
pub struct CacheEntry {
    pub dir: PathBuf,
    /// Its path below the cache, such as `builds/0123456789abcdef`.
    pub name: String,
    pub last_used: SystemTime,
}

impl CacheEntry {
    /// Lists the entries, with the downloads first. Nothing else in the directory is the lab's.
    pub fn all(cache: &Path) -> Vec<Self> {
        let dirs = WalkDir::new(cache).min_depth(1).max_depth(2);
        let dirs = dirs.sort_by_file_name().into_iter().flatten();
        let dirs = dirs.filter(|entry| entry.file_type().is_dir());
        let mut entries = Vec::from_iter(dirs.filter_map(|dir| Self::open(cache, dir.path())));
        entries.sort_by_key(|entry| !entry.is_download());
        entries
    }

    fn open(cache: &Path, dir: &Path) -> Option<Self> {
        let name = dir.strip_prefix(cache).ok()?.to_str()?;
        let lock = fs::metadata(dir.with_extension("lock")).ok()?;
        let key = name.rsplit(['/', '-']).next()?;
        let keyed = key.len() == 16 && key.chars().all(|c| c.is_ascii_hexdigit());
        let entry = Self {
            dir: dir.to_owned(),
            name: name.to_owned(),
            last_used: lock.modified().ok()?,
        };
        (lock.len() == 0 && (keyed || entry.is_download())).then_some(entry)
    }

    pub fn kind(&self) -> &str {
        let top = self.name.split('/').next().unwrap_or_default();
        if top.starts_with("apt-") {
            "apt"
        } else {
            top
        }
    }

    pub fn is_download(&self) -> bool {
        DOWNLOADS.contains(&self.kind())
    }

    pub fn idle(&self) -> Duration {
        self.last_used.elapsed().unwrap_or_default()
    }

    /// Removes it and returns true, unless a lab or its compilers are using it.
    pub fn remove(&self, cache: &Path) -> Result<bool> {
        let (usage, lock) = (Usage::open(cache)?, self.dir.with_extension("lock"));
        // Another pruner may have been quicker.
        let Ok(held) = usage.claim(&self.dir).and_then(|()| File::open(&lock)) else {
            return Ok(false);
        };
        if held.try_lock().is_err() {
            return Ok(false);
        }
        // With these gone, what an interruption leaves is never taken for a whole entry.
        let marks = ["lab.done", "lab.json", "updated"].map(|name| self.dir.join(name));
        let marks = marks.into_iter().chain([self.dir.with_extension("done")]);
        (marks
            .filter(|mark| mark.exists())
            .try_for_each(fs::remove_file))
        .and_then(|()| fs::remove_dir_all(&self.dir))
        .and_then(|()| fs::remove_file(lock))
        .with_context(|| format!("cannot remove {}", self.dir.display()))?;
        Ok(true)
    }
}

/// Removes an entry that this run is done with, unless another lab is using it.
pub fn discard(dir: &Path) -> Result<()> {
    let_go(dir)?;
    let cache = super::cache()?;
    CacheEntry::open(cache, dir).map_or(Ok(()), |entry| entry.remove(cache).map(drop))
}

/// Returns the KiB of each entry. A file with several links counts in the first that has it.
pub fn sizes(cache: &Path, entries: &[CacheEntry]) -> Result<Vec<u64>> {
    let mut du = Command::new("du");
    du.args(["-sk", "--"]).args(entries.iter().map(|e| &e.name));
    if entries.is_empty() {
        return Ok(Vec::new());
    }
    // It fails if a running build removes a file under it, and still counts the rest.
    let said = du.current_dir(cache).output().context("cannot run du")?;
    let said = String::from_utf8_lossy(&said.stdout);
    let lines = said.lines().filter_map(|line| line.split_once('\t'));
    let kib: HashMap<_, _> = lines.map(|(kib, name)| (name, kib.parse().ok())).collect();
    let size = |entry: &CacheEntry| kib.get(&*entry.name).copied().flatten().unwrap_or(0);
    Ok(entries.iter().map(size).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::host;

    const BUILD: &str = "builds/0123456789abcdef";

    fn cache() -> tempfile::TempDir {
        let cache = tempfile::tempdir().unwrap();
        let files = [
            ("builds/0123456789abcdef/lab.done", ""),
            ("builds/0123456789abcdef.lock", ""),
            ("sources/debian/Makefile", "x"),
            ("sources/debian.done", ""),
            ("sources/debian.lock", ""),
            ("tools/yarn/precious", "x"),
            ("tools/yarn.lock", "not the lab's"),
            ("notes/draft/precious", "x"),
            ("notes/draft.lock", ""),
        ];
        host::copy_files(cache.path(), &files).unwrap();
        cache
    }

    #[test]
    fn only_the_labs_own_directories_are_entries() {
        let cache = cache();
        let entries = CacheEntry::all(cache.path());
        assert_eq!(
            Vec::from_iter(entries.iter().map(|e| &*e.name)),
            ["sources/debian", BUILD]
        );
        assert!(entries[0].remove(cache.path()).unwrap());
        assert_eq!(
            fs::read_dir(cache.path().join("sources")).unwrap().count(),
            0
        );
    }

    #[test]
    fn an_entry_stays_while_it_is_used_or_built() {
        let cache = cache();
        let dir = cache.path().join(BUILD);
        let remove = || {
            CacheEntry::all(cache.path())[1]
                .remove(cache.path())
                .unwrap()
        };

        let other_lab = Usage::open(cache.path()).unwrap();
        other_lab.share(&dir).unwrap();
        assert!(!remove());
        let orphaned_make = host::lock(&dir).unwrap();
        drop(other_lab);
        assert!(!remove() && dir.join("lab.done").exists());
        drop(orphaned_make);
        // A child that another test has just forked holds this process's files until it execs.
        let pause = || std::thread::sleep(Duration::from_millis(50));
        assert!((0..100).inspect(|_| pause()).any(|_| remove()) && !dir.exists());
    }

    #[test]
    fn an_entry_goes_once_its_last_user_has_let_go() {
        let cache = cache();
        let entry = CacheEntry::all(cache.path()).remove(1);
        let labs = [(); 2].map(|()| Usage::open(cache.path()).unwrap());
        for lab in &labs {
            lab.share(&entry.dir).unwrap();
        }
        labs[0].release(&entry.dir).unwrap();
        assert!(!entry.remove(cache.path()).unwrap());
        labs[1].release(&entry.dir).unwrap();
        assert!(entry.remove(cache.path()).unwrap() && !entry.dir.exists());
    }
}
