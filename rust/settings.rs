// SPDX-License-Identifier: GPL-2.0

//! What the user can set, and its limits.

use crate::{clock::Clock, cpus::Cpus, input, module_parameters, sys::params};
use core::ops::RangeInclusive;
use kernel::prelude::*;

pub(crate) const ITERATIONS: RangeInclusive<u32> = 1..=100_000_000;
pub(crate) const SAMPLES: RangeInclusive<u32> = 1..=1000;
pub(crate) const WORK: RangeInclusive<u32> = 0..=1000;
pub(crate) const WAKEUPS: RangeInclusive<u32> = 1..=100_000;

/// The most samples of one benchmark, over all CPUs. It bounds the size of a report.
pub(crate) const MAX_POOLED_SAMPLES: usize = 16_384;

/// Every value is within its limits. A run works on a copy.
pub(crate) struct Settings {
    pub(crate) cpus: Cpus,
    pub(crate) clock: Clock,
    pub(crate) iterations: u32,
    pub(crate) samples: u32,
    pub(crate) work: u32,
    pub(crate) wakeups: u32,
}

impl Settings {
    pub(crate) fn from_parameters() -> Result<Self> {
        use module_parameters::{iterations, samples, wakeups, work};

        let strings = params::strings();
        Ok(Self {
            iterations: input::in_range("iterations", iterations.value(), ITERATIONS)?,
            samples: input::in_range("samples", samples.value(), SAMPLES)?,
            work: input::in_range("work", work.value(), WORK)?,
            wakeups: input::in_range("wakeups", wakeups.value(), WAKEUPS)?,
            cpus: strings.cpu.map_or_else(Cpus::first_online, Cpus::parse)?,
            clock: Clock::choose(strings.clock)?,
        })
    }

    pub(crate) fn try_clone(&self) -> Result<Self> {
        Ok(Self {
            cpus: self.cpus.try_clone()?,
            ..*self
        })
    }
}
