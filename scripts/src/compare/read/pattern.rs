// SPDX-License-Identifier: GPL-2.0

//! Reads any command's output through the user's pattern.

use ::regex::{Regex, RegexBuilder};
use anyhow::{ensure, Context, Result};

use super::{number, Better, Figure, Log};

/// A regular expression whose one group is a figure.
#[derive(Clone, Debug)]
pub struct Pattern {
    regex: Regex,
    figure: Figure,
}

impl Pattern {
    /// Without `better`, the unit gives the direction.
    pub fn new(pattern: &str, name: &str, unit: &str, better: Option<Better>) -> Result<Self> {
        let regex = RegexBuilder::new(pattern).multi_line(true).build();
        let regex = regex.context("the pattern is not a regular expression")?;
        ensure!(
            regex.captures_len() == 2,
            "the pattern needs one group around the figure, as in 'rate: ([0-9.]+)'"
        );
        let mut figure = Figure::new(name, 0.0, unit);
        figure.better = better.unwrap_or(figure.better);
        Ok(Self { regex, figure })
    }

    pub(super) fn read(&self, text: &str, log: &mut Log) -> Result<()> {
        for found in self.regex.captures_iter(text) {
            let value = number(found.get(1).map_or("", |group| group.as_str()))?;
            log.figures.push(Figure {
                value,
                ..self.figure.clone()
            });
        }
        Ok(())
    }
}
