// SPDX-License-Identifier: GPL-2.0

//! The decision, as a pure function. It needs only `core`, so the lab's tests include this file.

use core::fmt;

/// A share of CPU time, in hundredths of a percent.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(crate) struct Share(pub(crate) u32);

impl Share {
    pub(crate) const fn percent(percent: u32) -> Self {
        Self(percent.saturating_mul(100))
    }

    /// Returns `part` of `whole`, rounded down and at most all of it.
    pub(crate) fn of(part: u64, whole: u64) -> Self {
        // Halving both keeps the product within 64 bits, and the kernel has no wider division.
        let excess = 14u32.saturating_sub(whole.leading_zeros());
        let (part, whole) = (part.min(whole) >> excess, whole >> excess);
        Self((part * 10_000).checked_div(whole).unwrap_or(0) as u32)
    }
}

impl fmt::Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{:02}%", self.0 / 100, self.0 % 100)
    }
}

/// In percent. `low` is below `high`, which is at most 100.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Thresholds {
    low: u32,
    high: u32,
}

impl Thresholds {
    pub(crate) fn new(low: u32, high: u32) -> Option<Self> {
        (low < high && high <= 100).then_some(Self { low, high })
    }

    pub(crate) fn low(self) -> u32 {
        self.low
    }

    pub(crate) fn high(self) -> u32 {
        self.high
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Core {
    Offline,
    InUse,
    /// At least one of its online threads is marked.
    Avoided,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Decision {
    GiveUp(usize),
    TakeBack(usize),
    /// Steal is high, but only one core is in use.
    KeepLast,
    /// Steal is low, and no core is avoided.
    KeepAll,
    /// Steal is neither high nor low.
    Hold,
}

/// Cores are given up from the highest number down, and come back in the opposite order.
pub(crate) fn decide(steal: Share, thresholds: Thresholds, cores: &[Core]) -> Decision {
    let those = |wanted| (0..cores.len()).filter(move |&core| cores[core] == wanted);
    if steal > Share::percent(thresholds.high) {
        let spare = those(Core::InUse).skip(1).last();
        spare.map_or(Decision::KeepLast, Decision::GiveUp)
    } else if steal < Share::percent(thresholds.low) {
        let avoided = those(Core::Avoided).next();
        avoided.map_or(Decision::KeepAll, Decision::TakeBack)
    } else {
        Decision::Hold
    }
}
