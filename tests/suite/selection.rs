// SPDX-License-Identifier: GPL-2.0

//! Which cases to run.

use anyhow::Result;

use super::{Case, Part};
use crate::report::Table;

#[derive(clap::Args)]
pub struct CaseFilter {
    /// Run only the cases with one of these in their name
    #[arg(value_name = "TEXT")]
    only: Vec<String>,
    /// Leave out the cases with this in their name; may be repeated
    #[arg(long, value_name = "TEXT")]
    exclude: Vec<String>,
    /// Add the long cases. Their passes are remembered, so a run can be resumed
    #[arg(long)]
    full: bool,
    /// Add planted faults, packages and distribution configs too, which takes many hours
    #[arg(long)]
    extra: bool,
    /// Run the formatters and linters instead of the tests
    #[arg(long, conflicts_with_all = ["full", "extra"])]
    lint: bool,
    /// Check the kernel of this POWER machine instead, with the tests that are safe for it
    #[arg(long, conflicts_with_all = ["full", "extra", "lint"])]
    pub lpar: bool,
}

impl CaseFilter {
    /// Picks the cases that were asked for, the quick ones first.
    pub fn pick(&self, mut cases: Vec<Case>) -> Result<Vec<Case>> {
        let wanted = |case: &Case| match case.part {
            Part::Lint => self.lint,
            Part::Quick => !self.lint && !self.lpar,
            Part::Full => self.full || self.extra,
            Part::Extra => self.extra || (self.full && !self.only.is_empty()),
            Part::Lpar => self.lpar,
        };
        for text in &self.only {
            let named = Vec::from_iter(cases.iter().filter(|case| case.name.contains(text)));
            if !named.iter().any(|case| wanted(case)) {
                let advice = match named.first().map(|case| case.part) {
                    Some(Part::Lint) => "it needs --lint",
                    Some(Part::Lpar) => "it needs --lpar",
                    Some(Part::Quick) if self.lpar => "leave out --lpar",
                    Some(Part::Quick) => "leave out --lint",
                    Some(Part::Full | Part::Extra) => "it needs --full",
                    None => "`lab test --extra --list` names them all",
                };
                refuse!("no case to run matches {text:?}; {advice}");
            }
        }
        let named =
            |case: &Case, texts: &[String]| texts.iter().any(|text| case.name.contains(text));
        cases.retain(|case| {
            let chosen = self.only.is_empty() || named(case, &self.only);
            wanted(case) && chosen && !named(case, &self.exclude)
        });
        if cases.is_empty() {
            refuse!("--exclude leaves no case to run");
        }
        cases.sort_by_key(|case| case.part);
        Ok(cases)
    }
}

pub fn list(cases: &[Case]) -> Table {
    let mut table = Table::new(["case", "part"]);
    for case in cases {
        let part = format!("{:?}", case.part).to_lowercase();
        table.row([case.name.as_str().into(), part.into()]);
    }
    table
}
