// SPDX-License-Identifier: GPL-2.0

//! The costs of workloads on several kernels, as results.

use anyhow::Result;

use super::sample::Cost;
use super::{
    counter::Counter, kernels, setup::Setup, summary, symbols::text_size, workload::Workload,
};
use crate::build::{Kernel, Spec};
use crate::results::{Results, Row};

/// For each kernel: the workloads' costs, their geometric mean and the size of its text. Of a
/// user's own command, only its cost.
pub fn costs(
    specs: &[Spec],
    workloads: &[Workload],
    setup: Setup,
    progress: impl Fn(String) + Sync,
) -> Result<Results> {
    let mut results = collect(specs, setup, &progress, |kernel, counter| {
        let costs = counter.costs(workloads)?;
        costs.iter().flat_map(Cost::output).for_each(&progress);
        let mut rows = Vec::from_iter(costs.into_iter().map(|cost| cost.row));
        if !workloads.iter().any(Workload::is_own) {
            rows.extend(summary::geometric_mean(&rows));
            let size = text_size(kernel)? as f64;
            rows.push(Row::new(&kernel.name, summary::TEXT, size, "bytes").with_exact(true));
        }
        Ok(rows)
    })?;
    results.environment.extend(kernels::describe(workloads));
    Ok(results)
}

/// Gathers the rows that `measure` gives for each kernel. `progress` gets a line with each
/// kernel's figures as soon as they are ready.
pub(super) fn collect(
    specs: &[Spec],
    setup: Setup,
    progress: impl Fn(String) + Sync,
    measure: impl Fn(&Kernel, Counter) -> Result<Vec<Row>> + Sync,
) -> Result<Results> {
    let setup = setup.fit(specs);
    let measured = kernels::side_by_side(specs, setup.jobs, |kernel| {
        let rows = measure(kernel, Counter::new(kernel).setup(setup))?;
        progress(summary::one_line(&kernel.name, &rows));
        Ok(rows)
    })?;
    let kernels = measured.iter().map(|(kernel, _)| kernel);
    let environment = kernels::counted_environment(kernels, specs, setup)?;
    let rows = measured.into_iter().flat_map(|(_, rows)| rows);
    Ok(Results::new(environment, rows.collect()))
}
