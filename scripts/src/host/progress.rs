// SPDX-License-Identifier: GPL-2.0

//! Progress on standard error: a spinner on a terminal, and plain lines elsewhere.

use std::{
    fmt::Display,
    io::{stderr, IsTerminal, Write},
    sync::LazyLock,
    time::{Duration, Instant},
};

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

const PLAIN_INTERVAL: Duration = Duration::from_secs(30);

static SPINNERS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Prints one line of progress.
pub fn note(message: impl Display) {
    // Progress that nobody reads is no reason to fail.
    SPINNERS.suspend(|| drop(writeln!(stderr(), "lab: {message}")));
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
            spinner.set_prefix(what.to_owned());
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
            spinner.set_message(detail.to_owned());
        } else if self.last_line.elapsed() >= PLAIN_INTERVAL {
            self.last_line = Instant::now();
            let seconds = self.start.elapsed().as_secs();
            let (what, minutes, seconds) = (&self.what, seconds / 60, seconds % 60);
            note(format!("{what} [{minutes}:{seconds:02}] {detail}").trim_end());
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
