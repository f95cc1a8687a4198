// SPDX-License-Identifier: GPL-2.0

//! How cases ended, and the report of a whole run.

use std::fmt;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{
    case::{Cx, Skipped},
    ktap::{self, TestResult, TestVerdict},
};
use crate::{
    build::NotBuilt,
    report::{Document, Table},
    results::FORMAT_VERSION,
};

#[derive(Debug, Serialize, Deserialize)]
pub struct Outcome {
    pub name: String,
    /// Never empty. A test without a name is the case itself.
    pub tests: Vec<TestResult>,
    pub notes: Vec<String>,
    pub seconds: u64,
    pub remembered: bool,
}

impl Outcome {
    pub fn new(name: &str, cx: Cx, end: Result<()>) -> Self {
        let (mut tests, mut notes) = (cx.tests.into_inner(), cx.notes.into_inner());
        let own = match end {
            Ok(()) => tests.is_empty().then_some(TestVerdict::Pass),
            Err(err) if err.is::<Skipped>() || err.is::<NotBuilt>() => {
                Some(TestVerdict::Skip(err.root_cause().to_string()))
            }
            Err(err) if tests.iter().any(TestResult::failed) => {
                notes.push(format!("{err:#}"));
                None
            }
            Err(err) => Some(TestVerdict::Fail(format!("{err:#}"))),
        };
        tests.extend(own.map(|verdict| TestResult::new("", verdict)));
        Self {
            name: name.to_owned(),
            tests,
            notes,
            seconds: 0,
            remembered: false,
        }
    }

    fn failed(&self) -> bool {
        self.tests.iter().any(TestResult::failed)
    }

    /// Tells whether the case ran to its end, with a pass and no failure.
    pub fn passed(&self) -> bool {
        let cut_short = |t: &TestResult| t.name.is_empty() && t.verdict != TestVerdict::Pass;
        let passes = Totals::of([self]).passed;
        passes > 0 && !self.failed() && !self.tests.iter().any(cut_short)
    }

    /// Turns the skip of a whole case into a failure.
    pub fn forbid_skip(&mut self) {
        if self.passed() || self.failed() {
            return;
        }
        for test in &mut self.tests {
            if let TestVerdict::Skip(reason) = &test.verdict {
                test.verdict = TestVerdict::Fail(format!("did not run: {reason}"));
            }
        }
    }
}

/// One line for the case, and below it whatever did not pass.
impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let word = match (self.failed(), self.passed()) {
            (true, _) => "FAIL",
            (_, true) => "ok",
            _ => "skip",
        };
        let count = match self.tests.len() {
            1 => String::new(),
            count => format!("{count} tests, "),
        };
        let when = match self.remembered {
            true => "remembered".to_owned(),
            false => format!("{} s", self.seconds),
        };
        writeln!(f, "{word:4}  {} ({count}{when})", self.name)?;

        let problems = self.tests.iter().filter_map(|test| {
            let (word, detail) = describe(&test.verdict);
            (test.verdict != TestVerdict::Pass).then(|| match test.name.as_str() {
                "" => detail.to_owned(),
                name => format!("{word} {name}: {detail}"),
            })
        });
        for text in problems.chain(self.notes.iter().cloned()) {
            for line in text.lines() {
                writeln!(f, "        {}", crate::host::printable(line))?;
            }
        }
        Ok(())
    }
}

fn describe(verdict: &TestVerdict) -> (&'static str, &str) {
    match verdict {
        TestVerdict::Pass => ("passed", ""),
        TestVerdict::Fail(why) => ("failed", why),
        TestVerdict::Skip(why) => ("skipped", why),
    }
}

#[derive(Debug, Default, PartialEq)]
pub struct Totals {
    pub passed: usize,
    pub failed: usize,
    pub skipped: usize,
}

impl Totals {
    pub fn of<'a>(outcomes: impl IntoIterator<Item = &'a Outcome>) -> Self {
        let mut totals = Self::default();
        for test in outcomes.into_iter().flat_map(|outcome| &outcome.tests) {
            match test.verdict {
                TestVerdict::Pass => totals.passed += 1,
                TestVerdict::Fail(_) => totals.failed += 1,
                TestVerdict::Skip(_) => totals.skipped += 1,
            }
        }
        totals
    }
}

impl fmt::Display for Totals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} passed, {} failed", self.passed, self.failed)?;
        match self.skipped {
            0 => Ok(()),
            skipped => write!(f, ", {skipped} skipped"),
        }
    }
}

/// Reports a whole run. If each case has been `shown` already, people get only those that failed.
pub fn document(outcomes: &[Outcome], shown: bool) -> Result<Document> {
    let totals = Totals::of(outcomes);
    let mut table = Table::new(["test", "verdict", "run", "detail"]);
    let mut rows = Vec::new();
    for outcome in outcomes {
        for test in &outcome.tests {
            let name = ktap::join(&outcome.name, &test.name);
            let (verdict, detail) = describe(&test.verdict);
            let remembered = outcome.remembered;
            let run = if remembered { "remembered" } else { "now" };
            table.row([name.as_str(), verdict, run, detail].map(Into::into));
            rows.push(json!({
                "name": name, "verdict": verdict, "remembered": remembered, "detail": detail,
            }));
        }
    }
    let noted = outcomes.iter().filter(|outcome| !outcome.notes.is_empty());
    let notes = serde_json::Map::from_iter(noted.map(|o| (o.name.clone(), json!(o.notes))));
    let document = Document::new("Tests");
    let failed = outcomes.iter().filter(|outcome| outcome.failed());
    let document = match shown {
        true => document.texts(failed.map(|outcome| format!("failed: {}", outcome.name))),
        false => document.table(table),
    };
    document.text(totals.to_string()).data(&json!({
        "format_version": FORMAT_VERSION,
        "passed": totals.passed,
        "failed": totals.failed,
        "skipped": totals.skipped,
        "tests": rows,
        "notes": notes,
    }))
}

#[cfg(test)]
mod tests {
    use anyhow::anyhow;

    use super::{super::skip, *};
    use crate::report::Format;

    fn outcome(ktap: &str, end: Result<()>) -> Outcome {
        let cx = Cx::default();
        cx.may_skip(&["a", "thunk_*"]);
        let recorded = cx.record(ktap);
        Outcome::new("case", cx, recorded.and(end))
    }

    fn totals(outcome: &Outcome) -> String {
        Totals::of([outcome]).to_string()
    }

    #[test]
    fn a_failure_is_counted_once_wherever_it_comes_from() {
        let inside = outcome("1..2\nok 1 a\nnot ok 2 b", Ok(()));
        let after = outcome("1..1\nok 1 a", Err(anyhow!("a warning")));
        for outcome in [inside, after] {
            assert_eq!(totals(&outcome), "1 passed, 1 failed");
            assert!(outcome.to_string().starts_with("FAIL  case"));
        }
        assert_eq!(totals(&outcome("1..2\nok 1", Ok(()))), "0 passed, 1 failed");
    }

    #[test]
    fn a_case_that_did_not_run_to_its_end_has_not_passed() {
        let all = outcome("1..1\nok 1 a # SKIP why", Ok(()));
        let rest = outcome("1..1\nok 1 a", Err(skip("why")));
        for mut outcome in [all, rest] {
            assert!(totals(&outcome).ends_with("0 failed, 1 skipped"));
            assert!(outcome.to_string().starts_with("skip  case"));
            assert!(outcome.to_string().ends_with("why\n"));
            outcome.forbid_skip();
            assert!(totals(&outcome).ends_with("1 failed"));
        }
    }

    #[test]
    fn a_skip_that_the_case_does_not_list_fails_beside_passes() {
        let ktap = "1..4\nok 1 b\n  1..1\n  ok 1 thunk_x # SKIP none\nok 2 lazy\n\
                    ok 3 ab # SKIP no PMU\nok 4 a # SKIP why";
        let mixed = outcome(ktap, Ok(()));
        assert_eq!(totals(&mixed), "1 passed, 1 failed, 2 skipped");
        let line = "failed ab: a skip that is not expected: no PMU";
        assert!(mixed.to_string().contains(line));
        assert!(outcome("1..0 # SKIP no BPF", Ok(())).failed());
    }

    #[test]
    fn every_format_has_the_verdicts() {
        let outcomes = [outcome("1..2\nok 1 a\n# x, y\nnot ok 2 b", Ok(()))];
        let rendered = |format| {
            let document = document(&outcomes, format == Format::Text).unwrap();
            document.render(format).unwrap()
        };
        assert!(rendered(Format::Text).ends_with("\n1 passed, 1 failed\n"));
        assert!(rendered(Format::Markdown).ends_with("1 passed, 1 failed\n"));
        assert!(rendered(Format::Csv).contains("case/b,failed,now,\"x, y\""));
        let json: serde_json::Value = serde_json::from_str(&rendered(Format::Json)).unwrap();
        assert_eq!(json["failed"], 1);
        assert_eq!(json["tests"][1]["detail"], "x, y");
    }
}
