// SPDX-License-Identifier: GPL-2.0

//! Reads the documents that stress-ng writes with `--yaml`.

use std::collections::BTreeSet;

use anyhow::{bail, ensure, Context, Result};
use yaml_rust2::parser::{Event, Parser};

use super::number::{number, without_remark};
use super::reading::{excerpt, LogLine, Reader, Reading, Shape, NEARLY_ALL};
use super::stress_ng;

pub const READER: Reader = Reader {
    name: "stress-ng YAML",
    starts: "stress-ng-version: |- stressor: ",
    signs: "system-info:|bogo-ops-per-second-real-time",
    read,
};

const RATE: &str = "bogo-ops-per-second-real-time";

/// A mapping or a sequence, with those of its fields that are scalars.
#[derive(Default)]
struct YamlNode {
    /// The key that it is under, or that its sequence is under.
    under: String,
    depth: usize,
    line: usize,
    is_mapping: bool,
    fields: Vec<(String, String)>,
    /// The key whose value comes next.
    key: Option<String>,
}

impl YamlNode {
    fn text(&self, key: &str) -> Option<&str> {
        let found = self.fields.iter().find(|(name, _)| name == key);
        found.map(|(_, value)| value.as_str())
    }

    fn number(&self, key: &str) -> Result<Option<f64>> {
        let figure = |text| number(without_remark(text));
        let value = self.text(key).map(figure).transpose();
        value.with_context(|| format!("{key}, in the entry at line {}", self.line))
    }
}

/// Every mapping, each after those within it. This takes the parser's events, because its tree
/// refuses a repeated key, and stress-ng repeats keys when it cuts long ones short.
fn mappings(lines: &[&LogLine]) -> Result<Vec<YamlNode>> {
    let indent = |line: &LogLine| match is_flat(lines) {
        true if line.text.starts_with("- ") || line.text.ends_with(':') => 0,
        true => 2,
        false => line.indent.saturating_sub(lines[0].indent),
    };
    let indented = |line: &&LogLine| " ".repeat(indent(line)) + line.text + "\n";
    let text: String = lines.iter().map(indented).collect();
    let in_file = |line: usize| lines[line.clamp(1, lines.len()) - 1];
    let mut parser = Parser::new_from_str(&text);
    let (mut open, mut closed) = (Vec::<YamlNode>::new(), Vec::new());
    loop {
        let (event, at) = match parser.next_token() {
            Ok(next) => next,
            Err(err) => bail!(
                "{}, at {}; check its quotes and its indentation, which may have no tabs",
                err.info(),
                in_file(err.marker().line())
            ),
        };
        match event {
            Event::StreamEnd => return Ok(closed),
            Event::MappingStart(..) | Event::SequenceStart(..) => {
                let under = open
                    .last_mut()
                    .map(|it| it.key.take().unwrap_or_else(|| it.under.clone()));
                open.push(YamlNode {
                    under: excerpt(&under.unwrap_or_default()),
                    depth: open.len(),
                    line: in_file(at.line()).number,
                    is_mapping: matches!(event, Event::MappingStart(..)),
                    ..YamlNode::default()
                });
            }
            Event::MappingEnd | Event::SequenceEnd => {
                closed.extend(open.pop().filter(|it| it.is_mapping))
            }
            Event::Scalar(text, ..) => match open.last_mut().filter(|it| it.is_mapping) {
                Some(node) if node.key.is_none() => node.key = Some(text),
                Some(node) => node.fields.extend(node.key.take().map(|key| (key, text))),
                None => {}
            },
            _ => {}
        }
    }
}

fn document(lines: &[&LogLine], reading: &mut Reading) -> Result<()> {
    let nodes = mappings(lines)?;
    let mut longest = 0f64;
    for node in &nodes {
        longest = longest.max(node.number("wall-clock-time")?.unwrap_or(0.0));
    }
    let (mut found, mut shortest, mut instances) = (BTreeSet::new(), longest, 0);
    for node in &nodes {
        if node.under == "system-info" {
            let kept = regex!("^(?:release|hostname|machine|cpus-online|pagesize|uptime|epoch-secs|stress-ng-version)$");
            for (key, value) in node.fields.iter().filter(|(key, _)| kept.is_match(key)) {
                reading.set(key.replace("-version", " version"), value);
            }
        }
        // A stressor's instances come just before it.
        let seconds = node.number("wall-clock-time")?;
        shortest = shortest.min(seconds.unwrap_or(longest));
        instances += u32::from(node.text("instance").is_some());
        // Other sections, such as perfstats, list the stressors again.
        let measured = node.under == "metrics" || (node.depth <= 2 && node.text(RATE).is_some());
        let Some(name) = node.text("stressor").filter(|_| measured).map(excerpt) else {
            continue;
        };
        let rate = node.number(RATE)?;
        let rate = rate.with_context(|| format!("{name}, at line {}, has no {RATE}", node.line))?;
        let shortest = std::mem::replace(&mut shortest, longest);
        let listed = Some(std::mem::take(&mut instances)).filter(|&count| count > 0);
        found.insert(name.clone());
        if rate <= 0.0 || node.number("bogo-ops")? == Some(0.0) {
            stress_ng::left_at_once(&name, shortest, longest, reading)?;
            continue;
        } else if shortest < NEARLY_ALL * longest {
            reading.caveat(format!(
                "stress-ng {name} may have finished prematurely: after {shortest:.2} s of {longest:.2}"
            ));
        }
        // The share of a CPU that it gives is for each instance.
        let field = |key| node.number(key).ok().flatten();
        let implied = || {
            let busy = 100.0 * (field("user-time")? + field("system-time")?) / seconds?;
            let count = busy / field("cpu-usage-per-instance")?;
            ((count.round() / count - 1.0).abs() < 1e-3).then_some(count.round() as u32)
        };
        let count = listed
            .or_else(implied)
            .map(|it| ("instances", it.to_string()));
        stress_ng::add(&name, rate, Shape::from_iter(count), reading);
    }
    ensure!(!found.is_empty(), "no figures: run with --metrics");
    let named = nodes.iter().filter_map(|node| node.text("stressor"));
    for name in named.map(excerpt).filter(|name| !found.contains(name)) {
        reading.caveat(format!("stress-ng has no figures for {name}"));
    }
    reading.set("stress-ng: seconds", format!("{longest:.2}"));
    Ok(())
}

/// Whether a field is the document's, and not a console's line among those that are `open`.
fn belongs(field: &LogLine, open: &[&LogLine]) -> bool {
    field.indent > open[0].indent || field.text.starts_with("- ") || is_flat(open)
}

/// Whether a document has lost its indentation, as it does when pasted from a web page.
fn is_flat(lines: &[&LogLine]) -> bool {
    let mut start = lines.iter().take(3);
    start.all(|line| line.indent == lines[0].indent)
}

/// Finds the documents among a console's other lines.
fn read(lines: &[LogLine], reading: &mut Reading) -> Result<()> {
    let mut open: Vec<&LogLine> = Vec::new();
    let mut whole = false;
    for line in lines {
        let section = regex!("^[a-z][a-z_-]*:$").is_match(line.text);
        let field = regex!("^(?:- +)?[a-zA-Z0-9][^ :]*(?: [^ :]+)*:(?: |$)").is_match(line.text);
        if line.text == "system-info:" {
            ensure!(open.is_empty(), "truncated: no \"...\" before {line}");
            whole = true;
        } else if open.is_empty() {
            if line.text != "metrics:" && !line.text.starts_with("- stressor: ") {
                continue;
            }
            whole = false;
        } else if line.text == "..." {
            line.mark();
            document(&std::mem::take(&mut open), reading)?;
            continue;
        } else if !(section || (field && belongs(line, &open))) {
            continue;
        }
        line.mark();
        open.push(line);
    }
    match open.last() {
        // An excerpt need not be closed, but its last figure must be whole.
        Some(last) if whole || !last.ended => bail!("truncated: no closing \"...\" line"),
        Some(_) => document(&open, reading),
        None => Ok(()),
    }
}
