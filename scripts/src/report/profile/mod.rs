// SPDX-License-Identifier: GPL-2.0

//! Profiles as tables, charts and folded stacks.

mod annotate;
mod costliest;
mod difference;

pub use annotate::annotate;
pub use costliest::Costliest;
pub use difference::ProfileDifference;
