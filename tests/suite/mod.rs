// SPDX-License-Identifier: GPL-2.0

//! The test suite. The first modules run cases, and the rest each list some.

#[macro_use]
mod checks;

mod case;
mod desk;
mod header;
pub mod ktap;
mod memory;
mod outcome;
mod runner;
mod selection;

mod boots;
mod builds;
mod commands;
mod compile;
mod contract;
mod counts;
mod distro;
mod events;
mod faults;
mod guests;
mod hosts;
mod kselftests;
mod lint;
pub mod lpar;
mod model;
mod ordering;
mod parity;
mod reports;
mod scan;
mod scripted;
mod selftest;
mod series;
mod servers;
mod steal;
mod sweep;
mod tools;
mod training;
mod trials;

mod weights;

use anyhow::Result;

pub use case::{skip, Case, Cx, Part};
use checks::{equal, has};
use desk::{expect, Desk};
pub use outcome::{document, Totals};
pub use runner::Runner;
pub use selection::{list, CaseFilter};

/// Each area lists its own cases, without building or fetching anything.
const AREAS: &[fn() -> Result<Vec<Case>>] = &[
    // The lab itself
    lint::cases,
    tools::cases,
    hosts::cases,
    builds::cases,
    series::cases,
    commands::cases,
    contract::cases,
    reports::cases,
    servers::cases,
    weights::cases,
    guests::cases,
    training::cases,
    trials::cases,
    // The series and the module
    selftest::cases,
    scan::cases,
    model::cases,
    ordering::cases,
    sweep::cases,
    scripted::cases,
    boots::cases,
    kselftests::cases,
    parity::cases,
    distro::cases,
    events::cases,
    counts::cases,
    compile::cases,
    faults::cases,
    steal::cases,
    // The machine that the lab is on
    lpar::cases,
];

pub fn cases() -> Result<Vec<Case>> {
    let mut cases = Vec::new();
    for area in AREAS {
        cases.extend(area()?);
    }
    Ok(cases)
}
