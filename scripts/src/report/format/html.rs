// SPDX-License-Identifier: GPL-2.0

//! One page that needs no other file, with its plots.

use anyhow::Result;

use crate::host::printable;
use crate::report::{document::Block, Document, Table};

const HEAD: &str = r#"<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
body { font: 15px/1.4 sans-serif; margin: 2em; color: #222; background: #fff }
p { max-width: 50em; overflow-wrap: anywhere }
table { border-collapse: collapse; margin: 1.5em 0 }
caption { text-align: left; font-weight: bold; white-space: nowrap }
th, td { padding: .3em .6em; border-bottom: 1px solid #ddd; text-align: left; white-space: pre-wrap }
.number { text-align: right; white-space: nowrap }
svg { display: block }
.warning { background: #fff3cd; padding: .4em .6em }
</style>
"#;

pub fn render(document: &Document) -> Result<String> {
    let title = escape(&document.title);
    let mut page = format!("{HEAD}<title>{title}</title>\n<h1>{title}</h1>\n");
    for block in &document.blocks {
        page += &match block {
            Block::Lines(lines) => paragraphs(lines),
            Block::Warning(text) => {
                format!("<p class=\"warning\">Warning: {}.</p>\n", escape(text))
            }
            Block::Table(table) => table_element(table)? + &paragraphs(&table.notes),
            Block::Chart(chart) => chart.svg()?,
        };
    }
    Ok(page + "</html>\n")
}

fn escape(text: &str) -> String {
    html_escape::encode_text(&printable(text)).into_owned()
}

fn paragraphs(texts: &[String]) -> String {
    let paragraph = |text: &String| format!("<p>{}</p>\n", escape(text));
    texts.iter().map(paragraph).collect()
}

fn table_element(table: &Table) -> Result<String> {
    let class = |i| {
        if table.is_numeric(i) {
            " class=\"number\""
        } else {
            ""
        }
    };
    let classes: Vec<_> = (0..table.headings.len()).map(class).collect();
    let mut out = "<table>\n".to_owned();
    if let Some(title) = &table.title {
        out += &format!("<caption>{}</caption>\n", escape(title));
    }
    out += "<tr>";
    for (heading, class) in table.headings.iter().zip(&classes) {
        out += &format!("<th{class}>{}</th>", escape(heading));
    }
    for (heading, _) in &table.plots {
        out += &format!("<th>{}</th>", escape(heading));
    }
    for (i, row) in table.rows.iter().enumerate() {
        out += "</tr>\n<tr>";
        for (cell, class) in row.iter().zip(&classes) {
            out += &format!("<td{class}>{}</td>", escape(cell.display()));
        }
        for (_, strips) in &table.plots {
            out += &format!("<td>{}</td>", strips[i].svg()?.trim_end());
        }
    }
    Ok(out + "</tr>\n</table>\n")
}
