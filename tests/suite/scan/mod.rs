// SPDX-License-Identifier: GPL-2.0

//! Scans machine code for an access to the count or the flag that is not one word at r13.
//!
//! It follows copies of r13 through registers, branches and direct calls. It cannot see a pointer
//! that was loaded from memory, as `paca_ptrs[cpu]` is, or an indexed access.

mod binary;
mod insn;
mod rules;

use std::path::{Path, PathBuf};

use anyhow::{ensure, Result};

pub(super) use binary::{Code, Text};
pub(super) use insn::Insn;
use rules::Violations;

use super::{selftest, Case, Cx, Part};
use crate::{
    build::{Kernel, Spec},
    host,
};

/// The module whose functions the model runs, and which holds the fields' offsets.
pub(super) const SEQUENCES: &str = "tests/faults/sequences";

pub fn cases() -> Result<Vec<Case>> {
    let case =
        |(part, name, kernel)| Case::on(part, format!("scan/{name}"), Spec::new(kernel), whole);
    let cases = [
        (Part::Full, "paca", "paca"),
        (Part::Quick, "tuned", "tuned"),
        (Part::Full, "trained", "trained"),
        (Part::Extra, "tuned-gcc", "tuned+flavor=distro"),
        (Part::Full, "tuned-debug", "tuned+flavor=debug"),
    ];
    Ok(cases.map(case).into())
}

/// Builds `sequences.ko` from `source`, which is `SEQUENCES` or a copy of it.
pub(super) fn sequences(kernel: &Kernel, source: &Path) -> Result<PathBuf> {
    Ok(kernel.modules(source)?.join("sequences.ko"))
}

/// Scans vmlinux, its own modules and the project's.
fn whole(cx: &Cx, kernel: &Kernel) -> Result<()> {
    let mut files = vec![kernel.vmlinux.clone()];
    for object in host::read_text(kernel.dir.join("modules.order"))?.lines() {
        files.push(kernel.dir.join(object).with_extension("ko"));
    }
    files.extend(kernel.bench_module()?);
    if kernel.enabled("RUST") {
        files.push(selftest::module(kernel, &host::asset(selftest::SOURCE)?)?);
    }
    let found = scan(&sequences(kernel, &host::asset(SEQUENCES)?)?, &files)?;
    cx.note(format!(
        "{} files: {} accesses at r13, {} copies of r13 followed, {} calls of a thunk",
        files.len() + 1,
        found.accesses,
        found.copies,
        found.thunk_calls
    ));
    let shown = &found.faults[..found.faults.len().min(20)];
    let all = found.faults.len();
    ensure!(all == 0, "{all} faults:\n{}", shown.join("\n"));
    // Every kernel has thousands. To find few would mean that the scan is blind.
    ensure!(
        found.accesses >= 1000,
        "too few accesses to the count were found"
    );
    that!(
        kernel.enabled("PPC_THUNKS") == (found.thunk_calls >= 1000),
        "the calls of the thunks were not found"
    )
}

/// Returns the faults in `sequences.ko` alone.
pub(super) fn faults(sequences: &Path) -> Result<Vec<String>> {
    Ok(scan(sequences, &[])?.faults)
}

fn scan(sequences: &Path, others: &[PathBuf]) -> Result<Violations> {
    let layout = Code::read(sequences)?;
    let words = [layout.offset_of("count")?, layout.offset_of("flag")?];
    let mut findings = Violations::default();
    for path in others.iter().map(PathBuf::as_path).chain([sequences]) {
        let (binary, known) = (Code::read(path)?, findings.faults.len());
        for text in &binary.texts {
            findings.scan(text, words);
        }
        let file = path.file_name().unwrap_or_default().display();
        for fault in &mut findings.faults[known..] {
            *fault = format!("{file}: {fault}");
        }
    }
    Ok(findings)
}
