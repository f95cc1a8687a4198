// SPDX-License-Identifier: GPL-2.0

//! Reads tbench, and dbench, whose output is the same.

use anyhow::{bail, ensure, Result};

use super::command::with_commands;
use super::number::number;
use super::reading::{Figure, LogLine, Reader, Reading};

pub const READER: Reader = Reader {
    name: "tbench",
    starts: r"dbench version [0-9]|Throughput +[^ \n]+ MB/sec|@[WR]@[0-9]",
    signs: r"MB/sec +(?:warmup|execute) |;[0-9.e+]+;[0-9]+;[0-9]+;[0-9.]+;",
    read,
};

fn read(lines: &[LogLine], reading: &mut Reading) -> Result<()> {
    let (mut running, mut tool) = (false, "tbench");
    for (line, mut shape) in with_commands(lines, regex!("[dt]bench ")) {
        let progress = regex!(r"^@[WR]@|^[0-9]+ +[0-9]+ +[0-9.]+ MB/sec +(?:warmup|execute)");
        let failed = regex!(r"Child failed with|FAILED TO START|ERROR: (?:child|handle)");
        let last = regex!(
            r"^Throughput +([^ ]+) MB/sec((?: \(sync [a-z]+\))*).*? ([0-9]+) (?:clients|procs)"
        );
        let machine_readable = regex!(r"^;([0-9.e+-]+);()([0-9]+);[0-9]+;[0-9.]+;");
        if let Some(found) = line.take(regex!("^dbench version ([^ ]*)")) {
            reading.set("dbench version", &found[1]);
            ensure!(!running, "truncated: no Throughput line before {line}");
            running = true;
        } else if let Some(found) = line.take(regex!("^Running for ([0-9]+) seconds with load")) {
            reading.set("tbench: seconds", &found[1]);
        } else if line.take(progress).is_some() {
            running = true;
        } else if let Some(found) = regex!("([dt]bench)(?: +[-0-9$]|$)").find(line.text) {
            tool = &found.as_str()[..tool.len()];
        } else if running && failed.is_match(line.text) {
            bail!("the run failed: {line}");
        } else if let Some(last) = line.take(last).or_else(|| line.take(machine_readable)) {
            reading.check_remark(
                line,
                &regex!("^.*?(?:procs(?: .*? ms)?|$)").replace(line.text, ""),
            );
            let rate = number(&last[1])?;
            ensure!(rate > 0.0, "a run failed: its throughput is zero");
            let name = format!("{tool} clients={}", &last[3]);
            shape.insert("options", last[2].trim().to_owned());
            reading.run(&name, shape, [Figure::new(&name, rate, "MB/s")]);
            running = false;
        }
    }
    ensure!(!running, "truncated: no whole Throughput line ends the run");
    Ok(())
}
