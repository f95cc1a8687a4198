// SPDX-License-Identifier: GPL-2.0

//! The machine that the lab runs on: its cache, its tools, and the project's own files.

pub mod apt;
mod assets;
mod cache;
mod groups;
mod guest_root;
mod helpers;
mod inventory;
mod job;
mod key;
mod mirrors;
mod package_lists;
pub mod pinned;
mod process;
mod progress;
mod scratch;
mod show;
mod system;
mod text;
mod threads;
mod tools;
mod usage;
mod version;

pub use assets::{asset, copy_files, project_key, read_files, root};
pub use cache::{cache, cache_location, cached, hold, lock, log_path, remove};
pub use groups::{bindgen, tool, Group, GROUPS};
pub use guest_root::{guest_root, peek_guest_root};
pub use helpers::{compile_guest_c, compile_rust, digest};
pub use inventory::{discard, sizes, CacheEntry};
pub use key::Key;
pub use mirrors::Mirrors;
pub use package_lists::PackageLists;
pub use pinned::Pin;
pub use process::{die_with_parent, link_tree, output, run, run_following};
pub use progress::{note, Progress};
pub use scratch::Scratch;
pub use show::{elide, printable};
pub use system::{is_power, is_root, Family, System};
pub use text::{read_at_most, read_gzipped, read_text};
pub use threads::{in_parallel, locked, Memo};
pub use tools::{search_path, Purpose, Tools};
pub use version::Version;

/// Returns how many jobs to run at once.
pub fn jobs() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// Returns a time as minutes and seconds.
pub fn clock(time: std::time::Duration) -> String {
    format!("{}:{:02}", time.as_secs() / 60, time.as_secs() % 60)
}

/// Tells whether an environment variable is set to anything but "" or "0".
pub fn flag(name: &str) -> bool {
    std::env::var_os(name).is_some_and(|value| !value.is_empty() && value != "0")
}
