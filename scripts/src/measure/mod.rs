// SPDX-License-Identifier: GPL-2.0

//! Counts what a guest's kernel does. It returns results, and prints nothing.
//!
//! A [`job::Job`] makes the guest that runs some [`Workload`]s. [`Counter`] boots that under the
//! plugin in `scripts/plugin`, and gives a [`sample::Cost`] for each. [`costs`] and [`profile`] do that for
//! several kernels, and [`with_primitives`] adds the module's own figures.

mod choice;
mod cost;
mod counter;
mod driver;
pub mod estimate;
#[allow(dead_code, reason = "the plugin uses the rest")]
#[path = "../../plugin/event.rs"]
mod event;
#[allow(dead_code, reason = "the plugin uses the rest")]
#[path = "../../plugin/facts.rs"]
mod facts;
#[allow(dead_code, reason = "the plugin uses the rest")]
#[path = "../../plugin/insn.rs"]
mod insn;
mod job;
mod kernels;
mod plugin;
mod primitives;
pub mod profile;
mod sample;
mod setup;
mod summary;
mod symbols;
pub mod training;
mod workload;

pub use choice::{CommandArgs, KernelArgs, WorkloadArgs};
pub use cost::costs;
pub use counter::Counter;
pub use driver::{marked, DRIVER};
pub use event::Event;
pub use facts::Interrupt;
pub use insn::Insn;
pub use kernels::{environment, for_each};
pub use plugin::{compile as compile_plugin, needs_api7, qemu_version};
pub use primitives::with_primitives;
pub use sample::Window;
pub use setup::Setup;
pub use summary::{one_line, MEAN, TEXT};
pub use symbols::{data_address, with_elf, Symbols};
pub use workload::{listing, Tool, Workload, COMMAND};
