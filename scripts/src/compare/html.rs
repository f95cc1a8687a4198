// SPDX-License-Identifier: GPL-2.0

//! Makes one self-contained page, with two plots for each row.

use std::{fmt::Write, ops::Range};

use anyhow::Result;
use html_escape::encode_text;
use plotters::{coord::types::RangedCoordf64, prelude::*};

use super::comparison::{Comparison, Difference};
use crate::report::number;

const HEAD: &str = r#"<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>B against A</title>
<style>
body { font: 15px/1.4 sans-serif; margin: 2em; color: #222; background: #fff }
table { border-collapse: collapse }
th, td { padding: .3em .6em; border-bottom: 1px solid #ddd; text-align: right }
th:first-child, td:first-child { text-align: left; overflow-wrap: anywhere; min-width: 12em }
small { color: #555 }
.a { color: #0072b2 } .b { color: #d55e00 }
.better { color: #00704f; font-weight: bold } .worse { color: #b00020; font-weight: bold }
.warning { background: #fff3cd; padding: .4em .6em }
</style>
<h1>B against A</h1>
"#;

const COLUMNS: &str = r#"<table>
<tr><th>Benchmark<th class="a">A<th class="b">B<th>Delta<th>95% interval<th>Verdict
<th>Delta and interval, %<th>Each boot: <span class="a">A</span> above, <span class="b">B</span> below
"#;

const COLOURS: [RGBColor; 2] = [RGBColor(0x00, 0x72, 0xb2), RGBColor(0xd5, 0x5e, 0x00)];

type Chart<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<RangedCoordf64, RangedCoordf64>>;

/// A range around the values, with a margin, that is never empty and that an axis can divide.
fn range(values: impl Iterator<Item = f64>) -> Range<f64> {
    let values = values.map(|value| value.clamp(-1e100, 1e100));
    let (low, high) = values.fold((f64::MAX, f64::MIN), |(l, h), v| (l.min(v), h.max(v)));
    let margin = ((high - low) / 10.0).max(high.abs() / 1000.0).max(1e-9);
    low - margin..high + margin
}

/// Draws on a horizontal axis, between heights 0 and 1.
fn plot(range: Range<f64>, draw: impl FnOnce(&mut Chart) -> Result<()>) -> Result<String> {
    let mut svg = String::new();
    {
        let area = SVGBackend::with_string(&mut svg, (260, 64)).into_drawing_area();
        let mut chart = ChartBuilder::on(&area)
            .margin_left(16)
            .margin_right(16)
            .x_label_area_size(22)
            .build_cartesian_2d(range, 0.0..1.0)?;
        chart
            .configure_mesh()
            .disable_mesh()
            .x_labels(4)
            .x_label_style(("sans-serif", 14))
            .x_label_formatter(&|&x| number(x))
            .draw()?;
        draw(&mut chart)?;
        area.present()?;
    }
    Ok(svg)
}

fn interval_plot(row: &Difference, range: Range<f64>) -> Result<String> {
    plot(range, |chart| {
        let zero = PathElement::new([(0.0, 0.0), (0.0, 1.0)], BLACK.mix(0.4));
        let bar = |[low, high]: [f64; 2]| {
            PathElement::new([(low, 0.5), (high, 0.5)], BLACK.stroke_width(2))
        };
        chart.draw_series(row.interval_percent.map(bar).into_iter().chain([zero]))?;
        chart.draw_series(
            row.delta_percent
                .map(|x| Circle::new((x, 0.5), 4, BLACK.filled())),
        )?;
        Ok(())
    })
}

fn boots_plot(row: &Difference) -> Result<String> {
    plot(range(row.boots.iter().flatten().copied()), |chart| {
        for ((boots, colour), y) in row.boots.iter().zip(COLOURS).zip([0.75, 0.3]) {
            let dot = |&x: &f64| Circle::new((x, y), 4, colour.mix(0.6).filled());
            chart.draw_series(boots.iter().map(dot))?;
        }
        Ok(())
    })
}

pub fn page(comparison: &Comparison) -> Result<String> {
    let mut page = HEAD.to_owned();
    let [a, b] = comparison.labels.each_ref().map(encode_text);
    writeln!(
        page,
        "<p><b class=\"a\">A</b>: {a}<br><b class=\"b\">B</b>: {b}</p>"
    )?;
    for warning in &comparison.warnings {
        writeln!(
            page,
            "<p class=\"warning\">Warning: {}.</p>",
            encode_text(warning)
        )?;
    }

    page += COLUMNS;
    let ends = |row: &Difference| {
        row.interval_percent
            .into_iter()
            .flatten()
            .chain(row.delta_percent)
    };
    let shared = range(comparison.rows.iter().flat_map(ends).chain([-1.0, 1.0]));
    for row in &comparison.rows {
        writeln!(
            page,
            "<tr><td>{}<br><small>{}</small><td>{}<td>{}<td>{}<td>{}\
             <td class=\"{verdict}\">{verdict}<td>{}<td>{}",
            encode_text(&row.name),
            encode_text(&row.caption()),
            number(row.a),
            number(row.b),
            row.delta().display(),
            row.interval().display(),
            interval_plot(row, shared.clone())?,
            boots_plot(row)?,
            verdict = row.verdict.word(),
        )?;
    }
    page += "</table>\n";
    for note in comparison.notes() {
        writeln!(page, "<p>{}</p>", encode_text(&note))?;
    }
    Ok(page + "</html>\n")
}
