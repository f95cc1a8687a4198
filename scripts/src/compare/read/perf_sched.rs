// SPDX-License-Identifier: GPL-2.0

//! Reads the table of `perf sched latency`, and sums it over the tasks.

use anyhow::{ensure, Result};

use super::number::{decimal, number, seconds_in};
use super::reading::{Figure, LogLine, Reader, Reading};

pub const READER: Reader = Reader {
    name: "perf sched latency",
    starts: r"Task +\| +Runtime",
    signs: r"\| *[0-9.,]+ [num]?s *\| *[0-9]+ *\|",
    read,
};

#[derive(Default)]
struct Sums {
    switches: f64,
    delay: f64,
    longest: f64,
}

fn milliseconds(value: &str, unit: &str) -> Result<f64> {
    Ok(decimal(value)? * (1e3 * seconds_in(unit).unwrap_or(1.0)))
}

fn read(lines: &[LogLine], reading: &mut Reading) -> Result<()> {
    let mut table: Option<Sums> = None;
    for line in lines {
        if line.take(regex!(r"^Task +\| +Runtime")).is_some() {
            ensure!(table.is_none(), "truncated: no TOTAL line before {line}");
            table = Some(Sums::default());
        } else if let Some(found) = line.take(regex!(r"^-{20,}$|^INFO: [0-9.,]+% (lost events)?")) {
            if found.get(1).is_some() {
                reading.caveat(format!("perf sched's delays are incomplete: {line}"));
            }
        }
        let Some(sums) = &mut table else { continue };
        // A task's name can hold any character, so the match starts after it.
        let task = regex!(concat!(
            r"\| *[0-9.,]+ [num]?s *\| *([0-9]+) *\|",
            r" *(?:avg:)? *([0-9.,]+) ([num]?s) *\| *(?:max:)? *([0-9.,]+) ([num]?s)",
        ));
        if let Some(task) = line.take(task) {
            let switches = number(&task[1])?;
            sums.switches += switches;
            sums.delay += switches * milliseconds(&task[2], &task[3])?;
            sums.longest = sums.longest.max(milliseconds(&task[4], &task[5])?);
        } else if let Some(total) = line.take(regex!(r"^TOTAL: *\|[^|]*\| *([0-9]+) *\|")) {
            let (total, switches) = (number(&total[1])?, sums.switches);
            ensure!(
                total == switches,
                "rows are missing: they hold {switches} switches, and TOTAL says {total}"
            );
            ensure!(total > 0.0, "the table has no tasks");
            reading.add([
                Figure::new("sched total delay", sums.delay, "ms"),
                Figure::new("sched avg delay", sums.delay / switches, "ms"),
                Figure::new("sched max delay", sums.longest, "ms"),
                Figure::new("sched switches", switches, "switches"),
            ]);
            table = None;
        }
    }
    ensure!(table.is_none(), "truncated: the table has no TOTAL line");
    Ok(())
}
