// SPDX-License-Identifier: GPL-2.0

//! `lab run`: the four-kernel table.

use std::process::ExitCode;

use anyhow::{ensure, Context, Result};

use super::{cost, summary, Counter, KernelArgs, Workload, INSTRUCTIONS};
use crate::build::Kernel;
use crate::guest::Guest;
use crate::host;
use crate::report::{self, Format};
use crate::results::{Results, Row};

const PRIMITIVES: [&str; 6] = ["preempt", "rcu", "spinlock", "irq", "bh", "this_cpu_inc"];
const ABOUT: &str = "Instructions per pair of calls (one call for this_cpu_inc), as the module \
    reports them, and kernel instructions per kill(pid, 0) and kill(-1, 0) with SELinux enforcing.";

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    kernels: KernelArgs,

    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn main(args: Args) -> Result<ExitCode> {
    let workloads = Workload::select(&["kill", "kill-all"])?;
    let results = cost::collect(&args.kernels.specs()?, |kernel| {
        let mut rows = Vec::new();
        if kernel.enabled("RUST") {
            rows = primitives(kernel, &PRIMITIVES)?;
        } else {
            host::note(format!("{} has no Rust, so no module rows", kernel.name));
        }
        let costs = Counter::new(kernel).costs(&workloads)?;
        rows.extend(costs.iter().map(|cost| cost.row(&kernel.name)));
        Ok(rows)
    })?;
    report::print(&summary::render(&results, ABOUT, args.format)?)?;
    Ok(ExitCode::SUCCESS)
}

/// Runs the module's `benchmarks` in a guest whose clock counts instructions, and returns the
/// rows of its `results.json`.
pub fn primitives(kernel: &Kernel, benchmarks: &[&str]) -> Result<Vec<Row>> {
    let script = format!(
        "set -e
        insmod /preempt_bench.ko clock=icount iterations=1000 samples=9
        cd /sys/kernel/debug/preempt_bench
        echo {} >run
        cat results.json",
        shlex::try_join(benchmarks.iter().copied())?
    );
    let output = Guest::new(kernel).icount().script(&script).run()?;
    let results: Results = serde_json::from_str(&output.success()?.text())
        .context("the module's results.json is not in the result format")?;
    let own = |name: &&str| {
        let row = results.results.iter().find(|row| row.name == *name);
        let row = row.with_context(|| format!("the module did not report {name}"))?;
        ensure!(row.unit == INSTRUCTIONS, "{name} came in {}", row.unit);
        Ok(Row {
            kernel: kernel.name.clone(),
            ..row.clone()
        })
    };
    benchmarks.iter().map(own).collect()
}
