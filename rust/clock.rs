// SPDX-License-Identifier: GPL-2.0

//! What costs are counted with.

use crate::{
    input::Quoted,
    sys::{
        loops,
        machine::{self, Machine},
        pmu::Counter,
    },
    team,
};
use core::{fmt, num::NonZeroU32};
use kernel::prelude::*;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Clock {
    /// The PMU's cycles, with its instructions beside them.
    Pmu,
    /// Timebase ticks, with nanoseconds beside them.
    Timebase,
    /// The timebase under QEMU's `-icount shift=0`, where a nanosecond is an instruction.
    Icount,
}

impl Clock {
    /// Returns the clock called `name`, once it has been seen to work.
    pub(crate) fn choose(name: &[u8]) -> Result<Self> {
        let machine = &Machine::read();
        match name {
            // QEMU's PMU passes the check, but its cycles are the host's time, and it loses
            // instructions around calls.
            b"auto" if !machine.emulated && Self::Pmu.works(machine)? => Ok(Self::Pmu),
            b"auto" | b"timebase" => Ok(Self::Timebase),
            b"pmu" if Self::Pmu.works(machine)? => Ok(Self::Pmu),
            b"pmu" => Err(fail!(EOPNOTSUPP, "clock: there is no PMU that counts")),
            b"icount" if machine.emulated && Self::Icount.works(machine)? => Ok(Self::Icount),
            b"icount" => Err(fail!(
                EOPNOTSUPP,
                "clock: icount needs QEMU's -icount shift=0"
            )),
            _ => Err(fail!(
                EINVAL,
                "clock: {} is not auto, pmu, timebase or icount",
                Quoted(name)
            )),
        }
    }

    /// Whether the clock counts the instructions of a loop of known length correctly.
    fn works(self, machine: &Machine) -> Result<bool> {
        const STEPS: u32 = 100_000;
        const EXPECTED: i64 = (STEPS * loops::INSTRUCTIONS_PER_STEP) as i64;

        let is_right = |count: Count| match self {
            // Two intervals, each to within a tick of two instructions.
            Self::Icount => count.value.abs_diff(EXPECTED) <= 4,
            _ => count.value > 0 && (count.beside - EXPECTED).abs() < EXPECTED / 20,
        };
        let cpu = machine::online_cpus().next().ok_or(ENODEV)?;
        let verdicts = team::run(&[cpu], |_| {
            let Ok(meter) = Meter::new(self, machine, cpu) else {
                return Ok(false);
            };
            // An interrupt can spoil an attempt, and one can be right by chance.
            let attempts = (0..8).map(|_| meter.count(STEPS, |n| loops::spin(n.get())));
            let right = attempts.filter(|count| count.is_ok_and(is_right));
            Ok(right.take(2).count() == 2)
        })?;
        Ok(verdicts[0])
    }

    /// The unit of [`Count::value`].
    pub(crate) fn unit(self) -> &'static str {
        match self {
            Self::Pmu => "cycles",
            Self::Timebase => "timebase ticks",
            Self::Icount => "instructions",
        }
    }

    /// The unit of [`Count::beside`], if the clock has a second figure.
    pub(crate) fn unit_beside(self) -> Option<&'static str> {
        match self {
            Self::Pmu => Some("instructions"),
            Self::Timebase => Some("ns"),
            Self::Icount => None,
        }
    }

    /// The unit of a latency, which always comes from the timebase.
    pub(crate) fn latency_unit(self) -> &'static str {
        match self {
            Self::Icount => "instructions",
            _ => "ns",
        }
    }

    /// Whether the same code, left undisturbed, always gives the same count.
    pub(crate) fn is_exact(self) -> bool {
        self == Self::Icount
    }
}

impl fmt::Display for Clock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Pmu => "pmu",
            Self::Timebase => "timebase",
            Self::Icount => "icount",
        })
    }
}

/// How far a clock advanced, in its two units. Noise can make a difference of these negative.
#[derive(Clone, Copy, Default)]
pub(crate) struct Count {
    pub(crate) value: i64,
    pub(crate) beside: i64,
}

/// A clock, ready for use by a thread on one CPU.
pub(crate) struct Meter<'a> {
    clock: Clock,
    machine: &'a Machine,
    pmu: Option<Pmu>,
}

struct Pmu {
    cycles: Counter,
    instructions: Counter,
}

impl<'a> Meter<'a> {
    /// Fails with `EBUSY` if the PMU cannot be had.
    pub(crate) fn new(clock: Clock, machine: &'a Machine, cpu: u32) -> Result<Self> {
        let pmu = match clock {
            Clock::Pmu => Some(Pmu {
                cycles: Counter::cycles(cpu).map_err(|_| EBUSY)?,
                instructions: Counter::instructions(cpu).map_err(|_| EBUSY)?,
            }),
            Clock::Timebase | Clock::Icount => None,
        };
        Ok(Self {
            clock,
            machine,
            pmu,
        })
    }

    /// Counts `n` iterations of `repeat` and nothing else.
    ///
    /// That is `n + 1` iterations less one, so that the call, the loop's set-up and the reading of
    /// the clock all cancel. Fails with `EBUSY` if a counter has stopped.
    pub(crate) fn count(&self, n: u32, repeat: impl Fn(NonZeroU32)) -> Result<Count> {
        const ONE: NonZeroU32 = NonZeroU32::MIN;

        let _warm_up = self.interval(&repeat, ONE);
        let short = self.interval(&repeat, ONE);
        let long = self.interval(&repeat, ONE.saturating_add(n));
        if self.pmu.is_some() && (long.value == 0 || long.beside == 0) {
            return Err(EBUSY);
        }
        Ok(Count {
            value: long.value - short.value,
            beside: long.beside - short.beside,
        })
    }

    /// Not inlined, so that every interval runs the same instructions around its loop.
    #[inline(never)]
    fn interval(&self, repeat: &dyn Fn(NonZeroU32), n: NonZeroU32) -> Count {
        let (value, beside) = if let Some(pmu) = &self.pmu {
            let instructions = pmu.instructions.read();
            let cycles = pmu.cycles.read();
            repeat(n);
            (
                pmu.cycles.read().saturating_sub(cycles),
                pmu.instructions.read().saturating_sub(instructions),
            )
        } else {
            let start = machine::timebase();
            repeat(n);
            let ticks = machine::timebase().saturating_sub(start);
            let ns = self.machine.nanoseconds(ticks);
            match self.clock {
                Clock::Icount => (ns, 0),
                _ => (ticks, ns),
            }
        };
        Count {
            value: value as i64,
            beside: beside as i64,
        }
    }
}
