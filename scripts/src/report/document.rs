// SPDX-License-Identifier: GPL-2.0

//! What a command has to say, in no format yet.

use anyhow::Result;
use serde::Serialize;

use super::{Chart, Format, Table};
use crate::{host, measure::estimate::models::Labelled, results::Results};

/// One part of a document.
pub(super) enum Block {
    /// Short statements that belong together.
    Lines(Vec<String>),
    Warning(String),
    Table(Table),
    Chart(Chart),
}

/// Blocks for people to read, and the same figures as programs want them.
#[derive(Default)]
pub struct Document {
    pub(super) title: String,
    pub(super) blocks: Vec<Block>,
    pub(super) json: Option<String>,
    sheet: Option<Table>,
}

impl Document {
    /// Only a format that makes a whole page shows the title.
    pub fn new(title: impl Into<String>) -> Self {
        Self {
            title: title.into(),
            ..Self::default()
        }
    }

    pub fn text(mut self, line: impl Into<String>) -> Self {
        match self.blocks.last_mut() {
            Some(Block::Lines(lines)) => lines.push(line.into()),
            _ => self.blocks.push(Block::Lines(vec![line.into()])),
        }
        self
    }

    pub fn texts(self, lines: impl IntoIterator<Item: Into<String>>) -> Self {
        lines.into_iter().fold(self, Self::text)
    }

    /// Adds warnings, which have no capital and no full stop.
    pub fn warnings(self, warnings: impl IntoIterator<Item: Into<String>>) -> Self {
        self.blocks(warnings.into_iter().map(|text| Block::Warning(text.into())))
    }

    pub fn table(self, table: Table) -> Self {
        self.tables([table])
    }

    pub fn tables(self, tables: impl IntoIterator<Item = Table>) -> Self {
        self.blocks(tables.into_iter().map(Block::Table))
    }

    /// Adds a chart, if there is one, for formats that can draw.
    pub fn chart(self, chart: impl Into<Option<Chart>>) -> Self {
        self.blocks(chart.into().map(Block::Chart))
    }

    /// Gives programs this table in place of the first.
    pub fn sheet(mut self, sheet: Table) -> Self {
        self.sheet = Some(sheet);
        self
    }

    /// Gives programs that read JSON this in place of a table.
    pub fn data(mut self, data: &impl Serialize) -> Result<Self> {
        self.json = Some(super::json(data)?);
        Ok(self)
    }

    /// Like [`Self::data`], with modelled events labelled, and a warning if the kernels' source was
    /// not the pinned one.
    pub fn results(self, results: &Results) -> Result<Self> {
        let unpinned = results.environment.get("unpinned_source");
        let warned = self.warnings(unpinned.and_then(|value| value.as_str()));
        warned.data(&Labelled::from(results.clone()))
    }

    pub fn render(&self, format: Format) -> Result<String> {
        format.render(self)
    }

    /// A format for programs has no place for warnings, so they go to standard error.
    pub fn print(&self, format: Format) -> Result<()> {
        for block in self.blocks.iter().filter(|_| !format.is_for_people()) {
            if let Block::Warning(warning) = block {
                host::note(format_args!("warning: {warning}"));
            }
        }
        super::print(&self.render(format)?)
    }

    /// The one table that a program gets.
    pub(super) fn main_table(&self) -> Option<&Table> {
        self.sheet.as_ref().or_else(|| {
            self.blocks.iter().find_map(|block| match block {
                Block::Table(table) => Some(table),
                _ => None,
            })
        })
    }

    fn blocks(mut self, blocks: impl IntoIterator<Item = Block>) -> Self {
        self.blocks.extend(blocks);
        self
    }
}
