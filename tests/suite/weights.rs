// SPDX-License-Identifier: GPL-2.0

//! From the module's event benchmarks to `--weights`.

use anyhow::{ensure, Context, Result};

use super::{Case, Cx, Desk};
use crate::measure::{estimate::Weights, marked, Counter, Window};
use crate::results::{Results, Row, INSTRUCTIONS};
use crate::{build::Spec, guest::Guest, report};

const KERNEL: &str = "tuned";

/// A short run and a long one. For each iteration the module does three operations: two in the
/// loop that it times, and one in the loop that it subtracts.
const ITERATIONS: [u32; 2] = [10_000, 210_000];
const OPERATIONS: u32 = 3 * (ITERATIONS[1] - ITERATIONS[0]);

/// An operation holds a whole number of each event. The count also takes in the loops' branches
/// and the start of each burst, which come to a fraction of one.
const TOLERANCE: f64 = 0.4;

pub fn cases() -> Result<Vec<Case>> {
    let cases = [
        Case::quick("weights/probes", probes),
        Case::quick("weights/from-a-guest", |_| from_a_guest()),
    ];
    Ok(cases.map(|case| case.kernel(Spec::new(KERNEL))).into())
}

/// The plugin counts in each benchmark just what `weights.toml` says that it holds.
fn probes(cx: &Cx) -> Result<()> {
    let weights = Weights::published().entries;
    let probes = Vec::from_iter(weights.iter().flat_map(|weight| &weight.probes));
    let names = Vec::from_iter(probes.iter().map(|probe| &*probe.benchmark)).join(" ");
    let run = marked(r#"sh -c "echo $name >run""#);
    let [few, many] = ITERATIONS;
    let script = format!(
        "set -e
        insmod /preempt_bench.ko clock=timebase samples=1
        cd /sys/kernel/debug/preempt_bench
        for name in {names}; do
            for n in {few} {many}; do echo $n >iterations; {run}; done
        done"
    );
    let kernel = Spec::new(KERNEL).build()?;
    let (output, windows) = Counter::new(&kernel).count(Guest::new(&kernel).script(script))?;
    output.success()?;
    ensure!(windows.len() == 2 * probes.len(), "some counts are missing");

    for (probe, pair) in probes.iter().zip(windows.chunks(2)) {
        let mut events = weights.iter().map(|weight| &weight.event);
        let outcome = events.try_for_each(|event| {
            let count = |window: &Window| match event.as_str() {
                INSTRUCTIONS => window.kernel as f64,
                event => window.events[event] as f64,
            };
            let counted = (count(&pair[1]) - count(&pair[0])) / f64::from(OPERATIONS);
            let held = probe.holds.get(event).unwrap_or(&0.0);
            let close = (counted - held).abs() < TOLERANCE;
            that!(close, "{event} is {counted:.2}, not {held}")
        });
        cx.check(&probe.benchmark, outcome);
    }
    Ok(())
}

/// Under `-icount`, QEMU's PMU gives every instruction one cycle. Were that a real machine, each
/// event would be free, and a row's estimate would be its instructions.
fn from_a_guest() -> Result<()> {
    let script = "insmod /preempt_bench.ko run=events clock=pmu samples=3 &&
        cat /sys/kernel/debug/preempt_bench/results.json";
    let guest = Guest::new(&Spec::new(KERNEL).build()?).icount();
    let measured = guest.script(script).printed()?;

    let published = Weights::published().entries;
    let timed = published.iter().filter(|weight| !weight.probes.is_empty());
    let events = timed.map(|weight| (&weight.event, 10.0));
    let row = Row::new(KERNEL, "kill", 1000.0, INSTRUCTIONS).with_events(events);
    let desk = Desk::new()?;
    let counts = report::json(&Results::new(Default::default(), vec![row]))?;
    desk.write("counts.json", counts)?;
    let line = "cost --from counts.json --weights results.json";
    desk.write("results.json", &measured)?;
    desk.ends(line, 2, "under an emulator")?;
    let real = measured.replace(r#""emulated": true"#, r#""emulated": false"#);
    desk.write("results.json", real)?;
    let priced = desk.results(line)?.results.remove(0);
    for end in ["low", "high"] {
        let cycles = priced.extra["estimated_cycles"][end].as_f64();
        let cycles = cycles.context("there is no estimate")?;
        ensure!((cycles - 1000.0).abs() < 10.0, "the {end} end is {cycles}");
    }
    Ok(())
}
