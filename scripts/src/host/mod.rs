// SPDX-License-Identifier: GPL-2.0

//! The machine that the lab runs on: its cache, its tools, and the project's own files.

pub mod apt;
mod assets;
mod cache;
mod groups;
mod guest_root;
mod helpers;
mod process;
mod progress;
mod text;
mod tools;

pub use assets::{asset, copy_files, root};
pub use cache::{cache, cache_location, cached, lock, log_path, Key};
pub use groups::{bindgen, tool, Group, GROUPS};
pub use guest_root::{guest_root, peek_guest_root};
pub use helpers::{compile_guest_c, compile_rust, digest};
pub use process::{die_with_parent, output, run};
pub use progress::{note, Progress};
pub use text::{read_gzipped, read_text};
pub use tools::{is_power, search_path, Tools};

/// Returns how many jobs to run at once.
pub fn jobs() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// Tells whether an environment variable is set to anything but "" or "0".
pub fn flag(name: &str) -> bool {
    std::env::var_os(name).is_some_and(|value| !value.is_empty() && value != "0")
}
