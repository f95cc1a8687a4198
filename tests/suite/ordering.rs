// SPDX-License-Identifier: GPL-2.0

//! Checks a patch that relaxes a barrier, which no guest on an x86 host can.
//!
//! The kernel's memory model says that what the patch leaves is enough, and the built kernel
//! shows that it is there.

use std::{fs, path::Path};

use anyhow::{ensure, Context, Result};

use super::{
    equal,
    header::files_in,
    scan::{Code, Insn},
    skip, Case, Cx, Part,
};
use crate::{
    build::{Kernel, Options, Spec},
    host::{self, Group, Tools},
};

const LITMUS: &str = "tests/ordering";

/// The function whose barrier a patch relaxes, and its barriers and atomics in order of address.
const FUNCTION: &str = "lock_sock_nested";
const SEQUENCE: &str = "larx stcx isync";

pub fn cases() -> Result<Vec<Case>> {
    let built = |_: &Cx, kernel: &Kernel| equal(faults(kernel)?, Vec::new());
    Ok(vec![
        Case::on(Part::Quick, "ordering/tuned", Spec::new("tuned"), built),
        Case::full("ordering/model", model),
    ])
}

/// Says how the kernel departs from `SEQUENCE`, if it does.
pub(super) fn faults(kernel: &Kernel) -> Result<Vec<String>> {
    let code = Code::read(&kernel.vmlinux)?;
    let insns = code.function(FUNCTION)?.iter().copied();
    let found = Vec::from_iter(insns.filter_map(mnemonic)).join(" ");
    let fault = format!("{FUNCTION} has '{found}', not '{SEQUENCE}'");
    Ok(Vec::from_iter((found != SEQUENCE).then_some(fault)))
}

/// Names a barrier, or one half of an atomic of a word or a doubleword.
fn mnemonic(insn: Insn) -> Option<&'static str> {
    match insn.sync_kind() {
        Some(0) => Some("sync"),
        Some(1) => Some("lwsync"),
        _ if insn.is(19, &[150]) => Some("isync"),
        _ if insn.is(31, &[20, 84]) => Some("larx"),
        _ if insn.is(31, &[150, 214]) => Some("stcx"),
        _ => None,
    }
}

fn model(cx: &Cx) -> Result<()> {
    let herd = Group::HERD.fetch()?;
    if herd.find("herd7").is_none() {
        return Err(skip("this needs herd7 7.58 or later on PATH"));
    }
    let tests = files_in(LITMUS)?;
    ensure!(!tests.is_empty(), "{LITMUS} is empty");
    for test in tests {
        let name = test.file_stem().unwrap_or_default().to_string_lossy();
        cx.check(&name, litmus(&herd, &test));
    }
    Ok(())
}

/// The test's bad outcome must be forbidden. A call that ends in `// not WEAKER` is one that a
/// patch chose, and the outcome must be allowed once it calls WEAKER instead.
fn litmus(herd: &Tools, path: &Path) -> Result<()> {
    let test = host::read_text(path)?;
    ensure!(!allowed(herd, &test)?, "the model allows the bad outcome");
    let marked = regex!(r"(\w+)\(.*// not (\w+)");
    ensure!(marked.is_match(&test), "no call is marked as needed");
    for found in marked.captures_iter(&test) {
        let (call, weaker) = (found.get(1).context("no call")?, &found[2]);
        let mut weakened = test.clone();
        weakened.replace_range(call.range(), weaker);
        let told = allowed(herd, &weakened)?;
        ensure!(told, "the test cannot tell {}", &found[0]);
    }
    Ok(())
}

/// Asks the kernel's memory model whether any execution meets the test's `exists` clause.
fn allowed(tools: &Tools, test: &str) -> Result<bool> {
    let file = tempfile::Builder::new().suffix(".litmus").tempfile()?;
    fs::write(&file, test)?;
    let mut herd = tools.command("herd7")?;
    if let Some(library) = tools.locate("usr/share/herdtools7/herd") {
        herd.arg("-set-libdir").arg(library);
    }
    herd.args(["-conf", "linux-kernel.cfg"]).arg(file.path());
    let model = Options::default().source_tree()?.join("tools/memory-model");
    let said = host::output(herd.current_dir(model))?;
    let verdict = regex!(r"(?m)^Observation \S+ \w+ (\d+) [1-9]").captures(&said);
    Ok(&verdict.with_context(|| format!("herd7 said:\n{said}"))?[1] != "0")
}
