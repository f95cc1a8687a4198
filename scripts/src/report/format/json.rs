// SPDX-License-Identifier: GPL-2.0

//! JSON: the document's data, or else its table as an array of objects keyed by heading.

use anyhow::Result;
use serde_json::Value;

use crate::report::{self, Cell, Document, Table};

pub fn render(document: &Document) -> Result<String> {
    match &document.json {
        Some(json) => Ok(json.clone()),
        None => report::json(&document.main_table().map(objects)),
    }
}

fn objects(table: &Table) -> Value {
    let value = |cell: &Cell| match cell {
        Cell::Text(text) => Value::from(text.as_str()),
        Cell::Number { value, .. } => Value::from(*value),
        Cell::Missing => Value::Null,
    };
    let object =
        |row: &Vec<Cell>| Value::from_iter(table.headings.iter().zip(row.iter().map(value)));
    table.rows.iter().map(object).collect()
}
