// SPDX-License-Identifier: GPL-2.0

//! The interrupt sweep. `tests/sweep` interrupts a victim at random instructions, and the plugin
//! checks what the kernel does about each interrupt. It knows nothing of any particular race.

mod changed;
mod coverage;
mod storm;

use std::fs;

use anyhow::{ensure, Context, Result};

use super::{Case, Cx, Part};
use crate::{
    build::{first_patches, Catalog, Kernel, Spec},
    guest::Mitigations,
    host,
    measure::{Interrupt, Symbols, Workload},
};
use changed::Changed;
use coverage::Coverage;
pub(super) use storm::program as storm_program;
use storm::{Storm, Victim};

/// The names in `tests/sweep/paths.c`.
pub(super) const PATHS: [&str; 11] = [
    "sc",
    "scv",
    "user-fault",
    "kernel-fault",
    "bad-address",
    "long-call",
    "softirq",
    "idle",
    "ptrace",
    "rseq",
    "extended-rseq",
];

/// The workloads whose operation is many times as long as the others', and their extra rounds.
const LONG: [&str; 4] = ["fork", "exec", "thread", "stress-ng"];
const LONG_FACTOR: u32 = 10;

/// How long one storm blows on each victim.
#[derive(Clone, Copy)]
struct SweepStage {
    storm: Storm,
    path_rounds: u32,
    workload_rounds: u32,
}

/// One case.
struct SweepPlan {
    name: String,
    part: Part,
    spec: Spec,
    stages: Vec<SweepStage>,
    /// The least share of the changed functions' instructions that it must interrupt.
    least: f64,
}

/// A short sweep's limits only show that it is not blind.
const NOT_BLIND: f64 = 0.4;
const EACH_KIND: f64 = 0.15;
const THOROUGH: f64 = 0.95;

pub fn cases() -> Result<Vec<Case>> {
    let case = |plan: SweepPlan| {
        let (name, spec) = (plan.name.clone(), plan.spec.clone());
        Case::on(plan.part, name, spec, move |cx, it| plan.run(cx, it))
    };
    Ok(plans()?.into_iter().map(case).collect())
}

/// Runs the case `name` on any kernel, and returns what the kernel did wrong.
pub(super) fn complaint(name: &str, kernel: &Kernel) -> Result<Option<String>> {
    let plan = plans()?.into_iter().find(|plan| plan.name == name);
    Ok(plan.context("there is no such case")?.sweep(kernel)?.err())
}

fn plans() -> Result<Vec<SweepPlan>> {
    let series = Catalog::load()?.series;
    let last_fix = series.iter().rposition(|name| name.starts_with("fixes/"));
    let fixes = first_patches(last_fix.context("the series has no fixes")? + 1);
    let stage = |storm, path_rounds, workload_rounds| SweepStage {
        storm,
        path_rounds,
        workload_rounds,
    };
    let mut plans = Vec::new();
    for interrupt in Interrupt::ALL {
        let usual = Storm::new(interrupt);
        let hash = Storm {
            hash: true,
            ..usual
        };
        let defended = |storm| Storm {
            mitigations: Mitigations::Power9,
            ..storm
        };
        for (name, spec, storm) in [
            ("tuned", "tuned", usual),
            ("tuned-hash", "tuned", hash),
            ("tuned-power9-mitigations", "tuned", defended(usual)),
            ("tuned-hash-power9-mitigations", "tuned", defended(hash)),
            ("tuned-distro", "tuned+flavor=distro", usual),
            ("trained", "trained", usual),
            ("trained-distro-clang", "trained+flavor=distro-clang", usual),
            ("fixes", &fixes, usual),
            ("lts", "lts", usual),
        ] {
            let part = match name {
                "tuned" if interrupt != Interrupt::External => Part::Quick,
                "tuned-distro" | "trained-distro-clang" | "fixes" => Part::Extra,
                _ => Part::Full,
            };
            plans.push(SweepPlan {
                name: format!("sweep/{name}/{}", interrupt.name()),
                part,
                spec: Spec::new(spec),
                stages: vec![stage(storm, short_rounds(storm, part), 0)],
                least: NOT_BLIND,
            });
        }
    }

    let [timers, doorbells] = [Interrupt::Decrementer, Interrupt::Doorbell].map(Storm::new);
    let missing = Storm {
        cache_misses: true,
        ..timers
    };

    plans.push(SweepPlan {
        name: "sweep/tuned/workloads".to_owned(),
        part: Part::Extra,
        spec: Spec::new("tuned"),
        stages: vec![
            stage(timers, 100_000, 14_000),
            stage(missing, 4_000, 5_000),
            stage(doorbells, 4_000, 400),
        ],
        least: THOROUGH,
    });
    Ok(plans)
}

/// A round takes four times as long with a second CPU. The long cases' machines and configs run
/// more code with interrupts off, so it takes more rounds to cover as much.
fn short_rounds(storm: Storm, part: Part) -> u32 {
    match (storm.cpus(), part) {
        (1, _) => 6_000,
        (_, Part::Quick) => 1_500,
        _ => 3_000,
    }
}

impl SweepStage {
    fn victims(&self) -> Result<Vec<Victim>> {
        let victim = |name: &str, rounds, workload| Victim {
            name: name.to_owned(),
            rounds,
            workload,
        };
        let mut victims = Vec::from(PATHS.map(|name| victim(name, self.path_rounds, None)));
        for workload in Workload::one_of_each()? {
            if self.workload_rounds > 0 && workload.cpus <= self.storm.cpus() {
                let long = LONG.contains(&workload.name.as_str());
                let rounds = self.workload_rounds * if long { LONG_FACTOR } else { 1 };
                victims.push(victim(&workload.name.clone(), rounds, Some(workload)));
            }
        }
        Ok(victims)
    }
}

impl SweepPlan {
    /// Returns the coverage, or else the first thing that the kernel did wrong.
    fn sweep(&self, kernel: &Kernel) -> Result<Result<Coverage, String>> {
        let mut coverage = Coverage::default();
        for stage in &self.stages {
            if let Some(complaint) = stage.storm.blow(kernel, &stage.victims()?, &mut coverage)? {
                return Ok(Err(complaint));
            }
        }
        Ok(Ok(coverage))
    }

    fn run(&self, cx: &Cx, kernel: &Kernel) -> Result<()> {
        let coverage = self.sweep(kernel)?.map_err(anyhow::Error::msg)?;

        let symbols = Symbols::read(&kernel.vmlinux)?;
        let changed = Changed::by_series(&symbols)?;
        let ours = |kinds: &[Interrupt]| coverage.share(kinds, |at| changed.holds(at));
        let covered = ours(&Interrupt::ALL);
        let all = coverage.share(&Interrupt::ALL, |_| true);
        let (missed, wait) = (host::log_path("sweep")?, coverage.longest_wait);
        fs::write(&missed, covered.list_misses(&symbols))?;
        cx.note(format!(
            "work that was due waited for at most {wait} instructions\n\
             interrupted {covered} instructions in the changed functions, and {all} in all\n\
             those that were missed are in {}",
            missed.display()
        ));

        let is_sent = |kind: &_| self.stages.iter().any(|it| it.storm.interrupt == *kind);
        for kind in Interrupt::ALL.into_iter().filter(is_sent) {
            let (name, count, share) = (kind.name(), coverage.arrivals(kind), ours(&[kind]));
            cx.note(format!("{count} {name} interrupts reached {share}"));
            ensure!(share.fraction() >= EACH_KIND, "too few of those came");
        }
        let least = self.least;
        that!(
            covered.fraction() >= least,
            "the sweep covered less than {least}"
        )
    }
}
