// SPDX-License-Identifier: GPL-2.0

//! How much of their time the hypervisor took from the CPUs in use.

use crate::{policy::Share, sys};
use kernel::{
    cpu::nr_cpu_ids,
    prelude::*,
    time::{Instant, Monotonic},
};

pub(crate) struct Meter {
    time: Instant<Monotonic>,
    /// Each CPU's total at that time, in nanoseconds.
    stolen: KVec<u64>,
}

impl Meter {
    pub(crate) fn new() -> Result<Self> {
        let mut meter = Self {
            time: Instant::now(),
            stolen: KVec::from_elem(0, nr_cpu_ids() as usize, GFP_KERNEL)?,
        };
        meter.read();
        Ok(meter)
    }

    /// Returns the steal since the last reading. Marked CPUs are left out: most are idle, and
    /// would dilute the figure a little more with each core given up.
    pub(crate) fn read(&mut self) -> Share {
        let now = Instant::now();
        let elapsed = (now - self.time).as_nanos().unsigned_abs();
        self.time = now;

        let (mut part, mut whole) = (0, 0);
        for (cpu, last) in (0..).zip(&mut self.stolen) {
            let total = sys::stolen_ns(cpu);
            if sys::is_online(cpu) && !sys::is_marked(cpu) {
                // A total can jump, as when its CPU comes online or the partition migrates.
                part += total.saturating_sub(*last).min(elapsed);
                whole += elapsed;
            }
            *last = total;
        }
        Share::of(part, whole)
    }
}
