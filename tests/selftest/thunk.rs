// SPDX-License-Identifier: GPL-2.0

//! The thunks keep every register and the red zone, and an unwinder gets through them.

use core::{array::from_fn, cell::Cell};

use kernel::{current, prelude::*, sync::aref::ARef, task::Task};

use crate::{
    harness::{always, first_cpu, mostly, require, with_rival, Slot},
    rcu::get_blocked,
    sys::{
        self,
        call::{leave_by_thunk, leave_in_leaf, Path},
        ffi::{self, st_registers},
        worker::{Priority, Worker},
    },
    Outcome, Stop,
};

const CR1_TO_7: u64 = 0x0fff_ffff;

/// Calls `take` with a closure that arms the slow path of `path`, and checks that it was taken.
fn slow_path<R>(
    rival: &Worker<'_>,
    path: Path,
    take: impl FnOnce(&dyn Fn()) -> Outcome<R>,
) -> Outcome<R> {
    let (before, armed) = (rival.runs(), Cell::new(true));
    let result = take(&|| match path {
        Path::Rcu => armed.set(get_blocked(rival).is_ok()),
        _ => rival.kick(),
    })?;
    check!(armed.get(), "{path:?}: the slow path was not armed");
    check!(
        rival.runs() != before,
        "{path:?}: the task was not preempted"
    );
    check!(
        !ffi::st_rcu_blocked(),
        "{path:?}: the reader was not reported"
    );
    Ok(result)
}

/// Returns values that all differ, and whose every bit flips from one round to the next.
fn pattern<const N: usize>(round: u64, first: u64) -> [u64; N] {
    from_fn(|i| (first + i as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ (round & 1).wrapping_neg())
}

fn same(what: &str, before: &[u64], after: &[u64]) -> Outcome {
    for (i, (before, after)) in before.iter().zip(after).enumerate() {
        check!(
            before == after,
            "{what}{i} went from {before:#x} to {after:#x}"
        );
    }
    Ok(())
}

fn probe(path: Path) -> Outcome {
    let mut round = 0;
    with_rival(|rival| {
        always(|| {
            round += 1;
            let [cr, xer, lr_slot] = pattern(round, 100);
            let before = st_registers {
                gpr: pattern(round, 1),
                cr: cr & 0xffff_ffff,
                xer: xer & 0xe000_0000,
                lr_slot,
                red_zone: pattern(round, 200),
            };
            let after = slow_path(rival, path, |provoke| {
                let after = leave_by_thunk(path, provoke, before);
                after.ok_or(Stop::Skip("the kernel has no such thunk"))
            })?;
            same("r", &before.gpr, &after.gpr)?;
            same("red zone word ", &before.red_zone, &after.red_zone)?;
            let others = |state: &st_registers| [state.cr & CR1_TO_7, state.xer, state.lr_slot];
            same(
                "of CR, XER and the LR slot, number ",
                &others(&before),
                &others(&after),
            )
        })
    })
}

pub(crate) fn registers() -> Outcome {
    probe(Path::Preempt)?;
    probe(Path::Notrace)
}

pub(crate) fn unmask_registers() -> Outcome {
    probe(Path::IrqRestore)
}

pub(crate) fn rcu_registers() -> Outcome {
    probe(Path::Rcu)
}

/// What the inline assembly tells the compiler agrees with what the thunks do.
pub(crate) fn compiled_leaf() -> Outcome {
    require(cfg!(CONFIG_PREEMPT_RCU), "RCU is not preemptible")?;
    with_rival(|rival| {
        [Path::Preempt, Path::Notrace, Path::Rcu, Path::IrqRestore]
            .into_iter()
            .try_for_each(|path| {
                always(|| {
                    let from = pattern(rival.runs().into(), 1);
                    let to = slow_path(rival, path, |provoke| {
                        Ok(leave_in_leaf(path, provoke, &from))
                    })?;
                    same("value ", &from, &to)
                })
            })
    })
}

/// Tells whether a trace goes through a thunk, then through `leaves`, then to their caller.
///
/// A function that has a frame of its own is named twice.
fn is_right(trace: &[usize], leaves: &[&str]) -> bool {
    let is = |address: usize, names: &[&str]| names.contains(&sys::symbol(address, &mut [0; 64]));
    let thunks = ["preempt_schedule_thunk", "preempt_schedule_notrace_thunk"];
    // Nothing writes the first frame's return address, so an earlier thunk's can lie there.
    let written = trace.iter().skip(1);
    let mut frames = written.skip_while(|&&at| !is(at, &thunks)).skip(1);
    frames.next().is_some_and(|&at| is(at, leaves))
        && frames
            .find(|&&at| !is(at, leaves))
            .is_some_and(|&at| is(at, &["__st_leaf_caller"]))
}

/// The rival takes the trace, while this task waits in the thunk.
fn trace(path: Path, leaves: &[&str]) -> Outcome {
    require(cfg!(CONFIG_PPC_PREEMPT_THUNKS), "the kernel has no thunks")?;
    require(
        cfg!(all(CONFIG_STACKTRACE, CONFIG_KALLSYMS)),
        "the kernel cannot name its frames",
    )?;
    let me: ARef<Task> = (&**current!()).into();
    let (right, shown) = (Slot::new(), Slot::new());
    let job = || {
        let mut entries = [0; 32];
        let trace = sys::stack_trace(&me, &mut entries);
        right.set(is_right(trace, leaves));
        if right.get() == Some(0) && shown.get().is_none() {
            shown.set(true);
            for &address in trace {
                pr_info!("# {path:?}: frame {}\n", sys::symbol(address, &mut [0; 64]));
            }
        }
    };
    Worker::with(first_cpu(), Priority::High, job, |rival| {
        mostly("the stack trace was right", || {
            slow_path(rival, path, |provoke| {
                Ok(leave_in_leaf(path, provoke, &pattern(0, 1)))
            })?;
            Ok(right.get() == Some(1))
        })
    })
}

pub(crate) fn trace_module() -> Outcome {
    trace(Path::Preempt, &["st_leaf_preempt"])?;
    trace(Path::Notrace, &["st_leaf_notrace"])?;
    trace(
        Path::IrqRestore,
        &["st_leaf_unmask", "__arch_local_irq_restore"],
    )
}

/// A leaf. The trace of another task would omit a lock function.
pub(crate) fn trace_vmlinux() -> Outcome {
    let names = [
        "__local_bh_enable_ip",
        // With lockdep, this is not inlined.
        "local_bh_enable",
        "finish_bh_enable_pending",
        "__arch_local_irq_restore",
    ];
    trace(Path::BhEnable, &names)
}
