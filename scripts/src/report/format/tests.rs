// SPDX-License-Identifier: GPL-2.0

//! What holds for every format, and each one's escapes.

use clap::ValueEnum;

use crate::report::{Bar, Cell, Chart, Colour, Document, Format, Table};

/// A document that has `text` in every place that takes some.
fn document(text: &str) -> Document {
    let mut table = Table::new(["name", "delta"]).title(text);
    table.row([text.into(), Cell::percent(-2.345, 1)]);
    table.note(text);
    let bar = Bar {
        value: 1.0,
        label: text.into(),
        colour: Colour::BLUE,
    };
    let chart = Chart {
        title: text.into(),
        subtitle: text.into(),
        legend: vec![(text.into(), Colour::BLUE)],
        groups: vec![(text.into(), vec![bar])],
        caveat: text.into(),
    };
    let document = Document::new(text).text(text).warnings([text]);
    document.table(table).chart(chart)
}

#[test]
fn every_format_has_the_figure_and_no_control_character() {
    for &format in Format::value_variants() {
        let page = document("a\x1b[2J\x07\r\0\x7f\u{9b}2Jb")
            .render(format)
            .unwrap();
        assert!(page.contains("-2.3"), "{page}");
        assert!(
            !page.contains(|c: char| c.is_control() && c != '\n'),
            "{page:?}"
        );
        assert_eq!(page.contains("Warning"), format.is_for_people());
    }
}

#[test]
fn json_gives_back_what_it_escaped() {
    let name = "a\x1b\x7f\u{9b}\\\u{a0}é";
    let json = document(name).render(Format::Json).unwrap();
    let rows: serde_json::Value = serde_json::from_str(&json).unwrap();
    assert_eq!(rows[0]["name"], name);
}

#[test]
fn csv_disarms_formulas_and_keeps_numbers() {
    let csv = document("=A1,\"x\"").render(Format::Csv).unwrap();
    assert_eq!(csv, "name,delta\n\"'=A1,\"\"x\"\"\",-2.345\n");
}

#[test]
fn markdown_keeps_text_in_its_cell() {
    let page = document("a|b\n<i>_x_ this_cpu").render(Format::Markdown);
    assert!(page
        .unwrap()
        .contains(r"| a\|b \<i\>\_x\_ this_cpu | -2.3% |"));
}

#[test]
fn html_keeps_text_out_of_its_markup() {
    let page = document("<script>&").render(Format::Html).unwrap();
    assert!(page.contains("<svg") && !page.contains("<script"));
    assert_eq!(page.matches("&lt;script&gt;&amp;").count(), 13);
}
