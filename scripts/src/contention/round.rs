// SPDX-License-Identifier: GPL-2.0

//! One boot of the guests, measured over the same stretch of the host's time.
//!
//! Each guest repeats its command until both are done with the window, so neither is ever measured
//! with the host to itself.

use std::{
    ops::{ControlFlow, Range},
    sync::{
        atomic::{AtomicBool, Ordering::SeqCst},
        Arc, Mutex, MutexGuard, PoisonError,
    },
    thread,
    time::{Duration, Instant},
};

use anyhow::{anyhow, Context, Result};

use super::{
    hypervisor::{self, Layout, Partition},
    Load,
};
use crate::{
    build::Kernel,
    guest::{Guest, Observer, DEFAULT_TIMEOUT},
};

/// What a guest prints before its first run, and after each.
const LAP: &str = "lap";

#[derive(Clone, Copy)]
pub struct Round {
    pub load: Load,
    pub policy: bool,
    pub cpus: u32,
    pub window: Duration,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Figures {
    /// Of the measured guests together.
    pub rate: f64,
    /// These two are means over them.
    pub steal_percent: f64,
    pub cpus_in_use: f64,
}

/// A total that grows, at some times. Times are seconds since the round began.
#[derive(Default)]
struct Curve(Vec<(f64, f64)>);

impl Curve {
    fn last(&self) -> Option<(f64, f64)> {
        self.0.last().copied()
    }

    /// A run that straddles `time` counts in proportion.
    fn at(&self, time: f64) -> Option<f64> {
        let around = |pair: &&[(f64, f64)]| (pair[0].0..pair[1].0).contains(&time);
        let pair = self.0.windows(2).find(around)?;
        let ((t0, y0), (t1, y1)) = (pair[0], pair[1]);
        Some(y0 + (y1 - y0) * (time - t0) / (t1 - t0))
    }

    fn slope(&self, window: &Range<f64>) -> Option<f64> {
        Some((self.at(window.end)? - self.at(window.start)?) / (window.end - window.start))
    }
}

/// What the host has seen of one guest.
#[derive(Default)]
struct Trace {
    partition: Option<Partition>,
    runs: Curve,
    stolen_seconds: Curve,
    /// The CPUs in use, summed over time.
    cpu_seconds: Curve,
}

struct Stage {
    round: Round,
    layout: Layout,
    began: Instant,
    traces: Mutex<Vec<Trace>>,
    /// A guest has ended, so the other need not go on.
    over: AtomicBool,
}

impl Stage {
    fn traces(&self) -> MutexGuard<'_, Vec<Trace>> {
        self.traces.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// It opens once every guest is running, and the policy has had a period for each core.
    fn window(&self, traces: &[Trace]) -> Option<Range<f64>> {
        let later = |time: f64, trace: &Trace| Some(time.max(trace.runs.0.first()?.0));
        let start = traces.iter().try_fold(0.0, later)? + f64::from(self.round.cpus);
        Some(start..start + self.round.window.as_secs_f64())
    }

    /// Returns nothing until each measured guest has finished a run after the window.
    fn figures(&self, traces: &[Trace]) -> Option<Figures> {
        let window = self.window(traces)?;
        let (_, work) = self.round.load.command(self.round.cpus);
        let subjects = &traces[..self.round.load.subjects()];
        let (mut figures, guests) = (Figures::default(), subjects.len() as f64);
        for trace in subjects {
            figures.rate += f64::from(work) * trace.runs.slope(&window)?;
            figures.steal_percent += 100.0 * trace.stolen_seconds.slope(&window)? / guests;
            figures.cpus_in_use += trace.cpu_seconds.slope(&window)? / guests;
        }
        Some(figures)
    }
}

struct Follower(Arc<Stage>, usize);

impl Observer for Follower {
    fn poll(&self, qemu: u32, lines: &[String]) -> Result<ControlFlow<()>> {
        let Self(stage, guest) = self;
        let mut traces = stage.traces();
        let (trace, now) = (&mut traces[*guest], stage.began.elapsed().as_secs_f64());
        for _ in lines.iter().filter(|line| *line == LAP) {
            trace.runs.0.push((now, trace.runs.0.len() as f64));
        }
        if trace.partition.is_none() && trace.runs.last().is_some() {
            trace.partition = Some(Partition::attach(qemu, stage.round.cpus, stage.layout)?);
        }
        if let Some(partition) = &trace.partition {
            let stolen = partition.report_steal()?.as_secs_f64();
            trace.stolen_seconds.0.push((now, stolen));
            let (then, sum) = trace.cpu_seconds.last().unwrap_or((now, 0.0));
            let used = (now - then) * f64::from(partition.cpus_in_use()?);
            trace.cpu_seconds.0.push((now, sum + used));
        }
        let done = stage.over.load(SeqCst) || stage.figures(&traces).is_some();
        Ok(if done {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        })
    }
}

impl Round {
    fn script(&self, guest: usize) -> String {
        let (command, _) = self.load.command(self.cpus);
        let setup = if self.policy && guest < self.load.subjects() {
            "insmod /steal_policy.ko || exit"
        } else {
            ""
        };
        // Straight to the terminal, since a process that relayed it would wait behind the load.
        format!("{setup}\nwhile echo {LAP} >/dev/hvc1; do {command} >/dev/null || exit; done")
    }

    pub fn run(self, kernel: &Kernel) -> Result<Figures> {
        let guests = 0..self.load.guests();
        let stage = Arc::new(Stage {
            round: self,
            layout: Layout::of(kernel)?,
            began: Instant::now(),
            traces: Mutex::new(guests.clone().map(|_| Trace::default()).collect()),
            over: AtomicBool::new(false),
        });
        let boot = |index| {
            let outcome = hypervisor::prepare(Guest::new(kernel))
                .cpus(self.cpus)
                .programs(&["hackbench", "stress-ng"])
                .timeout(DEFAULT_TIMEOUT + self.window)
                .script(self.script(index))
                .observer(Arc::new(Follower(stage.clone(), index)))
                .run();
            stage.over.store(true, SeqCst);
            outcome?.success().map(drop)
        };
        thread::scope(|scope| {
            let running = Vec::from_iter(guests.map(|index| scope.spawn(move || boot(index))));
            let ended = Vec::from_iter(running.into_iter().map(|guest| guest.join()));
            (ended.into_iter()).try_for_each(|end| end.map_err(|_| anyhow!("a thread panicked"))?)
        })?;

        let figures = stage.figures(&stage.traces());
        figures.context("the guests ended before the measurement did")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_that_straddle_the_window_count_in_part() {
        let runs = Curve(vec![(1.0, 0.0), (3.0, 1.0), (4.0, 2.0), (8.0, 3.0)]);
        assert_eq!(runs.slope(&(2.0..6.0)), Some((0.5 + 1.0 + 0.5) / 4.0));
        assert_eq!(runs.slope(&(2.0..9.0)), None, "the last run has not ended");
        assert_eq!(runs.slope(&(0.0..6.0)), None, "the first had not begun");
    }
}
