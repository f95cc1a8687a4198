// SPDX-License-Identifier: GPL-2.0

//! The guests that a script's header cannot describe.

use anyhow::{ensure, Context, Result};

use super::{Case, Cx, Part};
use crate::{
    build::Spec,
    guest::{Guest, DEFAULT_TIMEOUT},
    host,
};

const BIG_ENDIAN_INIT: &str = "tests/guest/big_endian_init.c";

pub fn cases() -> Result<Vec<Case>> {
    let vermagic = |part, from: &'static str, on: &'static str| {
        let name = format!("vermagic/{from}-module-on-{on}");
        Case::new(part, name, move |_| foreign_module(from, on)).uses(&[from, on])
    };
    Ok(vec![
        vermagic(Part::Quick, "stock", "tuned"),
        vermagic(Part::Quick, "tuned", "stock"),
        vermagic(Part::Full, "stock", "paca"),
        vermagic(Part::Full, "paca", "stock"),
        Case::full("guest/torture/tuned-big-endian", big_endian_torture).kernel(big_endian()),
    ])
}

/// A module that keeps the count in the other place must be refused, and for that reason.
fn foreign_module(from: &str, on: &str) -> Result<()> {
    let module = Spec::new(from).build()?.bench_module()?;
    let log = Guest::new(&Spec::new(on).build()?)
        .put_as("foreign.ko", module.context("the kernel has no Rust")?)
        .script("! insmod foreign.ko && insmod /preempt_bench.ko && dmesg")
        .printed()?;
    let refusal = regex!("version magic '(.*)' should be '(.*)'").captures(&log);
    let refusal = refusal.context("the module was refused, but not for its version magic")?;
    let added = regex!("paca-preempt (thunks )?");
    let [its, ours] = [1, 2].map(|n| added.replace(&refusal[n], ""));
    that!(its == ours, "more than the series differs: {}", &refusal[0])
}

fn big_endian() -> Spec {
    Spec::new("tuned").flavor("big-endian")
}

/// rcutorture is built in, and powers the machine off when it ends.
fn big_endian_torture(cx: &Cx) -> Result<()> {
    let flags = ["-mbig-endian", "-mabi=elfv2", "-nostdlib", "-ffreestanding"];
    let seconds = cx.stress().as_secs() + 10;
    let parameters =
        format!("shutdown_secs={seconds} stutter=0 verbose=0 preempt_duration=5 fwd_progress=0");
    let output = (parameters.split(' '))
        .map(|parameter| format!("rcutorture.{parameter}"))
        .fold(Guest::new(&big_endian().build()?), Guest::cmdline)
        .init(host::compile_guest_c(BIG_ENDIAN_INIT, &flags)?)
        .cpus(4)
        .timeout(DEFAULT_TIMEOUT + cx.stress())
        .run()?
        .success()?;

    let (console, log) = (&output.console, output.log.display());
    for sign in ["init: 1000 rounds", "End of test: SUCCESS"] {
        ensure!(console.contains(sign), "{sign:?} is not in {log}");
    }
    let updates = regex!(r"(?i) ver: (\d+) ").captures_iter(console).last();
    let updates: u64 = updates.map_or(Ok(0), |found| found[1].parse())?;
    cx.note(format!("rcutorture: {updates} updates"));
    that!(updates >= 12, "rcutorture made too few updates; see {log}")
}
