// SPDX-License-Identifier: GPL-2.0

//! Published measurements of hardware, and the counts that stand for each.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::Deserialize;

use super::{Span, Weights};
use crate::build;
use crate::measure::{cost, profile, Setup, Workload};
use crate::results::{Results, Row, INSTRUCTIONS};

/// The points from one source. `points.toml` explains the fields.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Study {
    pub about: String,
    pub source: String,
    #[serde(rename = "point")]
    pub points: Vec<Point>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Point {
    pub name: String,
    pub hardware: Span,
    from: Option<PointSide>,
    to: PointSide,
    #[serde(default)]
    functions: Vec<String>,
    #[serde(default)]
    extra: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PointSide {
    kernel: String,
    workload: String,
}

/// What the lab makes of a point.
#[derive(Debug, PartialEq)]
pub struct Prediction {
    /// The figure if every instruction cost the same.
    pub instructions: f64,
    pub estimate: Span,
}

pub fn studies() -> Vec<Study> {
    #[derive(Deserialize)]
    struct PointsFile {
        study: Vec<Study>,
    }

    let file = toml::from_str::<PointsFile>(include_str!("points.toml"));
    file.expect("points.toml is well formed").study
}

/// The points with these names, or else all that need no extra kernel.
pub fn select<'a>(studies: &'a [Study], names: &[String]) -> Result<Vec<&'a Point>> {
    let all = || studies.iter().flat_map(|study| &study.points);
    let find = |name: &String| {
        all().find(|point| point.name == *name).ok_or_else(|| {
            let known = Vec::from_iter(all().map(|point| &*point.name)).join(", ");
            bad_input!("there is no point {name:?}; choose from {known}")
        })
    };
    match names {
        [] => Ok(all().filter(|point| !point.extra).collect()),
        _ => names.iter().map(find).collect(),
    }
}

/// Counts each workload that the points have, and each share of one.
pub fn measure(
    points: &[&Point],
    setup: Setup,
    progress: impl Fn(String) + Sync,
) -> Result<Results> {
    let subjects = || {
        points
            .iter()
            .flat_map(|&point| point.subjects().map(move |it| (point, it)))
    };
    let kernels = BTreeSet::from_iter(subjects().map(|(_, subject)| &subject.kernel));
    let specs = build::Options::default().specs(&Vec::from_iter(kernels))?;
    cost::collect(&specs, setup, progress, |kernel, counter| {
        let own = || subjects().filter(|(_, subject)| subject.kernel == kernel.name);
        let shares = || own().filter(|(point, _)| !point.functions.is_empty());
        let names = Vec::from_iter(own().map(|(_, subject)| &subject.workload));
        let counter = shares().next().map_or(counter, |_| counter.profile());
        let mut rows = Vec::new();
        for cost in counter.costs(&Workload::select(&names)?)? {
            rows.push(cost.row.clone());
            for (point, subject) in shares().filter(|(_, it)| it.workload == cost.workload.name) {
                let profile = profile::profile(kernel, &cost)?;
                let mut functions = profile.by_function();
                functions.retain(|name, _| point.functions.iter().any(|it| it == name));
                let sum = functions.into_values().sum();
                let row = profile.row(&kernel.name, &point.part(subject), &sum);
                rows.push(row.with_exact(profile.exact));
            }
        }
        Ok(rows)
    })
}

impl Point {
    fn subjects(&self) -> impl Iterator<Item = &PointSide> {
        self.from.iter().chain([&self.to])
    }

    /// The name of the row for the point's functions.
    fn part(&self, subject: &PointSide) -> String {
        format!("{} in {}", subject.workload, self.functions.join(", "))
    }

    /// Nothing, if `results` lack a count that it needs.
    pub fn predict(&self, results: &Results, weights: &Weights) -> Option<Prediction> {
        let find = |subject: &PointSide, name: &str| results.row(&subject.kernel, name).ok();
        let whole = |subject: &PointSide| find(subject, &subject.workload);
        let part = |subject: &PointSide| find(subject, &self.part(subject));
        let ratio = |a: &Row, b: &Row| {
            Some(Prediction {
                instructions: b.value / a.value,
                estimate: weights.ratio(a, b)?,
            })
        };
        match &self.from {
            None => Some(Prediction {
                instructions: whole(&self.to)?.value,
                estimate: weights.cycles(whole(&self.to)?)?,
            }),
            Some(from) if self.functions.is_empty() => ratio(whole(from)?, whole(&self.to)?),
            Some(from) => ratio(
                &growth(whole(from)?, whole(&self.to)?),
                &growth(part(from)?, part(&self.to)?),
            ),
        }
    }
}

/// The counts of `to` less those of `from`.
fn growth(from: &Row, to: &Row) -> Row {
    let event = |(name, count)| (name, count - from.event(name).unwrap_or(0.0));
    Row::new("", "", to.value - from.value, INSTRUCTIONS).with_events(to.events().map(event))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn predict(name: &str, rows: &[(&str, &str, f64, f64)]) -> Option<String> {
        let row = |&(kernel, name, value, sync)| {
            Row::new(kernel, name, value, INSTRUCTIONS).with_events([("sync", sync)])
        };
        let results = Results::new(Default::default(), rows.iter().map(row).collect());
        let studies = studies();
        let point = select(&studies, &[name.into()]).unwrap()[0];
        let it = point.predict(&results, &Weights::published())?;
        let Span { low, high } = it.estimate;
        Some(format!("{:.2} {low:.2}-{high:.2}", it.instructions))
    }

    #[test]
    fn every_point_names_real_kernels_and_workloads() {
        for point in studies().iter().flat_map(|study| &study.points) {
            for PointSide { kernel, workload } in point.subjects() {
                build::Options::default().specs(&[kernel]).unwrap();
                Workload::named(workload).unwrap();
            }
        }
    }

    /// An instruction costs 0.3 to 2.3 cycles, and a `sync` 42 more.
    #[test]
    fn a_point_is_cycles_or_a_ratio_or_a_share() {
        let calls = [
            ("lts", "syscall-scv", 100.0, 0.0),
            ("lts", "syscall-sc", 100.0, 1.0),
        ];
        assert_eq!(predict("sc-cycles", &calls).unwrap(), "100.00 72.00-272.00");
        assert_eq!(predict("sc-over-scv", &calls).unwrap(), "1.00 1.18-2.40");
        assert_eq!(predict("sc-over-scv", &calls[..1]), None);

        let part = "stress-ng-100 in __rcu_read_lock, __rcu_read_unlock";
        let kills = [
            ("floor", "stress-ng-100", 500.0, 3.0),
            ("floor", part, 10.0, 0.0),
            ("stock+preempt=full", "stress-ng-100", 600.0, 4.0),
            ("stock+preempt=full", part, 60.0, 0.0),
        ];
        assert_eq!(predict("share-rcu", &kills).unwrap(), "0.50 0.21-0.42");
    }
}
