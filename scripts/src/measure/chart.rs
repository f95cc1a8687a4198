// SPDX-License-Identifier: GPL-2.0

//! Horizontal bar charts, as SVG.

use std::{fs, path::Path};

use anyhow::{Context, Result};
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::{summary, INSTRUCTIONS};
use crate::bad_input;
use crate::results::Results;

/// Colours that people with any common colour blindness can tell apart.
pub const VERMILION: RGBColor = RGBColor(213, 94, 0);
pub const BLUE: RGBColor = RGBColor(0, 114, 178);
const OTHERS: [RGBColor; 4] = [
    RGBColor(230, 159, 0),
    RGBColor(150, 150, 150),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
];
const INK: RGBColor = RGBColor(40, 40, 40);
const RULE: RGBColor = RGBColor(225, 225, 225);

/// Sizes in pixels.
const WIDTH: i32 = 760;
const MARGIN: i32 = 16;
const HEADER: i32 = 92;
const FOOTER: i32 = 36;
const BAR: i32 = 13;
const GAP: i32 = 10;
const CHARACTER: i32 = 7;
const VALUE_ROOM: i32 = 56;

pub struct Bar {
    pub value: f64,
    pub label: String,
    pub colour: RGBColor,
}

/// Named groups of bars that grow left and right from zero.
pub struct Chart {
    pub title: String,
    pub subtitle: String,
    pub legend: Vec<(String, RGBColor)>,
    pub groups: Vec<(String, Vec<Bar>)>,
}

/// Each kernel's counts, in percent above the baseline's.
pub fn ratios(results: &Results) -> Result<Chart> {
    let rows = &results.results;
    let baseline = summary::baseline(rows).unwrap_or_default();
    let mut others = OTHERS.into_iter().cycle();
    let mut legend = Vec::new();
    for kernel in summary::distinct(rows, |row| &row.kernel) {
        let colour = match kernel {
            _ if kernel == baseline => continue,
            "stock" => VERMILION,
            "tuned" => BLUE,
            _ => others.next().unwrap_or(INK),
        };
        legend.push((kernel.to_owned(), colour));
    }

    let mut groups = Vec::new();
    for base in rows.iter().filter(|row| row.kernel == baseline) {
        let bar = |(kernel, colour): &(String, RGBColor)| {
            let value = (summary::find(rows, kernel, &base.name)?.value / base.value - 1.0) * 100.0;
            Some(Bar {
                value,
                label: format!("{value:+.1}%"),
                colour: *colour,
            })
        };
        let bars: Vec<_> = legend.iter().filter_map(bar).collect();
        if base.unit == INSTRUCTIONS && base.value > 0.0 && !bars.is_empty() {
            groups.push((base.name.clone(), bars));
        }
    }
    if groups.is_empty() {
        return Err(bad_input!(
            "a chart needs kernel instruction counts from two or more kernels"
        ));
    }
    Ok(Chart {
        title: format!("Kernel instructions per operation, against {baseline}"),
        subtitle: format!("The vertical line is {baseline}. Further left is cheaper."),
        legend,
        groups,
    })
}

/// Refuses a path that cannot take a chart, before time is spent on measuring.
pub fn check_path(path: &Path) -> Result<()> {
    let folder = path.parent().filter(|p| !p.as_os_str().is_empty());
    let cause = if path.extension().is_none_or(|ext| ext != "svg") {
        "a chart's name must end in .svg"
    } else if folder.is_some_and(|folder| !folder.is_dir()) {
        "its folder does not exist"
    } else {
        return Ok(());
    };
    Err(bad_input!("{}: {cause}", path.display()))
}

pub fn write(path: &Path, chart: &Chart) -> Result<()> {
    fs::write(path, draw(chart)?).with_context(|| format!("cannot write {}", path.display()))
}

fn draw(chart: &Chart) -> Result<String> {
    let width_of = |text: &str| text.chars().count() as i32 * CHARACTER;
    let height_of = |bars: &[Bar]| bars.len() as i32 * BAR + GAP;
    let names = chart.groups.iter().map(|(name, _)| width_of(name)).max();
    let plot: i32 = chart.groups.iter().map(|(_, bars)| height_of(bars)).sum();

    let values = || chart.groups.iter().flat_map(|g| &g.1).map(|bar| bar.value);
    let (low, high) = (values().fold(0.0, f64::min), values().fold(0.0, f64::max));
    let left = MARGIN + names.unwrap_or(0).min(WIDTH / 2) + VALUE_ROOM;
    let scale = f64::from(WIDTH - MARGIN - VALUE_ROOM - left) / (high - low).max(1e-9);
    let x_of = |value: f64| left + ((value - low) * scale).round() as i32;

    let mut svg = String::new();
    {
        let size = (WIDTH as u32, (HEADER + plot + FOOTER) as u32);
        let area = SVGBackend::with_string(&mut svg, size).into_drawing_area();
        let text = |text: &str, size: i32, side, at| {
            let style = ("sans-serif", size).into_font().color(&INK);
            area.draw_text(text, &style.pos(Pos::new(side, VPos::Center)), at)
        };
        let block =
            |corners, colour: RGBColor| area.draw(&Rectangle::new(corners, colour.filled()));
        let line = |from, to, colour: RGBColor| area.draw(&PathElement::new([from, to], colour));

        area.fill(&WHITE)?;
        text(&chart.title, 22, HPos::Left, (MARGIN, 24))?;
        text(&chart.subtitle, 15, HPos::Left, (MARGIN, 48))?;
        let mut x = MARGIN;
        for (name, colour) in &chart.legend {
            block([(x, 66), (x + 12, 78)], *colour)?;
            text(name, 16, HPos::Left, (x + 18, 72))?;
            x += width_of(name) + 40;
        }

        let mut top = HEADER;
        for (name, bars) in &chart.groups {
            line((MARGIN, top), (WIDTH - MARGIN, top), RULE)?;
            text(name, 16, HPos::Left, (MARGIN, top + height_of(bars) / 2))?;
            for (bar, y) in bars.iter().zip((top + GAP / 2..).step_by(BAR as usize)) {
                let (zero, end) = (x_of(0.0), x_of(bar.value));
                let corners = [(zero.min(end), y + 1), (zero.max(end), y + BAR - 1)];
                block(corners, bar.colour)?;
                let (side, x) = match bar.value {
                    ..0.0 => (HPos::Right, end - 4),
                    _ => (HPos::Left, end + 4),
                };
                text(&bar.label, 13, side, (x, y + BAR / 2))?;
            }
            top += height_of(bars);
        }
        line((x_of(0.0), HEADER), (x_of(0.0), top), INK)?;
        let caveat = "Counted under emulation. Instructions are not cycles.";
        text(caveat, 14, HPos::Left, (MARGIN, top + FOOTER / 2))?;
        area.present()?;
    }
    Ok(svg)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::results::Row;

    #[test]
    fn bars_are_percentages_and_names_stay_text() {
        let rows = [("floor", 800.0), ("stock", 1000.0), ("<b>&", 760.0)];
        let rows = rows.map(|(kernel, value)| Row::new(kernel, "kill", value, INSTRUCTIONS));
        let results = |rows: &[Row]| Results::new(Default::default(), rows.to_vec());
        let svg = draw(&ratios(&results(&rows)).unwrap()).unwrap();
        for expected in ["+25.0%", "-5.0%", "&lt;b&gt;&amp;"] {
            assert!(svg.contains(expected), "{expected} in {svg}");
        }
        assert!(ratios(&results(&rows[..1])).is_err());
    }
}
