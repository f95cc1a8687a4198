// SPDX-License-Identifier: GPL-2.0

//! Checks this machine, and only reads.

pub mod lpar;
mod packages;

mod tools;

use std::{path::Path, process::Command};

use anyhow::Result;
use indexmap::IndexMap;

use crate::{
    build, host,
    report::{Cell, Format, Table},
};

/// The tools, the source and a handful of kernels.
const NEEDED_GIB: u64 = 6;

/// One fact, and what to do if it is a problem.
pub struct Check {
    pub name: String,
    pub value: String,
    pub warning: Option<String>,
}

impl Check {
    fn new(name: &str, value: impl ToString) -> Self {
        Self {
            name: name.to_owned(),
            value: value.to_string(),
            warning: None,
        }
    }

    fn warn(mut self, warning: impl Into<String>) -> Self {
        self.warning = Some(warning.into());
        self
    }
}

pub fn checks() -> Result<Vec<Check>> {
    let mut checks = Vec::new();
    if cfg!(target_arch = "powerpc64") {
        checks.extend(lpar::findings());
    }
    checks.extend(machine()?);
    checks.extend(tools::checks()?);
    Ok(checks)
}

fn machine() -> Result<Vec<Check>> {
    let system = &host::System::get().name;
    let cache = host::cache_location()?;
    let built = build::count_cached(&cache);
    let space = match free_gib(&cache) {
        Some(gib) if gib < NEEDED_GIB => {
            Check::new("free space", format!("{gib} GiB")).warn(format!(
                "Building kernels takes about {NEEDED_GIB} GiB; PACA_LAB_CACHE moves the cache."
            ))
        }
        Some(gib) => Check::new("free space", format!("{gib} GiB")),
        None => Check::new("free space", "unknown"),
    };
    Ok(vec![
        Check::new("host", format!("{system}, {}", std::env::consts::ARCH)),
        Check::new("build jobs", host::jobs()),
        Check::new("cache", cache.display()),
        Check::new("cached kernels", built),
        space,
    ])
}

fn free_gib(path: &Path) -> Option<u64> {
    let existing = path.ancestors().find(|dir| dir.exists())?;
    let said = host::output(Command::new("df").arg("-Pk").arg(existing)).ok()?;
    let kib = said.lines().nth(1)?.split_whitespace().nth(3)?;
    Some(kib.parse::<u64>().ok()? >> 20)
}

/// People get the warnings below the table, and programs get them in a column.
pub fn table(checks: &[Check], format: Format) -> Table {
    let columns = if format.is_for_people() { 2 } else { 3 };
    let mut table = Table::new(["check", "value", "warning"].into_iter().take(columns));
    let mut notes = IndexMap::<_, Vec<&str>>::new();
    for check in checks {
        let warning = check.warning.as_deref();
        let cells = [Some(&*check.name), Some(&check.value), warning];
        table.row(cells.into_iter().take(columns).map(Cell::from));
        if let Some(text) = warning {
            notes.entry(text).or_default().push(&check.name);
        }
    }
    for (text, names) in notes {
        table.note(format!("{}: {text}", names.join(", ")));
    }
    table
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_warning_reaches_people_and_programs() {
        let missing = |name| Check::new(name, "missing").warn("Needed.");
        let checks = [Check::new("a", "1.0"), missing("b"), missing("c")];
        let render = |format| table(&checks, format).render(format).unwrap();
        assert!(render(Format::Text).contains("b, c: Needed."));
        let json: serde_json::Value = serde_json::from_str(&render(Format::Json)).unwrap();
        assert!(json[0]["warning"].is_null());
        assert_eq!(json[2]["warning"], "Needed.");
    }
}
