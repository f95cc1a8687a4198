// SPDX-License-Identifier: GPL-2.0

//! What every reader works with. Collects the runs in one file, and their caveats.

use std::collections::{BTreeMap, BTreeSet};

use ::regex::Regex;
use anyhow::{ensure, Context, Result};

pub(super) use super::line::LogLine;
pub(super) use super::log::{Better, Figure};
use super::log::{Log, CAVEATS, DOUBTS};
use super::number::{number, without_remark};
pub(super) use crate::compare::words::{excerpt, list, short_name};

/// A file gives no more caveats than this; the rest are counted.
const MOST_CAVEATS: usize = 8;

/// A run that lasts less than this share of its time was cut short.
pub const NEARLY_ALL: f64 = 0.9;

/// The settings of a run that make it one workload and not another, such as its loops.
pub type Shape = BTreeMap<&'static str, String>;

/// One kind of output.
pub struct Reader {
    pub name: &'static str,
    /// Matches words that only this tool prints, and only at the start of a line. Whatever
    /// stands before them is a prefix.
    pub starts: &'static str,
    /// Matches any other line of the tool's that must not be passed over in silence.
    pub signs: &'static str,
    /// Adds the runs that it finds, and fails on one that failed or is not whole.
    pub read: fn(&[LogLine], &mut Reading) -> Result<()>,
}

pub fn any_of<'a>(patterns: impl IntoIterator<Item = &'a str>) -> Regex {
    let patterns: Vec<_> = patterns.into_iter().filter(|p| !p.is_empty()).collect();
    Regex::new(&format!("(?m){}", patterns.join("|"))).expect("a reader's patterns are valid")
}

struct ToolRun {
    source: &'static str,
    subject: String,
    shape: Shape,
    figures: Vec<Figure>,
}

/// The values that each setting has in one boot, for each reader and subject.
pub struct Loads(BTreeMap<(&'static str, String, &'static str), BTreeSet<String>>);

impl Loads {
    pub fn of<'a>(readings: impl IntoIterator<Item = &'a Reading>) -> Self {
        let mut loads: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        for run in readings.into_iter().flat_map(|reading| &reading.runs) {
            // A run that shows no command may have had any.
            for key in run.shape.keys().copied().chain(["command", "options"]) {
                let value = run.shape.get(key).cloned().unwrap_or_default();
                let setting = (run.source, run.subject.clone(), key);
                loads.entry(setting).or_default().insert(value);
            }
        }
        Self(loads)
    }
}

#[derive(Default)]
pub struct Reading {
    /// The reader at work.
    pub source: &'static str,
    /// Whether no other tool is in the file.
    pub alone: bool,
    /// Has no figures until the end.
    pub log: Log,
    runs: Vec<ToolRun>,
    more_caveats: usize,
}

impl Reading {
    /// Adds a finished run of `subject`.
    pub fn run(&mut self, subject: &str, shape: Shape, figures: impl IntoIterator<Item = Figure>) {
        let shape = Shape::from_iter(shape.iter().map(|(&key, it)| (key, short_name(it))));
        self.runs.push(ToolRun {
            source: self.source,
            subject: subject.to_owned(),
            shape,
            figures: figures.into_iter().collect(),
        });
    }

    /// Adds figures that need no settings to tell them apart.
    pub fn add(&mut self, figures: impl IntoIterator<Item = Figure>) {
        self.run("", Shape::new(), figures);
    }

    /// Records a condition.
    pub fn set(&mut self, key: impl Into<String>, value: impl Into<String>) {
        let values = self.log.environment.entry(key.into()).or_default();
        values.insert(value.into());
    }

    /// The reader and the name of each figure.
    pub fn rows(&self) -> impl Iterator<Item = (&str, &str)> {
        let runs = self.runs.iter();
        runs.flat_map(|run| run.figures.iter().map(|it| (run.source, &*it.name)))
    }

    pub fn set_emulated(&mut self, emulated: bool) -> Result<()> {
        ensure!(
            self.log.emulated.replace(emulated) != Some(!emulated),
            "it mixes emulated and hardware results"
        );
        Ok(())
    }

    pub fn caveat(&mut self, text: impl Into<String>) {
        let text = text.into();
        let caveats = self.log.environment.entry(CAVEATS.into()).or_default();
        if caveats.len() < MOST_CAVEATS {
            caveats.insert(text);
        } else if !caveats.contains(&text) {
            self.more_caveats += 1;
        }
    }

    /// Adds a caveat with which no gate passes.
    pub fn doubt(&mut self, text: String) {
        let doubts = self.log.environment.entry(DOUBTS.into());
        doubts.or_insert_with(|| [text.clone()].into());
        self.caveat(text);
    }

    /// Says that a line was seen and not used.
    pub fn pass_over(&mut self, line: &LogLine, why: &str) {
        line.mark();
        self.doubt(format!("not used: {line}{why}"));
    }

    /// Parses the figure with which `rest`, the end of `line`, starts. People add remarks after
    /// it. Fewer than the tool's `decimals` at the very end of the file mean a cut.
    pub fn figure(&mut self, line: &LogLine, rest: &str, decimals: usize) -> Result<f64> {
        let (figure, remark) = rest.split_at(without_remark(rest).len());
        let written = figure.split_once('.').map_or(0, |(_, tail)| tail.len());
        ensure!(
            line.ended || !matches!(remark, "" | ".") || written >= decimals,
            "truncated inside the last figure"
        );
        self.check_remark(line, remark);
        line.mark();
        number(figure).with_context(|| format!("line {}", line.number))
    }

    /// Looks for a second column in what follows a figure.
    pub fn check_remark(&mut self, line: &LogLine, remark: &str) {
        let second = regex!(r"^(?: +\(.*?\))?[-=>|/,; ]+(?:[a-zA-Z]+:? +)?[0-9][0-9.]*(?:[ ,;]|$)");
        if second.is_match(remark) {
            self.doubt(format!("only the first figure is used in {line}"));
        }
    }

    /// Notes what a terminal or a shell says of a stopped program, and a cut in the last line.
    pub fn check_the_rest(&mut self, lines: &[LogLine]) {
        for line in lines.iter().filter(|line| line.tells_of_a_signal()) {
            self.doubt(format!("a program was stopped by a signal: {line}"));
        }
        let is_prompt = |text: &str| text.len() > 1 && text.ends_with(['$', '#']);
        let is_cut = |last: &&LogLine| !last.ended && !last.is_used() && !is_prompt(last.text);
        if let Some(last) = lines.last().filter(is_cut) {
            self.caveat(format!("the file may be truncated: it ends inside {last}"));
        }
    }

    /// Gives the log, and the reader of each figure. Runs of one subject that differ in a
    /// setting get that setting in their names, so that they are not averaged.
    pub fn finish(mut self, loads: &Loads) -> (Log, Vec<&'static str>) {
        let mut sources = Vec::new();
        for run in std::mem::take(&mut self.runs) {
            let mut suffix = String::new();
            // A change of unit is no change of load.
            for (key, value) in run.shape.iter().filter(|(key, _)| **key != "unit") {
                if loads.0[&(run.source, run.subject.clone(), *key)].len() > 1 {
                    suffix += &format!(" [{key} {value}]");
                }
            }
            for (key, value) in &run.shape {
                self.set(format!("{}{suffix}: {key}", run.subject), value);
            }
            for mut figure in run.figures {
                figure.name += &suffix;
                self.log.figures.push(figure);
                sources.push(run.source);
            }
        }
        if self.more_caveats > 0 {
            self.set(CAVEATS, format!("{} more caveats", self.more_caveats));
        }
        (self.log, sources)
    }
}
