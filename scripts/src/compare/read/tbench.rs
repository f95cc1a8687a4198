// SPDX-License-Identifier: GPL-2.0

//! Reads tbench, and dbench, whose output is the same.

use anyhow::{ensure, Result};

use super::{number, regex, Log};

pub fn read(text: &str, log: &mut Log) -> Result<()> {
    let mut running = false;
    for line in text.lines() {
        let starts = |starts: &[&str]| starts.iter().any(|start| line.starts_with(start));
        if starts(&["dbench version"]) {
            ensure!(!running, "truncated: a run has no Throughput line");
            running = true;
        } else if starts(&["@W@", "@R@"]) || (line.ends_with(" ms") && line.contains(" MB/sec ")) {
            running = true;
        }
        let last = if starts(&["Throughput "]) && line.contains("MB/sec") {
            running = true;
            regex!(r"^Throughput +([^ ]+) MB/sec.*? ([0-9]+) (?:clients|procs)").captures(line)
        } else if starts(&[";"]) {
            regex!(r"^;([0-9.e+-]+);([0-9]+);[0-9]+;[0-9.]+;").captures(line)
        } else {
            None
        };
        if let Some(last) = last {
            let rate = number(&last[1])?;
            ensure!(rate > 0.0, "a run failed: its throughput is zero");
            log.push(format!("tbench clients={}", &last[2]), rate, "MB/s");
            running = false;
        }
    }
    ensure!(!running, "truncated: no whole Throughput line ends the run");
    Ok(())
}
