// SPDX-License-Identifier: GPL-2.0

//! What the tests share: waiting, repeating, and the rival.
//!
//! No verdict depends on speed. A test waits for a condition, and the time limit only turns a
//! hang into a failure.

use kernel::{
    sync::atomic::{Acquire, Atomic, Release},
    time::{Instant, Monotonic},
};

use crate::{
    sys::{
        ffi::{self, Call},
        worker::{Priority, Worker},
    },
    Outcome, Stop,
};

const PATIENCE_MS: i64 = 120_000;

/// A stray interrupt can hide a missed reschedule by making it, but not this many times over.
const ROUNDS: u32 = 32;

pub(crate) fn require(condition: bool, otherwise: &'static str) -> Outcome {
    condition.then_some(()).ok_or(Stop::Skip(otherwise))
}

pub(crate) fn first_cpu() -> u32 {
    ffi::st_online_cpu(0).unsigned_abs()
}

pub(crate) fn second_cpu() -> Outcome<u32> {
    u32::try_from(ffi::st_online_cpu(1)).map_err(|_| Stop::Skip("needs two CPUs"))
}

/// Returns a clock that counts milliseconds from now.
pub(crate) fn stopwatch() -> impl Fn() -> i64 + Sync {
    let start = Instant::<Monotonic>::now();
    move || start.elapsed().as_millis()
}

pub(crate) fn spin_until(what: &str, mut done: impl FnMut() -> bool) -> Outcome {
    let elapsed = stopwatch();
    while !done() {
        check!(elapsed() < PATIENCE_MS, "gave up waiting for {what}");
    }
    Ok(())
}

pub(crate) fn sleep_until(what: &str, done: impl Fn() -> bool) -> Outcome {
    spin_until(what, || {
        done() || {
            ffi::st_sleep();
            false
        }
    })
}

/// Every round must pass.
pub(crate) fn always(mut round: impl FnMut() -> Outcome) -> Outcome {
    (0..ROUNDS).try_for_each(|_| round())
}

/// For what an interrupt in a window of a few instructions can rightly spoil: three rounds in
/// four must return true.
pub(crate) fn mostly(what: &str, mut round: impl FnMut() -> Outcome<bool>) -> Outcome {
    let mut good = 0;
    always(|| round().map(|passed| good += u32::from(passed)))?;
    check!(
        good >= ROUNDS * 3 / 4,
        "{what} in only {good} of {ROUNDS} rounds"
    );
    Ok(())
}

/// For a state that cannot be forced: repeats until eight rounds have returned true, to say
/// that they were in it.
pub(crate) fn until_conclusive(what: &str, mut round: impl FnMut() -> Outcome<bool>) -> Outcome {
    let (elapsed, mut conclusive) = (stopwatch(), 0);
    while conclusive < 8 {
        conclusive += u32::from(round()?);
        check!(elapsed() < PATIENCE_MS, "gave up waiting for {what}");
    }
    Ok(())
}

/// Calls `body` with a FIFO thread on this CPU that outranks the test's own.
pub(crate) fn with_rival(body: impl FnOnce(&Worker<'_>) -> Outcome) -> Outcome {
    Worker::with(first_cpu(), Priority::High, || {}, body)
}

/// Runs `handler` in a hard interrupt on this CPU, and waits for it.
pub(crate) fn in_hardirq(handler: impl Fn() + Sync) {
    let nothing = Call::new(&|| {});
    ffi::st_hardirq(&Call::new(&handler), &nothing, &nothing);
}

/// Carries a number out of an interrupt handler or another thread.
pub(crate) struct Slot(Atomic<i64>);

impl Slot {
    pub(crate) fn new() -> Self {
        Self(Atomic::new(-1))
    }

    pub(crate) fn set(&self, value: impl Into<u32>) {
        self.0.store(i64::from(value.into()), Release);
    }

    pub(crate) fn get(&self) -> Option<u32> {
        self.0.load(Acquire).try_into().ok()
    }
}
