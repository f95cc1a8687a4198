// SPDX-License-Identifier: GPL-2.0

//! Turns a kernel's name into a kernel in the cache, and builds modules against it.

mod autofdo;
mod binary;
mod catalog;
mod ccache;
mod config;
mod configure;
mod download;
mod guide;
pub mod install;
mod kernel;
mod manifest;
mod name;
mod needs;
mod options;
pub mod package;
mod patch;
pub mod preempt;
mod recipe;
mod snapshot;
mod source;
mod spec;
mod toolchain;

pub use autofdo::{source_digest, Provenance, SampleProfile};
pub use catalog::{read_series, Catalog, Compiler};
pub use config::Config;
pub use guide::{Trainer, TRAINER};
pub use kernel::Kernel;
pub use manifest::{count_cached, describe, STAMP};
pub use name::{first_patches, patch_count, ProfileName, KERNEL_HELP};
pub use needs::LEAST_PAHOLE;
pub use options::{Options, Variant};
pub use patch::Patch;
pub use recipe::NotBuilt;
pub use source::Source;
pub use spec::{Objects, Spec};

/// The kernels of the main table, with the baseline first.
pub const DEFAULT_KERNELS: [&str; 5] = ["lts", "floor", "stock", "paca", "tuned"];
