// SPDX-License-Identifier: GPL-2.0

//! Plants each fault of `tests/faults` in `tuned`. A case passes only if every test that is named
//! for the fault passes without it and fails with it.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use anyhow::{bail, ensure, Context, Result};
use serde::Deserialize;

use super::{
    distro,
    ktap::{self, TestVerdict},
    model, ordering, scan, scripted, selftest, sweep,
    trials::checks,
    Case, Cx,
};
use crate::build::Patch;
use crate::{
    build::{Kernel, Spec},
    guest::Guest,
    host,
};

const DIR: &str = "tests/faults";

/// Puts the planted headers ahead of the kernel's, for one module's build.
const SHADOW: &str =
    "NOSTDINC_FLAGS += -I$(src)/planted/arch/powerpc/include -I$(src)/planted/include\n";

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Fault {
    /// The header that the patch changes, if it changes only the modules that inline it.
    header: Option<String>,
    /// The flavour that compiles the faulty code, if the base one does not.
    flavor: Option<String>,
    /// Part of a warning on the console, if that catches it rather than a test's verdict.
    warning: Option<String>,
    caught_by: Vec<String>,
}

impl Fault {
    /// Returns the kernel without the fault.
    fn sound(&self) -> Spec {
        match &self.flavor {
            Some(flavor) => Spec::new("tuned").flavor(flavor),
            None => Spec::new("tuned"),
        }
    }
}

/// A kernel, and the patch and header to plant in the modules that are built for it.
struct Specimen<'a> {
    kernel: Kernel,
    planted: Option<(&'a Path, &'a str)>,
    fault: Option<&'a Fault>,
}

pub fn cases() -> Result<Vec<Case>> {
    let dir = host::asset(DIR)?;
    let table = dir.join("faults.toml");
    let entries: BTreeMap<String, Fault> = toml::from_str(&host::read_text(&table)?)
        .map_err(|cause| bad_input!("{}: {cause}", table.display()))?;
    let case = |(name, entry): (String, Fault)| {
        let patch = dir.join(format!("{name}.patch"));
        let sound = entry.sound();
        let own = entry.header.is_none().then(|| entry.sound().patch(&patch));
        let faulty = own.clone().unwrap_or_else(|| entry.sound());
        let case = Case::extra(format!("fault/{name}"), move |cx| {
            run(cx, &entry, &patch, &faulty)
        });
        own.into_iter()
            .fold(case.kernel(sound), Case::disposable_kernel)
    };
    Ok(entries.into_iter().map(case).collect())
}

fn run(cx: &Cx, entry: &Fault, patch: &Path, spec: &Spec) -> Result<()> {
    ensure!(
        !entry.caught_by.is_empty(),
        "no test is named for this fault"
    );
    let sound = Specimen {
        kernel: entry.sound().build()?,
        planted: None,
        fault: None,
    };
    let faulty = Specimen {
        kernel: spec.build()?,
        planted: entry.header.as_deref().map(|header| (patch, header)),
        fault: Some(entry),
    };
    for test in &entry.caught_by {
        let caught = || {
            if let Some(complaint) = sound.complaint(cx, test)? {
                bail!("it fails without the fault too: {complaint}");
            }
            let complaint = faulty
                .complaint(cx, test)?
                .context("it passes with the fault")?;
            cx.note(format!("{test}: {complaint}"));
            Ok(())
        };
        cx.check(test, caught());
    }
    Ok(())
}

impl Specimen<'_> {
    /// Runs a test, and returns what it found. That it cannot run is an error, not a finding.
    fn complaint(&self, cx: &Cx, test: &str) -> Result<Option<String>> {
        if let Some((_, guest)) = distro::GUESTS.iter().find(|(name, _)| *name == test) {
            return self.failure(guest(&self.kernel)?, None);
        }
        let scratch = tempfile::tempdir()?;
        let source = |asset| self.source(asset, scratch.path());
        let sequences = || scan::sequences(&self.kernel, &source(scan::SEQUENCES)?);
        let faults = match test {
            "scan" => scan::faults(&sequences()?)?,
            "model" => model::faults(&self.kernel, &sequences()?)?,
            "ordering" => ordering::faults(&self.kernel)?,
            checks::NAME => return checks::complaint(&self.kernel),
            _ if test.starts_with("sweep/") => return sweep::complaint(test, &self.kernel),
            _ if test.contains('/') => return self.script(cx, test),
            _ => return self.selftest(test, &source(selftest::SOURCE)?),
        };
        Ok(faults.into_iter().next())
    }

    fn selftest(&self, test: &str, source: &Path) -> Result<Option<String>> {
        let module = selftest::module(&self.kernel, source)?;
        let mut guest = selftest::guest(&self.kernel, &module)?.command(&["./run.sh", test]);
        if test.starts_with("race_") {
            // Interrupts then land between any two instructions, the same ones in every run.
            guest = guest.cpus(1).icount();
        }
        self.failure(guest, Some(test))
    }

    /// `test` is a case of `tests/guest` or `tests/module`, or `CASE:TEST` for one of its tests.
    fn script(&self, cx: &Cx, test: &str) -> Result<Option<String>> {
        let mut parts = test.splitn(2, ':');
        let (case, only) = (parts.next().unwrap_or(test), parts.next());
        let script = scripted::scripts()?.into_iter().find(|s| s.name == case);
        let script = script.context("there is no such case")?;
        self.failure(script.guest(cx, &self.kernel)?, only)
    }

    /// Boots a guest that prints KTAP, and returns why a test failed: any, or the `only` one.
    fn failure(&self, guest: Guest, only: Option<&str>) -> Result<Option<String>> {
        // A faulty kernel may complain of anything, but only what its entry names counts.
        let output = match self.fault {
            Some(_) => guest.expect(".").run()?,
            None => guest.run()?,
        };
        if let Some(warning) = self.fault.and_then(|fault| fault.warning.as_deref()) {
            let line = output.console.lines().find(|line| line.contains(warning));
            return Ok(line.map(String::from));
        }
        let log = || format!("the console log is {}", output.log.display());
        let mut tests = ktap::parse(&output.text()).with_context(log)?;
        tests.retain(|test| only.is_none_or(|name| test.name == name));
        for test in &tests {
            if let TestVerdict::Fail(why) = &test.verdict {
                return Ok(Some(why.lines().last().unwrap_or(&test.name).to_owned()));
            }
        }
        let ran = tests.iter().any(|test| test.verdict == TestVerdict::Pass);
        ensure!(ran, "no such test ran; {}", log());
        Ok(None)
    }

    /// Returns a module's source: as it is, or copied under `scratch` with the planted header.
    fn source(&self, asset: &str, scratch: &Path) -> Result<PathBuf> {
        let source = host::asset(asset)?;
        let Some((patch, header)) = self.planted else {
            return Ok(source);
        };
        let original = fs::read(self.kernel.tree.join(header))
            .with_context(|| format!("the kernel has no {header}"))?;
        let mut files = host::read_files(&source, &[""])?;
        for (_, data) in files.iter_mut().filter(|file| file.0.ends_with("Kbuild")) {
            data.extend(SHADOW.bytes());
        }
        files.push((Path::new("planted").join(header), original));
        let copy = scratch.join(source.file_name().unwrap_or_default());
        host::copy_files(&copy, &files)?;

        for patch in Patch::read(patch)? {
            patch.apply(&copy.join("planted"), header)?;
        }
        Ok(copy)
    }
}
