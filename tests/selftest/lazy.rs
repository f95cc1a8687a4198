// SPDX-License-Identifier: GPL-2.0

//! Each preemption mode keeps its meaning. These tests follow the mode in force.

use crate::{
    harness::{first_cpu, mostly, require, sleep_until, spin_until, until_conclusive, with_rival},
    sys::{
        ffi::{self, st_requests as requests},
        section::{IRQ, PREEMPT},
        worker::{Priority, Worker},
    },
    Outcome,
};

const NOW: u32 = 1;
const LAZY: u32 = 2;

/// A real-time wake-up preempts a fair task's kernel code at once, in any mode.
pub(crate) fn realtime_wakeup() -> Outcome {
    with_rival(|rival| {
        mostly("the wake-up preempted at once", || {
            let before = rival.runs();
            rival.kick();
            let preempted = rival.runs() != before;
            // The fair server may be shielding this task. Use up its runtime, which would outlast
            // every round if this task slept.
            spin_until("the rival", || rival.runs() != before)?;
            Ok(preempted)
        })
    })
}

/// Has a fair thread want this CPU. Once the scheduler agrees, calls `inside` with preemption
/// still disabled, and `after` with its result just after the enable.
fn contest<T>(
    peer: &Worker<'_>,
    inside: impl FnOnce() -> Outcome<T>,
    after: impl FnOnce(T) -> Outcome<bool>,
) -> Outcome<bool> {
    let before = peer.runs();
    let result = after(PREEMPT.hold(|| {
        peer.kick();
        spin_until("the scheduler to want the CPU", || requests() != 0)?;
        inside()
    })?)?;
    sleep_until("the fair thread", || peer.runs() != before)?;
    Ok(result)
}

fn with_peer(body: impl FnOnce(&Worker<'_>) -> Outcome) -> Outcome {
    Worker::with(first_cpu(), Priority::Fair, || {}, body)
}

/// In lazy mode `need_resched` and `preempt_enable` ignore the request. In full mode they obey.
pub(crate) fn fair_wakeup() -> Outcome {
    let lazy = || {
        // Read in this order, a full request that comes in between is not mistaken for a fault.
        let (need_resched, folded) = (ffi::st_need_resched(), ffi::st_folded());
        let only_lazy = requests() == LAZY;
        check!(
            !(only_lazy && need_resched),
            "need_resched() obeys the lazy bit"
        );
        check!(!(only_lazy && folded), "the lazy bit was folded");
        Ok(only_lazy)
    };
    let full = || {
        check!(requests() == NOW, "a lazy request in full mode");
        Ok(())
    };
    with_peer(|peer| {
        if ffi::st_mode_is_lazy() {
            // The scheduler clears the bit whenever it runs. So may a tick, in any one round.
            until_conclusive("a lazy request to outlast preempt_enable()", || {
                contest(peer, lazy, |was_lazy| Ok(was_lazy && requests() == LAZY))
            })
        } else {
            mostly("preempt_enable() served the request", || {
                contest(peer, full, |()| Ok(requests() == 0))
            })
        }
    })
}

/// The next tick makes a full request of a lazy one, which `preempt_enable` then serves.
pub(crate) fn tick() -> Outcome {
    require(ffi::st_mode_is_lazy(), "the mode is not lazy")?;
    let across_tick = || {
        // The system time moves only at a tick on this CPU.
        let (request, time) = IRQ.hold(|| (requests(), ffi::st_system_time()));
        if request != LAZY {
            return Ok(false);
        }
        spin_until("a tick", || ffi::st_system_time() != time)?;
        check!(ffi::st_need_resched(), "the tick left the request lazy");
        Ok(true)
    };
    with_peer(|peer| {
        until_conclusive(
            "a lazy request that a tick and preempt_enable() serve",
            || {
                contest(
                    peer,
                    across_tick,
                    |upgraded| Ok(upgraded && requests() == 0),
                )
            },
        )
    })
}
