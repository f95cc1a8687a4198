// SPDX-License-Identifier: GPL-2.0

//! From the plugin's counts to a cost per operation.

use std::sync::Arc;

use anyhow::{Context, Result};
use serde::Deserialize;

use super::{Workload, INSTRUCTIONS};
use crate::results::Row;

/// What the plugin counted between two markers.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Window {
    pub kernel: u64,
    pub user: u64,
    /// Instructions in the tick handler, which are not in `kernel`.
    pub tick: u64,
    /// A [`Detail`] as JSON. It is large, and few windows' are wanted.
    #[serde(skip)]
    detail: Arc<str>,
}

impl Window {
    /// Reads the plugin's output.
    pub(super) fn parse_all(text: &str) -> Result<Vec<Self>> {
        let lines: Vec<_> = text.lines().collect();
        let window = |pair: &[&str]| {
            Ok(Self {
                detail: pair[1].into(),
                ..serde_json::from_str(pair[0])?
            })
        };
        lines.chunks_exact(2).map(window).collect()
    }

    pub(super) fn detail(&self) -> Result<Detail> {
        serde_json::from_str(&self.detail).context("cannot read the plugin's profile")
    }
}

/// Where a window's kernel instructions were.
#[derive(Debug, Deserialize)]
pub(super) struct Detail {
    pub sites: Vec<Site>,
    /// A frame, the address of a block, and the instructions that it retired on that stack.
    pub blocks: Vec<(usize, u64, u64)>,
    /// The tree of call stacks: each frame's parent and call site. Frame 0 is the empty stack.
    pub frames: Vec<(usize, u64)>,
}

impl Detail {
    /// The call sites on the stack that ends in `frame`, innermost first.
    pub fn stack(&self, mut frame: usize) -> Vec<u64> {
        let mut sites = Vec::new();
        while frame != 0 {
            sites.push(self.frames[frame].1);
            frame = self.frames[frame].0;
        }
        sites
    }
}

/// One kernel instruction.
#[derive(Debug, Deserialize)]
pub(super) struct Site {
    pub address: u64,
    pub word: u64,
    pub executed: u64,
    /// How many times a call arrived here.
    pub called: u64,
}

/// The same work done a few times and many times, so that set-up cancels.
#[derive(Clone, Debug)]
pub(super) struct Sample {
    pub few: Window,
    pub many: Window,
}

impl Sample {
    fn extra(&self, count: impl Fn(&Window) -> u64) -> i64 {
        count(&self.many) as i64 - count(&self.few) as i64
    }
}

/// What one operation of a workload costs.
#[derive(Clone, Debug)]
pub struct Cost {
    pub workload: Workload,
    /// Kernel and user instructions in the median sample.
    pub kernel: f64,
    pub user: f64,
    /// Kernel instructions in each sample, in ascending order.
    pub samples: Vec<f64>,
    pub(super) median: Sample,
}

impl Cost {
    /// `windows` holds one or more samples.
    pub(super) fn new(workload: &Workload, windows: &[Window]) -> Self {
        let mut samples: Vec<Sample> = windows
            .chunks_exact(2)
            .map(|pair| Sample {
                few: pair[0].clone(),
                many: pair[1].clone(),
            })
            .collect();
        // The tick's handler is never counted, but its interrupt entry and exit are. A short
        // workload can do without the samples that met one.
        let undisturbed = |sample: &Sample| sample.few.tick + sample.many.tick == 0;
        if samples.iter().any(undisturbed) {
            samples.retain(undisturbed);
        }
        samples.sort_by_key(|sample| sample.extra(|w| w.kernel));

        let each = |count: i64| count as f64 / workload.operations() as f64;
        let kernel = |sample: &Sample| each(sample.extra(|w| w.kernel));
        let median = &samples[(samples.len() - 1) / 2];
        Self {
            workload: workload.clone(),
            kernel: kernel(median),
            user: each(median.extra(|w| w.user)),
            samples: samples.iter().map(kernel).collect(),
            median: median.clone(),
        }
    }

    pub fn row(&self, kernel: &str) -> Row {
        let mut row = median_row(
            kernel,
            &self.workload.name,
            self.samples.clone(),
            INSTRUCTIONS,
        );
        let mut add = |key: &str, value| row.extra.insert(key.into(), value);
        add("user", self.user.into());
        add("operations", self.workload.operations().into());
        add("selinux", self.workload.selinux.into());
        if let Some(processes) = self.workload.processes {
            add("processes", processes.into());
        }
        row
    }
}

/// A row for the median of one or more samples; of an even number, the lower middle one.
pub fn median_row(kernel: &str, name: &str, mut samples: Vec<f64>, unit: &str) -> Row {
    samples.sort_by(f64::total_cmp);
    let last = samples.len() - 1;
    let mut row = Row::new(kernel, name, samples[last / 2], unit);
    row.extra.insert("min".into(), samples[0].into());
    row.extra.insert("max".into(), samples[last].into());
    row.extra.insert("samples".into(), samples.into());
    row
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Samples of `kill`, each with a fixed overhead and the given cost and ticks.
    fn cost(samples: &[(u64, u64)]) -> Cost {
        let workload = Workload::named("kill").unwrap();
        let window = |kernel, tick| Window {
            kernel,
            tick,
            ..Window::default()
        };
        let pair = |&(each, tick)| {
            let many = 5000 + each * workload.operations();
            [window(5000, 0), window(many, tick)]
        };
        let windows: Vec<_> = samples.iter().flat_map(pair).collect();
        Cost::new(&workload, &windows)
    }

    #[test]
    fn set_up_cancels_and_a_sample_with_a_tick_is_dropped() {
        let cost = cost(&[(810, 3000), (800, 0), (812, 3000)]);
        assert_eq!((cost.kernel, cost.samples), (800.0, vec![800.0]));
    }

    #[test]
    fn a_long_workload_keeps_all_samples_and_takes_the_median() {
        let cost = cost(&[(900, 1), (700, 1), (810, 1)]);
        assert_eq!(cost.kernel, 810.0);
        assert_eq!(cost.row("stock").extra["max"], 900.0);
    }
}
