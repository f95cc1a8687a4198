// SPDX-License-Identifier: GPL-2.0

//! Removes what consoles, journals, editors and mail add to a log.

use std::{borrow::Cow, collections::BTreeSet};

use ::regex::Regex;
use anyhow::{ensure, Result};

use super::reading::{list, Reading};

/// No more prefixes than this are learnt from one file, and none longer than this.
const MOST_PREFIXES: usize = 8;
const LONGEST_PREFIX: usize = 200;

pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>> {
    ensure!(
        !bytes.starts_with(b"\x1f\x8b") && !bytes.starts_with(b"\xfd7zXZ"),
        "the file is compressed; unpack it first"
    );
    Ok(encoding_rs::UTF_8.decode(bytes).0)
}

/// Gives text with plain newlines and spaces, and no colours.
pub fn plain(text: &str) -> String {
    let text = regex!(r"\r+\n?").replace_all(text, "\n");
    let text = regex!(r"[\t\u{a0}]").replace_all(&text, " ");
    let text = regex!(r"[\x00\x1a\u{feff}]").replace_all(&text, "");
    if text.contains('\x1b') {
        strip_ansi_escapes::strip_str(&*text)
    } else {
        text.into_owned()
    }
}

/// Drops quoting, and dates and times from ts(1), a console server or the journal.
pub fn without_stamps(text: &str) -> String {
    let prefix = regex!(concat!(
        r"^(?:(?: *>)+ ?)?",
        r"(?:\[?(?:[0-9]{4}-[0-9]{2}-[0-9]{2}[T ]|[A-Z][a-z]{2} [ 0-9][0-9] )?",
        r"[0-9]{2}:[0-9]{2}:[0-9]{2}(?:[.,][0-9]+)?(?:Z|[+-][0-9:]{4,5})?\]? ",
        r"(?:[!-~]+ [!-~]+\[[0-9]+\]: ?)?)?",
    ));
    let mut out = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        let marked = line.bytes().take(16).any(|b| b == b'>' || b == b':');
        let found = marked.then(|| prefix.find(line)).flatten();
        out += &line[found.map_or(0, |found| found.end())..];
    }
    out
}

/// Splits a line at a printk time stamp, with the caller of CONFIG_PRINTK_CALLER or a service.
fn kernel_message(line: &str) -> Option<(&str, &str)> {
    let stamp = regex!(r"\[ *[0-9]+\.[0-9]{6}\](?:\[ *[TC][0-9]+\])?(?: *[!-~]+\[[0-9]+\]:)? ?");
    let found = stamp.find(line)?;
    let before = &line[..found.start()];
    let is_json = before.trim_end().ends_with("\":") && !found.as_str().starts_with("[ ");
    (!is_json).then_some((before, &line[found.end()..]))
}

/// Drops kernel messages, and rejoins a line that one split. With `keep_text`, a message that
/// has its line to itself loses only its time. `filler` stands for each line that is gone.
pub fn without_kernel_messages(text: &str, keep_text: bool, filler: &str) -> String {
    let mut out = String::with_capacity(text.len());
    let mut gone = 0;
    for line in text.split_inclusive('\n') {
        let alone = |before: &str| before.trim().is_empty() || before.ends_with("kernel: ");
        match kernel_message(line) {
            None => out += line,
            Some((before, message)) if keep_text && alone(before) => out += message,
            Some((before, _)) => {
                out += before;
                gone += 1;
            }
        }
        if out.is_empty() || out.ends_with('\n') {
            out += &filler.repeat(std::mem::take(&mut gone));
        }
    }
    out
}

/// A prefix without its spaces, and with `0` for each number, since those vary by line.
fn outline(prefix: &str) -> String {
    regex!("[0-9]+").replace_all(prefix, "0").replace(' ', "")
}

/// Removes the start of `line`, if it has this outline.
fn strip<'a>(line: &'a str, outline: &str) -> Option<&'a str> {
    outline.chars().try_fold(line, |rest, expected| {
        let rest = rest.trim_start_matches(' ');
        match expected {
            '0' => Some(rest.trim_start_matches(|c: char| c.is_ascii_digit()))
                .filter(|after| after.len() < rest.len()),
            _ => rest.strip_prefix(expected),
        }
    })
}

/// The words by which the readers know their tools.
pub struct Landmarks {
    /// What only starts a line.
    pub starts: Regex,
    /// For each reader, what shows that its tool is in a text.
    pub traces: Vec<Regex>,
}

impl Landmarks {
    fn has_trace(&self, text: &str) -> bool {
        self.traces.iter().any(|trace| trace.is_match(text))
    }

    /// Learns any other prefixes from the lines whose true start is known, and drops them.
    fn without_prefixes(&self, text: String, reading: &mut Reading) -> String {
        let learn = |line: &str| {
            let prefix = &line[..self.starts.find(line)?.start()];
            // A quote or a brace before them puts the words inside a JSON document.
            (prefix.len() <= LONGEST_PREFIX && !prefix.contains(['"', '{']))
                .then(|| outline(prefix))
        };
        let outlines = BTreeSet::from_iter(text.lines().filter_map(learn));
        if outlines.iter().all(String::is_empty) {
            return text;
        }
        // One that extends another comes first.
        let known: Vec<_> = outlines.iter().rev().take(MOST_PREFIXES).collect();
        let mut bare = None;
        let stripped = text.split_inclusive('\n').map(|line| {
            let found = known.iter().find_map(|outline| strip(line, outline));
            if found.is_none() && self.has_trace(line) {
                bare = Some("");
            }
            found.unwrap_or(line)
        });
        let stripped = stripped.collect();
        let all = BTreeSet::from_iter(outlines.iter().map(String::as_str).chain(bare));
        if all.len() > 1 {
            let shown = list(all.iter().map(|outline| format!("{outline:?}")));
            reading.caveat(format!("different prefixes are read as one boot: {shown}"));
        }
        stripped
    }

    /// Gives what the tools printed, with each line at its number in the file.
    pub fn unwrap(&self, text: &str, reading: &mut Reading) -> String {
        let quoted = text.lines().filter(|line| self.starts.is_match(line));
        let depths = BTreeSet::from_iter(quoted.map(|it| regex!("[^ >].*| ").replace_all(it, "")));
        let twice = |line: &str, trace: &Regex| {
            let mut found = trace.find_iter(line).map(|found| outline(found.as_str()));
            // JSON documents can share a line.
            let first = found.next().filter(|first| !first.contains('"'));
            first.is_some_and(|first| found.any(|next| next == first))
        };
        let has_two = |line| self.traces.iter().any(|trace| twice(line, trace));
        if let Some(at) = text.lines().position(has_two).map(|i| i + 1) {
            reading.doubt(format!("runs stand side by side at line {at}; one is used"));
        }
        if depths.len() > 1 {
            reading.caveat("runs that are quoted to different depths are read as one boot");
        }
        let text = without_stamps(text);
        // A tool's output may itself have gone through the kernel's log.
        let messages = text.split_inclusive('\n').filter_map(kernel_message);
        let messages: String = messages.map(|(_, message)| message).collect();
        let keep_text = self.has_trace(&messages);
        self.without_prefixes(without_kernel_messages(&text, keep_text, "\n"), reading)
    }
}
