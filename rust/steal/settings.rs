// SPDX-License-Identifier: GPL-2.0

//! What the user can set, and its limits.

use crate::{input, module_parameters, policy::Thresholds};
use core::ops::RangeInclusive;
use kernel::prelude::*;

pub(crate) const PERCENT: RangeInclusive<u32> = 0..=100;
pub(crate) const PERIOD_MS: RangeInclusive<u32> = 100..=60_000;

#[derive(Clone, Copy)]
pub(crate) struct Settings {
    pub(crate) thresholds: Thresholds,
    pub(crate) period_ms: u32,
    /// The percentage that stands in for the hypervisor's figures in a test.
    pub(crate) test_steal: Option<u32>,
}

impl Settings {
    pub(crate) fn from_parameters() -> Result<Self> {
        use module_parameters::{high, low, period_ms, test};

        Ok(Self {
            thresholds: thresholds(low.value(), high.value())?,
            period_ms: input::in_range("period_ms", period_ms.value(), PERIOD_MS)
                .or(Err(EINVAL))?,
            test_steal: test.value().then_some(0),
        })
    }
}

pub(crate) fn thresholds(low: u32, high: u32) -> Result<Thresholds> {
    Thresholds::new(low, high).ok_or_else(|| {
        fail!(
            EINVAL,
            "low ({low}) must be below high ({high}), and high at most 100"
        )
    })
}
