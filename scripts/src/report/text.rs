// SPDX-License-Identifier: GPL-2.0

//! Lays a table out in plain text that fits a mail.

use textwrap::core::display_width;

use super::Table;

/// The widest line of text output.
pub const WIDTH: usize = 72;

const GAP: &str = "  ";

/// A column of text is not squeezed below this to save splitting the table.
const NARROWEST: usize = 12;

/// Replaces control characters, so that text from a file cannot drive the terminal.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// Fills a paragraph to [`WIDTH`], with a final newline.
pub fn wrap(text: &str) -> String {
    lines(text, WIDTH).join("\n") + "\n"
}

fn lines(text: &str, width: usize) -> Vec<String> {
    let options =
        textwrap::Options::new(width).word_splitter(textwrap::WordSplitter::NoHyphenation);
    let text = printable(text);
    let wrapped = textwrap::wrap(&text, options);
    wrapped.into_iter().map(Into::into).collect()
}

#[derive(Clone)]
struct Column {
    index: usize,
    width: usize,
    /// The least width that breaks no number.
    least: usize,
    numeric: bool,
}

impl Column {
    fn new(table: &Table, index: usize) -> Self {
        let measure = |text: &str| display_width(&printable(text));
        let heading = &table.headings[index];
        let cells = table.rows.iter().map(|row| measure(row[index].display()));
        let cells = cells.max().unwrap_or(0).max(1);
        let width = cells.max(measure(heading));
        let numeric = table.is_numeric(index);
        let least = if numeric {
            let word = heading.split(' ').map(measure).max().unwrap_or(0);
            cells.max(word.min(NARROWEST))
        } else {
            width.min(NARROWEST)
        };
        Self {
            index,
            width,
            least,
            numeric,
        }
    }
}

fn span(columns: &[Column], width: impl Fn(&Column) -> usize) -> usize {
    columns.iter().map(width).sum::<usize>() + GAP.len() * columns.len().saturating_sub(1)
}

/// Splits the columns into blocks that can fit, each led by the key columns.
fn blocks(table: &Table) -> Vec<Vec<Column>> {
    let columns: Vec<_> = (0..table.headings.len())
        .map(|index| Column::new(table, index))
        .collect();
    let (keys, rest) = columns.split_at(table.keys.min(columns.len()));
    let mut blocks = Vec::new();
    let mut block = keys.to_vec();
    for column in rest {
        block.push(column.clone());
        if span(&block, |c| c.least) > WIDTH && block.len() > keys.len() + 1 {
            block.pop();
            blocks.push(block);
            block = [keys, std::slice::from_ref(column)].concat();
        }
    }
    blocks.push(block);
    blocks
}

/// Narrows the columns with most to spare until the block fits.
fn squeeze(block: &mut [Column]) {
    for column in block.iter_mut() {
        column.width = column.width.min(WIDTH);
    }
    while span(block, |c| c.width) > WIDTH {
        let narrowable = block.iter_mut().filter(|c| c.width > 1);
        match narrowable.max_by_key(|c| (c.width > c.least, c.numeric, c.width)) {
            Some(column) => column.width -= 1,
            None => break,
        }
    }
}

fn push_row<'a>(out: &mut String, block: &[Column], text: impl Fn(usize) -> &'a str) {
    let cells: Vec<_> = block
        .iter()
        .map(|c| lines(text(c.index), c.width))
        .collect();
    for i in 0..cells.iter().map(Vec::len).max().unwrap_or(0) {
        let padded = block.iter().zip(&cells).map(|(column, cell)| {
            let part = cell.get(i).map_or("", String::as_str);
            let pad = " ".repeat(column.width.saturating_sub(display_width(part)));
            if column.numeric {
                pad + part
            } else {
                part.to_owned() + &pad
            }
        });
        *out += padded.collect::<Vec<_>>().join(GAP).trim_end();
        out.push('\n');
    }
}

pub(super) fn render(table: &Table) -> String {
    let mut parts: Vec<String> = table.title.iter().map(|title| wrap(title)).collect();
    for mut block in blocks(table) {
        squeeze(&mut block);
        let mut out = String::new();
        push_row(&mut out, &block, |i| &table.headings[i]);
        for row in &table.rows {
            push_row(&mut out, &block, |i| row[i].display());
        }
        parts.push(out);
    }
    if !table.notes.is_empty() {
        parts.push(table.notes.iter().map(|note| wrap(note)).collect());
    }
    parts.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::Cell;

    #[test]
    fn numbers_align_right_and_text_left() {
        let mut table = Table::new(["name", "stock"]);
        table.row(["preempt".into(), 11.0.into()]);
        table.row(["rcu".into(), Cell::Missing]);
        let expected = "name     stock\npreempt     11\nrcu          -\n";
        assert_eq!(render(&table), expected);
    }

    #[test]
    fn a_wide_table_fits_and_loses_no_figure() {
        let values = || (0..30).map(|i| f64::from(1_000_000 + i));
        let kernels = (0..30).map(|i| format!("patch-{i}"));
        let mut table = Table::new(["name".to_owned()].into_iter().chain(kernels));
        let name = Cell::from("x".repeat(100));
        table.row([name].into_iter().chain(values().map(Cell::from)));
        table.note("word ".repeat(40));
        let text = render(&table);
        assert!(text.lines().all(|line| line.len() <= WIDTH), "{text}");
        assert!(values().all(|value| text.contains(&value.to_string())));
    }
}
