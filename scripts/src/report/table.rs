// SPDX-License-Identifier: GPL-2.0

//! Rows under headings.

use anyhow::Result;

use super::{Cell, Document, Format, Strip};

/// Rows under headings, with a title above and notes below.
#[derive(Clone, Debug, Default)]
pub struct Table {
    pub title: Option<String>,
    pub headings: Vec<String>,
    pub rows: Vec<Vec<Cell>>,
    pub notes: Vec<String>,
    /// Further columns, for formats that can draw: a heading, and a plot for each row.
    pub plots: Vec<(String, Vec<Strip>)>,

    /// Whether text drops the middle of a long name, rather than split the table for it.
    pub short_names: bool,
}

impl Table {
    pub fn new<S: Into<String>>(headings: impl IntoIterator<Item = S>) -> Self {
        Self {
            headings: headings.into_iter().map(Into::into).collect(),

            ..Self::default()
        }
    }

    pub fn title(mut self, title: impl Into<String>) -> Self {
        self.title = Some(title.into());
        self
    }

    /// Adds a row, which must have one cell for each heading.
    pub fn row(&mut self, cells: impl IntoIterator<Item = Cell>) {
        let cells: Vec<Cell> = cells.into_iter().collect();
        assert_eq!(cells.len(), self.headings.len(), "row and headings differ");
        self.rows.push(cells);
    }

    /// Adds a column with a cell for each row, unless all are missing. Tells whether it did.
    pub(super) fn insert_column(
        &mut self,
        place: usize,
        heading: &str,
        cells: Vec<Option<Cell>>,
    ) -> bool {
        let filled = cells.iter().any(Option::is_some);
        if filled {
            self.headings.insert(place, heading.into());
            for (row, cell) in self.rows.iter_mut().zip(cells) {
                row.insert(place, cell.into());
            }
        }
        filled
    }

    pub fn note(&mut self, note: impl Into<String>) {
        self.notes.push(note.into());
    }

    /// Renders a document of this table alone.
    pub fn render(&self, format: Format) -> Result<String> {
        let title = self.title.as_deref().unwrap_or("paca-preempt");
        Document::new(title).table(self.clone()).render(format)
    }

    pub fn print(&self, format: Format) -> Result<()> {
        super::print(&self.render(format)?)
    }

    /// Whether a column holds numbers, and so aligns to the right.
    pub(super) fn is_numeric(&self, column: usize) -> bool {
        let mut cells = self.rows.iter().map(|row| &row[column]);
        cells.any(|cell| matches!(cell, Cell::Number { .. }))
    }
}
