// SPDX-License-Identifier: GPL-2.0

//! Measures kernels side by side, and records their set-up.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result};
use clap::ValueEnum;
use serde_json::{json, Map, Value};

use super::plugin;
use super::setup::Setup;
use super::workload::{Workload, COMMAND, ROUNDS};
use crate::build::{Catalog, Config, Kernel, Spec};
use crate::guest::{Mitigations, Policy};
use crate::host::{self, Key};

/// A guest for the largest workloads takes over 3 GiB.
const MAX_GUESTS: usize = 2;

/// Builds the kernels one at a time, and measures each as soon as it is built.
pub fn for_each<T: Send>(
    specs: &[Spec],
    measure: impl Fn(&Kernel) -> Result<T> + Sync,
) -> Result<Vec<(Kernel, T)>> {
    side_by_side(specs, None, measure)
}

/// The same, with up to `jobs` kernels being measured at once.
pub(super) fn side_by_side<T: Send>(
    specs: &[Spec],
    jobs: Option<u32>,
    measure: impl Fn(&Kernel) -> Result<T> + Sync,
) -> Result<Vec<(Kernel, T)>> {
    let failed = AtomicBool::new(false);
    let fail = |_: &anyhow::Error| failed.store(true, Ordering::SeqCst);
    let wanted = specs.iter().take_while(|_| !failed.load(Ordering::SeqCst));
    let built = wanted.map(|spec| spec.build().inspect_err(fail));
    let jobs = jobs.map_or(host::jobs().min(MAX_GUESTS), |jobs| jobs as usize);
    let outcomes = host::in_parallel(built, jobs, |kernel| {
        let kernel = kernel?;
        let figures = measure(&kernel).with_context(|| format!("measuring {}", kernel.name));
        Ok((kernel, figures.inspect_err(fail)?))
    });
    outcomes.into_iter().collect()
}

/// The `environment` of results measured on `kernels`, in guests with the usual mitigations.
pub fn environment<'a>(
    kernels: impl IntoIterator<Item = &'a Kernel>,
) -> Result<Map<String, Value>> {
    let kernels = Vec::from_iter(kernels);
    let all = |field: fn(&Kernel) -> &str| BTreeSet::from_iter(kernels.iter().map(|k| field(k)));
    let (flavors, compilers) = (all(|k| &k.flavor), all(|k| &k.compiler));
    let catalog = Catalog::load()?;
    // A kernel binary has no flavour in the catalog.
    let known = flavors.iter().filter_map(|name| catalog.flavor(name).ok());
    let (dir, fragments) = (
        host::asset("scripts/configs")?,
        known.flat_map(|it| &it.fragments),
    );
    let config = digest(fragments.map(|name| dir.join(name)))?;
    let releases = kernels.iter().map(|k| (k.name.clone(), k.release.clone()));
    let entries = [
        ("flavor", json!(Vec::from_iter(flavors).join("; "))),
        ("compiler", json!(Vec::from_iter(compilers).join("; "))),
        ("config", config),
        ("mitigations", name(Mitigations::default())),
        ("releases", releases.collect()),
        ("emulated", true.into()),
        ("qemu", plugin::qemu_version()?.into()),
    ];
    let unpinned = BTreeSet::from_iter(kernels.iter().filter_map(|k| k.unpinned.as_deref()));
    let unpinned = Vec::from_iter(unpinned).join("; ");
    Ok(entries
        .into_iter()
        .chain((!unpinned.is_empty()).then(|| ("unpinned_source", unpinned.into())))
        .map(|(key, value)| (key.into(), value))
        .collect())
}

/// The same for kernels that were built from `specs` and counted in `setup`.
pub(super) fn counted_environment<'a>(
    kernels: impl IntoIterator<Item = &'a Kernel>,
    specs: &[Spec],
    setup: Setup,
) -> Result<Map<String, Value>> {
    let mut environment = environment(kernels)?;
    environment.insert("mitigations".into(), name(setup.mitigations));
    environment.insert("cpus".into(), setup.cpus.into());
    let configs = BTreeSet::from_iter(specs.iter().filter_map(|spec| spec.options.config.clone()));
    if !configs.is_empty() {
        environment.insert("config".into(), digest(configs)?);
    }
    Ok(environment)
}

/// The entries of `environment` that say how `workloads` ran, where that was not the usual way.
pub(super) fn describe(workloads: &[Workload]) -> Map<String, Value> {
    let mut entries = Map::new();
    let mut add = |key: &str, value: Value| {
        if !value.is_null() && value != "" {
            entries.insert(key.into(), value);
        }
    };
    for workload in workloads {
        let session = &workload.session;
        add("append", workload.append.join(" ").into());
        add("sched", session.sched.map(name).into());
        if workload.policy != Policy::Lab {
            add("policy", workload.policy.to_string().into());
        }
        if workload.is_own() {
            add(COMMAND, workload.command(ROUNDS).into());
            add("packages", session.packages.names.join(" ").into());
            add("setup", session.setup.clone().into());
            add("server", session.server.clone().into());
        }
    }
    entries
}

fn name(choice: impl ValueEnum) -> Value {
    let value = choice.to_possible_value();
    json!(value.as_ref().map(|value| value.get_name()))
}

/// Stands for the settings in some config files, whatever their comments.
fn digest(files: impl IntoIterator<Item = PathBuf>) -> Result<Value> {
    let mut key = Key::new();
    for file in files {
        key = key.add(Config::read(&file)?.header());
    }
    Ok(key.finish()[..8].into())
}
