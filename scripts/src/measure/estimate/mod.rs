// SPDX-License-Identifier: GPL-2.0

//! Prices a row's instructions and events, as a range of cycles.
//!
//! The result is an estimate, and whatever shows one says so with [`Weights::note`].

mod measured;
pub mod models;
pub mod points;
#[cfg(test)]
mod tests;
mod weights;

use std::path::PathBuf;

use anyhow::Result;

pub use weights::{Span, Weights};

/// The heading of a column of estimates.
pub const HEADING: &str = "est. cycles";

#[derive(clap::Args)]
pub struct WeightsArgs {
    /// Estimate cycles from the module's results.json after `run=events` on a real machine
    /// [default: published POWER9 figures]
    #[arg(long, value_name = "FILE")]
    weights: Option<PathBuf>,
}

impl WeightsArgs {
    pub fn are_given(&self) -> bool {
        self.weights.is_some()
    }

    pub fn load(&self) -> Result<Weights> {
        match &self.weights {
            Some(path) => measured::load(path),
            None => Ok(Weights::published()),
        }
    }
}
