// SPDX-License-Identifier: GPL-2.0

//! Chooses kernels, and measures them side by side.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::Mutex;
use std::thread;

use anyhow::{Context, Result};
use serde_json::{json, Map, Value};

use crate::build::{self, Kernel, Spec};
use crate::host;

/// A guest for the largest workloads takes over 3 GiB.
const MAX_GUESTS: usize = 2;

#[derive(clap::Args)]
pub struct KernelArgs {
    /// A kernel to measure; repeat for more [default: floor, stock, paca, tuned]
    #[arg(long = "kernel", value_name = "K", value_delimiter = ',')]
    pub names: Vec<String>,

    #[command(flatten)]
    pub options: build::Options,
}

impl KernelArgs {
    pub fn specs(&self) -> Result<Vec<Spec>> {
        if self.names.is_empty() {
            specs(&self.options, &build::FOUR)
        } else {
            specs(&self.options, &self.names)
        }
    }
}

/// Checks every name before anything is built, and drops repeats.
pub fn specs(options: &build::Options, names: &[impl AsRef<str>]) -> Result<Vec<Spec>> {
    let names: Vec<&str> = names.iter().map(AsRef::as_ref).collect();
    let mut specs = Vec::new();
    for (i, name) in names.iter().enumerate() {
        if !names[..i].contains(name) {
            let spec = options.spec(name);
            spec.check()?;
            specs.push(spec);
        }
    }
    Ok(specs)
}

/// Builds the kernels one at a time, and measures each as soon as it is built.
pub fn for_each<T: Send>(
    specs: &[Spec],
    measure: impl Fn(&Kernel) -> Result<T> + Sync,
) -> Result<Vec<(Kernel, T)>> {
    let queue = Mutex::new(specs.iter().enumerate());
    let failed = AtomicBool::new(false);
    let done = Mutex::new(Vec::new());
    let work = || loop {
        let mut queue = queue.lock().expect("a build panicked");
        let Some((i, spec)) = queue.next().filter(|_| !failed.load(Ordering::SeqCst)) else {
            break;
        };
        let built = spec.build();
        failed.fetch_or(built.is_err(), Ordering::SeqCst);
        drop(queue);

        let outcome = built.and_then(|kernel| {
            let figures = measure(&kernel).with_context(|| format!("measuring {}", kernel.name))?;
            Ok((kernel, figures))
        });
        failed.fetch_or(outcome.is_err(), Ordering::SeqCst);
        done.lock().expect("a push panicked").push((i, outcome));
    };
    thread::scope(|scope| {
        for _ in 0..host::jobs().min(MAX_GUESTS) {
            scope.spawn(work);
        }
    });
    let mut done = done.into_inner().expect("a push panicked");
    done.sort_by_key(|(i, _)| *i);
    done.into_iter().map(|(_, outcome)| outcome).collect()
}

/// The `environment` of results measured on `kernels`.
pub fn environment<'a>(
    kernels: impl IntoIterator<Item = &'a Kernel>,
) -> Result<Map<String, Value>> {
    let qemu = host::output(host::tool("qemu-system-ppc64")?.arg("--version"))?;
    let mut environment = Map::new();
    let mut releases = Map::new();
    for kernel in kernels {
        environment.insert("flavor".into(), json!(kernel.flavor));
        environment.insert("compiler".into(), json!(kernel.compiler));
        releases.insert(kernel.name.clone(), json!(kernel.release));
    }
    environment.insert("releases".into(), releases.into());
    environment.insert("emulated".into(), true.into());
    environment.insert("qemu".into(), json!(qemu.lines().next()));
    Ok(environment)
}
