// SPDX-License-Identifier: GPL-2.0

//! The time from a wake-up until the woken task runs, on a CPU that is busy in the kernel.
//!
//! A sleeper and a busy thread share the target CPU. The sleeper is woken by the busy thread, or
//! by a third thread on another CPU.

use crate::{
    environment::Environment,
    stats::Sorted,
    sys::{
        loops,
        machine::{self, Machine},
        preempt,
        thread::{self, Event},
    },
    team::{self, Member},
};
use kernel::{
    prelude::*,
    sync::atomic::{Acquire, Atomic, Relaxed, Release},
    time::{delay::fsleep, Delta},
    types::ScopeGuard,
};

/// The scheduling policy of the woken task.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Policy {
    Fair,
    Fifo,
}

/// Where the wake-up comes from.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Waker {
    Local,
    Remote,
}

#[derive(Clone, Copy)]
pub(crate) struct Wake {
    pub(crate) policy: Policy,
    pub(crate) waker: Waker,
}

/// The result of one benchmark, in nanoseconds of the timebase.
pub(crate) struct Latency {
    pub(crate) cpu: u32,
    pub(crate) waker_cpu: u32,
    pub(crate) samples: KVVec<i64>,
    pub(crate) sorted: Sorted,
}

/// A round of the busy thread is this many steps with preemption disabled, then as many without.
const SECTION_STEPS: u32 = 500;

/// The busy thread's rounds between calls of `cond_resched()`: about 100,000 instructions.
const ROUNDS_PER_YIELD: u32 = 50;

pub(crate) fn measure(environment: &Environment, wake: Wake) -> Result<Latency> {
    let settings = &environment.settings;
    let cpu = settings.cpus[0];
    let (waker_cpu, threads) = match wake.waker {
        Waker::Local => (cpu, 2),
        Waker::Remote => match settings.cpus.remote() {
            Some(remote) => (remote, 3),
            None => return Err(fail!(ENODEV, "the waking CPU went offline during the run")),
        },
    };

    let shared = KBox::pin_init(Shared::new(), GFP_KERNEL)?;
    let outputs = team::run(&[cpu, cpu, waker_cpu][..threads], |member| {
        // However one thread ends, no other is left waiting for it.
        let _release = ScopeGuard::new(|| shared.finish());
        let mut samples = KVVec::new();
        match member.index {
            0 => {
                samples.reserve(settings.wakeups as usize, GFP_KERNEL)?;
                if wake.policy == Policy::Fifo {
                    thread::become_fifo();
                }
                for _ in 0..settings.wakeups {
                    samples.push(shared.sleep(member, &environment.machine)?, GFP_KERNEL)?;
                }
            }
            1 => shared.keep_busy(member, wake.waker)?,
            _ => shared.wake_from_afar(member)?,
        }
        Ok(samples)
    })?;

    let samples = outputs.into_iter().next().ok_or(ENODATA)?;
    Ok(Latency {
        cpu,
        waker_cpu,
        sorted: Sorted::new(samples.iter().copied())?,
        samples,
    })
}

#[pin_data]
struct Shared {
    /// The timebase just before the wake-up in flight, or zero if there is none.
    woken_at: Atomic<u64>,
    busy: Atomic<bool>,
    finished: Atomic<bool>,
    #[pin]
    alarm: Event,
    /// Tells a remote waker that the sleeper has run.
    #[pin]
    answer: Event,
}

impl Shared {
    fn new() -> impl PinInit<Self> {
        pin_init!(Self {
            woken_at: Atomic::new(0),
            busy: Atomic::new(false),
            finished: Atomic::new(false),
            alarm <- Event::new(),
            answer <- Event::new(),
        })
    }

    fn finish(&self) {
        self.finished.store(true, Relaxed);
        self.alarm.signal();
        self.answer.signal();
    }

    /// Sleeps until it is woken, and returns how long the wake-up took.
    fn sleep(&self, member: &Member<'_>, machine: &Machine) -> Result<i64> {
        self.alarm.wait()?;
        let ticks = machine::timebase().saturating_sub(self.woken_at.load(Relaxed));
        member.check()?;
        if self.finished.load(Relaxed) {
            return Err(ECANCELED);
        }
        self.woken_at.store(0, Release);
        self.answer.signal();
        Ok(machine.nanoseconds(ticks) as i64)
    }

    /// Wakes the sleeper if it is asleep and its CPU is busy, and says whether it did.
    fn wake(&self) -> bool {
        let ready =
            self.busy.load(Relaxed) && self.woken_at.load(Acquire) == 0 && self.alarm.has_waiter();
        if ready {
            // The event orders this store before the sleeper's load.
            self.woken_at.store(machine::timebase(), Relaxed);
            self.alarm.signal();
        }
        ready
    }

    /// Stands in for a long system call. Half of its time has preemption disabled, so a request
    /// that `preempt_enable()` misses shows as latency.
    fn keep_busy(&self, member: &Member<'_>, waker: Waker) -> Result {
        let mut gaps = Gaps::new();
        let mut gap = gaps.next();
        self.busy.store(true, Relaxed);
        while !self.finished.load(Relaxed) {
            for _ in 0..ROUNDS_PER_YIELD {
                let guard = preempt::disable();
                loops::spin(SECTION_STEPS);
                drop(guard);
                loops::spin(SECTION_STEPS);

                if waker == Waker::Local && self.woken_at.load(Relaxed) == 0 {
                    gap = gap.saturating_sub(1);
                    if gap == 0 && self.wake() {
                        gap = gaps.next();
                    }
                }
            }
            preempt::cond_resched();
            member.check()?;
        }
        Ok(())
    }

    fn wake_from_afar(&self, member: &Member<'_>) -> Result {
        let mut gaps = Gaps::new();
        while !self.finished.load(Relaxed) {
            fsleep(Delta::from_micros(gaps.next().into()));
            member.check()?;
            if self.wake() {
                self.answer.wait()?;
            }
        }
        Ok(())
    }
}

/// The pauses between wake-ups, in rounds or microseconds. They vary so that wake-ups do not fall
/// into step with the busy thread, and are the same in every run.
struct Gaps(u32);

impl Gaps {
    fn new() -> Self {
        Self(1)
    }

    /// A number from 100 to 355.
    fn next(&mut self) -> u32 {
        self.0 = self.0.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        100 + (self.0 >> 24)
    }
}
