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
            blocks: Vec::new(),
            json: None,
            sheet: None,
        }
    }

    pub fn text(mut self, line: impl Into<String>) -> Self {
        match self.blocks.last_mut() {
            Some(Block::Lines(lines)) => lines.push(line.into()),
            _ => self.blocks.push(Block::Lines(vec![line.into()])),
        }
        self
    }

    /// Adds a warning, which has no capital and no full stop.
    pub fn warning(self, warning: impl Into<String>) -> Self {
        self.block(Block::Warning(warning.into()))
    }

    pub fn table(self, table: Table) -> Self {
        self.block(Block::Table(table))
    }

    /// Adds a chart, for formats that can draw.
    pub fn chart(self, chart: Chart) -> Self {
        self.block(Block::Chart(chart))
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
        let warning = unpinned.and_then(|value| value.as_str());
        let warned = warning.into_iter().fold(self, Self::warning);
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

    fn block(mut self, block: Block) -> Self {
        self.blocks.push(block);
        self
    }
}
