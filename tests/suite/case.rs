// SPDX-License-Identifier: GPL-2.0

//! A test case, and what it can tell the runner.

use std::{cell::RefCell, time::Duration};

use anyhow::{bail, Context, Result};
use derive_more::{Display, Error};

use super::ktap::{self, TestResult, TestVerdict};
use crate::build::{Kernel, Spec};
use crate::guest::Guest;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    Lint,
    Quick,
    Full,
    /// Needs a kernel that few other cases use, or takes much longer than they do.
    Extra,
    /// Tests the kernel that the lab itself is running on.
    Lpar,
}

pub trait Body: Fn(&Cx) -> Result<()> + Send + Sync + 'static {}

impl<T: Fn(&Cx) -> Result<()> + Send + Sync + 'static> Body for T {}

pub struct Case {
    pub name: String,
    pub(super) part: Part,
    pub(super) body: Box<dyn Body>,
    pub(super) kernels: Vec<Spec>,
    /// The one among them that leaves the cache when the case has passed.
    pub(super) disposable: Option<Spec>,
    pub(super) alone: bool,
}

impl Case {
    pub fn new(part: Part, name: impl Into<String>, body: impl Body) -> Self {
        Self {
            name: name.into(),
            part,
            body: Box::new(body),
            kernels: Vec::new(),
            disposable: None,
            alone: false,
        }
    }

    /// Makes a case that runs every time.
    pub fn quick(name: impl Into<String>, body: impl Body) -> Self {
        Self::new(Part::Quick, name, body)
    }

    /// Makes a case for `--full`. If it names a kernel, its pass is remembered.
    pub fn full(name: impl Into<String>, body: impl Body) -> Self {
        Self::new(Part::Full, name, body)
    }

    /// Makes a case for `--extra`, which is remembered in the same way.
    pub fn extra(name: impl Into<String>, body: impl Body) -> Self {
        Self::new(Part::Extra, name, body)
    }

    /// Makes a case that tests one kernel.
    pub fn on(
        part: Part,
        name: impl Into<String>,
        spec: Spec,
        body: impl Fn(&Cx, &Kernel) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        let built = spec.clone();
        Self::new(part, name, move |cx| body(cx, &built.build()?)).kernel(spec)
    }

    /// Names a kernel that the case uses. The runner builds it first.
    pub fn kernel(mut self, spec: Spec) -> Self {
        self.kernels.push(spec);
        self
    }

    /// Names kernels of the base flavour in the same way.
    pub fn uses(self, names: &[&str]) -> Self {
        names
            .iter()
            .copied()
            .map(Spec::new)
            .fold(self, Self::kernel)
    }

    /// Names a kernel that no other case uses, which is not worth its disk after a pass.
    pub fn disposable_kernel(mut self, spec: Spec) -> Self {
        self.disposable = Some(spec.clone());
        self.kernel(spec)
    }

    /// Keeps other cases from running at the same time.
    pub fn alone(mut self) -> Self {
        self.alone = true;
        self
    }
}

/// The error of a case that cannot run here.
#[derive(Debug, Display, Error)]
pub struct Skipped(#[error(not(source))] String);

/// Makes the error that skips a case because of the host. Only `--strict` fails it.
pub fn skip(reason: impl Into<String>) -> anyhow::Error {
    Skipped(reason.into()).into()
}

/// Collects what a running case finds.
#[derive(Default)]
pub struct Cx {
    stress: Duration,
    pub(super) tests: RefCell<Vec<TestResult>>,
    pub(super) notes: RefCell<Vec<String>>,
    expected_skips: RefCell<Vec<String>>,
}

impl Cx {
    pub(super) fn new(stress: Duration) -> Self {
        Self {
            stress,
            ..Self::default()
        }
    }

    /// Returns how long a stress test should run.
    pub fn stress(&self) -> Duration {
        self.stress
    }

    /// Shows a figure beside the verdict.
    pub fn note(&self, note: impl Into<String>) {
        self.notes.borrow_mut().push(note.into());
    }

    /// Names the tests that may skip from here on; any other skip is a failure. A nested test goes
    /// by its whole name or by its last part, and a final `*` stands for the rest of a name.
    pub fn may_skip(&self, tests: &[&str]) {
        let mut expected = self.expected_skips.borrow_mut();
        expected.extend(tests.iter().map(|&test| test.to_owned()));
    }

    /// Counts a test, and tells whether it failed.
    fn count(&self, mut test: TestResult) -> bool {
        let names = [&test.name, test.name.rsplit('/').next().unwrap_or_default()];
        let covers = |pattern: &String| match pattern.strip_suffix('*') {
            Some(start) => names.iter().any(|name| name.starts_with(start)),
            None => names.contains(&pattern.as_str()),
        };
        if let TestVerdict::Skip(reason) = &test.verdict {
            if !self.expected_skips.borrow().iter().any(covers) {
                test.verdict = TestVerdict::Fail(format!("a skip that is not expected: {reason}"));
            }
        }
        let failed = test.failed();
        self.tests.borrow_mut().push(test);
        failed
    }

    /// Counts one of several checks. The case goes on whatever the outcome.
    pub fn check<T>(&self, name: &str, outcome: Result<T>) {
        let verdict = match outcome {
            Ok(_) => TestVerdict::Pass,
            Err(err) if err.is::<Skipped>() => TestVerdict::Skip(err.to_string()),
            Err(err) => TestVerdict::Fail(format!("{err:#}")),
        };
        self.count(TestResult::new(name, verdict));
    }

    /// Counts each test in some KTAP, and fails if one did.
    pub fn record(&self, text: &str) -> Result<()> {
        let tests = ktap::parse(text).context("the KTAP output is incomplete")?;
        let all = tests.len();
        let failed: usize = tests.into_iter().map(|t| usize::from(self.count(t))).sum();
        that!(failed == 0, "{failed} of {all} tests failed")
    }

    /// Boots a guest and counts the KTAP that it prints. Its `# note:` lines are shown.
    pub fn ktap(&self, guest: Guest) -> Result<()> {
        let output = guest.run()?;
        if output.single_steps > 0 {
            let steps = output.single_steps;
            self.note(format!("{steps} different instructions ran one at a time"));
        }
        let text = output.text();
        let notes = text.lines().filter_map(|it| it.strip_prefix("# note: "));
        notes.for_each(|note| self.note(note));
        match self.record(&text) {
            Ok(()) => output.success().map(drop),
            Err(err) => {
                let errors = String::from_utf8_lossy(&output.stderr);
                let (status, log) = (output.status, output.log.display());
                bail!("{err:#} (status {status})\n{errors:.1000}The console log is {log}")
            }
        }
    }
}
