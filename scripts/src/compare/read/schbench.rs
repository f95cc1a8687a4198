// SPDX-License-Identifier: GPL-2.0

//! Reads schbench, which prints its blocks at intervals and once more at the end.

use std::collections::BTreeMap;

use anyhow::{ensure, Result};

use super::{number, regex, whole_number, Log};

const PERCENTILES: [f64; 4] = [50.0, 90.0, 99.0, 99.9];

/// The latest blocks of the run being read.
#[derive(Default)]
struct Run {
    blocks: BTreeMap<&'static str, Vec<(f64, f64)>>,
    /// The block that has not yet met its closing `min=` line.
    open: Option<&'static str>,
    seconds: Option<f64>,
    /// Whether blocks have come at intervals, in which case the last may come twice.
    periodic: bool,
}

impl Run {
    /// Whether this is the newer program, which closes a run with a line of its own.
    fn is_new(&self) -> bool {
        self.blocks.keys().any(|&kind| kind != "latency")
    }

    fn finish(&mut self, log: &mut Log) -> Result<()> {
        let run = std::mem::take(self);
        ensure!(run.open.is_none(), "truncated inside a block");
        for (kind, lines) in run.blocks.iter().filter(|(&kind, _)| kind != "rps") {
            ensure!(
                lines.iter().any(|&(percentile, _)| percentile == 99.0),
                "the last {kind} block has no 99th percentile"
            );
            for (percentile, value) in lines.iter().filter(|(p, _)| PERCENTILES.contains(p)) {
                log.push(format!("schbench {kind} p{percentile}"), *value, "us");
            }
        }
        if let Some(seconds) = run.seconds {
            log.set("schbench: seconds", seconds.to_string());
        }
        Ok(())
    }
}

fn heading(line: &str) -> Option<&'static str> {
    let kinds = [
        ("Latency percentiles", "latency"),
        ("Wakeup Latencies percentiles", "wakeup"),
        ("Request Latencies percentiles", "request"),
        ("RPS percentiles", "rps"),
    ];
    let found = kinds.iter().find(|(start, _)| line.starts_with(start));
    found.map(|&(_, kind)| kind)
}

pub fn read(text: &str, log: &mut Log) -> Result<()> {
    if !text.contains(" percentiles") {
        return Ok(());
    }
    let mut run = Run::default();
    for line in text.lines().map(str::trim_end) {
        if let Some(kind) = heading(line) {
            ensure!(run.open.is_none(), "truncated inside a block");
            let seconds = regex!(r"runtime ([0-9]+) ").captures(line);
            let seconds = seconds.map(|found| number(&found[1])).transpose()?;
            // In the older program, only a clock that has started again shows a new run.
            let again = seconds < run.seconds || (seconds == run.seconds && !run.periodic);
            if kind == "latency" && again {
                run.finish(log)?;
            }
            run.periodic = run.seconds.is_some() && seconds > run.seconds;
            run.blocks.insert(kind, Vec::new());
            (run.open, run.seconds) = (Some(kind), seconds);
        } else if let Some(kind) = run.open {
            if line.starts_with("min=") {
                run.open = None;
            } else if let Some(found) = regex!(r"^\*? *([0-9.]+)th: +([^ ]+)").captures(line) {
                let entry = (number(&found[1])?, number(&found[2])?);
                run.blocks.entry(kind).or_default().push(entry);
            }
        } else if let Some(rate) = line.strip_prefix("average rps: ") {
            run.finish(log)?;
            log.push("schbench rps", whole_number(rate, 2, text)?, "requests/s");
        } else if let Some(found) = regex!(r"^avg worker transfer: ([^ ]+) ops/sec").captures(line)
        {
            run.finish(log)?;
            log.push("schbench transfer", number(&found[1])?, "ops/s");
        } else if line.starts_with("final rps goal") {
            run.finish(log)?;
        }
    }
    ensure!(!run.is_new(), "truncated: no \"average rps\" ends the run");
    run.finish(log)
}
