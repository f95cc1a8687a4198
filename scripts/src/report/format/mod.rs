// SPDX-License-Identifier: GPL-2.0

//! The output formats. Each is one file, and knows only the [`Document`].

mod csv;
mod html;
mod json;
mod markdown;
#[cfg(test)]
mod tests;
mod text;

use anyhow::Result;

pub(super) use text::fits;

use super::Document;

/// The value of `--format`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    Csv,
    Markdown,
    Html,
}

impl Format {
    pub(super) fn render(self, document: &Document) -> Result<String> {
        match self {
            Self::Text => Ok(text::render(document)),
            Self::Json => json::render(document),
            Self::Csv => csv::render(document),
            Self::Markdown => Ok(markdown::render(document)),
            Self::Html => html::render(document),
        }
    }

    /// Whether the output has a place for titles, notes and warnings.
    pub fn is_for_people(self) -> bool {
        !matches!(self, Self::Json | Self::Csv)
    }
}
