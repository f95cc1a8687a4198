// SPDX-License-Identifier: GPL-2.0

//! Reads hackbench: rt-tests', and the older program.

use anyhow::{bail, ensure, Result};

use super::command::with_commands;
use super::number::without_remark;
use super::reading::{excerpt, Figure, LogLine, Reader, Reading, Shape};

pub const READER: Reader = Reader {
    name: "hackbench",
    starts: r"Running in (?:process|threaded) mode|Running with [0-9]+\*[0-9]|Each sender will pass",
    signs: r"(?:^ *|[]:|>] +)Time: +[0-9]+[.,][0-9]",
    read,
};

/// The name of the run that this line starts, and the size if it gives one.
fn banner(line: &LogLine) -> Option<(String, Shape)> {
    let new = regex!(concat!(
        r"^Running in (process|threaded) mode with ([0-9]{1,9}) groups",
        r"(?: using ([0-9]{1,9} file descriptors each \(== [0-9]{1,9} tasks\)))?",
    ));
    if let Some(found) = line.take(new) {
        let size = found.get(3).map(|size| ("size", size.as_str().to_owned()));
        let name = format!("hackbench {} g={}", &found[1], &found[2]);
        return Some((name, Shape::from_iter(size)));
    }
    let old = line.take(regex!(
        r"^Running with [0-9]+\*[0-9]+ \(== ([0-9]{1,9})\) tasks"
    ))?;
    Some((format!("hackbench {} tasks", &old[1]), Shape::new()))
}

/// What follows `Time:`, unless it is a time of day or has another program's unit.
fn time<'a>(line: &LogLine<'a>) -> Option<&'a str> {
    let rest = line.text.strip_prefix("Time: ")?.trim_start();
    let foreign = regex!(r"^[^0-9]|^[0-9]+[-:/]|^[0-9.]+ *(?:[mun]s|[mun]sec|min)");
    (!foreign.is_match(rest)).then_some(rest)
}

fn read(lines: &[LogLine], reading: &mut Reading) -> Result<()> {
    let (mut name, mut shape) = ("hackbench".to_owned(), Shape::new());
    let has_banners = lines.iter().any(|line| banner(line).is_some());
    let (mut any_banner, mut running, mut just_timed) = (false, false, false);
    for (line, command) in with_commands(lines, regex!("hackbench ")) {
        let follows_a_time = std::mem::take(&mut just_timed);
        // A stopped run still prints a time: how long it had run.
        let stopped = regex!(concat!(
            r"Signal [0-9]+ caught|longjmp'ed out|sending SIGTERM to all child|",
            r"signaling [0-9]+ worker threads",
        ));
        let stop = stopped.find(line.text);
        let failed = regex!(r"\(error: |children started|No measurements");
        // Standard error can come before the banner.
        let worker = regex!("^(?:SENDER|SERVER): ");
        if worker.is_match(line.text) || (running && failed.is_match(line.text)) {
            bail!("the run failed: {line}");
        } else if stop.is_some_and(|found| running || found.start() == 0) {
            bail!("the run was stopped by a signal, so its time is no result: {line}");
        } else if let Some((next, size)) = banner(line) {
            // The older program's children print its banner again.
            let repeated = next == name && line.text.starts_with("Running with");
            ensure!(!running || repeated, "truncated: no Time before {line}");
            (name, shape, running, any_banner) = (next, size, true, true);
        } else if let Some(load) = line.take(regex!(r"^Each sender will pass (.+? bytes)")) {
            if !running && any_banner {
                bail!("a run has lost its first line, before {line}");
            }
            shape.insert("load", excerpt(&load[1]));
            running = true;
        } else if let Some(rest) = time(line) {
            // Without a banner, only the company that it keeps says whose line this is.
            let bare = regex!(r"^[0-9]+[.,][0-9]+$").is_match(without_remark(rest));
            if !running && (!bare || (has_banners && !follows_a_time)) {
                continue;
            } else if !running && (has_banners || !reading.alone) {
                reading.caveat(format!("taken as {name}, without a banner: {line}"));
            }
            let seconds = reading.figure(line, rest, 3)?;
            ensure!(seconds > 0.0, "a run took no time; give it more loops");
            // Only the command says whether it used pipes.
            shape.extend(command);
            reading.run(&name, shape.clone(), [Figure::new(&name, seconds, "s")]);
            (running, just_timed) = (false, true);
        }
    }
    ensure!(!running, "truncated: the last run has no Time line");
    Ok(())
}
