// SPDX-License-Identifier: GPL-2.0

//! Where kernels spend the events of one workload.

mod debug_info;
mod instructions;
mod listing;
mod tally;

use anyhow::{ensure, Result};
use serde_json::{Map, Value};

pub use instructions::{instructions, Annotated};
#[cfg(test)]
pub use tally::tests::example;
pub use tally::{Profile, Tally};

use super::{counter::Counter, event::Event, kernels, sample::Cost};
use super::{setup::Setup, symbols::Symbols, workload::Workload};
use crate::build::{Kernel, Spec};
use crate::results::Row;

/// Each list has an entry for each kernel.
pub struct Profiles {
    pub kernels: Vec<Kernel>,
    pub profiles: Vec<Profile>,
    /// The cost of the whole workload, with its samples.
    pub totals: Vec<Row>,
    pub environment: Map<String, Value>,
}

/// `progress` gets whatever a user's own command prints.
pub fn measure(
    specs: &[Spec],
    workload: &Workload,
    setup: Setup,
    progress: impl Fn(String) + Sync,
) -> Result<Profiles> {
    let (setup, workloads) = (setup.fit(specs), std::slice::from_ref(workload));
    let measured = kernels::side_by_side(specs, setup.jobs, |kernel| {
        let counter = Counter::new(kernel).setup(setup).profile();
        let cost = counter.costs(workloads)?.remove(0);
        cost.output().into_iter().for_each(&progress);
        Ok((profile(kernel, &cost)?, cost.row))
    })?;
    let (kernels, (profiles, totals)): (Vec<_>, _) = measured.into_iter().unzip();
    let mut environment = kernels::counted_environment(&kernels, specs, setup)?;
    environment.insert("workload".into(), workload.name.clone().into());
    environment.extend(kernels::describe(workloads));
    Ok(Profiles {
        kernels,
        profiles,
        totals,
        environment,
    })
}

/// The profile of the median sample, checked against the plugin's separate totals.
pub fn profile(kernel: &Kernel, cost: &Cost) -> Result<Profile> {
    let profile = Profile {
        kernel: kernel.name.clone(),
        symbols: Symbols::read(&kernel.vmlinux)?,
        few: cost.median.few.detail()?,
        many: cost.median.many.detail()?,
        operations: cost.workload.operations(),
        user: cost.row.user().unwrap_or_default(),
        exact: cost.row.exact == Some(true),
    };
    let functions = profile.by_function();
    for event in Event::ALL {
        let sum = profile.per_operation(functions.values().map(|tally| tally.of(event)).sum());
        let total = cost.row.event(event.key()).unwrap_or(cost.row.value);
        ensure!(
            sum == total,
            "the functions' {} add up to {sum}, but the plugin's total is {total}",
            event.key()
        );
    }
    Ok(profile)
}
