// SPDX-License-Identifier: GPL-2.0

//! Reads KTAP, the output of the kernel's tests. Output that stops early is an error.

use std::mem;

use anyhow::{bail, ensure, Context, Result};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum TestVerdict {
    Pass,
    /// With the diagnostics.
    Fail(String),
    /// With the reason.
    Skip(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TestResult {
    /// A nested test is `suite/test`.
    pub name: String,
    pub verdict: TestVerdict,
}

impl TestResult {
    pub fn new(name: &str, verdict: TestVerdict) -> Self {
        Self {
            name: name.to_owned(),
            verdict,
        }
    }

    pub fn failed(&self) -> bool {
        matches!(self.verdict, TestVerdict::Fail(_))
    }
}

const CONSOLE_PREFIX: &str = r"^(<\d>)?(\[ *\d+\.\d+\](\[ *[TC]\d+\])? )?";
const VERSION: &str = r"^K?TAP version \d+$";
const PLAN: &str = r"^1\.\.(\d{1,9})(?: *# *(.*))?$";
const RESULT: &str = r"^(not )?ok (\d{1,9})\b(?: -)? *([^#]*)(?:# *(.*))?$";

/// The tests at one depth of indentation.
#[derive(Default)]
struct Level {
    indent: usize,
    plan: Option<usize>,
    /// The reason that a plan of no tests gives.
    skip: Option<String>,
    results: usize,
    tests: Vec<TestResult>,
}

impl Level {
    fn close(self) -> Result<Vec<TestResult>> {
        let (plan, results) = (self.plan.context("there is no plan (1..N)")?, self.results);
        ensure!(plan == results, "{plan} tests planned, {results} reported");
        Ok(match self.skip {
            Some(reason) if plan == 0 => vec![TestResult::new("", TestVerdict::Skip(reason))],
            _ => self.tests,
        })
    }

    fn add(&mut self, name: &str, verdict: TestVerdict, mut nested: Vec<TestResult>) {
        for test in &mut nested {
            test.name = join(name, &test.name);
        }
        let test = TestResult::new(name, verdict);
        let unexplained = test.failed() && !nested.iter().any(TestResult::failed);
        if nested.is_empty() || unexplained {
            nested.push(test);
        }
        self.tests.append(&mut nested);
    }
}

/// Names a test inside another.
pub fn join(outer: &str, inner: &str) -> String {
    if inner.is_empty() {
        outer.to_owned()
    } else {
        format!("{outer}/{inner}")
    }
}

fn skip_reason(directive: &str) -> Option<String> {
    let (word, reason) = directive.split_at_checked(4)?;
    let reason = match reason.trim() {
        "" => "no reason given",
        reason => reason,
    };
    word.eq_ignore_ascii_case("skip").then(|| reason.to_owned())
}

/// Returns the innermost tests of one or more KTAP documents. Other lines are ignored.
pub fn parse(text: &str) -> Result<Vec<TestResult>> {
    let mut finished = Vec::new();
    let mut outer: Vec<Level> = Vec::new();
    let mut level = Level::default();
    let mut diagnostics = Vec::new();

    for line in text.trim_start_matches('\u{feff}').lines() {
        let line = regex!(CONSOLE_PREFIX).replace(line.trim_end(), "");
        let body = line.trim_start();
        let indent = line.len() - body.len();
        if body.starts_with("Bail out!") {
            bail!("{body}");
        }
        if let Some(diagnostic) = body.strip_prefix('#') {
            diagnostics.push(diagnostic.trim().to_owned());
            continue;
        }
        let (plan, result) = (regex!(PLAN).captures(body), regex!(RESULT).captures(body));
        if plan.is_none() && result.is_none() && !regex!(VERSION).is_match(body) {
            continue;
        }

        let mut nested = Vec::new();
        if indent > level.indent {
            outer.push(mem::take(&mut level));
            level.indent = indent;
        } else if indent < level.indent {
            nested = mem::replace(&mut level, outer.pop().unwrap_or_default()).close()?;
            let ends = result.is_some() && indent == level.indent;
            ensure!(ends, "nested tests have no result line before: {body}");
        }

        if let Some(result) = result {
            level.results += 1;
            let expected = level.results;
            let in_order = result[2].parse() == Ok(expected);
            ensure!(in_order, "expected result {expected}, found: {body}");
            let directive = result.get(4).map(|directive| directive.as_str());
            let mut said = mem::take(&mut diagnostics);
            let verdict = if result.get(1).is_some() {
                said.extend(directive.map(String::from));
                TestVerdict::Fail(said.join("\n"))
            } else {
                let reason = directive.and_then(skip_reason);
                reason.map_or(TestVerdict::Pass, TestVerdict::Skip)
            };
            level.add(result[3].trim(), verdict, nested);
        } else if let Some(plan) = plan {
            ensure!(level.plan.is_none(), "there is a second plan: {body}");
            level.plan = Some(plan[1].parse()?);
            level.skip = plan.get(2).and_then(|text| skip_reason(text.as_str()));
        } else if level.plan.is_some() || level.results > 0 {
            ensure!(outer.is_empty(), "nested tests have no result line");
            finished.extend(mem::take(&mut level).close()?);
        }
    }
    finished.extend(level.close()?);
    ensure!(outer.is_empty(), "nested tests have no result line");
    ensure!(!finished.is_empty(), "the plan has no tests");
    Ok(finished)
}

#[cfg(test)]
mod tests {
    use super::{TestVerdict::*, *};

    fn error(text: &str) -> String {
        parse(text).unwrap_err().to_string()
    }

    #[test]
    fn reads_the_three_verdicts() {
        let text = "KTAP version 1\n1..3\n# fine\nok 1 a\nnoise\n# got 2\nnot ok 2 - b c\n\
                    ok 3 d # SKIP one CPU\n";
        let expected = [
            TestResult::new("a", Pass),
            TestResult::new("b c", Fail("got 2".into())),
            TestResult::new("d", Skip("one CPU".into())),
        ];
        assert_eq!(parse(text).unwrap(), expected);
        let console = text
            .lines()
            .map(|line| format!("[    1.250000] {line}\r\n"));
        assert_eq!(parse(&String::from_iter(console)).unwrap(), expected);
    }

    #[test]
    fn output_that_stops_early_is_an_error() {
        assert_eq!(error(""), "there is no plan (1..N)");
        assert_eq!(error("ok 1 a"), "there is no plan (1..N)");
        assert_eq!(error("1..2\nok 1 a"), "2 tests planned, 1 reported");
        assert_eq!(error("1..0"), "the plan has no tests");
        assert_eq!(error("1..1\nok 1\nBail out! no"), "Bail out! no");
        assert!(error("1..2\nok 1 a\nok 1 a").starts_with("expected result 2"));
        assert!(error("1..1\n  1..1\n  ok 1 a").contains("no result line"));
        let short = "1..1\n  1..2\n  ok 1 a\nok 1 suite";
        assert_eq!(error(short), "2 tests planned, 1 reported");
    }

    #[test]
    fn a_suite_cannot_hide_a_failure_nor_lose_its_own() {
        let text = "1..2\n  KTAP version 1\n  1..1\n  not ok 1 a\nok 1 s\n\
                    \x20 1..1\n  ok 1 b\nnot ok 2 t";
        let expected = [
            TestResult::new("s/a", Fail(String::new())),
            TestResult::new("t/b", Pass),
            TestResult::new("t", Fail(String::new())),
        ];
        assert_eq!(parse(text).unwrap(), expected);
    }

    #[test]
    fn each_of_several_documents_must_be_whole() {
        let whole = "KTAP version 1\nok 1 a\n1..1\n";
        assert_eq!(parse(&whole.repeat(2)).unwrap().len(), 2);
        let cut = format!("KTAP version 1\n1..1\n{whole}");
        assert_eq!(error(&cut), "1 tests planned, 0 reported");
    }

    #[test]
    fn a_skipped_plan_is_a_skip() {
        let expected = [TestResult::new("", Skip("no BPF".into()))];
        assert_eq!(parse("1..0 # SKIP no BPF").unwrap(), expected);
    }
}
