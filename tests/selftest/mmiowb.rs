// SPDX-License-Identifier: GPL-2.0

//! An MMIO write under a spinlock leaves a barrier pending, and the unlock takes it.

use crate::{
    harness::{mostly, require, take, Slot},
    sys::{
        ffi::{self, st_mmiowb_pending as pending},
        interrupt::Interrupt,
        section::{Section, IRQ, RAW_SPIN, SPIN, SPINLOCKS, SPIN_IRQSAVE},
    },
    Outcome,
};

const UNTRACKED: &str = "the kernel does not track MMIO writes";

/// Writes, and tells whether the barrier is then pending. An interrupt's unlock would take it.
fn write() -> bool {
    IRQ.hold(|| {
        ffi::st_mmio_write();
        pending()
    })
}

/// Writes under `lock`, and tells whether the unlock took the barrier.
fn write_under(lock: &Section) -> Outcome<bool> {
    check!(
        lock.hold(write),
        "no barrier is pending after a write under {}",
        lock.name
    );
    Ok(!pending())
}

/// An interrupt's own MMIO can leave another barrier pending just after the unlock.
fn unlock_takes_it(round: impl FnMut() -> Outcome<bool>) -> Outcome {
    require(cfg!(CONFIG_MMIOWB), UNTRACKED)?;
    mostly("the unlock took the barrier", round)
}

pub(crate) fn every_lock() -> Outcome {
    SPINLOCKS
        .iter()
        .try_for_each(|lock| unlock_takes_it(|| write_under(lock)))
}

pub(crate) fn nested() -> Outcome {
    unlock_takes_it(|| {
        let inner_took_it = SPIN.hold(|| {
            let took_it = write_under(&RAW_SPIN)?;
            check!(
                write(),
                "no barrier is pending after the inner lock has come and gone"
            );
            Ok(took_it)
        })?;
        Ok(inner_took_it && !pending())
    })
}

/// The count of locks is back at zero after each, or every write would cost a barrier.
pub(crate) fn no_lock() -> Outcome {
    require(cfg!(CONFIG_MMIOWB), UNTRACKED)?;
    SPINLOCKS.iter().try_for_each(|lock| {
        mostly("a write outside any lock left nothing pending", || {
            write_under(lock)?;
            Ok(!write())
        })
    })
}

pub(crate) fn interrupt() -> Outcome {
    unlock_takes_it(|| {
        let took_it = Slot::new();
        let handler = || {
            if let Ok(yes) = write_under(&SPIN_IRQSAVE) {
                took_it.set(yes);
            }
        };
        Interrupt::with(handler, take)?;
        check!(
            took_it.get().is_some(),
            "no barrier is pending in an interrupt"
        );
        Ok(took_it.get() == Some(1))
    })
}
