// SPDX-License-Identifier: GPL-2.0

//! Reads `perf bench`. Its suites share lines such as `Total time`, so a figure belongs to the
//! heading above it.

use anyhow::{ensure, Result};

use super::command::with_commands;
use super::number::{decimal, number};
use super::reading::{excerpt, Better, Figure, LogLine, Reader, Reading, Shape, NEARLY_ALL};

pub const READER: Reader = Reader {
    name: "perf bench",
    starts: r"# Running '?[a-z]+/[a-z_-]+'? benchmark|# [0-9]+ groups == |# Executed [0-9]|Run summary \[PID ",
    signs: r"Total time: +[0-9]|[0-9] usecs/op|Averaged [0-9]+ |threads\)? in [0-9.,]+ ms \(\+-",
    read,
};

#[derive(Default)]
struct BenchRun {
    name: String,
    /// Which of its functions or sizes the suite has reached.
    part: String,
    shape: Shape,
    /// The seconds that it set out to run.
    planned: Option<f64>,
    /// Whether the lines that describe the load have come.
    described: bool,
    skipped: bool,
    figures: Vec<Figure>,
}

impl BenchRun {
    /// Takes a line that describes the load.
    fn describe(&mut self, line: &LogLine) -> Result<()> {
        let groups = regex!(r"^# ([0-9]+) groups == [0-9]+ (process|thread)");
        let summary = regex!(r"^Run summary \[PID [0-9]+\]: (.*?)(?: for ([0-9]+) secs)?\.?$");
        let part = regex!(concat!(
            r"^# function '([^']+)'|^[0-9]+ operations ([0-9]+ bits set of [0-9]+)|",
            r"^Number of (synthesis threads: [0-9]+)",
        ));
        if let Some(found) = line.take(groups) {
            self.name = format!("messaging {} g={}", &found[2], excerpt(&found[1]));
        } else if let Some(found) = line.take(summary) {
            let load = regex!(" ?0x[0-9a-f]+").replace_all(&found[1], "");
            self.shape.insert("load", load.into());
            self.planned = found.get(2).map(|s| number(s.as_str())).transpose()?;
        } else if let Some(found) = line.take(regex!(
            "^# (?:Executed|Created/joined|Enabled/disabled|Copying) (.+)"
        )) {
            self.shape.insert("load", found[1].to_owned());
        } else if let Some(found) = line.take(part) {
            let part = found.iter().skip(1).flatten().next();
            self.part =
                part.map_or_else(String::new, |part| format!(" {}", excerpt(part.as_str())));
        } else {
            self.skipped |= line.text.starts_with("Skipping perf bench");
            return Ok(());
        }
        self.described = true;
        Ok(())
    }

    /// The figure in a line, named by what follows the suite's name.
    fn figure(&self, line: &LogLine, reading: &mut Reading) -> Result<Option<Figure>> {
        let rate = regex!(r"^Averaged ([0-9]+) operations/sec .*total secs = ([0-9]+)");
        let wake = regex!(r"^(?:Wokeup|Requeued|Avg per-thread latency) .* in ([0-9.,]+) ms \(\+-");
        let bandwidth =
            regex!(r"^([0-9.,]+)d? (bytes|KB|MB|GB)/[sS]ec(/thread| \(with prefault\))?");
        let numa = regex!(
            r"^([^ ]+), +([0-9.,]+), +(GB/sec|secs), +(total-speed|runtime-max/thread|NUMA-convergence-latency)"
        );
        let took = regex!(r"^Average (.+?) took: ([0-9.,]+) ([um]s)");
        let total = regex!(r"^Total time: +([^ ]+) \[sec\](.*)");
        let operations = regex!(r"^Averaged ([0-9]+) ([A-Z]{3}) operations");
        let figure = |name: &str, value: &str, unit: &str| {
            Ok(Some(Figure::new(name, decimal(value)?, unit)))
        };
        if let Some(found) = line.take(total) {
            reading.check_remark(line, &found[2]);
            figure("", &found[1], "s")
        } else if let Some(found) = line.take(regex!(r"^([0-9][0-9.,' ]*) usecs/op( .*|$)")) {
            reading.check_remark(line, &found[2]);
            figure(" per op", &found[1], "us")
        } else if let Some(found) = line.take(rate) {
            let least = self.planned.map(|planned| NEARLY_ALL * planned);
            let seconds = number(&found[2])?;
            let whole = least.map_or(line.ended, |least| seconds >= least);
            ensure!(whole, "the run was stopped early, or truncated: {line}");
            figure("", &found[1], "ops/s")
        } else if let Some(found) = line.take(operations) {
            let mut done = Figure::new(format!(" {}", &found[2]), number(&found[1])?, "operations");
            done.better = Better::Higher;
            Ok(Some(done))
        } else if let Some(found) = line.take(wake) {
            figure("", &found[1], "ms")
        } else if let Some(found) = line.take(bandwidth) {
            let steps = ["GB", "MB", "KB"].iter().position(|it| *it == &found[2]);
            let value = decimal(&found[1])? / 1024f64.powi(steps.unwrap_or(3) as i32);
            let kind = found.get(3).map_or("", |kind| kind.as_str());
            Ok(Some(Figure::new(kind, value, "GB/s")))
        } else if let Some(found) = line.take(regex!(r"^([0-9.,]+) cycles/byte")) {
            figure("", &found[1], "cycles/byte")
        } else if let Some(found) = line.take(numa) {
            let unit = if &found[3] == "secs" { "s" } else { "GB/s" };
            figure(&format!(" {} {}", &found[1], &found[4]), &found[2], unit)
        } else if let Some(found) = line.take(took) {
            figure(&format!(" {}", &found[1]), &found[2], &found[3])
        } else {
            // These restate a figure, or lead up to one.
            line.take(regex!(
                r"^\[(?:Run|thread) +[0-9]+\]|^[0-9.,' ]+ (?:ops/sec|usecs/op/cpu)(?: |$)|^Total time: .* usecs"
            ));
            Ok(None)
        }
    }

    fn read(&mut self, line: &LogLine, reading: &mut Reading) -> Result<()> {
        self.describe(line)?;
        let Some(mut figure) = self.figure(line, reading)? else {
            return Ok(());
        };
        figure.name = format!("{}{}{}", self.name, self.part, figure.name);
        // Each suite gives a figure once, and messaging only its time.
        let mut recent = self.figures.iter().rev().take(4);
        let again =
            recent.any(|earlier| earlier.name == figure.name || self.name.starts_with("messaging"));
        // A total time comes first, and these suites have none.
        let untimed = regex!("^(?:futex|epoll|mem|numa|internals)/").is_match(&self.name);
        let stray = line.text.starts_with("Total time") && (untimed || !self.figures.is_empty());
        if again || stray {
            reading.pass_over(line, ", which has no heading of its own");
        } else {
            self.figures.push(figure);
        }
        Ok(())
    }

    fn finish(mut self, reading: &mut Reading) -> Result<()> {
        let name = &self.name;
        if self.figures.is_empty() {
            // These suites cannot be left without the means to run.
            let sure = regex!("^(?:messaging|sched/(?:messaging|pipe)|syscall/|futex/|epoll/)");
            ensure!(
                self.skipped || !sure.is_match(name),
                "truncated or failed: {name} has no result"
            );
            reading.caveat(format!("perf bench {name} has no result that is read"));
        } else if self.figures.iter().any(|figure| figure.value <= 0.0) {
            reading.caveat(format!(
                "not used: a figure of zero from {name}; give it more loops"
            ));
            self.figures.retain(|figure| figure.value > 0.0);
        }
        if let Some(seconds) = self.planned {
            reading.set(format!("{name}: seconds"), seconds.to_string());
        }
        reading.run(name, self.shape, self.figures);
        Ok(())
    }
}

fn read(lines: &[LogLine], reading: &mut Reading) -> Result<()> {
    let mut run: Option<BenchRun> = None;
    let program = regex!("perf[^ ]* bench (?:[a-z]+ [a-z-]+ |all )?");
    for (line, shape) in with_commands(lines, program) {
        let heading = line.take(regex!("^# Running '?([^ ']+/[^ ']+)'? benchmark"));
        // A mail may leave out the heading, and start at a line that tells the suite.
        let tells = regex!(r"^# [0-9]+ groups == |^# Executed [0-9]+ (pipe) operations");
        let told = tells
            .captures(line.text)
            .filter(|_| run.as_ref().is_none_or(|run| run.described));
        let name = match (&heading, told) {
            (Some(heading), _) => Some(&heading[1]),
            (_, Some(told)) => Some(told.get(1).map_or("sched/messaging", |_| "sched/pipe")),
            _ => None,
        };
        if let Some(name) = name {
            let name = excerpt(name);
            let next = BenchRun {
                name,
                shape,
                ..BenchRun::default()
            };
            if let Some(ended) = run.replace(next) {
                ended.finish(reading)?;
            }
        }
        if let Some(run) = &mut run {
            run.read(line, reading)?;
        }
    }
    run.map_or(Ok(()), |run| run.finish(reading))
}
