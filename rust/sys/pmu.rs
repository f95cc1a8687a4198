// SPDX-License-Identifier: GPL-2.0

//! Hardware counters, through the kernel's perf API.

use super::c;
use kernel::{bindings, error::from_err_ptr, prelude::*};

/// A counter that runs on one CPU until it is dropped.
///
/// # Invariants
///
/// The pointer is an event from `pbench_counter_create()` that has not been released.
pub(crate) struct Counter(*mut bindings::perf_event);

impl Counter {
    pub(crate) fn cycles(cpu: u32) -> Result<Self> {
        Self::new(cpu, true)
    }

    pub(crate) fn instructions(cpu: u32) -> Result<Self> {
        Self::new(cpu, false)
    }

    fn new(cpu: u32, cycles: bool) -> Result<Self> {
        // SAFETY: The helper accepts any CPU number.
        let event = from_err_ptr(unsafe { c::pbench_counter_create(cpu, cycles) })?;
        // INVARIANT: It returned an event, not an error.
        Ok(Self(event))
    }

    /// The count so far. May sleep.
    pub(crate) fn read(&self) -> u64 {
        // SAFETY: The event is live, by the invariant.
        unsafe { c::pbench_counter_read(self.0) }
    }
}

impl Drop for Counter {
    fn drop(&mut self) {
        // SAFETY: The event is live, by the invariant, and is not used again.
        unsafe { c::pbench_counter_release(self.0) };
    }
}
