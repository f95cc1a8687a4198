// SPDX-License-Identifier: GPL-2.0

//! Has LLVM's tools turn addresses into source lines, and merge profiles.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use anyhow::Result;
use fs_err as fs;

use super::counts::BlockCounts;
use crate::build::{source_digest, Kernel, Provenance, SampleProfile};
use crate::host;

pub const PROFGEN: &str = "llvm-profgen";

/// Returns the profile of `counts`, which `workloads` gave on `kernel`.
pub fn symbolize(
    kernel: &Kernel,
    counts: &BlockCounts,
    workloads: &[&str],
) -> Result<SampleProfile> {
    let dir = tempfile::tempdir()?;
    let [input, output] = ["counts", "profile"].map(|name| dir.path().join(name));
    fs::write(&input, counts.to_string())?;
    let mut profgen = host::tool(PROFGEN)?;
    profgen.args(["--use-offset=false", "--format=extbinary"]);
    profgen.arg("--binary").arg(&kernel.vmlinux);
    profgen.arg("--unsymbolized-profile").arg(input);
    host::output(profgen.arg("--output").arg(&output))?;

    let run = |name: &&str| (kernel.release.clone(), (*name).to_owned());
    let provenance = Provenance {
        runs: workloads.iter().map(run).collect(),
        sources: sources(kernel, counts, dir.path())?,
    };
    SampleProfile::new(fs::read(output)?, provenance)
}

/// The files that the code which ran came from, inlined code included, with their digests.
fn sources(
    kernel: &Kernel,
    counts: &BlockCounts,
    scratch: &Path,
) -> Result<BTreeSet<(String, String)>> {
    let list = scratch.join("addresses");
    let addresses = BTreeSet::from_iter(counts.addresses());
    let lines = addresses.iter().map(|address| format!("{address:#x}\n"));
    fs::write(&list, String::from_iter(lines))?;
    let mut symbolizer = host::tool("llvm-symbolizer --functions=none --obj")?;
    symbolizer.arg(&kernel.vmlinux);
    let places = host::output(symbolizer.stdin(std::fs::File::open(list)?))?;
    let paths = BTreeSet::from_iter(places.lines().filter_map(|line| line.split(':').next()));
    let source = |path| {
        let file = in_tree(Path::new(path))?;
        source_digest(&kernel.tree, &file).map(|digest| (file, digest))
    };
    Ok(paths.into_iter().filter_map(source).collect())
}

/// Turns a path from the object tree into one from the source tree, unless the file is generated.
fn in_tree(path: &Path) -> Option<String> {
    let mut file = PathBuf::from("build");
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if file.pop() => {}
            Component::Normal(name) => file.push(name),
            _ => return None,
        }
    }
    (!file.starts_with("build")).then(|| file.display().to_string())
}

/// Adds up the counts of several profiles.
pub fn merge(profiles: &[SampleProfile]) -> Result<SampleProfile> {
    if let [only] = profiles {
        return Ok(only.clone());
    }
    let dir = tempfile::tempdir()?;
    let output = dir.path().join("merged");
    let mut profdata = host::tool("llvm-profdata merge --sample --extbinary --output")?;

    profdata.arg(&output);
    let mut provenance = Provenance::default();
    for (index, profile) in profiles.iter().enumerate() {
        let input = dir.path().join(index.to_string());
        fs::write(&input, &profile.bytes)?;
        profdata.arg(input);
        let Provenance { runs, sources } = profile.provenance.clone();
        provenance.runs.extend(runs);
        provenance.sources.extend(sources);
    }
    host::output(&mut profdata)?;
    SampleProfile::new(fs::read(output)?, provenance)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_trees_own_files_are_sources() {
        let file = |path| in_tree(Path::new(path));
        assert_eq!(file("./../mm/../lib/a.c").unwrap(), "lib/a.c");
        for path in ["./include/generated/a.h", "??", "/usr/a.h", "../../a.c"] {
            assert_eq!(file(path), None, "{path}");
        }
    }
}
