// SPDX-License-Identifier: GPL-2.0

//! One boot of the guests, measured over the same stretch of the host's time.
//!
//! Each guest repeats its command until both are done with the window, so neither is ever measured
//! with the host to itself.

use std::{
    ops::Range,
    sync::{
        atomic::{AtomicBool, Ordering::SeqCst},
        Arc, Mutex,
    },
    time::{Duration, Instant},
};

use anyhow::{Context, Result};

use super::{
    hypervisor::{self, Addresses, Partition},
    Load,
};
use crate::host;
use crate::{
    build::Kernel,
    guest::{Guest, Observer, DEFAULT_TIMEOUT},
};

/// What a guest prints before its first run, and after each.
const LAP: &str = "lap";

/// The policy's worst stretch among strangers: it measures, a trial fails, and the shortest wait
/// has nearly passed.
const TRIAL_AND_WAIT_SECONDS: f64 = 20.0;

/// How the measured guests choose their cores.
#[derive(Clone, Copy, Debug, PartialEq, derive_more::Display)]
#[display(rename_all = "lowercase")]
pub enum Rule {
    Off,
    On,
    /// The policy without its back-off.
    Plain,
}

impl Rule {
    pub fn label(self) -> String {
        format!("policy {self}")
    }

    fn setup(self) -> &'static str {
        match self {
            Self::Off => "",
            Self::On => "insmod /steal_policy.ko || exit",
            Self::Plain => "insmod /steal_policy.ko backoff=0 || exit",
        }
    }
}

#[derive(Clone, Copy)]
pub struct Round {
    pub load: Load,
    pub rule: Rule,
    pub cpus: u32,
    pub window: Duration,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct RoundFigures {
    /// Of the measured guests together.
    pub rate: f64,
    /// These are means over them.
    pub steal_percent: f64,
    /// In host CPUs.
    pub cpu_time: f64,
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
struct GuestTrace {
    partition: Option<Partition>,
    runs: Curve,
    stolen_seconds: Curve,
    received_seconds: Curve,
    /// The CPUs in use, summed over time.
    cpu_seconds: Curve,
}

struct Stage {
    round: Round,
    addresses: Addresses,
    began: Instant,
    traces: Mutex<Vec<GuestTrace>>,
    /// A guest has ended, so the other need not go on.
    over: AtomicBool,
}

impl Stage {
    /// It opens once every guest is running, and has had time to settle.
    fn window(&self, traces: &[GuestTrace]) -> Option<Range<f64>> {
        let later = |time: f64, trace: &GuestTrace| Some(time.max(trace.runs.0.first()?.0));
        let (running, window) = (traces.iter().try_fold(0.0, later)?, self.round.measured());
        Some(running + window.start..running + window.end)
    }

    /// Returns nothing until each measured guest has finished a run after the window.
    fn figures(&self, traces: &[GuestTrace]) -> Option<RoundFigures> {
        let window = self.window(traces)?;
        let (_, work) = self.round.load.command(self.round.cpus);
        let subjects = &traces[..self.round.load.subjects()];
        let (mut figures, guests) = (RoundFigures::default(), subjects.len() as f64);
        for trace in subjects {
            figures.rate += f64::from(work) * trace.runs.slope(&window)?;
            figures.steal_percent += 100.0 * trace.stolen_seconds.slope(&window)? / guests;
            figures.cpu_time += trace.received_seconds.slope(&window)? / guests;
            figures.cpus_in_use += trace.cpu_seconds.slope(&window)? / guests;
        }
        Some(figures)
    }
}

struct Follower(Arc<Stage>, usize);

impl Observer for Follower {
    fn poll(&self, qemu: u32, lines: &[String]) -> Result<bool> {
        let Self(stage, guest) = self;
        let mut traces = host::locked(&stage.traces);
        let (trace, now) = (&mut traces[*guest], stage.began.elapsed().as_secs_f64());
        for _ in lines.iter().filter(|line| *line == LAP) {
            trace.runs.0.push((now, trace.runs.0.len() as f64));
        }
        if trace.partition.is_none() && trace.runs.last().is_some() {
            trace.partition = Some(Partition::attach(qemu, stage.round.cpus, stage.addresses)?);
        }
        if let Some(partition) = &trace.partition {
            let times = partition.report_steal()?;
            let stolen = (times.stolen / stage.round.cpus).as_secs_f64();
            trace.stolen_seconds.0.push((now, stolen));
            let received = times.received.as_secs_f64();
            trace.received_seconds.0.push((now, received));
            let (then, sum) = trace.cpu_seconds.last().unwrap_or((now, 0.0));
            let used = (now - then) * f64::from(partition.cpus_in_use()?);
            trace.cpu_seconds.0.push((now, sum + used));
        }
        let done = stage.over.load(SeqCst) || stage.figures(&traces).is_some();
        Ok(done)
    }
}

impl Round {
    /// In seconds from when every guest is running.
    fn measured(&self) -> Range<f64> {
        let seconds = self.window.as_secs_f64();
        let start = match (self.rule, self.load) {
            // Failed trials are all that this load costs, so one must fall within the window.
            (Rule::On, Load::OneSided) => return 2.0..2.0 + seconds.max(TRIAL_AND_WAIT_SECONDS),
            // QEMU has to translate the code.
            (Rule::Off, _) => 2.0,
            // Three periods of measuring, one for the neighbour to join, and one to spare.
            (Rule::On, _) => 5.0,
            // A period for each core but the last.
            (Rule::Plain, _) => f64::from(self.cpus) - 0.5,
        };
        start..start + seconds
    }

    fn script(&self, guest: usize) -> String {
        let (command, _) = self.load.command(self.cpus);
        let measured = guest < self.load.subjects();
        let setup = if measured { self.rule } else { Rule::Off }.setup();
        // Straight to the terminal, since a process that relayed it would wait behind the load.
        format!("{setup}\nwhile echo {LAP} >/dev/hvc1; do {command} >/dev/null || exit; done")
    }

    pub fn run(self, kernel: &Kernel) -> Result<RoundFigures> {
        let guests = 0..self.load.guests();
        let stage = Arc::new(Stage {
            round: self,
            addresses: Addresses::of(kernel)?,
            began: Instant::now(),
            traces: Mutex::new(guests.clone().map(|_| GuestTrace::default()).collect()),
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
        let ends = host::in_parallel(guests.clone(), guests.len(), boot);
        ends.into_iter().collect::<Result<()>>()?;

        let figures = stage.figures(&host::locked(&stage.traces));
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
