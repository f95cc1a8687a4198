// SPDX-License-Identifier: GPL-2.0

//! What the second series costs while no CPU is marked, and the policy under real contention.

use std::time::Duration;

use anyhow::Result;

use super::{skip, Case, Cx};
use crate::{
    build::{Kernel, Spec},
    contention::{Load, Round, Rule},
    guest::Guest,
    host,
    measure::{Counter, Workload},
};

const ROUND_TRIP: &str = "tests/guest/round_trip.c";
const LIMIT_PERCENT: f64 = 0.2;

const CPUS: u32 = 4;

pub fn cases() -> Result<Vec<Case>> {
    Ok(vec![
        Case::quick("steal/switch", switch).uses(&["tuned", "steal"]),
        Case::full("steal/contention", contention).uses(&["steal"]),
    ])
}

/// Checks that `count` gives little more on `steal` than on `tuned`.
fn adds_little(cx: &Cx, name: &str, count: impl Fn(&Kernel) -> Result<f64>) {
    let check = || {
        let without = count(&Spec::new("tuned").build()?)?;
        let with = count(&Spec::new("steal").build()?)?;
        let percent = 100.0 * (with / without - 1.0);
        cx.note(format!("{name}: {without:.1} to {with:.1}, {percent:+.3}%"));
        that!(percent <= LIMIT_PERCENT, "that is over {LIMIT_PERCENT}%")
    };
    cx.check(name, check());
}

/// On one CPU a wake-up has no CPU to choose, and so misses the new branches.
fn switch(cx: &Cx) -> Result<()> {
    let workloads = Workload::select(&["context-switch"])?;
    adds_little(cx, "one CPU", |kernel| {
        Ok(Counter::new(kernel).costs(&workloads)?[0].row.value)
    });

    let program = host::compile_guest_c(ROUND_TRIP, &[])?;
    for (name, threads) in [("two cores", 1), ("two threads", 2)] {
        adds_little(cx, name, |kernel| {
            let guest = Guest::new(kernel).module(false).icount();
            let guest = guest.cpus(2).threads(threads).put(&program);
            Ok(guest.script("./round_trip").printed()?.trim().parse()?)
        });
    }
    Ok(())
}

/// Steal has to get from the host through the VPA to the policy. No speed is asserted, and the
/// back-off is off, since what it decides depends on whatever else the host runs.
fn contention(cx: &Cx) -> Result<()> {
    if host::jobs() > CPUS as usize {
        return Err(skip(format!(
            "needs a host of at most {CPUS} CPUs; use taskset"
        )));
    }
    let round = Round {
        load: Load::Compute,
        rule: Rule::Plain,
        cpus: CPUS,
        window: Duration::from_secs(3),
    };
    let in_use = round.run(&Spec::new("steal").build()?)?.cpus_in_use;
    cx.note(format!("{in_use:.1} of {CPUS} CPUs in use"));
    that!(in_use < f64::from(CPUS) - 0.5, "the policy kept its cores")
}
