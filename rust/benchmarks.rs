// SPDX-License-Identifier: GPL-2.0

//! The table of benchmarks. A new benchmark is a new row.

use crate::{
    environment::Environment,
    input::{self, Quoted},
    latency::{Policy, Wake, Waker},
    sys::{
        loops::{self, Loop},
        preempt,
    },
};
use core::num::NonZeroU32;
use kernel::{prelude::*, sync::rcu};

pub(crate) struct Benchmark {
    pub(crate) name: &'static str,
    pub(crate) about: &'static str,
    pub(crate) kind: Kind,
    /// Whether it is in the default suite.
    quick: bool,
    /// Says why it cannot run, if it cannot.
    pub(crate) obstacle: fn(&Environment) -> Option<&'static str>,
}

pub(crate) enum Kind {
    /// The cost of an iteration of `body`, less that of `baseline`.
    Cost { body: Loop, baseline: Loop },
    /// The time from a wake-up until the woken task runs.
    Latency(Wake),
}

#[rustfmt::skip]
pub(crate) static BENCHMARKS: [Benchmark; 20] = [
    c("empty", loops::empty, "The empty loop less itself: the noise"),
    c("preempt", loops::preempt, "preempt_disable() and preempt_enable()"),
    c("preempt_nested", loops::preempt_nested, "A preempt pair inside another"),
    c("rcu", loops::rcu, "rcu_read_lock() and rcu_read_unlock()"),
    c("rcu_nested", loops::rcu_nested, "An RCU pair inside another"),
    c("bh", loops::bh, "local_bh_disable() and local_bh_enable()"),
    c("irq", loops::irq, "local_irq_disable() and local_irq_enable()"),
    c("spinlock", loops::spinlock, "spin_lock() and spin_unlock(), uncontended"),
    c("migrate", loops::migrate, "migrate_disable() and migrate_enable()"),
    c("this_cpu_inc", loops::this_cpu_inc, "this_cpu_inc()"),
    c("need_resched", loops::need_resched, "A branch on need_resched()"),
    c("cond_resched", loops::cond_resched, "cond_resched() with nothing pending"),
    rust("rust_preempt", rust_preempt, "Taking and dropping a Rust preemption guard"),
    rust("rust_rcu", rust_rcu, "Taking and dropping a Rust RCU guard"),
    resched("preempt_resched", loops::preempt_resched, needs_preemption,
        "A preempt pair that enters the scheduler"),
    resched("cond_resched_pending", loops::cond_resched_pending, needs_no_preemption,
        "cond_resched() that enters the scheduler"),
    wake("wake_fifo_local", Policy::Fifo, Waker::Local,
        "Wake-up of a FIFO task by its busy CPU"),
    wake("wake_fair_local", Policy::Fair, Waker::Local,
        "Wake-up of a fair task by its busy CPU"),
    wake("wake_fifo_remote", Policy::Fifo, Waker::Remote,
        "Wake-up of a FIFO task on a busy CPU by another"),
    wake("wake_fair_remote", Policy::Fair, Waker::Remote,
        "Wake-up of a fair task on a busy CPU by another"),
];

const fn c(name: &'static str, body: Loop, about: &'static str) -> Benchmark {
    Benchmark {
        name,
        about,
        kind: Kind::Cost {
            body,
            baseline: loops::empty,
        },
        quick: true,
        obstacle: |_| None,
    }
}

const fn rust(name: &'static str, body: Loop, about: &'static str) -> Benchmark {
    Benchmark {
        kind: Kind::Cost {
            body,
            baseline: rust_empty,
        },
        ..c(name, body, about)
    }
}

/// These mask interrupts to ask for the reschedule, so the `irq` loop is their baseline.
const fn resched(
    name: &'static str,
    body: Loop,
    obstacle: fn(&Environment) -> Option<&'static str>,
    about: &'static str,
) -> Benchmark {
    Benchmark {
        name,
        about,
        kind: Kind::Cost {
            body,
            baseline: loops::irq,
        },
        quick: false,
        obstacle,
    }
}

const fn wake(name: &'static str, policy: Policy, waker: Waker, about: &'static str) -> Benchmark {
    Benchmark {
        name,
        about,
        kind: Kind::Latency(Wake { policy, waker }),
        quick: false,
        obstacle: match waker {
            Waker::Local => |_| None,
            Waker::Remote => needs_second_cpu,
        },
    }
}

fn rust_empty(n: NonZeroU32, work: u32) {
    loops::with_guard(n, work, || ());
}

fn rust_preempt(n: NonZeroU32, work: u32) {
    loops::with_guard(n, work, preempt::disable);
}

fn rust_rcu(n: NonZeroU32, work: u32) {
    loops::with_guard(n, work, rcu::read_lock);
}

fn needs_preemption(environment: &Environment) -> Option<&'static str> {
    (!environment.preemptible()).then_some("needs full or lazy preemption")
}

fn needs_no_preemption(environment: &Environment) -> Option<&'static str> {
    environment
        .preemptible()
        .then_some("needs voluntary or no preemption")
}

fn needs_second_cpu(environment: &Environment) -> Option<&'static str> {
    let remote = environment.settings.cpus.remote();
    remote.is_none().then_some("needs a second online CPU")
}

/// A set of benchmarks, with a bit for each row of the table.
#[derive(Clone, Copy, Default)]
pub(crate) struct Selection {
    chosen: u32,
    /// Those asked for by name, which may not be skipped.
    named: u32,
}

static_assert!(BENCHMARKS.len() <= u32::BITS as usize);

impl Selection {
    /// Parses a list of names, `default` and `all`.
    pub(crate) fn parse(text: &[u8]) -> Result<Self> {
        let mut selection = Self::default();
        for item in input::items(text) {
            match item {
                b"all" => selection.chosen |= rows(|_| true),
                b"default" => selection.chosen |= rows(|row| row.quick),
                name => match rows(|row| row.name.as_bytes() == name) {
                    0 => return Err(fail!(EINVAL, "run: unknown benchmark {}", Quoted(name))),
                    bit => selection.named |= bit,
                },
            }
        }
        selection.chosen |= selection.named;
        if selection.chosen == 0 {
            return Err(fail!(EINVAL, "run: no benchmark is named"));
        }
        Ok(selection)
    }

    pub(crate) fn chosen(self) -> impl Iterator<Item = &'static Benchmark> {
        members(self.chosen)
    }

    pub(crate) fn named(self) -> impl Iterator<Item = &'static Benchmark> {
        members(self.named)
    }
}

fn rows(wanted: impl Fn(&Benchmark) -> bool) -> u32 {
    let bits = BENCHMARKS.iter().enumerate();
    bits.map(|(bit, row)| u32::from(wanted(row)) << bit).sum()
}

fn members(set: u32) -> impl Iterator<Item = &'static Benchmark> {
    let bits = BENCHMARKS.iter().enumerate();
    bits.filter_map(move |(bit, row)| (set & (1 << bit) != 0).then_some(row))
}
