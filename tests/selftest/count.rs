// SPDX-License-Identifier: GPL-2.0

//! The value of the count, in every context and across everything that changes CPU or task.

use kernel::{current, sync::aref::ARef, task::Task};

use crate::{
    harness::{self, always, first_cpu, require, second_cpu, Slot},
    sys::{
        self,
        call::{restart_dirty, with_nmi},
        ffi::{self, st_count as count},
        interrupt::Interrupt,
        section::{Section, BH, HARD_IRQ, PREEMPT, RAW_IRQ},
        worker::{migrate, Priority, Worker},
    },
    Outcome,
};

fn nest(section: &Section, depth: u32, step: u32) -> Outcome {
    let mut wrong = None;
    section.nest(depth, |level| {
        if count() != level * step {
            wrong.get_or_insert((level, count()));
        }
    });
    check!(
        wrong.is_none(),
        "{}: (depth, count) was {wrong:x?}",
        section.name
    );
    Ok(())
}

pub(crate) fn nesting() -> Outcome {
    // The debug checks warn ten short of the limit. An interrupt would add to the count.
    let limit = if cfg!(CONFIG_DEBUG_PREEMPT) { 240 } else { 255 };
    HARD_IRQ.hold(|| nest(&PREEMPT, limit, 1))?;
    nest(&BH, 127, 2 * ffi::st_softirq_offset)
}

/// Has `raise` run a handler, checks its context level, and returns the count that it saw.
fn count_in(level: u32, raise: impl FnOnce(&Interrupt<'_>) -> Outcome) -> Outcome<u32> {
    let (before, seen, seen_level) = (count(), Slot::new(), Slot::new());
    let handler = || {
        seen.set(count());
        seen_level.set(ffi::st_context_level());
    };
    Interrupt::with(handler, raise)?;
    let (seen, seen_level) = (seen.get().unwrap_or(0), seen_level.get());
    check!(
        seen_level == Some(level),
        "context level {seen_level:?}, count {seen:#x}"
    );
    check!(
        count() == before,
        "the count went from {before:#x} to {:#x}",
        count()
    );
    Ok(seen)
}

pub(crate) fn softirq() -> Outcome {
    let seen = count_in(1, |softirq| {
        BH.hold(|| softirq.raise_soft());
        Ok(())
    })?;
    check!(
        seen & !0xff == ffi::st_softirq_offset,
        "the handler saw {seen:#x}"
    );
    Ok(())
}

pub(crate) fn hardirq() -> Outcome {
    let seen = count_in(2, |hardirq| {
        PREEMPT.hold(|| PREEMPT.hold(|| harness::take(hardirq)))
    })?;
    // A replayed interrupt disables preemption once more than one that is taken at once.
    check!(matches!(seen & 0xff, 2 | 3), "the handler saw {seen:#x}");
    check!(
        seen & ffi::st_hardirq_mask != 0,
        "the handler saw {seen:#x}"
    );
    Ok(())
}

pub(crate) fn nmi() -> Outcome {
    require(cfg!(CONFIG_PPC_PERF_CTRS), "the kernel has no PMU driver")?;
    require(
        cfg!(CONFIG_TRACE_IRQFLAGS_NMI) || !cfg!(CONFIG_PROVE_LOCKING),
        "lockdep does not track NMIs, so one can crash this kernel",
    )?;
    let (seen, level, after) = (Slot::new(), Slot::new(), Slot::new());
    let handler = || {
        if count() & 0xff >= 7 && level.get().is_none() {
            seen.set(count());
            level.set(ffi::st_context_level());
        }
    };
    // The depth tells an NMI in this window from one elsewhere.
    let window = || {
        let elapsed = harness::stopwatch();
        PREEMPT.nest(7, |depth| {
            while depth == 7 && elapsed() < 5 {
                // Reading the clock enters lockdep, and an NMI there skips lockdep's assertions.
                for turn in 0..100_000 {
                    core::hint::black_box(turn);
                }
            }
            after.set(count());
        });
    };
    let wait = || {
        harness::spins(|| {
            // Lockdep is not told of this mask, so the NMI's entry has to tell it.
            RAW_IRQ.hold(window);
            level.get().is_some()
        });
    };
    let counted = with_nmi(handler, wait);
    check!(counted.is_ok(), "cannot count cycles: {counted:?}");
    check!(level.get().is_some(), "the cycle counter raised no NMI");

    let (seen, level, after) = (seen.get().unwrap_or(0), level.get(), after.get());
    check!(level == Some(3), "context level {level:?}, count {seen:#x}");
    let one_nmi = 1 << ffi::st_nmi_mask.trailing_zeros();
    let rest = seen & !ffi::st_hardirq_mask & !0xff;
    check!(rest == one_nmi, "the handler saw {seen:#x}");
    check!(after == Some(0), "the count was {after:x?} afterwards");
    Ok(())
}

/// With separate bits, the NMI field ends in the sign bit.
pub(crate) fn top_bit() -> Outcome {
    let top = 1 << ffi::st_nmi_mask.ilog2();
    let separate = cfg!(CONFIG_HAS_SEPARATE_PREEMPT_RESCHED_BITS);
    check!(
        separate == (top == 1 << 31),
        "the NMI field ends at {top:#x}"
    );
    let seen = sys::with_added(top, || (count(), ffi::st_context_level()));
    check!(
        seen == (top, (top, 3), 0),
        "(add, (count, level), sub) was {seen:x?}"
    );
    Ok(())
}

/// Nothing sets up a count for a new task: it inherits the CPU's.
pub(crate) fn fork() -> Outcome {
    for cpu in [first_cpu(), second_cpu().unwrap_or(first_cpu())] {
        let seen = Slot::new();
        Worker::with(
            cpu,
            Priority::High,
            || seen.set(count()),
            |child| {
                PREEMPT.hold(|| child.kick());
                harness::sleep_until("the new thread", || child.runs() > 0)
            },
        )?;
        check!(seen.get() == Some(0), "a new thread saw {:x?}", seen.get());
    }
    Ok(())
}

pub(crate) fn switch() -> Outcome {
    let seen = Slot::new();
    Worker::with(
        first_cpu(),
        Priority::High,
        || seen.set(count()),
        |rival| {
            always(|| {
                let before = rival.runs();
                BH.hold(|| PREEMPT.hold(|| rival.kick()));
                check!(count() == 0, "{:#x} after being preempted", count());
                harness::sleep_until("the rival", || rival.runs() > before)?;
                check!(seen.get() == Some(0), "the rival saw {:x?}", seen.get());
                Ok(())
            })
        },
    )?;
    ffi::st_sleep();
    check!(count() == 0, "{:#x} after sleeping", count());
    Ok(())
}

pub(crate) fn migration() -> Outcome {
    let cpus = [second_cpu()?, first_cpu()];
    let me: ARef<Task> = (&**current!()).into();
    cpus.into_iter().cycle().take(8).try_for_each(|cpu| {
        check!(
            migrate(&me, cpu) && ffi::st_this_cpu() == cpu,
            "cannot move to CPU {cpu}"
        );
        check!(count() == 0, "{:#x} on CPU {cpu}", count());
        nest(&PREEMPT, 3, 1)
    })
}

/// Tells whether this kernel has a folded flag.
fn folds() -> bool {
    with_flag(true, || ffi::st_folded())
}

fn with_flag<R>(folded: bool, body: impl FnOnce() -> R) -> R {
    HARD_IRQ.hold(|| {
        let saved = ffi::st_folded();
        ffi::st_folded_set(folded);
        let result = body();
        ffi::st_folded_set(saved);
        result
    })
}

pub(crate) fn keeps_flag() -> Outcome {
    require(folds(), "the kernel does not fold need_resched")?;
    for folded in [false, true] {
        let state = || (count(), ffi::st_folded());
        let seen = with_flag(folded, || {
            [
                state(),
                sys::with_count_set(state),
                state(),
                PREEMPT.hold(state),
                state(),
            ]
        });
        let expected = [0, 1, 0, 1, 0].map(|count| (count, folded));
        check!(
            seen == expected,
            "(count, flag) went {seen:?}, not {expected:?}"
        );
    }
    Ok(())
}

pub(crate) fn cpu_online() -> Outcome {
    require(
        cfg!(CONFIG_PPC_PACA_PREEMPT_COUNT),
        "the count is not in the PACA",
    )?;
    let cpu = second_cpu()?;
    let (seen, folded) = (Slot::new(), Slot::new());
    let starting = || {
        seen.set(count());
        folded.set(ffi::st_folded());
    };
    let status = restart_dirty(cpu, starting);
    require(status != 1, "the second CPU cannot go offline")?;
    check!(status == 0, "restarting CPU {cpu} gave error {status}");
    check!(
        seen.get() == Some(1),
        "CPU {cpu} started with a count of {:?}",
        seen.get()
    );
    check!(
        folded.get() == Some(0),
        "CPU {cpu} started with a stale flag"
    );
    Ok(())
}
