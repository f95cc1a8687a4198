// SPDX-License-Identifier: GPL-2.0

//! Pinned threads that work together, and all stop when one fails or the caller is signalled.

use crate::sys::{machine, preempt, thread};
use kernel::{
    new_mutex,
    prelude::*,
    processor::cpu_relax,
    sync::atomic::{Acquire, Atomic, Full, Relaxed},
};

struct Team {
    size: u64,
    stopping: Atomic<bool>,
    /// The calls of [`Member::rendezvous`] so far, by all members.
    arrivals: Atomic<u64>,
}

/// One thread's view of its team.
pub(crate) struct Member<'a> {
    team: &'a Team,
    /// Its place in the list of CPUs.
    pub(crate) index: usize,
    pub(crate) cpu: u32,
}

impl Member<'_> {
    /// Fails if the team is stopping, or if this thread has lost its CPU.
    ///
    /// Nothing holds off CPU hotplug, since a run can be long. Instead a thread checks after each
    /// measurement that the scheduler has not had to move it.
    pub(crate) fn check(&self) -> Result {
        if preempt::disable().cpu() != self.cpu {
            Err(ENODEV)
        } else if self.team.stopping.load(Relaxed) {
            Err(ECANCELED)
        } else {
            Ok(())
        }
    }

    /// Spins until every member has called this as often as this one has.
    pub(crate) fn rendezvous(&self) -> Result {
        let Team { size, arrivals, .. } = self.team;
        let everyone = (arrivals.fetch_add(1, Full) / size + 1) * size;
        while arrivals.load(Acquire) < everyone {
            self.check()?;
            preempt::cond_resched();
            cpu_relax();
        }
        Ok(())
    }
}

/// Runs `body` on each of `cpus` at once, and returns what each made. A failure is logged once.
pub(crate) fn run<T: Send>(
    cpus: &[u32],
    body: impl Fn(&Member<'_>) -> Result<T> + Sync,
) -> Result<KVec<T>> {
    let team = &Team {
        size: cpus.len() as u64,
        stopping: Atomic::new(false),
        arrivals: Atomic::new(0),
    };
    let stop = || team.stopping.store(true, Relaxed);

    let mut slots = KVec::with_capacity(cpus.len(), GFP_KERNEL)?;
    for _ in cpus {
        slots.push(Err(ECANCELED), GFP_KERNEL)?;
    }
    let slots = KBox::pin_init(new_mutex!(slots), GFP_KERNEL)?;
    let member = |index: usize| {
        let cpu = cpus[index];
        let outcome = body(&Member { team, index, cpu }).inspect_err(|_| stop());
        slots.lock()[index] = outcome;
    };
    thread::run_pinned(cpus, &member, stop).map_err(|error| {
        let offline = cpus.iter().find(|&&cpu| !machine::is_online(cpu));
        explain(error, *offline.unwrap_or(&cpus[0]))
    })?;

    let mut outputs = KVec::with_capacity(cpus.len(), GFP_KERNEL)?;
    let outcomes = core::mem::take(&mut *slots.lock());
    for (outcome, &cpu) in outcomes.into_iter().zip(cpus) {
        match outcome {
            Ok(output) => outputs.push(output, GFP_KERNEL)?,
            // Another member failed first, and has the cause.
            Err(ECANCELED) => {}
            Err(error) => return Err(explain(error, cpu)),
        }
    }
    Ok(outputs)
}

fn explain(error: Error, cpu: u32) -> Error {
    match error {
        EINTR => fail!(error, "stopped by a signal"),
        ENODEV => fail!(error, "CPU {cpu} went offline during the run"),
        EBUSY => fail!(
            error,
            "the PMU of CPU {cpu} is not counting: stop perf, or set clock to timebase"
        ),
        _ => fail!(error, "the run failed on CPU {cpu} with {error:?}"),
    }
}
