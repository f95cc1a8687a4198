// SPDX-License-Identifier: GPL-2.0

//! Reads schbench, which prints its blocks at intervals and once more at the end.

use std::collections::BTreeMap;

use anyhow::{ensure, Result};

use super::command::command;
use super::number::number;
use super::reading::{Figure, LogLine, Reader, Reading, Shape};

pub const READER: Reader = Reader {
    name: "schbench",
    starts: r"(?:Latency|Wakeup Latencies|Request Latencies|RPS) percentiles \(",
    signs: r"[0-9]\.[0-9]+th: |(?:^| )rps: [0-9]|avg worker transfer: ",
    read,
};

const PERCENTILES: [f64; 4] = [50.0, 90.0, 99.0, 99.9];

/// The seconds between blocks, without `-i`.
const INTERVAL: f64 = 10.0;

/// The run being read.
#[derive(Default)]
struct SchbenchRun {
    /// The latest block of each kind, as percentiles and their values.
    blocks: BTreeMap<&'static str, Vec<(f64, f64)>>,
    /// The block that has not yet met its closing `min=` line.
    open: Option<&'static str>,
    /// The time of each set of blocks, if the program prints it.
    times: Vec<f64>,
    warmed_up: bool,
    /// The arguments in the last command line.
    command: Option<String>,
}

impl SchbenchRun {
    /// Whether this is the newer program, which closes a run with a line of its own.
    fn is_new(&self) -> bool {
        self.blocks.keys().any(|&kind| kind != "latency")
    }

    fn option(&self, short: &str, long: &str) -> Option<f64> {
        let words = self.command.as_deref()?;
        let (_, rest) = words.rsplit_once(long).or(words.rsplit_once(short))?;
        regex!("[0-9]+").find(rest)?.as_str().parse().ok()
    }

    /// Whether a block at `seconds` can be this run's next. The older program marks neither
    /// the start nor the end of a run, so only its clock tells.
    fn goes_on(&self, seconds: Option<f64>, reading: &mut Reading) -> bool {
        let (Some(now), Some(&first), Some(&last)) =
            (seconds, self.times.first(), self.times.last())
        else {
            return self.is_new() && seconds.is_none();
        };
        if self.is_new() {
            return now >= last;
        }
        // The clock is read once a second, so a block can be that late.
        let near = |seconds: f64, due: f64| (due..=due + 1.0).contains(&seconds);
        let interval = self.option("-i", "--intervaltime").unwrap_or(INTERVAL);
        match self.times[..] {
            _ if now < last || now - last > first + 1.0 => false,
            // The last block can come twice.
            [.., before, _] => before < last,
            _ if now == last => false,
            _ if near(first, interval) => true,
            _ if self.command.is_none() && near(now, 2.0 * first) => {
                reading.caveat(format!(
                    "schbench's blocks at {first} and {now} s are taken as one run with -i {first}"
                ));
                true
            }
            _ => false,
        }
    }

    fn finish(&mut self, rate: Option<Figure>, reading: &mut Reading) -> Result<()> {
        let (seconds, planned) = (self.times.last().copied(), self.option("-r", "--runtime"));
        let run = std::mem::take(self);
        self.command.clone_from(&run.command);
        ensure!(run.open.is_none(), "truncated inside a block");
        if let Some(seconds) = seconds {
            reading.set("schbench: seconds", seconds.to_string());
            if let Some(planned) = planned.filter(|&planned| seconds < planned) {
                reading.caveat(format!(
                    "schbench's last block is at {seconds} s of {planned}"
                ));
            }
        }
        let mut figures = Vec::new();
        for (kind, lines) in run.blocks.iter().filter(|(&kind, _)| kind != "rps") {
            ensure!(
                lines.iter().any(|&(percentile, _)| percentile == 99.0),
                "the last {kind} block has no 99th percentile"
            );
            for (percentile, value) in lines.iter().filter(|(p, _)| PERCENTILES.contains(p)) {
                let name = format!("schbench {kind} p{percentile}");
                figures.push(Figure::new(name, *value, "us"));
            }
        }
        figures.extend(rate);
        if !figures.is_empty() {
            // How long it runs, and how often it prints, do not change the load.
            let timing = regex!(r"(?:^| )(?:-[riw]|--(?:run|interval|warmup)time)[ =]?[0-9]+");
            let load = |words: String| ("command", timing.replace_all(&words, "").trim().into());
            reading.run("schbench", Shape::from_iter(run.command.map(load)), figures);
        }
        Ok(())
    }

    /// Ends a run where there is no closing line: at the next run, or the end of the file.
    fn leave(&mut self, reading: &mut Reading) -> Result<()> {
        ensure!(!self.is_new(), "truncated: no \"average rps\" ends a run");
        self.finish(None, reading)
    }

    fn heading(&mut self, kind: &'static str, line: &LogLine, reading: &mut Reading) -> Result<()> {
        ensure!(self.open.is_none(), "truncated in a block, before {line}");
        if matches!(kind, "latency" | "wakeup") {
            let seconds = regex!(r"runtime ([0-9]+) ").captures(line.text);
            let seconds = seconds.map(|found| number(&found[1])).transpose()?;
            let same_program = self.is_new() == (kind == "wakeup");
            let goes_on =
                self.blocks.is_empty() || (same_program && self.goes_on(seconds, reading));
            if !goes_on {
                self.leave(reading)?;
            }
            self.blocks.clear();
            self.times.extend(seconds);
        }
        self.blocks.insert(kind, Vec::new());
        self.open = Some(kind);
        Ok(())
    }
}

fn read(lines: &[LogLine], reading: &mut Reading) -> Result<()> {
    let mut run = SchbenchRun::default();
    for line in lines {
        let heading = regex!("^(Latency|Wakeup Latencies|Request Latencies|RPS) percentiles");
        if let Some(found) = line.take(heading) {
            let kind = match &found[1] {
                "Latency" => "latency",
                "Wakeup Latencies" => "wakeup",
                "Request Latencies" => "request",
                _ => "rps",
            };
            run.heading(kind, line, reading)?;
        } else if let Some(kind) = run.open {
            if line.take(regex!("^(?:Over=[0-9]+, )?min=")).is_some() {
                run.open = None;
            } else if let Some(found) = line.take(regex!(r"^\*? *([0-9.]+)th: +(.+)")) {
                let entry = (number(&found[1])?, reading.figure(line, &found[2], 0)?);
                let block = run.blocks.entry(kind).or_default();
                let rising = block.last().is_none_or(|last| last.0 < entry.0);
                ensure!(rising, "two blocks are mixed at {line}");
                block.push(entry);
            }
        } else if let Some(rest) = line.text.strip_prefix("average rps: ") {
            let rate = Figure::new("schbench rps", reading.figure(line, rest, 2)?, "requests/s");
            run.finish(Some(rate), reading)?;
        } else if let Some(found) = line.take(regex!(r"^avg worker transfer: ([^ ]+) ops/sec")) {
            let rate = Figure::new("schbench transfer", number(&found[1])?, "ops/s");
            run.finish(Some(rate), reading)?;
        } else if line.take(regex!("^final rps goal")).is_some() {
            run.finish(None, reading)?;
        } else if line.take(regex!("^warmup done")).is_some() {
            if run.warmed_up {
                run.leave(reading)?;
            }
            run.warmed_up = true;
        } else if let Some(words) = command(line, regex!("schbench ")) {
            run.leave(reading)?;
            run.command = Some(words);
        } else {
            line.take(regex!("^current rps: |^sched delay: "));
        }
    }
    run.leave(reading)
}
