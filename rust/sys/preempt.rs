// SPDX-License-Identifier: GPL-2.0

//! Preemption control: the counterpart of C's `guard(preempt)()`.

use super::c;
use kernel::{cpu::CpuId, types::NotThreadSafe};

/// Evidence that the current task cannot be preempted, and so stays on its CPU.
///
/// Guards nest, and may be dropped in any order. As under a spinlock, the holder must not sleep.
/// A guard is neither [`Send`] nor [`Sync`], because the count it raised is its own task's.
///
/// # Invariants
///
/// The task that owns the guard has made one call of `preempt_disable()` for it, not yet undone.
#[must_use = "preemption is enabled again as soon as the guard is dropped"]
pub(crate) struct Guard(NotThreadSafe);

/// Disables preemption until the guard is dropped.
///
/// ```ignore
/// let guard = preempt::disable();
/// pr_info!("on CPU {} until the end of the scope\n", guard.cpu());
/// ```
#[inline]
pub(crate) fn disable() -> Guard {
    // SAFETY: `preempt_disable()` may be called in any context.
    unsafe { c::pbench_preempt_disable() };
    // INVARIANT: This task has just made the call.
    Guard(NotThreadSafe)
}

impl Guard {
    /// The CPU that the task is on for as long as the guard lives.
    pub(crate) fn cpu(&self) -> u32 {
        CpuId::current().as_u32()
    }
}

impl Drop for Guard {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: The guard cannot leave its task, so by the invariant this undoes a call that
        // the same task made.
        unsafe { c::pbench_preempt_enable() };
    }
}

// Fails to compile if `Guard` becomes `Send` or `Sync`: a second implementation would then apply,
// and `_` could not be inferred.
const _: fn() = {
    trait Confined<Which> {
        fn check() {}
    }
    impl<T> Confined<()> for T {}
    impl<T: Send> Confined<u8> for T {}
    impl<T: Sync> Confined<u16> for T {}
    <Guard as Confined<_>>::check
};

/// Offers the CPU to other tasks on a kernel that would not take it by force. May sleep.
pub(crate) fn cond_resched() {
    // SAFETY: `cond_resched()` has no requirement beyond that of any function that may sleep.
    unsafe { c::pbench_cond_resched() };
}
