// SPDX-License-Identifier: GPL-2.0

//! The counter: each event against a loop whose answer is known, and from boot to boot.

use anyhow::{bail, ensure, Result};

use super::{Case, Cx};
use crate::{
    build::Spec,
    guest::Guest,
    host,
    measure::{Counter, Event, Setup, Workload, DRIVER},
};

const KERNEL: &str = "tuned";

/// So many that QEMU goes from one CPU to the other several times within the loop.
const TURNS: u64 = 100_000;

pub fn cases() -> Result<Vec<Case>> {
    let mut cases = vec![
        Case::quick("events/order", order),
        Case::quick("events/layout", layout),
    ];
    for cpus in [1, 2] {
        let name = |name| format!("events/{name}/{cpus}-cpu");
        cases.push(Case::quick(name("known"), move |cx| known(cx, cpus)));
        cases.push(Case::quick(name("repeat"), move |cx| repeat(cx, cpus)));
    }
    let on_kernel = |case: Case| case.kernel(Spec::new(KERNEL));
    Ok(cases.into_iter().map(on_kernel).collect())
}

/// The events in each turn of `tests/events/loop.S`, and in the rest of it.
fn answer(event: Event) -> (u64, u64) {
    match event {
        Event::Instruction => (185, 6),
        Event::Sync => (3, 0),
        Event::Lwsync => (5, 0),
        Event::Isync => (7, 0),
        Event::Larx => (2, 0),
        Event::Mtmsrd => (11, 0),
        Event::LrCtr => (4, 2),
        Event::Spr => (13, 2),
        Event::SpecBarrier => (17, 0),
        Event::Rfid => (0, 0),
        Event::Load => (11, 0),
        Event::Store => (7, 0),
        Event::Reload => (6, 0),
        Event::WideReload => (2, 0),
        // The last turn's `bdnz` is not taken, and the final `blr` is.
        Event::TakenBranch => (8, 0),
        Event::Call => (2, 0),
        Event::CodeLine => (0, 6),
        Event::DataLine => (1, 0),
    }
}

fn equal<T: PartialEq + std::fmt::Debug>(counted: T, expected: T) -> Result<()> {
    ensure!(counted == expected, "{counted:?} is not {expected:?}");
    Ok(())
}

fn known(cx: &Cx, cpus: u32) -> Result<()> {
    let kernel = Spec::new(KERNEL).build()?;
    let module = kernel.modules(&host::asset("tests/events")?)?;
    let insmod = Counter::marked(&format!("insmod known.ko turns={TURNS}"));
    let script = format!("{insmod} && cd /sys/module/known/parameters && cat start end");
    let guest = Guest::new(&kernel).module(false).cpus(cpus);
    let guest = guest.put(module.join("known.ko")).script(script);
    let (output, windows) = Counter::new(&kernel).profile().count(guest)?;
    let text = output.success()?.text();
    let bounds = text
        .lines()
        .map(str::parse)
        .collect::<Result<Vec<u64>, _>>()?;
    let ([window], &[start, end]) = (&windows[..], &bounds[..]) else {
        bail!("{} counts, and the loop is at {bounds:?}", windows.len());
    };

    let sites = window.detail()?.sites;
    for event in Event::ALL {
        let inside = sites
            .iter()
            .filter(|site| (start..end).contains(&site.address));
        let counted = inside.map(|site| site.counts[event as usize]).sum();
        let (each, once) = answer(event);
        let expected = (each * TURNS + once) * u64::from(cpus);
        cx.check(event.key(), equal(counted, expected));
    }
    Ok(())
}

fn repeat(cx: &Cx, cpus: u32) -> Result<()> {
    let kernel = Spec::new(KERNEL).build()?;
    let mut workloads = Workload::select(&["loop", "syscall", "page-fault", "futex"])?;
    workloads.extend((cpus > 1).then(|| Workload::named("wakeup")).transpose()?);
    let setup = Setup {
        cpus,
        ..Setup::default()
    };
    let count = || Counter::new(&kernel).setup(setup).costs(&workloads);
    let (first, second) = (count()?, count()?);
    for (a, b) in first.iter().zip(&second) {
        cx.check(&a.workload.name, equal(a.row(KERNEL), b.row(KERNEL)));
    }
    let (idle, syscall) = (&first[0], &first[1]);
    cx.check(
        "five user instructions",
        equal((idle.user, idle.kernel), (5.0, 0.0)),
    );
    cx.check(
        "one rfid in a system call",
        equal(syscall.events["rfid"], 1.0),
    );
    Ok(())
}

/// `fork` costs the same whatever else is measured.
fn order(_: &Cx) -> Result<()> {
    let kernel = Spec::new(KERNEL).build()?;
    let mut workloads = Workload::select(&["unix-socket", "fork"])?;
    for workload in &mut workloads {
        workload.samples = 1;
    }
    let counter = Counter::new(&kernel);
    let (after, alone) = (counter.costs(&workloads)?, counter.costs(&workloads[1..])?);
    equal(after[1].row(KERNEL), alone[0].row(KERNEL))
}

/// Looks at a workload twice, each time in a warm-up that does not end.
fn layout(cx: &Cx) -> Result<()> {
    let kernel = Spec::new(KERNEL).build()?;
    let script = format!(
        "look() {{
            {DRIVER} path 0 0 0 1000000000000 loop &
            usleep 50000
            grep -F '[stack]' /proc/$!/maps && cat /proc/$!/personality && kill $!
        }}
        look && look && grep -F '[stack]' /proc/self/maps"
    );
    let guest = Guest::new(&kernel).module(false).script(script);
    let text = Counter::new(&kernel).count(guest)?.0.success()?.text();
    let [first, persona, second, _, other] = Vec::from_iter(text.lines())[..] else {
        bail!("the guest printed:\n{text}");
    };
    cx.check("it is fixed", equal(first, second));
    cx.check("others' is not", equal(other == first, false));
    cx.check("nor its programs'", equal(persona, "00000000"));
    Ok(())
}
