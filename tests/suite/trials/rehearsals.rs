// SPDX-License-Identifier: GPL-2.0

//! Campaigns whose boots are the lab's own guests.

use std::path::Path;

use anyhow::{ensure, Result};

use super::Cx;
use crate::campaign::{plan::Plan, rehearsal::Rehearsal, store::CampaignState};
use crate::compare::{Comparison, Format, Side};
use crate::host;
use crate::suite::{equal, has};

/// Rehearses a plan with each workload and two modes.
pub fn workloads(_: &Cx) -> Result<()> {
    let plan = Plan::read(&host::asset("tests/campaign/rehearsal.toml")?)?;
    let dir = tempfile::tempdir()?;
    let mut wrong = plan.clone();
    wrong.b.mode = Some("voluntary".into());
    let refusal = rehearse(wrong, dir.path()).err().map(|err| err.to_string());
    let expected = "tuned has no preemption mode voluntary; it offers full, lazy";
    equal(refusal.as_deref(), Some(expected))?;
    let comparison = rehearse(plan, dir.path())?;
    let table = comparison.render(Format::Text)?;
    let whole = comparison
        .rows
        .iter()
        .filter(|it| (it.n_a, it.n_b) == (2, 2));
    let names = Vec::from_iter(whole.map(|row| &*row.name));
    for tool in "preempt stress-ng hackbench tbench cyclictest tasks".split(' ') {
        let found = names.iter().any(|name| name.starts_with(tool));
        ensure!(found, "no {tool} in:\n{table}");
    }
    equal(comparison.emulated, Some(true))?;
    let b = Side::load(&dir.path().join("b"), None)?;
    equal(&b.environment()["preempt"], &["full"].into())?;
    let words = Vec::from_iter(table.split_whitespace()).join(" ");
    has(&words, &["lazy", "full", "POWER10", "SMT 1"])
}

/// Rehearses the steal policy's plan, cut short.
pub fn steal(_: &Cx) -> Result<()> {
    let text = host::read_text(host::asset("arch-powerpc/steal/campaign.toml")?)?;
    let brief = regex!("--groups .*[0-9]").replace_all(&text, "-g 1 -f 3 -l 50");
    let plan = Plan {
        boots: 2,
        ..Plan::parse(&brief)?
    };
    let dir = tempfile::tempdir()?;
    let comparison = rehearse(plan, dir.path())?;
    let table = comparison.render(Format::Text)?;
    let counts = Vec::from_iter(comparison.rows.iter().map(|row| (row.n_a, row.n_b)));
    let clean = !table.contains("was not counted");
    that!(counts == [(2, 2); 2] && clean, "{table}")
}

fn rehearse(plan: Plan, dir: &Path) -> Result<Comparison> {
    let mut state = CampaignState::new(plan, dir.into(), true);
    Rehearsal::new(&state)?.finish(&mut state, dir)
}
