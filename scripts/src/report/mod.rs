// SPDX-License-Identifier: GPL-2.0

//! Presents tables and results as text, JSON, CSV or Markdown.

mod matrix;
mod table;
mod text;

use std::io::{self, Write};

use anyhow::{Context, Result};

pub use matrix::{is_emulated, render_results, results_table, EMULATED_NOTE};
pub use table::{escape_markdown, number, Cell, Table};
pub use text::{printable, wrap, WIDTH};

use crate::results::Results;

/// The value of `--format`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    Csv,
    Markdown,
}

/// Writes to standard output. A reader that has gone away, such as `head`, is not an error.
pub fn print(text: &str) -> Result<()> {
    let mut out = io::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(err) if err.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome.context("cannot write to standard output"),
    }
}

/// Prints results; see [`render_results`].
pub fn print_results(results: &Results, format: Format) -> Result<()> {
    print(&render_results(results, format)?)
}

/// Renders a value as indented JSON with a final newline.
pub fn json(value: &impl serde::Serialize) -> Result<String> {
    Ok(serde_json::to_string_pretty(value)? + "\n")
}
