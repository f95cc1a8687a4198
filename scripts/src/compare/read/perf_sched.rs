// SPDX-License-Identifier: GPL-2.0

//! Reads the table of `perf sched latency`, and sums it over the tasks.

use anyhow::{bail, ensure, Result};

use super::{number, regex, Log};

#[derive(Default)]
struct Sums {
    switches: f64,
    delay: f64,
    longest: f64,
}

fn milliseconds(value: &str, unit: &str) -> Result<f64> {
    let scale = match unit {
        "ns" => 1e-6,
        "us" => 1e-3,
        "ms" => 1.0,
        _ => 1e3,
    };
    Ok(number(value)? * scale)
}

pub fn read(text: &str, log: &mut Log) -> Result<()> {
    let mut table: Option<Sums> = None;
    for line in text.lines().filter(|line| line.contains('|')) {
        if line.starts_with("Task ") && line.contains("Runtime") {
            ensure!(table.is_none(), "truncated: a table has no TOTAL line");
            table = Some(Sums::default());
            continue;
        }
        let Some(sums) = &mut table else { continue };
        // A task's name can hold any character, so the match starts after it.
        let task = regex!(concat!(
            r"\| *[0-9.]+ [num]?s *\| *([0-9]+) *\|",
            r" *(?:avg:)? *([0-9.]+) ([num]?s) *\| *(?:max:)? *([0-9.]+) ([num]?s)",
        ));
        if let Some(task) = task.captures(line) {
            let switches = number(&task[1])?;
            sums.switches += switches;
            sums.delay += switches * milliseconds(&task[2], &task[3])?;
            sums.longest = sums.longest.max(milliseconds(&task[4], &task[5])?);
        } else if let Some(total) = regex!(r"^TOTAL: *\|[^|]*\| *([0-9]+) *\|").captures(line) {
            let Sums {
                switches,
                delay,
                longest,
            } = *sums;
            let total = number(&total[1])?;
            if total != switches {
                bail!("rows are missing: they hold {switches} switches, and TOTAL says {total}");
            }
            ensure!(total > 0.0, "the table has no tasks");
            log.push("sched total delay", delay, "ms");
            log.push("sched avg delay", delay / switches, "ms");
            log.push("sched max delay", longest, "ms");
            log.push("sched switches", switches, "switches");
            table = None;
        }
    }
    ensure!(table.is_none(), "truncated: the table has no TOTAL line");
    Ok(())
}
