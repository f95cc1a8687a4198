// SPDX-License-Identifier: GPL-2.0

//! From the plugin's counts to a cost per operation.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result};
use serde::Deserialize;

use super::event::Counts;
use super::workload::Workload;
use crate::results::{Row, INSTRUCTIONS};

/// What the plugin counted between two markers.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Window {
    #[serde(rename = "instructions")]
    pub kernel: u64,
    pub user: u64,
    /// Instructions in the tick handler, which are not in `kernel`.
    pub tick: u64,
    /// The kernel's other events.
    #[serde(flatten)]
    pub events: BTreeMap<String, u64>,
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

    pub fn detail(&self) -> Result<Detail> {
        if self.detail.is_empty() {
            return Ok(Detail::default());
        }
        serde_json::from_str(&self.detail).context("cannot read the plugin's profile")
    }
}

/// Where a window's kernel instructions were.
#[derive(Debug, Default, Deserialize)]
pub struct Detail {
    pub sites: Vec<Site>,
    /// A frame, the address of a block, and its events on that stack.
    pub blocks: Vec<(usize, u64, Counts<u64>)>,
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
pub struct Site {
    pub address: u64,
    /// The instruction as it ran, with its prefix, if any, in the upper half.
    pub word: u64,
    /// How many times a call arrived here.
    pub called: u64,
    pub counts: Counts<u64>,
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
    /// The figures of the median sample, and what guest it ran in.
    pub row: Row,
    /// What that guest wrote to its standard output and error.
    pub printed: String,
    pub(super) median: Sample,
}

impl Cost {
    /// `windows` holds one or more samples.
    pub(super) fn new(kernel: &str, workload: &Workload, windows: &[Window]) -> Self {
        let mut samples: Vec<Sample> = windows
            .chunks_exact(workload.windows())
            .map(|windows| Sample {
                few: windows.iter().rev().nth(1).cloned().unwrap_or_default(),
                many: windows[windows.len() - 1].clone(),
            })
            .collect();
        // The tick's handler is never counted, but its interrupt entry and exit are. A short
        // workload can do without the samples that met one, but a user's command must show its
        // whole spread.
        let undisturbed = |sample: &Sample| sample.few.tick + sample.many.tick == 0;
        if !workload.is_own() && samples.iter().any(undisturbed) {
            samples.retain(undisturbed);
        }
        samples.sort_by_key(|sample| sample.extra(|w| w.kernel));

        let each = |count: i64| count as f64 / workload.operations() as f64;
        let counts = Vec::from_iter(samples.iter().map(|it| each(it.extra(|w| w.kernel))));
        let median = &samples[(samples.len() - 1) / 2];
        let event = |key: &String| {
            let count = median.extra(|w| w.events.get(key).copied().unwrap_or(0));
            (key.clone(), each(count))
        };
        let row = Row::median(kernel, &workload.name, counts, INSTRUCTIONS)
            .with_exact(true)
            .with_events(median.many.events.keys().map(event))
            .with_user(each(median.extra(|w| w.user)))
            .with("tick", each(median.extra(|w| w.tick)))
            .with("operations", workload.operations());
        Self {
            workload: workload.clone(),
            row,
            printed: String::new(),
            median: median.clone(),
        }
    }

    /// A note of what a user's own command printed, or else of what SELinux denied.
    pub fn output(&self) -> Option<String> {
        let shown = |line: &&str| self.workload.is_own() || line.starts_with("SELinux denied");
        let text = Vec::from_iter(self.printed.trim_end().lines().filter(shown)).join("\n");
        (!text.is_empty()).then(|| format!("{} printed:\n{text}", self.row.kernel))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Samples of `kill`, each with a fixed overhead and the given cost and ticks.
    fn cost(samples: &[(u64, u64)]) -> Row {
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
        Cost::new("stock", &workload, &windows).row
    }

    #[test]
    fn set_up_cancels_and_a_sample_with_a_tick_is_dropped() {
        let cost = cost(&[(810, 3000), (800, 0), (812, 3000)]);
        assert_eq!((cost.value, cost.samples), (800.0, vec![800.0]));
    }

    #[test]
    fn a_long_workload_keeps_all_samples_and_takes_the_median() {
        let cost = cost(&[(900, 1), (700, 1), (810, 1)]);
        assert_eq!(cost.value, 810.0);
        assert_eq!(cost.extra["max"], 900.0);
    }
}
