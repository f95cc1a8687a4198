// SPDX-License-Identifier: GPL-2.0

//! The paca-preempt lab.
//!
//! Data flows one way: `build` makes a kernel, `guest` boots it, `measure` turns what the guest
//! did into [`results`], and `report` and [`compare`] present them.

#![warn(unused_crate_dependencies)]

#[macro_use]
mod macros;

mod build;
mod campaign;
mod commands;
pub mod compare;
mod contention;
mod doctor;
mod error;
mod guest;
mod host;
mod measure;
mod modes;
mod report;
pub mod results;
#[path = "../../tests/suite/mod.rs"]
mod suite;

pub use commands::main;

#[cfg(test)]
mod tests {

    use walkdir::WalkDir;

    /// Each may use only those before it.
    const STAGES: &str = "host build guest results measure modes report compare contention doctor \
                          campaign commands";

    #[test]
    fn no_stage_uses_a_later_one() {
        let stages = Vec::from_iter(STAGES.split(' '));
        let paths = regex!(r"crate::(\w+|\{[^;]*)");
        let inner = regex!(r"::(\w+|\{[^{}]*\})");
        for (index, stage) in stages.iter().enumerate() {
            let dir = format!("{}/scripts/src/{stage}", env!("CARGO_MANIFEST_DIR"));
            for file in WalkDir::new(dir).into_iter().map(Result::unwrap) {
                if file.file_type().is_dir() || file.file_name() == "tests.rs" {
                    continue;
                }
                let text = std::fs::read_to_string(file.path()).unwrap();
                let code = text.split("mod tests {").next().unwrap();
                for path in paths.captures_iter(code) {
                    let outer = inner.replace_all(&path[1], "");
                    let mut names = outer.split(|c: char| !c.is_alphanumeric());
                    let later = names.find(|name| stages[index + 1..].contains(name));
                    assert_eq!(later, None, "{}", file.path().display());
                }
            }
        }
    }
}
