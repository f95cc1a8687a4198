// SPDX-License-Identifier: GPL-2.0

//! A timer interrupt lands anywhere in a tight loop of disable and enable, and wakes the rival.
//!
//! QEMU interrupts between any two instructions only with `one-insn-per-tb=on` or `-icount`.
//! Each test logs how many different instructions it did interrupt.

use kernel::{
    current,
    prelude::*,
    sync::{
        aref::ARef,
        atomic::{Acquire, Atomic, Relaxed, Release},
    },
    task::Task,
};

use crate::{
    harness::{first_cpu, second_cpu, spin_until, stopwatch, Slot},
    sys::{
        ffi::{self, Call},
        worker::{migrate, Priority, Worker},
    },
    Outcome, Stop,
};

const ARMED: i32 = 0;
const WOKEN: i32 = 1;
const SERVED: i32 = 2;

/// A slow machine stops early, once it has spent this long and landed this many interrupts.
const EFFORT: (i64, u32) = (30_000, 20);

/// Runs rounds until `wanted` interrupts have landed in the loop. `rival` is the one on this CPU.
fn race<'a>(wanted: u32, state: &Atomic<i32>, rival: impl Fn() -> &'a Worker<'a>) -> Outcome {
    let mut places = KVec::new();
    let (mut landed, mut delay_ns) = (0, 20_000);
    let elapsed = stopwatch();
    while landed < wanted && (elapsed() < EFFORT.0 || landed < EFFORT.1) {
        let rival = rival();
        let before = rival.runs();
        let (place, in_time, seen) = (Atomic::new(0), Slot::new(), Atomic::new(ARMED));
        let handler = || {
            place.store(ffi::st_interrupted_at(), Relaxed);
            state.store(WOKEN, Release);
            rival.kick();
        };
        let spin = || {
            in_time.set(state.load(Acquire) == ARMED);
            seen.store(ffi::st_race_loop(state), Relaxed);
        };
        state.store(ARMED, Release);
        // The odd nanoseconds keep real hardware from landing in one place every time.
        let ns = delay_ns + u64::from(landed * 37 % 1000);
        ffi::st_timer(ns, &Call::new(&handler), &Call::new(&spin));

        let (seen, place) = (seen.load(Relaxed), place.load(Relaxed));
        check!(
            seen != WOKEN,
            "an interrupt at {place:#x} lost its reschedule"
        );
        check!(
            seen == SERVED,
            "an interrupt at {place:#x} left a wrong count"
        );
        spin_until("the rival", || rival.runs() != before)?;

        if in_time.get() == Some(1) {
            landed += 1;
            delay_ns -= delay_ns / 4;
            if !places.contains(&place) {
                places.push(place, GFP_KERNEL).map_err(|_| Stop::Fail)?;
            }
        } else {
            delay_ns += delay_ns / 2 + 1000;
            check!(
                delay_ns < 10_000_000_000,
                "the timer always fires before the loop starts"
            );
        }
    }
    pr_info!(
        "# note: {landed} interrupts, at {} different instructions\n",
        places.len()
    );
    Ok(())
}

pub(crate) fn interrupt() -> Outcome {
    let state = Atomic::new(ARMED);
    let serve = || state.store(SERVED, Release);
    Worker::with(first_cpu(), Priority::High, serve, |rival| {
        race(500, &state, || rival)
    })
}

/// The rival also moves the preempted task, which goes on with its sequence on the other CPU.
pub(crate) fn migration() -> Outcome {
    let (first, second) = (first_cpu(), second_cpu()?);
    let me: ARef<Task> = (&**current!()).into();
    let (state, stuck) = (Atomic::new(ARMED), Slot::new());
    let send_to = |cpu| {
        state.store(SERVED, Release);
        if !migrate(&me, cpu) {
            stuck.set(cpu);
        }
    };
    Worker::with(
        first,
        Priority::High,
        || send_to(second),
        |on_first| {
            Worker::with(
                second,
                Priority::High,
                || send_to(first),
                |on_second| {
                    let here = || {
                        if ffi::st_this_cpu() == first {
                            on_first
                        } else {
                            on_second
                        }
                    };
                    race(200, &state, here)
                },
            )
        },
    )?;
    check!(
        stuck.get().is_none(),
        "cannot move to CPU {:?}",
        stuck.get()
    );
    Ok(())
}
