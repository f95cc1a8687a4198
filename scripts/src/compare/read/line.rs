// SPDX-License-Identifier: GPL-2.0

//! A line of a cleaned log.

use std::{cell::Cell, fmt};

use ::regex::{Captures, Regex};

use crate::compare::words::excerpt;

/// A line that is not blank.
pub struct LogLine<'a> {
    /// Without the spaces around it.
    pub text: &'a str,
    pub number: usize,
    pub indent: usize,
    /// Whether a newline follows. Without one, the file may have been cut here.
    pub ended: bool,
    used: Cell<bool>,
}

pub fn split(text: &str) -> Vec<LogLine<'_>> {
    let lines = text.split_inclusive('\n').zip(1..);
    let lines = lines.map(|(line, number)| LogLine {
        text: line.trim(),
        number,
        indent: line.len() - line.trim_start_matches(' ').len(),
        ended: line.ends_with('\n'),
        used: Cell::new(false),
    });
    lines.filter(|line| !line.text.is_empty()).collect()
}

impl<'a> LogLine<'a> {
    /// Records that a reader has accounted for the line.
    pub fn mark(&self) {
        self.used.set(true);
    }

    pub fn is_used(&self) -> bool {
        self.used.get()
    }

    /// Matches the line, and marks it if it matches.
    pub fn take(&self, regex: &Regex) -> Option<Captures<'a>> {
        regex.captures(self.text).inspect(|_| self.mark())
    }

    /// Whether a terminal, a shell or perf says here that a program died of a signal.
    pub fn tells_of_a_signal(&self) -> bool {
        regex!(concat!(
            r"^\^C|(?:^|^[^ ]+: |: line [0-9]+: +[0-9]+ )(?:Terminated|Killed|Interrupt|Hangup|",
            r"Aborted|Segmentation fault|Bus error|Illegal instruction)(?:$|  | \(core)",
        ))
        .is_match(self.text)
    }

    /// Whether it tells of a failure, and does not only count none.
    pub fn tells_of_a_failure(&self) -> bool {
        let text = regex!(r"(?i)\b(?:0|no) (?:error|fail)|\b[a-z]+ 0,").replace_all(self.text, "");
        let failure = regex!(concat!(
            r"(?i)\b(?:error|fatal|fail(?:ed|ure)?|aborted|incomplete|timed out)\b[^0-9]*$|",
            r"\b(?:err|errors?|fatal|failed|failures?|aborted)\b[^0-9]*[1-9]|[0-9] (?:errors|failures)|",
            r"non-zero (?:exit|status)|non-2xx|[:=] *-?(?:nan|inf)\b",
        ));
        failure.is_match(&text)
    }

    /// Whether it holds a time or a rate, or ends in a named figure, and is no shell's line.
    pub fn has_a_figure(&self) -> bool {
        let figure = regex!(concat!(
            r"[0-9]\.[0-9]+ ?[mun]?s(?:ec|econd)?s?(?:$|[^a-z])|(?:^|[:=] *)[0-9]+\.[0-9]+(?:$| )|",
            r"[0-9] ?[a-zA-Z]*(?:/s| per s)(?:ec|econd)?(?:$|[^a-z])|(?:IOPS|[tqr]ps) ?[:=] *[0-9]",
        ));
        figure.is_match(self.text) && !regex!(r"[$#] |(?i:version|release)").is_match(self.text)
    }
}

/// Quotes the line for a message.
impl fmt::Display for LogLine<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}, {:?}", self.number, excerpt(self.text))
    }
}
