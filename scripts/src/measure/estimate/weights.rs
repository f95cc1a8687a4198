// SPDX-License-Identifier: GPL-2.0

//! The price of each event, and what a row costs at those prices.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::results::{Row, INSTRUCTIONS};

/// The least and the most that a figure can be.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Span {
    pub low: f64,
    pub high: f64,
}

impl Span {
    pub fn around(figures: impl IntoIterator<Item = f64>) -> Self {
        let nothing = Self {
            low: f64::INFINITY,
            high: f64::NEG_INFINITY,
        };
        figures.into_iter().fold(nothing, |span, figure| Self {
            low: span.low.min(figure),
            high: span.high.max(figure),
        })
    }
}

/// One entry of `weights.toml`, which explains the fields.
#[derive(Clone, Debug, Deserialize)]
pub struct Weight {
    pub event: String,
    pub cycles: Span,
    #[serde(rename = "source")]
    pub(super) _source: String,
    pub probes: Vec<Probe>,
}

/// A benchmark of the module that times an event.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Probe {
    pub benchmark: String,
    pub holds: BTreeMap<String, f64>,
    #[serde(default)]
    pub chained: bool,
}

/// A price for each event.
#[derive(Clone, Debug)]
pub struct Weights {
    pub entries: Vec<Weight>,
    /// Where they came from, to follow "weights".
    pub(super) origin: String,
}

impl Weights {
    pub fn published() -> Self {
        #[derive(Deserialize)]
        struct WeightsFile {
            weight: Vec<Weight>,
        }

        let file: WeightsFile =
            toml::from_str(include_str!("weights.toml")).expect("weights.toml is well formed");
        Self {
            entries: file.weight,
            origin: "published for POWER9".into(),
        }
    }

    /// The sentence that goes with any estimate.
    pub fn note(&self) -> String {
        format!(
            "Cycles are an estimate: the counts, priced at weights {}. The range is from full \
             overlap to none. Cache misses and mispredictions come from a model, and user space \
             and SMT contention are left out.",
            self.origin
        )
    }

    /// The cycles of one operation, if the row counts instructions and events.
    pub fn cycles(&self, row: &Row) -> Option<Span> {
        let counts = self.counts(row, row)?;
        Some(Span {
            low: self.price(&counts, |i| counts[i] < 0.0),
            high: self.price(&counts, |i| counts[i] > 0.0),
        })
    }

    /// The cycles of `b` over those of `a`.
    ///
    /// Each weight may be anywhere in its range, but is the same for both rows. So this is far
    /// narrower than one row's range over the other's. An event that either row lacks is left out
    /// of both.
    pub fn ratio(&self, a: &Row, b: &Row) -> Option<Span> {
        if self.cycles(a)?.low <= 0.0 {
            return None;
        }
        let (a, b) = (self.counts(a, b)?, self.counts(b, a)?);
        // Dinkelbach's method: raise each weight that pulls the ratio the wanted way from its
        // present value, lower the rest, and repeat until that gains nothing.
        let extreme = |sign: f64| {
            let mut best = self.price(&b, |_| false) / self.price(&a, |_| false);
            loop {
                let pulls = |i: usize| sign * (b[i] - best * a[i]) > 0.0;
                let next = self.price(&b, pulls) / self.price(&a, pulls);
                if sign * (next - best) > 0.0 {
                    best = next;
                } else {
                    return best;
                }
            }
        };
        Some(Span {
            low: extreme(-1.0),
            high: extreme(1.0),
        })
    }

    /// The row's count of each entry's event, or 0 unless `other` has that event too.
    pub(super) fn counts(&self, row: &Row, other: &Row) -> Option<Vec<f64>> {
        row.events().next()?;
        let count = |weight: &Weight| match weight.event.as_str() {
            INSTRUCTIONS => row.value,
            event => other.event(event).and(row.event(event)).unwrap_or(0.0),
        };
        (row.unit == INSTRUCTIONS).then(|| self.entries.iter().map(count).collect())
    }

    /// Prices `counts`, at the top of its range each entry whose index `high` accepts.
    pub(super) fn price(&self, counts: &[f64], high: impl Fn(usize) -> bool) -> f64 {
        let each = |(i, Weight { cycles, .. }): (usize, &Weight)| {
            counts[i] * if high(i) { cycles.high } else { cycles.low }
        };
        self.entries.iter().enumerate().map(each).sum()
    }
}
