// SPDX-License-Identifier: GPL-2.0

//! The counter: each event against a loop whose answer is known, and from boot to boot.

use anyhow::{bail, Result};

use super::{equal, Case, Cx, Part};
use crate::{
    build::{Kernel, Spec},
    guest::Guest,
    host,
    measure::{marked, Counter, Event, Setup, Window, Workload, DRIVER},
};

const KERNEL: &str = "tuned";

/// So many that QEMU goes from one CPU to the other several times within the loop.
const TURNS: u64 = 100_000;

const MODEL_TURNS: u64 = 5000;

const MODELLED: [Event; 3] = [Event::IcacheMiss, Event::DcacheMiss, Event::Misprediction];

/// A model takes some turns to fill a cache or to learn a branch. No loop misses more often than
/// this on the way.
const WARM_UP: f64 = 400.0;

/// The loops of `tests/events/models.S`, each with its modelled events in a turn.
const MODEL_LOOPS: [(&str, [f64; 3]); 17] = [
    ("48 KB of code", [0.0, 0.0, 0.0]),
    // One set has a line more than it has ways, and so loses each just before its next use.
    ("one more line of code", [7.0, 0.0, 0.0]),
    ("32 KB of data", [0.0, 0.0, 0.0]),
    ("one more line of data", [0.0, 9.0, 0.0]),
    ("32 KB by two addresses", [0.0, 0.0, 0.0]),
    ("stores beside 32 KB", [0.0, 0.0, 0.0]),
    ("a flush of the data cache", [0.0, 3.0, 0.0]),
    ("calls 64 deep", [0.0, 0.0, 0.0]),
    ("calls 65 deep", [0.0, 0.0, 1.0]),
    ("a mismatched return", [0.0, 0.0, 1.0]),
    ("reading the program counter", [0.0, 0.0, 0.0]),
    ("a call without a return", [0.0, 0.0, 1.0]),
    ("an alternating branch", [0.0, 0.0, 0.0]),
    ("a random branch", [0.0, 0.0, 0.5]),
    ("one indirect target", [0.0, 0.0, 0.0]),
    ("two indirect targets", [0.0, 0.0, 1.0]),
    ("a flush of the count cache", [0.0, 0.0, 1.0]),
];

pub fn cases() -> Result<Vec<Case>> {
    let case = |name: &str, body: fn(&Cx, &Kernel) -> Result<()>| {
        Case::on(
            Part::Quick,
            format!("events/{name}"),
            Spec::new(KERNEL),
            body,
        )
    };
    Ok(vec![
        case("order", order),
        case("layout", layout),
        case("shared", shared),
        case("known/1-cpu", |cx, kernel| known(cx, kernel, 1)),
        case("known/2-cpu", |cx, kernel| known(cx, kernel, 2)),
        case("repeat/1-cpu", |cx, kernel| repeat(cx, kernel, 1)),
        case("repeat/2-cpu", |cx, kernel| repeat(cx, kernel, 2)),
    ])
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
        Event::DataLine | Event::DcacheMiss => (1, 0),
        Event::IcacheMiss | Event::Misprediction => (0, 0),
    }
}

fn near(counted: f64, expected: f64, slack: f64) -> Result<()> {
    let close = (counted - expected).abs() <= slack;
    that!(close, "{counted} is not within {slack} of {expected}")
}

fn known(cx: &Cx, kernel: &Kernel, cpus: u32) -> Result<()> {
    let module = kernel.modules(&host::asset("tests/events")?)?;
    let insmod = format!("insmod known.ko turns={TURNS} model_turns={MODEL_TURNS}");
    let script = marked(&insmod) + " && cat /sys/module/known/parameters/bounds";
    let guest = Guest::new(kernel).module(false).cpus(cpus);
    let guest = guest.put(module.join("known.ko")).script(script);
    let (output, windows) = Counter::new(kernel).profile().count(guest)?;
    let text = output.success()?.text();
    let bounds = text.trim().split(',').map(str::parse);
    let bounds = bounds.collect::<Result<Vec<u64>, _>>()?;
    let ([window], true) = (&windows[..], bounds.len() == 2 * (1 + MODEL_LOOPS.len())) else {
        bail!("{} counts, and the loops are at {bounds:?}", windows.len());
    };

    let sites = window.detail()?.sites;
    let per_cpu = |index: usize, event: Event| {
        let code = bounds[2 * index]..bounds[2 * index + 1];
        let inside = sites.iter().filter(|site| code.contains(&site.address));
        inside.map(|site| site.counts[event as usize]).sum::<u64>() as f64 / f64::from(cpus)
    };
    for event in Event::ALL {
        let (each, once) = answer(event);
        let slack = WARM_UP * f64::from(MODELLED.contains(&event));
        let expected = (each * TURNS + once) as f64;
        cx.check(event.key(), near(per_cpu(0, event), expected, slack));
    }
    for (index, (name, answers)) in (1..).zip(MODEL_LOOPS) {
        for (event, each) in MODELLED.into_iter().zip(answers) {
            let outcome = near(per_cpu(index, event), each * MODEL_TURNS as f64, WARM_UP);
            cx.check(&format!("{name}: {}", event.key()), outcome);
        }
    }
    Ok(())
}

/// After user code has filled a cache, a system call misses it for each line that it needs. The
/// misses of the user code are not counted.
fn shared(cx: &Cx, kernel: &Kernel) -> Result<()> {
    const CALLS: [u32; 2] = [1000, 5000];
    let runs = ["nothing", "code", "data"]
        .map(|filled| CALLS.map(|calls| marked(&format!("./evict {calls} {filled}"))));

    let program = host::compile_guest_c("tests/events/evict.c", &[])?;
    let guest = Guest::new(kernel).module(false).put_as("/evict", program);
    let script = format!("cd / && {}", runs.as_flattened().join(" && "));
    let (output, windows) = Counter::new(kernel).count(guest.script(script))?;
    output.success()?;
    let ([nothing, code, data], []) = windows.as_chunks() else {
        bail!("there are {} counts", windows.len());
    };

    let each = |[few, many]: &[Window; 2], key: &str| {
        (many.events[key] as f64 - few.events[key] as f64) / f64::from(CALLS[1] - CALLS[0])
    };
    for (name, pair, key, expected) in [
        ("nothing", nothing, "icache_misses", 0.0),
        ("nothing", nothing, "dcache_misses", 0.0),
        ("code", code, "icache_misses", each(code, "code_lines")),
        ("code", code, "dcache_misses", 0.0),
        ("data", data, "icache_misses", 0.0),
    ] {
        let outcome = near(each(pair, key), expected, 0.5);
        cx.check(&format!("{name}: {key}"), outcome);
    }
    // The call only stores to some of its lines, and those do not miss.
    let (misses, lines) = (each(data, "dcache_misses"), each(data, "data_lines"));
    let outcome = near(misses, 0.75 * lines, 0.25 * lines + 0.5);
    cx.check("data: dcache_misses", outcome);
    Ok(())
}

fn repeat(cx: &Cx, kernel: &Kernel, cpus: u32) -> Result<()> {
    let mut workloads = Workload::select(&["loop", "syscall", "page-fault", "futex"])?;
    workloads.extend((cpus > 1).then(|| Workload::named("wakeup")).transpose()?);
    let setup = Setup {
        cpus,
        ..Setup::default()
    };
    let count = || Counter::new(kernel).setup(setup).costs(&workloads);
    let (first, second) = (count()?, count()?);
    for (a, b) in first.iter().zip(&second) {
        cx.check(&a.workload.name, equal(&a.row, &b.row));
    }
    let (idle, syscall) = (&first[0].row, &first[1].row);
    cx.check(
        "the empty loop",
        equal((idle.user(), idle.value), (Some(5.0), 0.0)),
    );
    cx.check("rfid in a system call", equal(syscall.events["rfid"], 1.0));
    Ok(())
}

/// `fork` costs the same whatever else is measured.
fn order(_: &Cx, kernel: &Kernel) -> Result<()> {
    let mut workloads = Workload::select(&["unix-socket", "fork"])?;
    for workload in &mut workloads {
        workload.samples = 1;
    }
    let counter = Counter::new(kernel);
    let (after, alone) = (counter.costs(&workloads)?, counter.costs(&workloads[1..])?);
    equal(&after[1].row, &alone[0].row)
}

/// Looks at a workload twice, each time in a warm-up that does not end.
fn layout(cx: &Cx, kernel: &Kernel) -> Result<()> {
    let script = format!(
        "look() {{
            {DRIVER} path 0 0 0 1000000000000 loop &
            usleep 50000
            grep -F '[stack]' /proc/$!/maps && cat /proc/$!/personality && kill $!
        }}
        look && look && grep -F '[stack]' /proc/self/maps"
    );
    let guest = Guest::new(kernel).module(false).script(script);
    let text = Counter::new(kernel).count(guest)?.0.success()?.text();
    let [first, persona, second, _, other] = Vec::from_iter(text.lines())[..] else {
        bail!("the guest printed:\n{text}");
    };
    cx.check("it is fixed", equal(first, second));
    cx.check("others' is not", equal(other == first, false));
    cx.check("nor its programs'", equal(persona, "00000000"));
    Ok(())
}
