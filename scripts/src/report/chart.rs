// SPDX-License-Identifier: GPL-2.0

//! Horizontal bar charts, as SVG.

use std::path::Path;

use anyhow::Result;
use fs_err as fs;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::axis::{reach, Axis};
use super::Colour;
use crate::host::{elide, printable};

/// Sizes in pixels.
const WIDTH: i32 = 760;
const MARGIN: i32 = 16;
const LEGEND: i32 = 72;
const LINE: i32 = 20;
const FOOTER: i32 = 36;
const BAR: i32 = 13;
const GAP: i32 = 10;
const CHARACTER: i32 = 7;
const VALUE_ROOM: i32 = 76;

/// The most characters of a name.
const NAME: usize = 44;
/// A bar of up to this value is drawn whole, however short the others are.
const MODEST: f64 = 100.0;

pub struct Bar {
    pub value: f64,
    pub label: String,
    pub colour: Colour,
}

impl Bar {
    /// A bar whose colour says whether a cost rose or fell.
    pub fn change(value: f64, label: String) -> Self {
        let colour = [Colour::BLUE, Colour::VERMILION][usize::from(value > 0.0)];
        Self {
            value,
            label,
            colour,
        }
    }
}

/// Named groups of bars that grow left and right from zero.
pub struct Chart {
    pub title: String,
    pub subtitle: String,
    pub legend: Vec<(String, Colour)>,
    pub groups: Vec<(String, Vec<Bar>)>,
    /// The line beneath.
    pub caveat: String,
}

fn width_of(name: &str) -> i32 {
    name.chars().take(NAME).count() as i32 * CHARACTER
}

fn height_of(bars: &[Bar]) -> i32 {
    bars.len() as i32 * BAR + GAP
}

impl Chart {
    /// The caveat of a chart of emulated counts.
    pub const EMULATED: &str = "Counted under emulation. Instructions are not cycles.";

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

    pub fn write(&self, path: &Path) -> Result<()> {
        Ok(fs::write(path, self.svg()?)?)
    }

    fn axis(&self) -> Axis {
        let size =
            |(_, bars): &(_, Vec<Bar>)| bars.iter().fold(0.0, |m, bar| bar.value.abs().max(m));
        let reach = reach(self.groups.iter().map(size), MODEST);
        let bars = self.groups.iter().flat_map(|(_, bars)| bars);
        let (low, high) = bars.fold((0.0, 0.0), |(l, h), bar| {
            (bar.value.min(l), bar.value.max(h))
        });
        let names = self.groups.iter().map(|(name, _)| width_of(name));
        Axis {
            figures: [low.max(-reach), high.min(reach)],
            pixels: MARGIN + names.max().unwrap_or(0) + VALUE_ROOM..WIDTH - MARGIN - VALUE_ROOM,
        }
    }

    /// Where each entry of the legend goes.
    fn legend_places(&self) -> Vec<(i32, i32)> {
        let (mut x, mut y) = (MARGIN, LEGEND);
        let place = |(name, _): &(String, _)| {
            let width = width_of(name) + 40;
            if x + width > WIDTH {
                (x, y) = (MARGIN, y + LINE);
            }
            x += width;
            (x - width, y)
        };
        self.legend.iter().map(place).collect()
    }

    pub(super) fn svg(&self) -> Result<String> {
        let (axis, places) = (self.axis(), self.legend_places());
        let header = places.last().map_or(LEGEND, |&(_, y)| y) + LINE;
        let plot: i32 = self.groups.iter().map(|(_, bars)| height_of(bars)).sum();
        let mut svg = String::new();
        {
            let size = (WIDTH as u32, (header + plot + FOOTER) as u32);
            let area = SVGBackend::with_string(&mut svg, size).into_drawing_area();
            let text = |text: &str, size: i32, side, at| {
                let style = ("sans-serif", size).into_font().color(&Colour::INK.rgb());
                let style = style.pos(Pos::new(side, VPos::Center));
                area.draw_text(&printable(text), &style, at)
            };
            let fill = |colour: Colour| colour.rgb().filled();
            let block = |corners, colour| area.draw(&Rectangle::new(corners, fill(colour)));
            let line =
                |ends: [_; 2], colour: Colour| area.draw(&PathElement::new(ends, colour.rgb()));

            area.fill(&WHITE)?;
            text(&self.title, 22, HPos::Left, (MARGIN, 24))?;
            text(&self.subtitle, 15, HPos::Left, (MARGIN, 48))?;
            for ((name, colour), (x, y)) in self.legend.iter().zip(places) {
                block([(x, y - 6), (x + 12, y + 6)], *colour)?;
                text(&elide(name, NAME), 16, HPos::Left, (x + 18, y))?;
            }

            let (zero, mut top) = (axis.x(0.0), header);
            for (name, bars) in &self.groups {
                line([(MARGIN, top), (WIDTH - MARGIN, top)], Colour::RULE)?;
                let middle = top + height_of(bars) / 2;
                text(&elide(name, NAME), 16, HPos::Left, (MARGIN, middle))?;
                for (bar, y) in bars
                    .iter()
                    .zip((top + (GAP + BAR) / 2..).step_by(BAR as usize))
                {
                    let mut end = axis.x(bar.value);
                    block([(zero.min(end), y - 5), (zero.max(end), y + 6)], bar.colour)?;
                    if let Some(corners) = axis.arrow(bar.value, y) {
                        area.draw(&Polygon::new(corners, fill(Colour::INK)))?;
                        end = corners[1].0;
                    }
                    let (side, x) = match bar.value {
                        ..0.0 => (HPos::Right, end - 4),
                        _ => (HPos::Left, end + 4),
                    };
                    text(&bar.label, 13, side, (x, y))?;
                }
                top += height_of(bars);
            }
            line([(zero, header), (zero, top)], Colour::INK)?;
            text(&self.caveat, 14, HPos::Left, (MARGIN, top + FOOTER / 2))?;
            area.present()?;
        }
        Ok(svg)
    }
}
