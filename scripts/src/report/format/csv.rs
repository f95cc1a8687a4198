// SPDX-License-Identifier: GPL-2.0

//! CSV: one table, with its numbers in full.

use anyhow::Result;

use crate::host::printable;
use crate::report::{Cell, Document};

pub fn render(document: &Document) -> Result<String> {
    let mut out = csv::Writer::from_writer(Vec::new());
    if let Some(table) = document.main_table() {
        out.write_record(table.headings.iter().map(|heading| escape(heading)))?;
        for row in &table.rows {
            out.write_record(row.iter().map(|cell| match cell {
                Cell::Text(text) => escape(text),
                Cell::Number { value, .. } => value.to_string(),
                Cell::Missing => String::new(),
            }))?;
        }
    }
    Ok(String::from_utf8(out.into_inner()?)?)
}

/// Keeps a spreadsheet from taking text for a formula.
fn escape(text: &str) -> String {
    let text = printable(text);
    if text.trim_start().starts_with(['=', '+', '-', '@']) {
        format!("'{text}")
    } else {
        text
    }
}
