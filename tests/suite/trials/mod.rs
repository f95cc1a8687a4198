// SPDX-License-Identifier: GPL-2.0

//! The way to a table from an LPAR, from start to finish in QEMU.

pub mod checks;
mod disk;
mod packages;
mod reboots;
mod rehearsals;

use anyhow::Result;

use super::{Case, Cx, Part};
use crate::build::Spec;

pub fn cases() -> Result<Vec<Case>> {
    let [lts, tuned] = ["lts", "tuned"].map(Spec::new);
    let packages = |name: &str, spec: Spec| {
        let name = format!("campaign/packages-{name}");
        Case::on(Part::Extra, name, spec, packages::contents)
    };
    let manual = Case::extra("campaign/reboots", reboots::follow_the_manual).alone();
    Ok(vec![
        checks::case("lts"),
        checks::case("tuned"),
        Case::full("campaign/rehearsal", rehearsals::workloads).uses(&["stock", "tuned"]),
        Case::full("campaign/steal", rehearsals::steal).kernel(Spec::new("steal")),
        packages("lts", lts),
        packages("tuned", tuned.clone()),
        packages("signed", tuned.config("CONFIG_MODULE_SIG=y")),
        reboots::kernels()?.into_iter().fold(manual, Case::kernel),
    ])
}
