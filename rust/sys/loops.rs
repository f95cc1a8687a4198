// SPDX-License-Identifier: GPL-2.0

//! The timed loops of `loops.c`, and the same shape of loop for Rust code.

use super::c;
use core::{arch::asm, num::NonZeroU32};

/// Repeats an operation so many times, with so many steps of [`spin`] inside it and after it.
pub(crate) type Loop = fn(NonZeroU32, u32);

macro_rules! c_loops {
    ($($name:ident = $function:ident;)*) => {$(
        pub(crate) fn $name(n: NonZeroU32, work: u32) {
            // SAFETY: `n` is not zero, and the loop leaves every count and mask as it found it.
            unsafe { c::$function(n.get(), work) }
        }
    )*};
}

c_loops! {
    empty = pbench_loop_empty;
    preempt = pbench_loop_preempt;
    preempt_nested = pbench_loop_preempt_nested;
    rcu = pbench_loop_rcu;
    rcu_nested = pbench_loop_rcu_nested;
    bh = pbench_loop_bh;
    irq = pbench_loop_irq;
    spinlock = pbench_loop_spinlock;
    migrate = pbench_loop_migrate;
    this_cpu_inc = pbench_loop_this_cpu_inc;
    need_resched = pbench_loop_need_resched;
    cond_resched = pbench_loop_cond_resched;
    preempt_resched = pbench_loop_preempt_resched;
    cond_resched_pending = pbench_loop_cond_resched_pending;
}

/// The length of one step of [`spin`].
pub(crate) const INSTRUCTIONS_PER_STEP: u32 = c::PBENCH_INSNS_PER_STEP;

/// Keeps the CPU busy with dependent additions.
#[inline]
pub(crate) fn spin(steps: u32) {
    // SAFETY: The function touches no memory and accepts any count.
    unsafe { c::pbench_spin(steps) }
}

/// A [`Loop`] that takes and drops a Rust guard.
#[inline(always)]
pub(crate) fn with_guard<G>(n: NonZeroU32, work: u32, take: impl Fn() -> G) {
    if work == 0 {
        repeat(n, || drop(take()));
    } else {
        repeat(n, || {
            let guard = take();
            spin(work);
            drop(guard);
            spin(work);
        });
    }
}

/// Calls `body` in a loop whose count the compiler cannot see, so that it is never unrolled.
#[inline(always)]
fn repeat(n: NonZeroU32, body: impl Fn()) {
    let mut left = u64::from(n.get());
    loop {
        body();
        // SAFETY: The instruction changes only its operand.
        unsafe { asm!("addi {0},{0},-1", inout(reg_nonzero) left, options(nostack)) };
        if left == 0 {
            break;
        }
    }
}
