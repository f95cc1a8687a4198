// SPDX-License-Identifier: GPL-2.0

//! Fits tables of long names to a line of text, without breaking a name across lines.

use anyhow::Result;

use crate::report::{Format, Table, WIDTH};

const GAP: usize = 2;
const ELLIPSIS: &str = "..";

fn width(table: &Table, column: usize) -> usize {
    let cells = table.rows.iter().map(|row| row[column].display());
    let texts = cells.chain([table.headings[column].as_str()]);
    texts.map(|text| text.chars().count()).max().unwrap_or(0)
}

/// Renders text as several tables if need be, each led by the first column.
pub fn in_blocks(table: &Table, format: Format) -> Result<String> {
    if format != Format::Text {
        return table.render(format);
    }
    let mut blocks = vec![vec![0]];
    for column in 1..table.headings.len() {
        let span = |columns: &[usize]| {
            columns
                .iter()
                .map(|&c| width(table, c) + GAP)
                .sum::<usize>()
        };
        match blocks.last_mut() {
            Some(block) if block.len() == 1 || span(block) + width(table, column) <= WIDTH => {
                block.push(column);
            }
            _ => blocks.push(vec![0, column]),
        }
    }
    let mut pages = Vec::new();
    for (i, block) in blocks.iter().enumerate() {
        let mut part = Table::new(block.iter().map(|&column| &table.headings[column]));
        for row in &table.rows {
            part.row(block.iter().map(|&column| row[column].clone()));
        }
        part.title = table.title.clone().filter(|_| i == 0);
        if i + 1 == blocks.len() {
            part.notes.clone_from(&table.notes);
        }
        pages.push(part.render(format)?);
    }
    Ok(pages.join("\n"))
}

/// Drops the middle of any name in the first column that would make its row too long.
pub fn shorten_names(table: &mut Table) {
    let others = (1..table.headings.len()).map(|column| width(table, column) + GAP);
    let room = WIDTH.saturating_sub(others.sum()).max(12);
    for row in &mut table.rows {
        let name: Vec<char> = row[0].display().chars().collect();
        if name.len() > room {
            let tail = (room - ELLIPSIS.len()) / 2;
            let head = String::from_iter(&name[..room - ELLIPSIS.len() - tail]);
            let tail = String::from_iter(&name[name.len() - tail..]);
            row[0] = (head + ELLIPSIS + &tail).into();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn table(name: &str) -> Table {
        let mut table = Table::new(["name", "floor-general", "stock", "tuned", "paca"]);
        let figures = ["1234567 (1.000)"; 4].map(Into::into);
        table.row([name.into()].into_iter().chain(figures));
        table
    }

    #[test]
    fn a_wide_table_splits_and_keeps_its_names_whole() {
        let text = in_blocks(&table("hackbench-process-socket"), Format::Text).unwrap();
        assert_eq!(text.matches("hackbench-process-socket").count(), 2);
        assert_eq!(text.matches("1234567 (1.000)").count(), 4);
    }

    #[test]
    fn a_long_name_keeps_both_ends() {
        let mut table = table("system_call_vectored_common");
        shorten_names(&mut table);
        assert_eq!(table.rows[0][0].display(), "syste..ommon");
    }
}
