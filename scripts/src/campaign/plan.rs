// SPDX-License-Identifier: GPL-2.0

//! The plan: what to compare, with which workloads, how many times.

use std::{collections::HashSet, path::Path, path::PathBuf};

use anyhow::{anyhow, ensure, Context, Result};
use rand::{rngs::StdRng, seq::SliceRandom, SeedableRng};
use serde::{Deserialize, Serialize};

use super::workload::PlanWorkload;
use crate::build::preempt::MODES;
use crate::{build::Catalog, compare::stats, host, report};

pub const EXAMPLE: &str = include_str!("example.toml");

/// In characters.
const LONGEST_ERROR: usize = 360;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Plan {
    /// For each side.
    pub boots: usize,
    pub seed: Option<u32>,
    /// The noise between boots that the estimate assumes.
    pub noise_percent: f64,
    /// How long the estimate takes a reboot to be.
    pub reboot_seconds: u32,
    /// How long to leave a new boot alone.
    pub settle_seconds: u32,
    /// What a rehearsal copies into its guests.
    pub files: Vec<PathBuf>,
    pub a: PlanSide,
    pub b: PlanSide,
    #[serde(rename = "workload")]
    pub workloads: Vec<PlanWorkload>,
}

impl Default for Plan {
    fn default() -> Self {
        Self {
            boots: 10,
            seed: None,
            noise_percent: 8.0,
            reboot_seconds: 180,
            settle_seconds: 60,
            files: Vec::new(),
            a: PlanSide::default(),
            b: PlanSide::default(),
            workloads: Vec::new(),
        }
    }
}

/// A kernel, or a run-time setting, or both.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PlanSide {
    pub name: Option<String>,
    /// The release to boot. Without one, the side runs on the kernel that is up.
    pub kernel: Option<String>,
    /// The GRUB entry, when the one that is found for `kernel` is not the right one.
    pub entry: Option<String>,
    /// The lab's kernel that stands in for it in a rehearsal.
    pub rehearse: Option<String>,
    pub mode: Option<String>,
    pub setup: Option<String>,
    pub teardown: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, derive_more::Display)]
#[display(rename_all = "lowercase")]
pub enum Which {
    A,
    B,
}

impl PlanSide {
    fn check(&self) -> Result<()> {
        if let Some(mode) = &self.mode {
            let modes = MODES.join(", ");
            ensure!(
                MODES.contains(&&**mode),
                "mode {mode:?} is not one of {modes}"
            );
        }
        if let Some(kernel) = &self.kernel {
            ensure!(
                (1..=64).contains(&kernel.len())
                    && !kernel.contains(|c: char| c == '/' || c.is_whitespace()),
                "kernel {kernel:?} is not a release, as `uname -r` prints one"
            );
        }
        ensure!(
            self.entry.is_none() || self.kernel.is_some(),
            "entry needs kernel"
        );
        Ok(())
    }
}

/// Reports a mistake in a file, without the middle of a long value that it quotes.
pub(super) fn refuse(path: &Path, err: &anyhow::Error) -> anyhow::Error {
    let cause = format!("{err:#}");
    bad_input!(
        "{}: {}",
        path.display(),
        host::elide(cause.trim_end(), LONGEST_ERROR)
    )
}

impl Plan {
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(&host::read_text(path)?).map_err(|err| refuse(path, &err))
    }

    pub fn parse(text: &str) -> Result<Self> {
        let plan: Self = toml::from_str(text).map_err(|err| {
            let before = &text.as_bytes()[..err.span().map_or(0, |span| span.start)];
            let line = before.iter().filter(|&&byte| byte == b'\n').count() + 1;
            anyhow!("line {line}: {}", err.message())
        })?;
        plan.check().map(|()| plan)
    }

    pub(super) fn check(&self) -> Result<()> {
        ensure!(
            !self.workloads.is_empty(),
            "the plan has no [[workload]]; `lab campaign --example` prints one that does"
        );
        ensure!(
            (2..=500).contains(&self.boots),
            "boots must be from 2 to 500"
        );
        ensure!(
            self.noise_percent > 0.0 && self.noise_percent <= 100.0,
            "noise_percent must be above 0 and at most 100"
        );
        self.a.check().context("[a]")?;
        self.b.check().context("[b]")?;
        ensure!(
            self.a.kernel.is_some() == self.b.kernel.is_some(),
            "give both sides a kernel, or neither"
        );
        ensure!(
            self.a != PlanSide::default() || self.b != PlanSide::default(),
            "the plan needs [a] and [b], with a kernel, a mode or a setup command"
        );
        let mut names = HashSet::new();
        for workload in &self.workloads {
            let name = workload.name();
            workload
                .check()
                .with_context(|| format!("workload {name}"))?;
            ensure!(
                names.insert(name),
                "two workloads are called {name}; give each a name"
            );
        }
        Ok(())
    }

    pub fn side(&self, which: Which) -> &PlanSide {
        match which {
            Which::A => &self.a,
            Which::B => &self.b,
        }
    }

    pub fn label(&self, which: Which) -> String {
        let side = self.side(which);
        let parts: Vec<_> = side.kernel.iter().chain(&side.mode).cloned().collect();
        let described = (!parts.is_empty()).then(|| parts.join(", "));
        let label = side.name.clone().or(described).or(side.setup.clone());
        label.unwrap_or_else(|| "unchanged".into())
    }

    /// The lab's kernel for a side's rehearsal: the one it names, or whose name ends its release.
    pub fn stand_in(&self, which: Which) -> Result<String> {
        let side = self.side(which);
        let mut names = Catalog::load()?.kernels.into_keys();
        let ends_release = |name: &String| {
            let release = side.kernel.as_deref().unwrap_or_default();
            release == name || release.ends_with(&format!("-{name}"))
        };
        let named = side.rehearse.clone().or(names.find(ends_release));
        let first = which == Which::A || self.a.kernel == self.b.kernel;
        Ok(named.unwrap_or_else(|| if first { "stock" } else { "tuned" }.into()))
    }

    pub fn reboots(&self) -> bool {
        self.a.kernel.is_some()
    }

    /// Shuffles pairs, half of them AB and half BA, so that drift falls on both sides alike.
    pub fn order(&self, seed: u32) -> Vec<Which> {
        let pair = |i: usize| match (i + seed as usize) % 2 {
            0 => [Which::A, Which::B],
            _ => [Which::B, Which::A],
        };
        let mut pairs: Vec<_> = (0..self.boots).map(pair).collect();
        pairs.shuffle(&mut StdRng::seed_from_u64(seed.into()));
        pairs.concat()
    }

    /// Says how many boots the plan takes, how long, and what it can detect.
    pub fn estimate(&self) -> String {
        let (each, all) = (self.boots, 2 * self.boots);
        let runs = self.workloads.iter().map(PlanWorkload::total_seconds);
        let mut seconds: u128 = runs.map(u128::from).sum();
        let count = if self.reboots() {
            seconds += u128::from(self.reboot_seconds) + u128::from(self.settle_seconds);
            format!("Boots: {all}, {each} a side, a test boot before and the default kernel after")
        } else {
            format!("Boots: none; {all} rounds on the running kernel, {each} a side")
        };
        let minutes = (seconds * all as u128).div_ceil(60);
        let rows = self.workloads.iter().map(PlanWorkload::expected_rows).sum();
        let effect = |rows| stats::detectable_percent(each, self.noise_percent, rows);
        let mut detects = format!(
            "Smallest effect: {:.1}%, found 4 times in 5 at {}% noise",
            effect(rows),
            report::number(self.noise_percent)
        );
        if rows > 1 {
            detects += &format!(" with about {rows} rows; {:.1}% with one row", effect(1));
        }
        let names: Vec<_> = self.workloads.iter().map(PlanWorkload::name).collect();
        [
            format!("A: {}", self.label(Which::A)),
            format!("B: {}", self.label(Which::B)),
            format!("Workloads: {}", names.join(", ")),
            count,
            format!("Time: about {} h {} min", minutes / 60, minutes % 60),
            detects,
        ]
        .map(|line| report::wrap(&line))
        .concat()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_order_is_seeded_interleaved_and_balanced() {
        let plan = Plan::parse(EXAMPLE).unwrap();
        let order = plan.order(7);
        assert_eq!(order, plan.order(7));
        assert_ne!(order, plan.order(9));
        assert!(order.chunks(2).all(|pair| pair[0] != pair[1]));
        assert_eq!(
            order.chunks(2).filter(|pair| pair[0] == Which::A).count(),
            5
        );
    }

    /// Each of 20 boots takes 180 + 60 + 3 * 20 + 30 seconds.
    #[test]
    fn the_estimate_counts_boots_and_time() {
        let estimate = Plan::parse(EXAMPLE).unwrap().estimate();
        assert!(
            estimate.contains("Boots: 20,") && estimate.contains("1 h 50 min"),
            "{estimate}"
        );
    }

    #[test]
    fn the_largest_numbers_do_not_overflow() {
        let most = u32::MAX;
        let workload = |n| {
            format!("[[workload]]\ntool='hackbench'\nname='{n}'\nrepeat=1000\nseconds={most}\n")
        };
        let workloads: String = (0..6000).map(workload).collect();
        let plan = Plan::parse(&format!("boots=500\nb.mode='full'\n{workloads}")).unwrap();
        let hours = u128::from(most) * 1000 * 6000 * 1000 / 3600;
        assert!(plan.estimate().contains(&format!("about {hours} h")));
    }

    #[test]
    fn mistakes_are_named() {
        for (from, to, cause) in [
            ("boots = 10", "boots = 1", "from 2 to 500"),
            ("boots = 10", "boot = 10", "line 4: unknown field `boot`"),
            ("kernel = \"7.3.8-tuned\"", "mode = \"full\"", "both sides"),
            ("kernel = \"7.3.8-tuned\"", "mode = \"fast\"", "[b]: mode"),
            ("7.3.8-tuned", "/boot/vmlinux", "not a release"),
            ("\"hackbench\"", "\"stress-ng\"", "give each a name"),
            ("\"hackbench\"", "\"command\"", "needs command"),
            ("repeat = 3", "repeat = 0", "repeat"),
        ] {
            let error = format!("{:#}", Plan::parse(&EXAMPLE.replace(from, to)).unwrap_err());
            assert!(error.contains(cause), "{error}");
        }
    }
}
