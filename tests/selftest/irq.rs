// SPDX-License-Identifier: GPL-2.0

//! The three ways out of `arch_local_irq_restore`: plain, hard-disabled, and with a replay.

use crate::{
    fold::wakeup_in,
    harness::{spin_until, until_conclusive, with_rival, Slot},
    sys::{
        ffi::{self, Call},
        section::{HARD_IRQ, IRQ, PREEMPT},
    },
    Outcome,
};

/// An interrupt that came while masked runs as they are unmasked, and its wake-up preempts.
pub(crate) fn replay() -> Outcome {
    with_rival(|rival| {
        until_conclusive("a masked timer interrupt", || {
            let before = rival.runs();
            let [handled, early, pending, preempted] = core::array::from_fn(|_| Slot::new());
            let handler = || {
                handled.set(true);
                rival.kick();
            };
            // Another kind of interrupt may come first, and hard-disable.
            let masked = || {
                let waited = spin_until("an interrupt", || ffi::st_irq_pending());
                pending.set(waited.is_ok() && ffi::st_timer_pending());
                early.set(handled.get().is_some());
            };
            let after = || preempted.set(rival.runs() != before);
            ffi::st_hardirq(
                &Call::new(&handler),
                &Call::new(&masked),
                &Call::new(&after),
            );

            check!(early.get() == Some(0), "the handler ran while masked");
            let conclusive = pending.get() == Some(1);
            check!(
                !conclusive || preempted.get() == Some(1),
                "unmasking did not replay the interrupt and preempt"
            );
            Ok(conclusive)
        })
    })
}

pub(crate) fn masked_wakeup() -> Outcome {
    wakeup_in(&IRQ, &PREEMPT)?;
    wakeup_in(&IRQ, &IRQ)?;
    wakeup_in(&HARD_IRQ, &PREEMPT)
}
