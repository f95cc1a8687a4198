// SPDX-License-Identifier: GPL-2.0

//! Wake-up latency in one mode, from the module and from cyclictest.

use anyhow::{ensure, Context, Result};

use super::Setting;
use crate::host;
use crate::results::{Results, Row, INSTRUCTIONS};

const PERCENTILES: [usize; 2] = [50, 99];
const CYCLES: usize = 1000;

/// A fair task can wait a whole tick, which is slow to emulate, so it is woken less often.
const WAKEUPS: [(&str, u32); 2] = [("fifo", 500), ("fair", 100)];

pub fn measure(setting: &Setting) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    if setting.kernel.enabled("RUST") {
        rows.extend(module(setting, "local", 1)?);
        rows.extend(module(setting, "remote", 2)?);
    } else {
        host::note(format!("{} has no Rust, so no module rows", setting.name()));
    }
    rows.extend(cyclictest(setting)?);
    Ok(rows)
}

fn module(setting: &Setting, waker: &str, cpus: u32) -> Result<Vec<Row>> {
    let mut script = "insmod /preempt_bench.ko clock=icount cpu=0
        cd /sys/kernel/debug/preempt_bench\n"
        .to_owned();
    for (policy, wakeups) in WAKEUPS {
        script += &format!("echo {wakeups} >wakeups\n");
        script += &format!("echo wake_{policy}_{waker} >run\ncat results.json\nprintf '\\0'\n");
    }
    let printed = setting.guest(&script).cpus(cpus).printed()?;

    let mut rows = Vec::new();
    for document in printed.split_terminator('\0') {
        let results = Results::parse(document, 1).context("the module's results.json")?;
        for row in results.results {
            let name = row.name.trim_start_matches("wake_").replace('_', "-");
            rows.extend(percentiles(&setting.name(), &name, row.samples)?);
        }
    }
    Ok(rows)
}

/// A FIFO task woken by a timer every 250 us, against hackbench on the same CPU.
fn cyclictest(setting: &Setting) -> Result<Vec<Row>> {
    let script = format!(
        "hackbench -g 1 -l 1000000 >/dev/null 2>&1 &
        usleep 20000
        cyclictest --default-system --mlockall --nsecs --verbose \
            --priority=80 --interval=250 --loops={CYCLES} >cycles
        cat cycles"
    );
    let guest = setting
        .guest(&script)
        .programs(&["hackbench", "cyclictest"]);
    let samples = cycles(&guest.printed()?);
    ensure!(
        samples.len() >= CYCLES / 2,
        "cyclictest reported {} of {CYCLES} cycles",
        samples.len()
    );
    percentiles(&setting.name(), "cyclictest", samples)
}

/// The latencies in `cyclictest --verbose`'s lines of `thread:cycle:latency`.
fn cycles(printed: &str) -> Vec<f64> {
    let latency = |line: &str| {
        let fields = line.split(':').map(|field| field.trim().parse().ok());
        match fields.collect::<Option<Vec<f64>>>()?[..] {
            [_, _, latency] => Some(latency),
            _ => None,
        }
    };
    printed.lines().filter_map(latency).collect()
}

/// By nearest rank, as the module has them.
fn percentiles(column: &str, name: &str, mut samples: Vec<f64>) -> Result<Vec<Row>> {
    ensure!(!samples.is_empty(), "{name} has no samples");
    samples.sort_by(f64::total_cmp);
    let row = |percent: usize| {
        let value = samples[(samples.len() * percent).div_ceil(100) - 1];
        Row::new(column, &format!("{name}-p{percent}"), value, INSTRUCTIONS)
            .with("wakeups", samples.len())
    };
    Ok(PERCENTILES.map(row).to_vec())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cyclictest_lines_become_percentiles() {
        let mut printed = "Max CPUs = 1\nThread 0 Interval: 250\n".to_owned();
        for cycle in 0..200 {
            printed += &format!("{:8}:{cycle:8}:{:8}\n", 0, 200 - cycle);
        }
        let rows = percentiles("stock/full", "cyclictest", cycles(&printed)).unwrap();
        let found: Vec<_> = rows.iter().map(|row| (&*row.name, row.value)).collect();
        assert_eq!(
            found,
            [("cyclictest-p50", 100.0), ("cyclictest-p99", 198.0)]
        );
        assert!(percentiles("stock/full", "cyclictest", vec![]).is_err());
    }
}
