// SPDX-License-Identifier: GPL-2.0

//! `lab test --lpar`, with a guest for the LPAR.

use anyhow::Result;

use super::{Case, Spec};
use crate::{build::Kernel, campaign::binary, guest::Guest, suite::lpar};

pub const NAME: &str = "campaign/checks";

pub fn case(kernel: &str) -> Case {
    let spec = Spec::new(kernel);
    let body = move |_: &_| complaint(&spec.build()?)?.map_or(Ok(()), |text| anyhow::bail!(text));
    Case::full(format!("{NAME}-{kernel}"), body).kernel(Spec::new(kernel))
}

/// Runs the checks on `kernel`, and returns their report if one failed.
pub fn complaint(kernel: &Kernel) -> Result<Option<String>> {
    // Only with precise timers can an interrupt come between any two instructions.
    let guest = Guest::new(kernel).module(false).precise_timers();
    let guest = guest.cpus(4).threads(2).cmdline("cpuidle.off=1");
    let output = guest
        .put(binary::build(lpar::programs)?)
        .script("HOME=/tmp ./lab test --lpar --strict --seconds 10")
        .run()?;
    match output.status {
        1 => Ok(Some(output.text())),
        _ => output.success().map(|_| None),
    }
}
