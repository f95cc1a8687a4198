// SPDX-License-Identifier: GPL-2.0

//! What all the guests of one measurement have in common.

use std::path::Path;

use anyhow::Result;

use super::plugin;
use crate::build::Spec;
use crate::guest::Mitigations;
use crate::{guest::Guest, host};

/// kill(-1) visits kernel threads too, and kernels differ in how many they start. So sleepers make
/// them up to one number: for the base flavour or any other config, and more for each further CPU.
const BASE_THREADS: u32 = 30;
const OTHER_THREADS: u32 = 100;
const THREADS_PER_CPU: u32 = 8;

/// The guests of one measurement, which are alike for all its kernels.
#[derive(Clone, Copy, clap::Args)]
pub struct Setup {
    /// Whose speculation defences the guests run
    #[arg(long, value_enum, value_name = "CPU", default_value_t)]
    pub mitigations: Mitigations,

    /// How many CPUs the guests have. They take turns, and the count is for all of them
    #[arg(long, value_name = "N", default_value_t = 1)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=16))]
    pub cpus: u32,

    /// Keep the counts in the cache, and boot only for those that are not there
    #[arg(long)]
    pub reuse: bool,

    /// How many kernels are counted at once. The counts do not depend on it [default: 2]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=256))]
    pub jobs: Option<u32>,

    /// Whether any kernel has another config than the base flavour's.
    #[arg(skip)]
    pub other_config: bool,
}

default_from_flags!(Setup);

impl Setup {
    /// The set-up in which all of `specs` can be counted alike.
    pub fn fit(self, specs: &[Spec]) -> Self {
        let other = |spec: &Spec| {
            spec.is_binary() || spec.options.config.is_some() || spec.options.flavor != "base"
        };
        Self {
            other_config: specs.iter().any(other),
            ..self
        }
    }

    /// Has `boot` run `guest` under the plugin and fill a folder, which `collect` then reads. With
    /// `--reuse` the folder stays in the cache, for the same guest, QEMU, plugin and `mode`.
    pub(super) fn boot_or_reuse<T>(
        &self,
        guest: &Guest,
        mode: &[u8],
        boot: impl FnOnce(&Path) -> Result<()>,
        collect: impl FnOnce(&Path) -> Result<T>,
    ) -> Result<T> {
        if !self.reuse {
            let scratch = tempfile::tempdir()?;
            return boot(scratch.path()).and_then(|()| collect(scratch.path()));
        }
        let key = guest.key()?.add(plugin::qemu_version()?);
        let key = key.add(fs_err::read(plugin::compile()?)?).add(mode);
        collect(&host::cached("counts", key.finish(), boot)?)
    }

    pub(super) fn kernel_threads(&self) -> u32 {
        let first = if self.other_config {
            OTHER_THREADS
        } else {
            BASE_THREADS
        };
        first + THREADS_PER_CPU * (self.cpus - 1)
    }
}
