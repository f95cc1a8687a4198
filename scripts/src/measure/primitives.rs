// SPDX-License-Identifier: GPL-2.0

//! The module's own counts of the primitives.

use anyhow::{ensure, Context, Result};

use super::{cost, setup::Setup, workload::Workload};
use crate::build::Spec;
use crate::results::{Results, Row, INSTRUCTIONS};

/// For each kernel: the module's `benchmarks`, if it can load the module, and the costs of
/// `workloads`. The module runs after them in the same boot, whose clock counts instructions.
pub fn with_primitives(
    specs: &[Spec],
    benchmarks: &[&str],
    workloads: &[Workload],
    setup: Setup,
    progress: impl Fn(String) + Sync,
) -> Result<Results> {
    let script = format!(
        "set -e
        insmod /preempt_bench.ko clock=icount iterations=1000 samples=9
        cd /sys/kernel/debug/preempt_bench
        echo {} >run
        cat results.json",
        shlex::try_join(benchmarks.iter().copied())?
    );
    cost::collect(specs, setup, progress, |kernel, counter| {
        let script = kernel.bench_module()?.map(|_| &*script);
        let costs = counter.then(script).costs(workloads)?;
        let mut rows = match script.and(costs.first()) {
            Some(cost) => read(&kernel.name, &cost.printed, benchmarks)?,
            None => Vec::new(),
        };
        rows.extend(costs.into_iter().map(|cost| cost.row));
        Ok(rows)
    })
}

fn read(kernel: &str, json: &str, benchmarks: &[&str]) -> Result<Vec<Row>> {
    let results =
        Results::parse(json, 1).context("the module's results.json is not in the result format")?;
    let own = |name: &&str| {
        let row = results.results.iter().find(|row| row.name == *name);
        let row = row.with_context(|| format!("the module did not report {name}"))?;
        ensure!(row.unit == INSTRUCTIONS, "{name} came in {}", row.unit);
        let repeats = row.number("min") == row.number("max");
        Ok(Row {
            kernel: kernel.into(),
            ..row.clone().with_exact(repeats)
        })
    };
    benchmarks.iter().map(own).collect()
}
