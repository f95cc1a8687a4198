// SPDX-License-Identifier: GPL-2.0

//! The cache: directories named by a hash of their inputs, shared between runs and clones.

use std::{
    env,
    fs::{self, File, TryLockError},
    path::{Path, PathBuf},
    sync::{
        atomic::{AtomicU32, Ordering},
        LazyLock, OnceLock,
    },
    time::{Duration, SystemTime},
};

use anyhow::{Context, Result};

use super::{note, usage::Usage};

const LOG_LIFETIME: Duration = Duration::from_secs(7 * 24 * 3600);

/// Returns where the cache is or would be, without creating it.
pub fn cache_location() -> Result<PathBuf> {
    let var = |name| {
        env::var_os(name)
            .filter(|v| !v.is_empty())
            .map(PathBuf::from)
    };
    let dir = var("PACA_LAB_CACHE")
        .or_else(|| Some(var("XDG_CACHE_HOME")?.join("paca-preempt")))
        .or_else(|| Some(env::home_dir()?.join(".cache/paca-preempt")))
        .ok_or_else(|| bad_input!("there is no home directory; set PACA_LAB_CACHE"))?;
    let dir = dir.canonicalize().or_else(|_| std::path::absolute(dir))?;
    let plain = |c: char| c.is_alphanumeric() || "/._-+@".contains(c);
    if !dir.to_string_lossy().chars().all(plain) {
        refuse!(
            "kbuild cannot work under {dir:?}; set PACA_LAB_CACHE to a path made of \
             letters, digits and /._-+@"
        );
    }
    Ok(dir)
}

/// Returns the cache directory, which exists.
pub fn cache() -> Result<&'static Path> {
    static CACHE: OnceLock<PathBuf> = OnceLock::new();
    if let Some(dir) = CACHE.get() {
        return Ok(dir);
    }
    let dir = cache_location()?;
    fs::create_dir_all(&dir).map_err(|err| {
        bad_input!(
            "cannot create the cache {}: {err}; set PACA_LAB_CACHE",
            dir.display()
        )
    })?;
    let dir = cache_location()?;
    Ok(CACHE.get_or_init(|| dir))
}

/// Takes the lock on a directory of the cache, until the returned file is closed.
pub fn lock(dir: &Path) -> Result<File> {
    let path = dir.with_extension("lock");
    fs_err::create_dir_all(dir.parent().unwrap_or(dir))?;
    let mut options = fs_err::OpenOptions::new();
    let file: File = options
        .read(true)
        .append(true)
        .create(true)
        .open(&path)?
        .into();
    match file.try_lock() {
        Ok(()) => {}
        Err(TryLockError::WouldBlock) => {
            note(format!(
                "waiting for another run that uses {}",
                dir.display()
            ));
            file.lock()?;
        }
        Err(TryLockError::Error(err)) => {
            return Err(err).with_context(|| format!("cannot lock {}", path.display()))
        }
    }
    Ok(file)
}

/// Returns the directory `kind/key`, which `fill` is given, empty, unless it has succeeded before.
pub fn cached(
    kind: &str,
    key: impl AsRef<str>,
    fill: impl FnOnce(&Path) -> Result<()>,
) -> Result<PathBuf> {
    let dir = cache()?.join(kind).join(key.as_ref());
    let stamp = dir.with_extension("done");
    hold(&dir);
    let done = || stamp.exists() && dir.exists();
    if done() {
        return Ok(dir);
    }
    let _lock = lock(&dir)?;
    if !done() {
        remove(&stamp)?;
        remove(&dir)?;
        fs_err::create_dir(&dir)?;
        fill(&dir)?;
        fs_err::write(&stamp, "")?;
    }
    Ok(dir)
}

/// Returns a new path for a log. Logs are kept for a week.
pub fn log_path(name: &str) -> Result<PathBuf> {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    let dir = cache()?.join("logs");
    fs_err::create_dir_all(&dir)?;
    let count = COUNT.fetch_add(1, Ordering::Relaxed);
    if count == 0 {
        for entry in fs::read_dir(&dir)?.flatten() {
            let modified = entry.metadata().and_then(|meta| meta.modified());
            if modified.is_ok_and(|time| time + LOG_LIFETIME < SystemTime::now()) {
                // Another run may have been quicker.
                let _ = fs::remove_file(entry.path());
            }
        }
    }
    let name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let now = SystemTime::UNIX_EPOCH.elapsed()?.as_secs();
    Ok(dir.join(format!("{name}-{now}-{}-{count}.log", std::process::id())))
}

/// Removes a file or a tree, if it is there.
pub fn remove(path: &Path) -> Result<()> {
    match fs::symlink_metadata(path) {
        Ok(meta) if meta.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
    .with_context(|| format!("cannot remove {}", path.display()))
}

/// What this run uses.
static USAGE: LazyLock<Option<Usage>> = LazyLock::new(|| Usage::open(cache().ok()?).ok());

/// Keeps `lab cache prune` from an entry for the rest of this run, and dates its lock file.
pub fn hold(entry: &Path) {
    // A cache that cannot be written to is still of use, and cannot be pruned either.
    if let Some(usage) = &*USAGE {
        let _ = usage.share(entry);
        let lock = File::open(entry.with_extension("lock"));
        let _ = lock.and_then(|lock| lock.set_modified(SystemTime::now()));
    }
}

/// Undoes [`hold`].
pub fn let_go(entry: &Path) -> std::io::Result<()> {
    USAGE.as_ref().map_or(Ok(()), |usage| usage.release(entry))
}
