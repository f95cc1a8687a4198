// SPDX-License-Identifier: GPL-2.0

//! Results as a line for each name and a column for each kernel.

use std::collections::HashMap;

use anyhow::Result;
use indexmap::IndexSet;

use super::Cell;
use crate::results::Row;

/// The most kernels times names.
const MOST_CELLS: usize = 1_000_000;

/// The baselines to take if none is chosen, in order. After them comes the first kernel.
const BASELINES: [&str; 2] = ["lts", "floor"];

/// One name in one unit.
pub struct GridLine<'a> {
    pub name: &'a str,
    pub unit: &'a str,
    /// Each kernel's row, if it has one.
    pub rows: Vec<Option<&'a Row>>,
}

impl GridLine<'_> {
    /// A cell for each kernel.
    pub fn cells<T: Into<Cell>>(&self, cell: impl Fn(&Row) -> Option<T>) -> Vec<Cell> {
        Vec::from_iter(self.rows.iter().map(|row| row.and_then(&cell).into()))
    }
}

/// Kernels and lines are in order of first appearance.
pub struct Grid<'a> {
    pub kernels: IndexSet<&'a str>,
    pub lines: Vec<GridLine<'a>>,
    /// The name and unit of each line.
    keys: IndexSet<(&'a str, &'a str)>,
}

impl<'a> Grid<'a> {
    pub fn new(rows: &'a [Row]) -> Result<Self> {
        let key = |row: &'a Row| (&*row.name, &*row.unit);
        let kernels = IndexSet::from_iter(rows.iter().map(|row| &*row.kernel));
        let keys = IndexSet::from_iter(rows.iter().map(key));
        if keys.len().saturating_mul(kernels.len()) > MOST_CELLS {
            refuse!("kernels times names come to more than the limit of {MOST_CELLS}");
        }
        let cells = HashMap::<_, _>::from_iter(rows.iter().map(|it| ((&*it.kernel, key(it)), it)));
        let line = |&(name, unit)| {
            let cell = |&kernel| cells.get(&(kernel, (name, unit))).copied();
            let rows = kernels.iter().map(cell).collect();
            GridLine { name, unit, rows }
        };
        Ok(Self {
            lines: keys.iter().map(line).collect(),
            kernels,
            keys,
        })
    }

    pub fn column(&self, kernel: &str) -> Option<usize> {
        self.kernels.get_index_of(kernel)
    }

    pub fn find(&self, kernel: &str, name: &str, unit: &str) -> Option<&'a Row> {
        self.lines[self.keys.get_index_of(&(name, unit))?].rows[self.column(kernel)?]
    }

    /// The column that ratios are to: `chosen` if it is among those that `has`, or else the
    /// default among them.
    pub(super) fn baseline(
        &self,
        chosen: Option<&str>,
        has: impl Fn(usize) -> bool,
    ) -> Option<usize> {
        let named = chosen.into_iter().chain(BASELINES);
        let named = named.filter_map(|kernel| self.column(kernel));
        named
            .chain(0..self.kernels.len())
            .find(|&column| has(column))
    }
}
