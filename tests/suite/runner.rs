// SPDX-License-Identifier: GPL-2.0

//! Runs cases, several at a time.

use std::{
    panic::{self, AssertUnwindSafe},
    sync::Mutex,
    time::{Duration, Instant},
};

use anyhow::{anyhow, Result};

use super::{
    case::{Case, Cx},
    memory::StoredPass,
    outcome::Outcome,
};
use crate::{build::Spec, host};

pub struct Runner {
    pub jobs: usize,
    pub stress: Duration,
    /// Run a case even if its pass is remembered.
    pub fresh: bool,
    /// Fail a case that cannot run.
    pub strict: bool,
}

impl Runner {
    /// Runs every case, shows each outcome as it comes, and returns them in the cases' order.
    pub fn run(&self, cases: &[Case], show: impl FnMut(&Outcome) + Send) -> Vec<Outcome> {
        let show = Mutex::new(show);
        let run = |case| {
            let mut outcome = self.run_one(case);
            if self.strict {
                outcome.forbid_skip();
            }
            host::locked(&show)(&outcome);
            outcome
        };
        let (alone, together): (Vec<_>, Vec<_>) = cases.iter().partition(|case| case.alone);
        let mut outcomes = host::in_parallel(together.into_iter(), self.jobs, run);
        outcomes.extend(alone.into_iter().map(run));
        outcomes.sort_by_key(|outcome| cases.iter().position(|case| case.name == outcome.name));
        outcomes
    }

    fn run_one(&self, case: &Case) -> Outcome {
        let cx = Cx::new(self.stress);
        let memory = match StoredPass::of(case, self.stress) {
            Ok(memory) => memory,
            Err(err) => return Outcome::new(&case.name, cx, Err(err)),
        };
        let recalled = memory.as_ref().and_then(StoredPass::recall);
        if let Some(outcome) = recalled.filter(|_| !self.fresh) {
            return outcome;
        }
        if let Err(err) = case.kernels.iter().try_for_each(build) {
            return Outcome::new(&case.name, cx, Err(err));
        }

        let _progress = host::Progress::new(&case.name);
        let start = Instant::now();
        let end = panic::catch_unwind(AssertUnwindSafe(|| (case.body)(&cx)));
        let end = end.unwrap_or_else(|_| Err(anyhow!("the case panicked")));
        let mut outcome = Outcome::new(&case.name, cx, end);
        outcome.seconds = start.elapsed().as_secs();
        if let Some(Err(err)) = memory.map(|memory| memory.keep(&outcome)) {
            host::note(format!("cannot remember {}: {err:#}", case.name));
        }
        if let Some(spec) = case.disposable.as_ref().filter(|_| outcome.passed()) {
            if let Err(err) = spec.build().and_then(|kernel| host::discard(&kernel.tree)) {
                host::note(format!("cannot remove {}'s kernel: {err:#}", case.name));
            }
        }
        outcome
    }
}

/// Builds one kernel at a time, since each takes every CPU.
fn build(spec: &Spec) -> Result<()> {
    static BUILDING: Mutex<()> = Mutex::new(());
    let _turn = (!spec.is_cached()?).then(|| BUILDING.lock());
    spec.build().map(drop)
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
    use std::thread;

    use super::{super::outcome::Totals, *};

    #[test]
    fn a_panic_fails_one_case_and_a_lone_case_has_no_company() {
        static RUNNING: AtomicUsize = AtomicUsize::new(0);
        let busy = |_: &Cx| {
            RUNNING.fetch_add(1, SeqCst);
            thread::sleep(Duration::from_millis(50));
            RUNNING.fetch_sub(1, SeqCst);
            Ok(())
        };
        let lone = |_: &Cx| {
            thread::sleep(Duration::from_millis(20));
            that!(RUNNING.load(SeqCst) == 0, "it has company")
        };
        let cases = [
            Case::quick("busy", busy),
            Case::quick("lone", lone).alone(),
            Case::quick("panics", |_| panic!("on purpose")),
        ];
        let runner = Runner {
            jobs: 3,
            stress: Duration::ZERO,
            fresh: false,
            strict: false,
        };
        let outcomes = runner.run(&cases, |_| {});
        assert_eq!(Totals::of(&outcomes).to_string(), "2 passed, 1 failed");
    }
}
