// SPDX-License-Identifier: GPL-2.0

//! Shows that a build from another kernel's objects gives what a clean build gives.

use std::{fs, ops::RangeInclusive, path::Path};

use anyhow::{bail, ensure, Context, Result};

use super::{loaded::LoadedKernel, skip, Case, Cx};
use crate::{
    build::{self, Catalog, Kernel, Spec},
    host,
};

/// The series adds headers that hide generic ones, which is the hard case in either direction.
const KERNELS: [&str; 2] = ["tuned", "stock"];

/// A flavour, and the first and last of a run of parts that its cover letters count patch by
/// patch. None changes a header that every file includes, so a stale object would outlast the run.
const CHAINS: [(&str, &str, &str); 2] = [("base", "signal", "mm"), ("distro", "switch", "vfs")];

type SeededBuild = (Spec, Kernel);

pub fn cases() -> Result<Vec<Case>> {
    let series = Catalog::load()?.series;
    let mut cases = vec![case(
        "build/equals-clean",
        KERNELS.map(Spec::new).into(),
        each,
    )];
    for (flavor, first, last) in CHAINS {
        let lengths = lengths(&series, first, last)?;
        let specs = lengths.map(|n| Spec::new(&build::first_patches(n)).flavor(flavor));
        let name = format!("build/equals-clean-chain-{flavor}");
        cases.push(case(&name, specs.collect(), latest));
    }
    cases.push(Case::quick("build/clean-serves-all", clean_serves_all));
    Ok(cases)
}

/// The lengths of the series from just before the part `first` to the end of the part `last`.
fn lengths(series: &[String], first: &str, last: &str) -> Result<RangeInclusive<usize>> {
    let of = |part| move |patch: &String| Path::new(patch).starts_with(part);
    let start = series.iter().position(of(first));
    let end = series.iter().rposition(of(last));
    let (start, end) = start
        .zip(end)
        .with_context(|| format!("the series lacks the part {first} or {last}"))?;
    Ok(start..=end + 1)
}

fn case(name: &str, specs: Vec<Spec>, check: fn(&Cx, Vec<SeededBuild>) -> Result<()>) -> Case {
    let kernels = specs.clone();
    let case = Case::full(name, move |cx| check(cx, seeded(&specs)?));
    kernels.into_iter().fold(case, Case::kernel)
}

/// Returns the kernels that began with the objects of other source: one at least.
fn seeded(specs: &[Spec]) -> Result<Vec<SeededBuild>> {
    let built = specs.iter().map(|spec| Ok((spec.clone(), spec.build()?)));
    let mut built: Vec<SeededBuild> = built.collect::<Result<_>>()?;
    built.retain(|(_, kernel)| build::was_reworked(&kernel.tree));
    match built.is_empty() {
        true => Err(skip("no kernel was built from another's objects")),
        false => Ok(built),
    }
}

fn each(cx: &Cx, builds: Vec<SeededBuild>) -> Result<()> {
    builds.iter().try_for_each(|build| equals_clean(cx, build))
}

fn latest(cx: &Cx, mut builds: Vec<SeededBuild>) -> Result<()> {
    each(cx, Vec::from_iter(builds.pop()))
}

fn equals_clean(cx: &Cx, (spec, seeded): &SeededBuild) -> Result<()> {
    let clean = spec.clone().without_seed().build()?;
    ensure!(clean.tree != seeded.tree, "there is only one build");

    let ours = LoadedKernel::read(&seeded.vmlinux)?;
    if let Some(name) = ours.difference(&LoadedKernel::read(&clean.vmlinux)?) {
        bail!("{name} differs in {}", clean.dir.display());
    }
    let bytes = ours.bytes();
    ensure!(bytes > 0, "nothing was compared");
    cx.note(format!("{}: {bytes} bytes are the same", seeded.name));
    Ok(())
}

/// A clean build stands in for a missing ordinary one, and never the other way round.
fn clean_serves_all(_: &Cx) -> Result<()> {
    let unique = format!("CONFIG_LOCALVERSION=\"-{}\"", rand::random::<u64>());
    let ordinary = Spec::new("tuned").config(unique);
    let clean = ordinary.clone().without_seed();
    let (own_key, clean_key) = (ordinary.key()?, clean.key()?);
    ensure!(own_key != clean_key, "both have one key");

    let builds = host::cache()?.join("builds");
    fs::create_dir_all(&builds)?;
    let finished = |key: &String| {
        let mut builder = tempfile::Builder::new();
        let tree = builder.prefix(key).rand_bytes(0).tempdir_in(&builds)?;
        fs::write(tree.path().join(build::STAMP), "").map(|()| tree)
    };
    let own = finished(&own_key)?;
    ensure!(!clean.is_cached()?, "an ordinary build passes for clean");
    let _clean = finished(&clean_key)?;
    ensure!(ordinary.key()? == own_key, "its own build is passed over");
    drop(own);
    ensure!(ordinary.key()? == clean_key, "the clean build is not taken");
    Ok(())
}
