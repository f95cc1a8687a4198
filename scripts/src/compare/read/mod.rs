// SPDX-License-Identifier: GPL-2.0

//! Turns one file, of any known kind, into figures.

mod clean;
mod hackbench;
mod json;
mod pattern;
mod perf_sched;
mod schbench;
mod stress_ng;
mod tbench;
#[cfg(test)]
mod tests;

use std::{collections::BTreeMap, fs::File, io::Read, path::Path};

use anyhow::{bail, ensure, Context, Result};
use serde::{Deserialize, Serialize};

pub use pattern::Pattern;

/// The largest file that is read.
pub const MAX_BYTES: u64 = 16 << 20;

/// Which way a figure improves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Better {
    Lower,
    Higher,
}

impl Better {
    /// A rate is better higher; anything else is a cost.
    pub fn of_unit(unit: &str) -> Self {
        let rates = ["/s", "/sec", "/second", "per second", "rps"];
        if rates.iter().any(|end| unit.ends_with(end)) {
            Self::Higher
        } else {
            Self::Lower
        }
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Lower => "lower",
            Self::Higher => "higher",
        }
    }
}

/// One run's figure.
#[derive(Clone, Debug, PartialEq)]
pub struct Figure {
    pub name: String,
    pub unit: String,
    pub value: f64,
    pub better: Better,
    /// The kernel, when the file names it.
    pub kernel: Option<String>,
    /// An emulator's instruction count, which a repeat would give again.
    pub exact: bool,
    /// How many of its samples the producer flagged.
    pub disturbed: u64,
}

impl Figure {
    fn new(name: impl Into<String>, value: f64, unit: &str) -> Self {
        Self {
            name: name.into(),
            unit: unit.to_owned(),
            value,
            better: Better::of_unit(unit),
            kernel: None,
            exact: false,
            disturbed: 0,
        }
    }
}

/// What one file says.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Log {
    pub figures: Vec<Figure>,
    /// The conditions. Runs within a file can disagree, so a key can have several values.
    pub environment: BTreeMap<String, std::collections::BTreeSet<String>>,
    pub emulated: Option<bool>,
}

impl Log {
    fn push(&mut self, name: impl Into<String>, value: f64, unit: &str) {
        self.figures.push(Figure::new(name, value, unit));
    }

    fn set(&mut self, key: impl Into<String>, value: impl Into<String>) {
        let values = self.environment.entry(key.into()).or_default();
        values.insert(value.into());
    }
}

/// A regular expression that is compiled once.
macro_rules! regex {
    ($pattern:expr) => {{
        static REGEX: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
            regex::Regex::new($pattern).expect("a constant pattern is valid")
        });
        &*REGEX
    }};
}
use regex;

/// Parses a finite number.
fn number(text: &str) -> Result<f64> {
    let value = text.parse().ok().filter(|value: &f64| value.is_finite());
    value.with_context(|| format!("{:?} is not a number", excerpt(text)))
}

fn excerpt(text: &str) -> String {
    text.trim().chars().take(60).collect()
}

/// Parses a figure that a tool prints with `decimals` decimals. Fewer, at the very end of
/// `text`, mean that the file was cut inside it.
fn whole_number(figure: &str, decimals: usize, text: &str) -> Result<f64> {
    let at_end = figure.as_bytes().as_ptr_range().end == text.as_bytes().as_ptr_range().end;
    let written = figure.split_once('.').map_or(0, |(_, tail)| tail.len());
    ensure!(
        !at_end || written >= decimals,
        "truncated inside the last figure"
    );
    number(figure)
}

/// Each reader adds what it finds, and fails on output of its tool that is not whole.
type Reader = fn(&str, &mut Log) -> Result<()>;

const READERS: [(&str, Reader); 7] = [
    ("JSON", json::read),
    ("stress-ng", stress_ng::read_text),
    ("stress-ng YAML", stress_ng::read_yaml),
    ("hackbench", hackbench::read),
    ("schbench", schbench::read),
    ("tbench", tbench::read),
    ("perf sched latency", perf_sched::read),
];

fn parse_text(text: &str, pattern: Option<&Pattern>) -> Result<Log> {
    let mut log = Log::default();
    match pattern {
        Some(pattern) => pattern.read(text, &mut log)?,
        None => {
            for (kind, read) in READERS {
                read(text, &mut log).context(kind)?;
            }
        }
    }
    Ok(log)
}

/// Reads every known tool's output in `bytes`, or only what `pattern` matches.
pub fn parse(bytes: &[u8], pattern: Option<&Pattern>) -> Result<Log> {
    let text = clean::clean(bytes)?;
    ensure!(!text.trim().is_empty(), "the file is empty");
    let mut log = parse_text(&clean::without_kernel_messages(&text), pattern)?;
    if log.figures.is_empty() {
        // The output may itself have gone through the kernel's log.
        log = parse_text(&clean::without_kernel_times(&text), pattern)?;
    }
    if log.figures.is_empty() && pattern.is_some() {
        // The pattern may count on the tabs, indentation or time stamps that cleaning removes.
        log = parse_text(&String::from_utf8_lossy(bytes), pattern)?;
    }
    if !log.figures.is_empty() {
        Ok(log)
    } else if pattern.is_some() {
        bail!("nothing matches the pattern")
    } else {
        bail!(
            "unknown format: expected a result file in JSON, or the output of stress-ng, \
             hackbench, schbench, tbench, cyclictest --json or perf sched latency"
        )
    }
}

/// Reads a file or a pipe of at most [`MAX_BYTES`].
pub fn contents(path: &Path) -> Result<Vec<u8>> {
    let file = File::open(path)?;
    let mut bytes = Vec::new();
    let small = file.metadata()?.len() <= MAX_BYTES
        && file.take(MAX_BYTES + 1).read_to_end(&mut bytes)? as u64 <= MAX_BYTES;
    ensure!(small, "larger than the limit of {} MiB", MAX_BYTES >> 20);
    Ok(bytes)
}
