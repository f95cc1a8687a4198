// SPDX-License-Identifier: GPL-2.0

//! Critical sections, entered and left by the kernel's real macros.

use super::ffi;

/// A pair of functions from `inlines.c`.
pub(crate) struct Section {
    pub(crate) name: &'static str,
    enter: unsafe extern "C" fn() -> usize,
    leave: unsafe extern "C" fn(usize),
}

impl Section {
    pub(crate) fn hold<R>(&self, body: impl FnOnce() -> R) -> R {
        // SAFETY: The section is left below, on this thread.
        let flags = unsafe { (self.enter)() };
        let result = body();
        // SAFETY: It was entered above, which gave these flags.
        unsafe { (self.leave)(flags) };
        result
    }

    /// Runs `body` in `first`, and enters this section before it leaves that one.
    pub(crate) fn overlapping<R>(&self, first: &Self, body: impl FnOnce() -> R) -> R {
        // SAFETY: The section is left below, on this thread.
        let (result, flags) = first.hold(|| (body(), unsafe { (self.enter)() }));
        // SAFETY: It was entered above, which gave these flags.
        unsafe { (self.leave)(flags) };
        result
    }

    /// Enters `depth` times and leaves again, and calls `at` with the depth after each step.
    ///
    /// It is for the sections that nest and save no flags. Recursion would need too much stack.
    pub(crate) fn nest(&self, depth: u32, mut at: impl FnMut(u32)) {
        for level in 1..=depth {
            // SAFETY: The loop below leaves as often as this one enters.
            unsafe { (self.enter)() };
            at(level);
        }
        for level in (0..depth).rev() {
            // SAFETY: The loop above entered as often as this one leaves.
            unsafe { (self.leave)(0) };
            at(level);
        }
    }
}

macro_rules! sections {
    ($($section:ident: $name:literal, $enter:ident, $leave:ident;)*) => {$(
        pub(crate) const $section: Section =
            Section { name: $name, enter: ffi::$enter, leave: ffi::$leave };
    )*};
}

sections! {
    PREEMPT: "preempt_disable", __st_preempt_enter, __st_preempt_leave;
    NOTRACE: "preempt_disable_notrace", __st_notrace_enter, __st_notrace_leave;
    BH: "local_bh_disable", __st_bh_enter, __st_bh_leave;
    IRQ: "local_irq_save", __st_irq_enter, __st_irq_leave;
    IRQ_DISABLE: "local_irq_disable", __st_irq_disable_enter, __st_irq_disable_leave;
    RAW_IRQ: "raw_local_irq_save", __st_raw_irq_enter, __st_raw_irq_leave;
    HARD_IRQ: "hard_irq_disable", __st_hard_irq_enter, __st_hard_irq_leave;
    RCU: "rcu_read_lock", __st_rcu_enter, __st_rcu_leave;
    SPIN: "spin_lock", __st_spin_enter, __st_spin_leave;
    SPIN_TRY: "spin_trylock", __st_spin_try_enter, __st_spin_try_leave;
    SPIN_BH: "spin_lock_bh", __st_spin_bh_enter, __st_spin_bh_leave;
    SPIN_IRQ: "spin_lock_irq", __st_spin_irq_enter, __st_spin_irq_leave;
    SPIN_IRQSAVE: "spin_lock_irqsave", __st_spin_irqsave_enter, __st_spin_irqsave_leave;
    SPIN_IRQ_DISABLE: "spin_lock_irq_disable",
        __st_spin_irq_disable_enter, __st_spin_irq_disable_leave;
    RAW_SPIN: "raw_spin_lock", __st_raw_spin_enter, __st_raw_spin_leave;
}

pub(crate) const SPINLOCKS: [Section; 7] = [
    SPIN,
    SPIN_TRY,
    SPIN_BH,
    SPIN_IRQ,
    SPIN_IRQSAVE,
    SPIN_IRQ_DISABLE,
    RAW_SPIN,
];
