// SPDX-License-Identifier: GPL-2.0

//! Reads stress-ng's messages. Old releases print the table after "run completed", and new
//! ones before, so a run lasts until the next one starts.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{bail, ensure, Result};

use super::command::with_commands;
use super::number::{number, seconds_in};
use super::reading::{excerpt, list, Figure, LogLine, Reader, Reading, Shape, NEARLY_ALL};

pub const READER: Reader = Reader {
    name: "stress-ng",
    starts: concat!(
        r"stress-ng[a-z0-9_.-]*: (?:[0-9:.]+ )?[a-z]+: +\[[0-9]+\]|",
        r"(?:[a-z]+: +\[[0-9]+\] )?(?:dispatching hogs:|stressor +bogo ops)",
    ),
    signs: r"[a-z0-9] +[0-9]+(?: +[0-9]+\.[0-9]{2}){5}",
    read,
};

/// Adds a stressor's rate.
pub fn add(stressor: &str, rate: f64, shape: Shape, reading: &mut Reading) {
    let name = format!("stress-ng {stressor}");
    reading.run(&name, shape, [Figure::new(&name, rate, "bogo-ops/s")]);
}

/// Accounts for a stressor that did nothing, and did not say why. One that skips itself leaves
/// long before the others.
pub fn left_at_once(name: &str, seconds: f64, longest: f64, reading: &mut Reading) -> Result<()> {
    ensure!(
        seconds < longest / 2.0,
        "the run failed: {name} did no operations"
    );
    reading.caveat(format!(
        "not used: stress-ng {name}, which skipped itself or failed"
    ));
    Ok(())
}

/// Drops the options that say how long to run and what to print.
fn load(arguments: &str) -> String {
    let others = regex!(concat!(
        r"(?:^| )(?:(?:-[tY]|--timeout)[ =]?[^ -][^ ]*|",
        r"-[Mv]\b|--(?:metrics|times|verbose|log-brief|std)[a-z-]*)",
    ));
    others.replace_all(arguments, "").trim().to_owned()
}

/// Splits a line into its level and its message. `--log-brief` prints no level.
fn message<'a>(line: &LogLine<'a>) -> (&'a str, &'a str) {
    let head = regex!(concat!(
        r"^(?:stress-ng[a-z0-9_.-]*: )?(?:[0-9:.]+ )?",
        r"(info|metrc|warn|error|fail|debug): +\[[0-9]+\] *",
    ));
    match line.take(head).map(|found| found.extract()) {
        Some((head, [level])) => (level, &line.text[head.len()..]),
        None => ("", line.text),
    }
}

/// The stressors that a message is about.
fn subjects(message: &str) -> impl Iterator<Item = String> + '_ {
    let name = regex!(concat!(
        r"^(?:stress-ng-)?([a-z0-9_-]+)(?::| stressor| instance)|",
        r"\((?:stress-ng-)?([a-z][a-z0-9_-]*)\)|([a-z0-9_-]+) \([0-9]+\)",
    ));
    let names = name.captures_iter(message).map(|found| found.extract());
    names.map(|(_, [name])| name.replace('_', "-"))
}

/// Parses "90 second (1 min, 30.00 secs)" or "1 min, 30 secs".
fn seconds(time: &str) -> Result<f64> {
    let parts = regex!("([0-9.]+) (sec|min|hour|day)");
    let parts = parts.captures_iter(time.split('(').next().unwrap_or(time));
    let in_seconds =
        |part: ::regex::Captures| Ok(number(&part[1])? * seconds_in(&part[2]).unwrap_or(1.0));
    parts.map(in_seconds).sum()
}

struct Metrics<'a> {
    stressor: &'a str,
    operations: f64,
    seconds: f64,
    rate: f64,
}

#[derive(Default)]
struct StressRun<'a> {
    /// The seconds that each stressor was given.
    planned: Option<f64>,
    /// The options in the command line that choose the load.
    command: Shape,
    /// The instances of each stressor.
    dispatched: BTreeMap<&'a str, &'a str>,
    /// Whether its lines have no level, so that only their place tells them from others.
    brief: bool,
    has_table: bool,
    in_table: bool,
    completed: bool,
    rows: Vec<Metrics<'a>>,
    /// The stressors that skipped themselves, and those whose figures it disowns.
    skipped: BTreeSet<String>,
    flagged: BTreeSet<String>,
}

impl<'a> StressRun<'a> {
    fn finish(&mut self, reading: &mut Reading) -> Result<()> {
        let run = std::mem::take(self);
        let among = |names: &BTreeSet<String>, name: &str| names.contains(&name.replace('_', "-"));
        let reported: BTreeSet<_> = run.rows.iter().map(|row| row.stressor).collect();
        let explained = |name: &str| among(&run.skipped, name) || among(&run.flagged, name);
        let lost = run.dispatched.keys().copied();
        let lost = Vec::from_iter(lost.filter(|name| !reported.contains(name) && !explained(name)));
        if !lost.is_empty() {
            let lost = format!("no figures for {}", list(lost));
            let why = ": truncated, or run without --metrics";
            ensure!(
                run.completed && !(run.has_table && run.in_table),
                "{lost}{why}"
            );
            let why = if run.has_table { "" } else { why };
            reading.caveat(format!("stress-ng has {lost}{why}"));
        }
        if !run.dispatched.is_empty() && !run.completed {
            reading.caveat("stress-ng may be truncated: it does not say that its run completed");
        }
        let longest = run.rows.iter().map(|row| row.seconds).fold(0.0, f64::max);
        let trusted = |row: &&Metrics| !among(&run.flagged, row.stressor);
        for row in run.rows.iter().filter(trusted) {
            let name = excerpt(row.stressor);
            if row.operations == 0.0 || row.rate == 0.0 {
                if !among(&run.skipped, &name) {
                    left_at_once(&name, row.seconds, longest, reading)?;
                }
                continue;
            }
            if let Some(planned) = run.planned.filter(|time| row.seconds < NEARLY_ALL * time) {
                let time = format!("{} s of {planned}", row.seconds);
                reading.caveat(format!("stress-ng {name} stopped after {time}"));
            }
            let mut shape = run.command.clone();
            let instances = run.dispatched.get(row.stressor);
            shape.extend(instances.map(|&count| ("instances", count.to_owned())));
            add(&name, row.rate, shape, reading);
        }
        Ok(())
    }

    /// Takes a line of the table: the name, operations, three times, and then the rates in real
    /// time and in CPU time.
    fn row(&mut self, line: &LogLine, level: &str, message: &'a str) -> Result<bool> {
        let row = regex!(concat!(
            r"^([a-zA-Z0-9_-]+) +([0-9]+) +([0-9]+[.,][^ ]+)(?: +[0-9]+[.,][^ ]+){2}",
            r" +([0-9][^ ]*) +[0-9]",
        ));
        let found = row.captures(message).map(|found| found.extract().1);
        let Some([stressor, operations, seconds, rate]) = found else {
            let part = regex!(r"^[a-zA-Z0-9_-]+ +[0-9]+(?: +[0-9][0-9.e+]*){0,4}$");
            let cut = self.in_table && !level.is_empty() && part.is_match(message);
            ensure!(!cut, "truncated or wrapped: {line}");
            return Ok(false);
        };
        let expected = self.dispatched.is_empty() || self.dispatched.contains_key(stressor);
        if level.is_empty() && !(self.brief && self.in_table && expected) {
            return Ok(false);
        }
        line.mark();
        self.rows.push(Metrics {
            stressor,
            operations: number(operations)?,
            seconds: number(seconds)?,
            rate: number(rate)?,
        });
        Ok(true)
    }

    /// Takes what it says of how the run went.
    fn notice(&mut self, line: &LogLine, reading: &mut Reading) -> Result<()> {
        let (level, message) = message(line);
        let disowned =
            regex!("finished prematurely|untrustworthy|terminated (?:on|with)|killed by|aborted");
        let skip = regex!("skipp(?:ing|ed)|not implemented|out of system resources");
        let quoted = || format!("line {}: {:?}", line.number, excerpt(message));
        let mut note = |names: &mut BTreeSet<String>, what: &str| {
            // Every instance says the same.
            let (before, mut named) = (names.len(), subjects(message).peekable());
            let anonymous = named.peek().is_none();
            names.extend(named);
            if anonymous || names.len() > before {
                reading.caveat(format!("{what}, {}", quoted()));
            }
        };
        if level == "fail" || regex!("^unsuccessful run|^failed: [1-9]").is_match(message) {
            bail!("the run failed, {}", quoted());
        } else if level == "debug" || regex!("^[a-z ]+: 0$").is_match(message) {
            line.mark();
        } else if message.starts_with("successful run completed") {
            (self.completed, self.in_table) = (true, false);
            line.mark();
        } else if regex!("^miscellaneous metrics| mean of [0-9]").is_match(message) {
            self.in_table = false;
            line.mark();
        } else if skip.is_match(message) {
            note(&mut self.skipped, "stress-ng skipped work");
        } else if disowned.is_match(message) {
            note(
                &mut self.flagged,
                "not used: a stressor that stress-ng flags",
            );
        } else if matches!(level, "warn" | "error") {
            note(&mut BTreeSet::new(), "stress-ng warns");
        }
        Ok(())
    }
}

fn read(lines: &[LogLine], reading: &mut Reading) -> Result<()> {
    let mut run = StressRun::default();
    let (mut any_message, mut any_run, mut any_table) = (false, false, false);
    for (line, command) in with_commands(lines, regex!("stress-ng ")) {
        let (level, message) = message(line);
        any_message |= !level.is_empty();
        any_run |= !run.dispatched.is_empty();
        let timeout = regex!("^(setting|defaulting) to a (.*) run per stressor");
        if let Some(found) = timeout.captures(message) {
            run.finish(reading)?;
            let seconds = seconds(&found[2])?;
            reading.set("stress-ng: time", format!("{seconds} s"));
            run.planned = (&found[1] == "setting").then_some(seconds);
        } else if let Some(hogs) = message.strip_prefix("dispatching hogs:") {
            if !run.dispatched.is_empty() || !run.rows.is_empty() {
                run.finish(reading)?;
            }
            let hogs = hogs.split(',').filter_map(|hog| hog.trim().split_once(' '));
            run.dispatched = hogs.map(|(count, name)| (name, count)).collect();
            run.brief = level.is_empty();
            run.command = Shape::from_iter(command.iter().map(|(&key, it)| (key, load(it))));
        } else if regex!("^stressor +bogo ops").is_match(message) {
            if !run.rows.is_empty() {
                run.finish(reading)?;
            }
            (run.has_table, run.in_table, any_table) = (true, true, true);
            run.brief = level.is_empty();
            match level {
                "info" => reading.set("stress-ng version, by its log", "older (info:)"),
                "metrc" => reading.set("stress-ng version, by its log", "newer (metrc:)"),
                _ => {}
            }
        } else {
            if run.row(line, level, message)? {
                any_table = true;
            } else if !level.is_empty() || (run.brief && !run.completed) {
                run.notice(line, reading)?;
            }
            continue;
        }
        line.mark();
    }
    run.finish(reading)?;
    if any_message && !any_table && !any_run {
        reading.caveat("stress-ng has no table: truncated, or run without --metrics");
    }
    Ok(())
}
