// SPDX-License-Identifier: GPL-2.0

//! Turns one file, of any known kind, into figures.
//!
//! Each reader follows its tool's runs from start to end, and marks the lines that it accounts
//! for. A line that looks like a tool's and is left unmarked becomes a caveat.

mod clean;
mod command;
mod cyclictest;
mod hackbench;
mod json;
mod line;
mod log;
mod module;
mod number;
mod pattern;
mod perf_bench;
mod perf_sched;
mod perf_stat;
mod reading;
mod schbench;
mod selftests;
mod stress_ng;
mod stress_ng_yaml;
mod tbench;
#[cfg(test)]
pub(super) mod tests;

use std::{fs::File, path::Path, sync::LazyLock};

use anyhow::{ensure, Context, Result};

use super::words::list;
use clean::Landmarks;
pub use log::{Better, Figure, Log, CAVEATS};
pub(super) use log::{DOUBTS, UNDIRECTED};
pub(super) use number::{rounded, seconds_in};
pub use pattern::Pattern;
use reading::{any_of, Reader};
pub(super) use reading::{Loads, Reading};

/// The largest file that is read.
pub const MAX_BYTES: u64 = 16 << 20;

const READERS: &[Reader] = &[
    json::READER,
    module::READER,
    stress_ng::READER,
    stress_ng_yaml::READER,
    hackbench::READER,
    perf_bench::READER,
    schbench::READER,
    tbench::READER,
    perf_sched::READER,
    perf_stat::READER,
    selftests::NULL_SYSCALL,
    selftests::CONTEXT_SWITCH,
];

static LANDMARKS: LazyLock<Landmarks> = LazyLock::new(|| Landmarks {
    starts: any_of(READERS.iter().map(|it| it.starts)),
    traces: Vec::from_iter(READERS.iter().map(|it| any_of([it.starts, it.signs]))),
});

fn read_tools(text: &str) -> Result<Reading> {
    let mut reading = Reading::default();
    let text = LANDMARKS.unwrap(text, &mut reading);
    let lines = line::split(&text);
    let present = READERS.iter().zip(&LANDMARKS.traces);
    let present: Vec<_> = present.filter(|(_, trace)| trace.is_match(&text)).collect();
    ensure!(
        !present.is_empty(),
        "unknown format: expected one of {}, cyclictest --json; --pattern reads any other tool",
        Vec::from_iter(READERS.iter().map(|reader| reader.name)).join(", ")
    );
    reading.alone = present.len() == 1;
    for (reader, _) in &present {
        reading.source = reader.name;
        (reader.read)(&lines, &mut reading).context(reader.name)?;
    }
    for line in lines.iter().filter(|line| !line.is_used()) {
        if present.iter().any(|(_, trace)| trace.is_match(line.text)) {
            reading.pass_over(line, "");
        }
    }
    reading.check_the_rest(&lines);
    let others = Vec::from_iter(lines.iter().filter(|it| !it.is_used() && it.has_a_figure()));
    if !others.is_empty() {
        let numbers = list(others.iter().map(|line| line.number.to_string()));
        reading.caveat(format!(
            "line {numbers}: figures of no known tool; try --pattern"
        ));
    }
    Ok(reading)
}

/// Finds the runs in `bytes`.
pub(super) fn runs(bytes: &[u8], pattern: Option<&Pattern>) -> Result<Reading> {
    let raw = clean::decode(bytes)?;
    let text = clean::plain(&raw);
    ensure!(!text.trim().is_empty(), "the file is empty");
    let mut reading = match pattern {
        Some(pattern) => pattern.read(&text, &raw)?,
        None => read_tools(&text)?,
    };
    let boot = regex!(r"(?i-u)\bboot[-_ ]?id[:=\s]+([0-9a-f-]{32,36})\b").captures(&text);
    boot.inspect(|id| reading.set("boot_id", &id[1]));
    let caveats = reading.log.environment.get(CAVEATS).into_iter().flatten();
    ensure!(reading.rows().count() > 0, "no figures: {}", list(caveats));
    Ok(reading)
}

/// Reads every known tool's output in `bytes`, or only what `pattern` matches.
pub fn parse(bytes: &[u8], pattern: Option<&Pattern>) -> Result<Log> {
    let reading = runs(bytes, pattern)?;
    let loads = Loads::of([&reading]);
    Ok(reading.finish(&loads).0)
}

/// Reads a file or a pipe of at most [`MAX_BYTES`].
pub fn contents(path: &Path) -> Result<Vec<u8>> {
    Ok(crate::host::read_at_most(
        File::open(path)?,
        MAX_BYTES >> 20,
    )?)
}
