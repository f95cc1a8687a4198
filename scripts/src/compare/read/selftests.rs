// SPDX-License-Identifier: GPL-2.0

//! Reads two benchmarks of the kernel's `tools/testing/selftests/powerpc/benchmarks`.

use anyhow::{ensure, Result};
use statrs::statistics::{Data, Median, Statistics};

use super::command::with_commands;
use super::number::number;
use super::reading::{Figure, LogLine, Reader, Reading};

pub const NULL_SYSCALL: Reader = Reader {
    name: "null_syscall",
    starts: r"[0-9]+\.[0-9]{2} ns +[0-9]+\.[0-9]{2} cycles",
    signs: r"[0-9] ns +[0-9.,]+ cycles",
    read: null_syscall,
};

pub const CONTEXT_SWITCH: Reader = Reader {
    name: "context_switch",
    starts: r"Using (?:threads|processes) with (?:pipe|yield|futex)",
    signs: "",
    read: context_switch,
};

/// A second's count that is this many times the median, or as far below it, may not be a count.
const ODD: f64 = 3.0;

fn null_syscall(lines: &[LogLine], reading: &mut Reading) -> Result<()> {
    for (line, shape) in with_commands(lines, regex!("null_syscall ")) {
        let Some(found) = line.take(regex!(r"^([0-9.]+) ns +([0-9.]+) cycles")) else {
            continue;
        };
        let mut figures = vec![Figure::new("null_syscall", number(&found[1])?, "ns")];
        match number(&found[2])? {
            0.0 => reading.caveat("null_syscall found no clock frequency, so it has no cycles"),
            cycles => figures.push(Figure::new("null_syscall cycles", cycles, "cycles")),
        }
        reading.run("null_syscall", shape, figures);
    }
    Ok(())
}

/// It prints its settings, then each second's count of switches, and nothing at the end.
fn context_switch(lines: &[LogLine], reading: &mut Reading) -> Result<()> {
    let banner = regex!(concat!(
        r"^Using ([a-z]+) with ([a-z]+) on cpus (-?[0-9]+/-?[0-9]+) ",
        r"touching ((?: ?[a-zA-Z]+:(?:yes|no))+)",
    ));
    let is_count = |line: &LogLine| line.text.bytes().all(|b| b.is_ascii_digit());
    for (i, (heading, mut shape)) in with_commands(lines, regex!("context_switch ")).enumerate() {
        let Some(found) = heading.take(banner) else {
            continue;
        };
        // The counts end at the first other line. Later ones may be another program's.
        let mut rest = lines[i + 1..]
            .iter()
            .take_while(|it| !banner.is_match(it.text));
        let mut counts = Vec::new();
        for line in rest.by_ref() {
            let Some(count) = line.take(regex!(r"^([0-9]+)(?: +[<(].*)?$")) else {
                break;
            };
            let count = number(&count[1])?;
            ensure!(count > 0.0, "the run failed: no switches in {line}");
            // A cut takes a digit or more.
            if line.ended || counts.last().is_some_and(|&(last, _)| count >= last / 2.0) {
                counts.push((count, line));
            } else {
                reading.pass_over(line, ", which seems truncated");
            }
        }
        ensure!(!counts.is_empty(), "truncated: no count follows {heading}");
        let middle = Data::new(Vec::from_iter(counts.iter().map(|it| it.0))).median();
        let is_usual = |count| (middle / ODD..=middle * ODD).contains(&count);
        for (_, line) in counts.iter().filter(|it| !is_usual(it.0)) {
            reading.caveat(format!("unlike the other counts of context_switch: {line}"));
        }
        for line in rest.filter(|line| is_count(line)) {
            reading.pass_over(line, ", which is apart from the counts of context_switch");
        }
        let name = format!("context_switch {} {}", &found[2], &found[1]);
        reading.set("context_switch: seconds", counts.len().to_string());
        shape.extend([("cpus", found[3].into()), ("touching", found[4].into())]);
        let rate = counts.iter().map(|it| it.0).mean();
        reading.run(&name, shape, [Figure::new(&name, rate, "switches/s")]);
    }
    Ok(())
}
