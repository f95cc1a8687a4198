// SPDX-License-Identifier: GPL-2.0

//! Carries out the policy, and remembers what it did.
//!
//! The kernel's mask is the only record of which cores are avoided, so hotplug or a write to the
//! mask cannot put the governor out of step.

use crate::{
    meter::Meter,
    policy::{self, Core, Decision, Share, Thresholds},
    settings::Settings,
    sys,
};
use core::ops::Range;
use kernel::{
    cpu::nr_cpu_ids,
    prelude::*,
    sync::Mutex,
    time::{Instant, Monotonic},
};

pub(crate) const NOT_SHARED: &str = "this is not a shared-processor LPAR";

/// How many decisions are remembered.
const HISTORY: usize = 32;

pub(crate) type Shared = Mutex<Governor>;

pub(crate) struct Record {
    /// Since the module was loaded.
    pub(crate) millis: i64,
    pub(crate) steal: Share,
    pub(crate) thresholds: Thresholds,
    pub(crate) decision: Decision,
    /// Whether it was carried out.
    pub(crate) outcome: Result,
}

pub(crate) struct Governor {
    pub(crate) settings: Settings,
    /// The latest figure.
    pub(crate) steal: Share,
    pub(crate) periods: u64,
    /// Oldest first. A decision to change nothing is recorded only when the reason is new.
    pub(crate) history: KVec<Record>,
    meter: Meter,
    loaded: Instant<Monotonic>,
}

/// Returns the CPUs of a core, whether they are online or not.
pub(crate) fn threads(core: usize) -> Range<u32> {
    let first = core as u32 * sys::threads_per_core();
    first..nr_cpu_ids().min(first + sys::threads_per_core())
}

pub(crate) fn cores() -> Result<KVec<Core>> {
    let mut cores = KVec::new();
    for core in 0..nr_cpu_ids().div_ceil(sys::threads_per_core()) as usize {
        let core = if !threads(core).any(sys::is_online) {
            Core::Offline
        } else if threads(core).any(|cpu| sys::is_online(cpu) && sys::is_marked(cpu)) {
            Core::Avoided
        } else {
            Core::InUse
        };
        cores.push(core, GFP_KERNEL)?;
    }
    Ok(cores)
}

impl Governor {
    pub(crate) fn new(settings: Settings) -> Result<Self> {
        Ok(Self {
            settings,
            steal: Share(0),
            periods: 0,
            history: KVec::with_capacity(HISTORY, GFP_KERNEL)?,
            meter: Meter::new()?,
            loaded: Instant::now(),
        })
    }

    fn step(&mut self) -> Result {
        let Settings {
            thresholds,
            test_steal,
            ..
        } = self.settings;
        self.steal = test_steal.map_or_else(|| self.meter.read(), Share::percent);
        self.periods += 1;

        let decision = policy::decide(self.steal, thresholds, &cores()?);
        let outcome = match decision {
            Decision::GiveUp(core) => sys::set_marked(threads(core), true),
            Decision::TakeBack(core) => sys::set_marked(threads(core), false),
            _ if self.history.last().map(|last| last.decision) == Some(decision) => return Ok(()),
            _ => Ok(()),
        };

        if self.history.len() == HISTORY {
            self.history.remove(0)?;
        }
        let record = Record {
            millis: self.loaded.elapsed().as_millis(),
            steal: self.steal,
            thresholds,
            decision,
            outcome,
        };
        Ok(self.history.push(record, GFP_KERNEL)?)
    }
}

impl sys::Job for Shared {
    fn run(&self) -> u32 {
        let mut governor = self.lock();
        if let Err(error) = governor.step() {
            pr_warn!("no decision in this period: {error:?}\n");
        }
        governor.settings.period_ms
    }
}

impl Drop for Governor {
    fn drop(&mut self) {
        if sys::is_shared_lpar() {
            sys::unmark_all();
        }
    }
}
