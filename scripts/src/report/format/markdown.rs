// SPDX-License-Identifier: GPL-2.0

//! Markdown, with GitHub's tables.

use crate::host::printable;
use crate::report::{document::Block, Document, Table};

pub fn render(document: &Document) -> String {
    let item = |text: &String| format!("- {}\n", escape(text));
    let parts = document.blocks.iter().filter_map(|block| match block {
        Block::Lines(lines) => Some(lines.iter().map(item).collect()),
        Block::Warning(warning) => Some(format!("**Warning:** {}.\n", escape(warning))),
        Block::Table(table) => Some(pipe_table(table)),
        Block::Chart(_) => None,
    });
    Vec::from_iter(parts).join("\n")
}

fn pipe_table(table: &Table) -> String {
    fn line(cells: impl Iterator<Item = String>) -> String {
        format!("| {} |\n", Vec::from_iter(cells).join(" | "))
    }

    let mut out = String::new();
    if let Some(title) = &table.title {
        out += &format!("**{}**\n\n", escape(title));
    }
    let rule = |i| if table.is_numeric(i) { "--:" } else { "---" }.to_owned();
    out += &line(table.headings.iter().map(|text| escape(text)));
    out += &line((0..table.headings.len()).map(rule));
    for row in &table.rows {
        out += &line(row.iter().map(|cell| escape(cell.display())));
    }
    for note in &table.notes {
        out += &format!("\n{}\n", escape(note));
    }
    out
}

/// Makes text stay text, inside a table or outside one.
fn escape(text: &str) -> String {
    let chars: Vec<char> = printable(text).chars().collect();
    let in_word = |i: Option<usize>| {
        i.and_then(|i| chars.get(i))
            .is_some_and(|c| c.is_alphanumeric())
    };
    let mut out = String::new();
    for (i, &c) in chars.iter().enumerate() {
        let joins_words = in_word(i.checked_sub(1)) && in_word(Some(i + 1));
        if "\\`*[]<>|&~#$".contains(c) || (c == '_' && !joins_words) {
            out.push('\\');
        }
        out.push(c);
    }
    out
}
