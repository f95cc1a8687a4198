// SPDX-License-Identifier: GPL-2.0

//! Everything that the lab says on standard error: messages, and the progress of long steps.

use std::{
    fmt::Display,
    io::{stderr, IsTerminal, Write},
    sync::LazyLock,
    time::{Duration, Instant},
};

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use super::{elide, printable};

/// A message loses the middle of a longer line, in characters, and any lines beyond these.
const LONGEST_LINE: usize = 1000;
const MOST_LINES: usize = 200;

const PLAIN_INTERVAL: Duration = Duration::from_secs(30);

static SPINNERS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Prints a message, which may quote any input.
pub fn note(message: impl Display) {
    let message = tame(&message.to_string());
    // A message that nobody can read is no reason to fail.
    SPINNERS.suspend(|| drop(writeln!(stderr(), "lab: {message}")));
}

fn tame(message: &str) -> String {
    let mut lines = Vec::from_iter(message.lines());
    if lines.len() > MOST_LINES {
        lines.splice(MOST_LINES / 2..lines.len() - MOST_LINES / 2, [".."]);
    }
    let line = |line| printable(&elide(line, LONGEST_LINE));
    Vec::from_iter(lines.into_iter().map(line)).join("\n")
}

/// A step that may take long. It leaves the screen when dropped.
pub struct Progress {
    what: String,
    spinner: Option<ProgressBar>,
    start: Instant,
    last_line: Instant,
}

impl Progress {
    pub fn new(what: &str) -> Self {
        let spinner = stderr().is_terminal().then(|| {
            let style = ProgressStyle::with_template("{spinner} {prefix} [{elapsed}] {wide_msg}")
                .expect("the template is valid");
            let spinner = SPINNERS.add(ProgressBar::new_spinner().with_style(style));
            spinner.set_prefix(printable(what));
            spinner.enable_steady_tick(Duration::from_millis(250));
            spinner
        });
        Self {
            what: what.to_owned(),
            spinner,
            start: Instant::now(),
            last_line: Instant::now(),
        }
    }

    /// Says how far the step has come.
    pub fn update(&mut self, detail: &str) {
        if let Some(spinner) = &self.spinner {
            spinner.set_message(printable(detail));
        } else if self.last_line.elapsed() >= PLAIN_INTERVAL {
            self.last_line = Instant::now();
            let time = super::clock(self.start.elapsed());
            note(format!("{} [{time}] {detail}", self.what).trim_end());
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some(spinner) = &self.spinner {
            spinner.finish_and_clear();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_is_short_and_cannot_drive_the_terminal() {
        assert_eq!(tame("a\x1b[2J\u{9b}b\r\nc"), "a [2J b\nc");
        let long = tame(&format!("plan.toml: {}: why", "x".repeat(2 << 20)));
        assert!(long.starts_with("plan.toml: x") && long.ends_with("x: why"));
        assert_eq!(long.len(), LONGEST_LINE);
        assert_eq!(tame(&"x\n".repeat(9999)).lines().count(), MOST_LINES + 1);
    }
}
