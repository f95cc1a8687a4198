// SPDX-License-Identifier: GPL-2.0

//! Runs the compiled disable, enable and RCU sequences against every interrupt, preemption and
//! migration, at every instruction and any number of times. Emulation only samples those.

mod cpu;
mod world;

use std::path::Path;

use anyhow::{anyhow, ensure, Result};

use super::{
    scan::{self, Code, SEQUENCES},
    Case, Cx, Part,
};
use crate::{
    build::{Kernel, Spec},
    host,
};
use world::{Layout, Sequence};

pub fn cases() -> Result<Vec<Case>> {
    let case =
        |(part, name, kernel)| Case::on(part, format!("model/{name}"), Spec::new(kernel), run);
    let cases = [
        (Part::Full, "paca", "paca"),
        (Part::Quick, "tuned", "tuned"),
        (Part::Extra, "tuned-gcc", "tuned+flavor=distro"),
    ];
    Ok(cases.map(case).into())
}

fn run(cx: &Cx, kernel: &Kernel) -> Result<()> {
    let mut total = 0;
    for (name, verdict) in explore(kernel, &scan::sequences(kernel, &host::asset(SEQUENCES)?)?)? {
        let counted = verdict.map(|states| total += states);
        cx.check(&name, counted.map_err(|fault| anyhow!(fault)));
    }
    cx.note(format!("{total} states"));
    Ok(())
}

/// Returns the faults in the functions of `sequences.ko`.
pub(super) fn faults(kernel: &Kernel, sequences: &Path) -> Result<Vec<String>> {
    let verdicts = explore(kernel, sequences)?.into_iter();
    Ok(verdicts.filter_map(|(_, verdict)| verdict.err()).collect())
}

/// Returns each sequence's name, with its number of states or its fault.
fn explore(kernel: &Kernel, sequences: &Path) -> Result<Vec<(String, Result<usize, String>)>> {
    let binary = Code::read(sequences)?;
    let offset = |field| binary.offset_of(field).map(i64::unsigned_abs);
    let layout = Layout {
        count: offset("count")?,
        flag: offset("flag")?,
        current: offset("current")?,
        rcu_depth: offset("rcu_depth")?,
        rcu_special: offset("rcu_special")?,
    };
    let mut verdicts = Vec::new();
    for text in &binary.texts {
        for (&start, symbol) in &text.symbols {
            let Some(name) = symbol.strip_prefix("sequence_") else {
                continue;
            };
            let sequence = Sequence {
                text,
                start,
                layout: &layout,
                rcu: name.starts_with("rcu_"),
                thunks: kernel.enabled("PPC_PREEMPT_THUNKS"),
            };
            verdicts.push((name.to_owned(), sequence.explore()?));
        }
    }
    ensure!(
        !verdicts.is_empty(),
        "{} has no sequence",
        sequences.display()
    );
    Ok(verdicts)
}
