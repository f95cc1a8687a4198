// SPDX-License-Identifier: GPL-2.0

//! The functions that the series changes, as far as its diffs show.

use std::collections::BTreeSet;

use anyhow::{Context, Result};

use crate::{build::Catalog, host, measure::Symbols};

pub struct Changed<'a> {
    symbols: &'a Symbols,
    names: BTreeSet<String>,
    /// The end of the entry and exit assembly, whose names come from macros. All of it counts.
    assembly_end: u64,
}

impl<'a> Changed<'a> {
    pub fn by_series(symbols: &'a Symbols) -> Result<Self> {
        let mut names = BTreeSet::new();
        for patch in Catalog::load()?.patches("tuned")? {
            names.extend(defined_names(&host::read_text(patch)?)?);
        }
        let assembly_end = symbols.address("__end_soft_masked");
        Ok(Self {
            symbols,
            names,
            assembly_end: assembly_end.context("the kernel has no __end_soft_masked")?,
        })
    }

    pub fn holds(&self, address: u64) -> bool {
        address < self.assembly_end || self.names.contains(self.symbols.function(address))
    }
}

/// Returns the words of each unindented line that a hunk names, adds or keeps. That is more than
/// the changed functions, but a word that is no function's name does no harm.
fn defined_names(patch: &str) -> Result<Vec<String>> {
    let diff = patch.split_once("\ndiff --git ").unwrap_or_default().1;
    let unindented = regex!(r"(?m)^(?:@@ .* @@ |[ +])([A-Za-z_].*)");
    let lines = unindented
        .captures_iter(diff)
        .map(|line| line.extract::<1>().1[0]);
    let words = lines.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '_'));
    let names = words.flat_map(|word| [word.to_owned(), format!("sys_{word}")]);
    Ok(names.collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn definitions_are_found_and_calls_are_not() {
        let patch = "Subject: x\n\n message()\ndiff --git a/f.c b/f.c\n\
            @@ -1,4 +1,6 @@ static int enclosing(void)\n \tcalled();\n-void removed(void)\n\
            +void added(void)\n+SYM_FUNC_START(thunk)\n SYSCALL_DEFINE2(kill, pid_t, pid)\n";
        let names = defined_names(patch).unwrap();
        let has = |name: &str| names.iter().any(|found| found == name);
        assert!(["enclosing", "added", "thunk", "sys_kill"]
            .into_iter()
            .all(has));
        assert!(!["message", "called", "removed"].into_iter().any(has));
    }
}
