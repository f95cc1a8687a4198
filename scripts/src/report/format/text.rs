// SPDX-License-Identifier: GPL-2.0

//! Plain text that fits a mail.

use textwrap::core::display_width;

use crate::host::{elide, printable};
use crate::report::words::{fill, wrap, WIDTH};
use crate::report::{document::Block, Document, Table};

const GAP: &str = "  ";

/// A column of text is not squeezed below this to save splitting the table.
const NARROWEST: usize = 12;
/// Nor is a word of up to this length broken, in the column that names the rows or in a heading.
const WHOLE_WORD: usize = 30;

pub fn render(document: &Document) -> String {
    let parts = document.blocks.iter().filter_map(|block| match block {
        Block::Lines(lines) => Some(lines.iter().map(|line| wrap(line)).collect()),
        Block::Warning(warning) => Some(wrap(&format!("Warning: {warning}."))),
        Block::Table(table) => Some(lay_out(table)),
        Block::Chart(_) => None,
    });
    Vec::from_iter(parts).join("\n")
}

/// Whether every row of a table fits on one line.
pub fn fits(table: &Table) -> bool {
    span(&columns(table), |column| column.width) <= WIDTH
}

#[derive(Clone)]
struct Column {
    index: usize,
    width: usize,
    /// The least width that breaks no number and no name.
    least: usize,
    numeric: bool,
    elided: bool,
}

impl Column {
    fn new(table: &Table, index: usize) -> Self {
        let measure = |text: &str| display_width(&printable(text));
        let word = |text: &str| {
            text.split(' ')
                .map(measure)
                .fold(0, usize::max)
                .min(WHOLE_WORD)
        };
        let heading = &table.headings[index];
        let cells = || table.rows.iter().map(|row| row[index].display());
        let widest = cells().map(measure).fold(1, usize::max);
        let width = widest.max(measure(heading));
        let (numeric, elided) = (table.is_numeric(index), index == 0 && table.short_names);
        let least = if numeric {
            widest.max(word(heading))
        } else if index == 0 && !elided {
            cells().map(word).fold(width.min(NARROWEST), usize::max)
        } else {
            width.min(NARROWEST)
        };
        Self {
            index,
            width,
            least,
            numeric,
            elided,
        }
    }

    fn lines(&self, text: &str) -> Vec<String> {
        if self.elided {
            fill(&elide(text, self.width), self.width)
        } else {
            fill(text, self.width)
        }
    }
}

fn columns(table: &Table) -> Vec<Column> {
    let indices = 0..table.headings.len();
    indices.map(|index| Column::new(table, index)).collect()
}

fn span(columns: &[Column], width: impl Fn(&Column) -> usize) -> usize {
    columns.iter().map(width).sum::<usize>() + GAP.len() * columns.len().saturating_sub(1)
}

/// Splits the columns into blocks that can fit, each led by the one that names the rows.
fn blocks(table: &Table) -> Vec<Vec<Column>> {
    let columns = columns(table);
    let (keys, rest) = columns.split_at(columns.len().min(1));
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
    let cells: Vec<_> = block.iter().map(|c| c.lines(text(c.index))).collect();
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

fn lay_out(table: &Table) -> String {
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
        assert_eq!(lay_out(&table), expected);
    }

    #[test]
    fn a_wide_table_fits_and_loses_no_figure() {
        let values = || (0..30).map(|i| f64::from(1_000_000 + i));
        let kernels = (0..30).map(|i| format!("patch-{i}"));
        let mut table = Table::new(["name".to_owned()].into_iter().chain(kernels));
        let name = Cell::from("x".repeat(100));
        table.row([name].into_iter().chain(values().map(Cell::from)));
        table.note("word ".repeat(40));
        let text = lay_out(&table);
        assert!(text.lines().all(|line| line.len() <= WIDTH), "{text}");
        assert!(values().all(|value| text.contains(&value.to_string())));
    }

    #[test]
    fn a_name_stays_whole_unless_it_may_be_shortened() {
        let mut table = Table::new(["name", "floor", "stock", "paca", "tuned"]);
        let figure = Cell::shown(1.0, "12345 (1.000)".into());
        table.row(
            ["hackbench-process-socket".into()]
                .into_iter()
                .chain(vec![figure; 4]),
        );
        assert_eq!(
            lay_out(&table).matches("hackbench-process-socket").count(),
            2
        );
        table.short_names = true;
        assert_eq!(lay_out(&table).matches("hackb..ocket").count(), 1);
    }
}
