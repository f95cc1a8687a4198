// SPDX-License-Identifier: GPL-2.0

//! Reads the document that cyclictest writes with `--json`.

use std::collections::BTreeMap;

use anyhow::{ensure, Result};
use serde::Deserialize;

use super::number::seconds_in;
use super::reading::{Figure, Reading, Shape, NEARLY_ALL};

#[derive(Deserialize)]
pub struct Cyclictest {
    #[serde(default)]
    return_code: i64,
    #[serde(default)]
    resolution_in_ns: u8,
    #[serde(rename = "cmdline:", alias = "cmdline")]
    cmdline: Option<String>,
    #[serde(rename = "rt_test_version:", alias = "rt_test_version")]
    version: Option<String>,
    start_time: Option<String>,
    end_time: Option<String>,
    #[serde(default)]
    sysinfo: BTreeMap<String, serde_json::Value>,
    thread: BTreeMap<String, CyclicThread>,
}

#[derive(Deserialize)]
struct CyclicThread {
    cycles: Option<f64>,
    min: f64,
    avg: f64,
    max: f64,
}

const DAY: f64 = 86400.0;

fn second_of_day(date: &str) -> Option<f64> {
    let time = regex!("[0-9]{2}:[0-9]{2}:[0-9]{2}").find(date)?.as_str();
    let mut parts = time.split(':');
    parts.try_fold(0.0, |sum, part| {
        Some(60.0 * sum + part.parse::<f64>().ok()?)
    })
}

impl Cyclictest {
    /// Whether it stopped before its loops and its duration. A signal leaves the status at 0.
    fn stopped_early(&self) -> Option<bool> {
        let cmdline = self.cmdline.as_deref()?;
        let loops = regex!(" (?:-l|--loops)[ =]?([0-9]+)").captures(cmdline);
        let loops = loops.and_then(|found| {
            let done = self.thread.values().filter_map(|thread| thread.cycles);
            Some(done.reduce(f64::max)? < found[1].parse().ok()?)
        });
        let duration = regex!(" (?:-D|--duration)[ =]?([0-9]+)([mMhHdD]?)").captures(cmdline);
        let duration = duration.and_then(|found| {
            let scale = seconds_in(&found[2].to_lowercase()).unwrap_or(1.0);
            let planned = Some(found[1].parse::<f64>().ok()? * scale).filter(|&time| time < DAY)?;
            let start = second_of_day(self.start_time.as_deref()?)?;
            let seconds = (second_of_day(self.end_time.as_deref()?)? - start).rem_euclid(DAY);
            Some(seconds + 1.0 < NEARLY_ALL * planned)
        });
        loops.into_iter().chain(duration).reduce(|a, b| a && b)
    }

    pub fn read(self, reading: &mut Reading) -> Result<()> {
        let status = self.return_code;
        ensure!(status == 0, "the run failed with status {status}");
        let threads = || self.thread.values();
        let cycles = |thread: &CyclicThread| thread.cycles.unwrap_or(1.0);
        ensure!(
            !self.thread.is_empty() && threads().all(|thread| cycles(thread) > 0.0),
            "the run failed: a thread has no samples"
        );
        if self.stopped_early() == Some(true) {
            reading.caveat("cyclictest was stopped early, which lowers its maximum");
        }
        let per_us = if self.resolution_in_ns == 0 { 1.0 } else { 1e3 };
        let total: f64 = threads().map(|thread| thread.avg * cycles(thread)).sum();
        let figures = [
            ("min", threads().map(|t| t.min).fold(f64::MAX, f64::min)),
            ("avg", total / threads().map(cycles).sum::<f64>()),
            ("max", threads().map(|t| t.max).fold(f64::MIN, f64::max)),
        ];
        let figures = figures
            .map(|(name, value)| Figure::new(format!("cyclictest {name}"), value / per_us, "us"));

        let mut shape = Shape::from([("threads", self.thread.len().to_string())]);
        if let Some(cmdline) = &self.cmdline {
            let options = regex!(r"^[^ ]*| --(?:json|histfile)[= ][^ ]*").replace_all(cmdline, "");
            shape.insert("options", options.trim().to_owned());
        }
        reading.run("cyclictest", shape, figures);
        if let Some(version) = self.version {
            reading.set("cyclictest version", version);
        }
        for field in ["nodename", "machine", "release"] {
            if let Some(value) = self.sysinfo.get(field).and_then(|value| value.as_str()) {
                reading.set(field.replace("node", "host"), value);
            }
        }
        Ok(())
    }
}
