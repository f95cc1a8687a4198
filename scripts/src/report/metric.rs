// SPDX-License-Identifier: GPL-2.0

//! The figures that a counted row yields.

use std::{collections::BTreeSet, str::FromStr};

use anyhow::Result;
use serde_json::json;

use super::Grid;
use crate::measure::estimate::models;
use crate::measure::estimate::{Span, Weights, WeightsArgs};
use crate::results::{Results, Row, INSTRUCTIONS};

/// The events that order memory accesses, and the one that begins an atomic update.
const BARRIERS: [&str; 3] = ["sync", "lwsync", "isync"];
const ATOMICS: &str = "larx";

/// A figure of a counted row.
#[derive(Clone, Debug, PartialEq, derive_more::Display)]
#[display(rename_all = "lowercase")]
pub enum Metric {
    Instructions,
    /// The instructions of the kernel and of user space.
    All,
    Barriers,
    Atomics,
    Estimate,
    Event(String),
}

impl Metric {
    const NAMED: [Self; 5] = [
        Self::Instructions,
        Self::All,
        Self::Barriers,
        Self::Atomics,
        Self::Estimate,
    ];

    pub fn is_modelled(&self) -> bool {
        matches!(self, Self::Event(event) if models::is_modelled(event))
    }

    /// Its name in a heading or a sentence.
    pub fn label(&self) -> String {
        match self {
            Self::All => "user and kernel instructions".into(),
            _ => models::label(&self.to_string()),
        }
    }

    /// The estimate is no count.
    pub fn count(&self, row: &Row) -> Option<f64> {
        match self {
            _ if row.unit != INSTRUCTIONS => None,
            Self::Instructions => Some(row.value),
            Self::All => Some(row.value + row.user()?),
            Self::Barriers => BARRIERS.iter().map(|event| row.event(event)).sum(),
            Self::Atomics => row.event(ATOMICS),
            Self::Estimate => None,
            Self::Event(event) => row.event(event),
        }
    }
}

impl FromStr for Metric {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let named = Self::NAMED.into_iter().find(|it| it.to_string() == name);
        Ok(named.unwrap_or_else(|| Self::Event(name.to_owned())))
    }
}

#[derive(clap::Args)]
pub struct FigureArgs {
    /// Show every event, and the estimate
    #[arg(long)]
    events: bool,

    /// Show the estimate of cycles, as --weights does too
    #[arg(long)]
    estimate: bool,

    #[command(flatten)]
    weights: WeightsArgs,
}

impl FigureArgs {
    pub fn open(&self) -> Result<FigureChoice> {
        Ok(FigureChoice {
            all_events: self.events,
            estimate: self.estimate || self.events || self.weights.are_given(),
            weights: self.weights.load()?,
        })
    }
}

/// Which events to show, and how to price them.
pub struct FigureChoice {
    pub all_events: bool,
    /// Whether people see the estimate. Programs always get it.
    pub estimate: bool,
    pub weights: Weights,
}

impl Default for FigureChoice {
    fn default() -> Self {
        Self {
            all_events: false,
            estimate: false,
            weights: Weights::published(),
        }
    }
}

/// A row, and the grid in which to find its members if it is a mean.
pub type Placed<'a> = (&'a Grid<'a>, &'a Row);

impl FigureChoice {
    /// The events of these rows that are to be shown one by one, with the modelled ones last.
    pub fn events<'a>(&self, rows: impl IntoIterator<Item = &'a Row>) -> Vec<Metric> {
        let rows = rows.into_iter().filter(|_| self.all_events);
        let names: BTreeSet<_> = rows.flat_map(Row::events).map(|(name, _)| name).collect();
        let mut events = Vec::from_iter(names.into_iter().map(|name| Metric::Event(name.into())));
        events.sort_by_key(Metric::is_modelled);
        events
    }

    /// The figures of these rows that are to be shown beside their instructions.
    pub fn others<'a>(&self, rows: impl IntoIterator<Item = &'a Row>) -> Vec<Metric> {
        let mut metrics = vec![Metric::Barriers, Metric::Atomics];
        metrics.extend(self.estimate.then_some(Metric::Estimate));
        metrics.extend(self.events(rows));
        metrics
    }

    /// What a reader must be told about the figures that are `shown`.
    pub fn notes(&self, shown: &[Metric]) -> Vec<String> {
        let model = shown.iter().any(Metric::is_modelled);
        let estimate = shown.contains(&Metric::Estimate);
        let model = model.then(|| models::NOTE.to_owned());
        Vec::from_iter(
            model
                .into_iter()
                .chain(estimate.then(|| self.weights.note())),
        )
    }

    pub(super) fn cycles(&self, placed: Placed) -> Option<Span> {
        mean_over(placed.1, |name| self.weights.cycles(beside(placed, name)?))
    }

    /// The estimate for `to` over that for `from`.
    pub fn cycles_ratio(&self, from: Placed, to: Placed) -> Option<Span> {
        mean_over(to.1, |name| {
            self.weights.ratio(beside(from, name)?, beside(to, name)?)
        })
    }

    /// The results for programs: with the estimate in each row that has one.
    pub fn priced(&self, results: &Results, grid: &Grid) -> Results {
        let price = |row: &Row| match self.cycles((grid, row)) {
            Some(cycles) => row.clone().with("estimated_cycles", json!(cycles)),
            None => row.clone(),
        };
        let rows = results.results.iter().map(price);
        Results::new(results.environment.clone(), rows.collect())
    }
}

/// The instructions of user space and the kernel for `to`, over those for `from`.
pub(super) fn all_ratio(from: Placed, to: Placed) -> Option<f64> {
    let ratio = |name: &str| {
        let all = |placed| Metric::All.count(beside(placed, name)?);
        Some(Span::around([all(to)? / all(from).filter(|&n| n > 0.0)?]))
    };
    mean_over(to.1, ratio).map(|span| span.high)
}

fn beside<'a>((grid, row): Placed<'a>, name: &str) -> Option<&'a Row> {
    grid.find(&row.kernel, name, &row.unit)
}

/// The figure for the row's own name, or the geometric mean of those for its members.
fn mean_over(row: &Row, figure: impl Fn(&str) -> Option<Span>) -> Option<Span> {
    let spans: Vec<Span> = row.members().map(&figure).collect::<Option<_>>()?;
    let mean = |end: fn(&Span) -> f64| {
        statrs::statistics::Statistics::geometric_mean(spans.iter().map(end))
    };
    let span = match spans[..] {
        [] => figure(&row.name)?,
        _ => Span {
            low: mean(|span| span.low),
            high: mean(|span| span.high),
        },
    };
    (span.low.is_finite() && span.high.is_finite()).then_some(span)
}
