// SPDX-License-Identifier: GPL-2.0

//! The set-up of a measurement: what, beside the kernel, decides an emulated count.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

use super::{Results, Row};

/// The keys of `environment` that describe it.
const SETUP: [&str; 7] = [
    "mitigations",
    "flavor",
    "config",
    "compiler",
    "policy",
    "sched",
    "append",
];

impl Results {
    /// The environment, with what its writer took for granted: until the lab recorded its
    /// guests' mitigations, they were POWER9's.
    pub fn conditions(&self) -> Map<String, Value> {
        let mut conditions = self.environment.clone();
        if self.is_from_the_lab() {
            conditions.entry("mitigations").or_insert("power9".into());
        }
        conditions
    }

    /// Describes each way in which the set-up of `saved` differs from this one.
    pub(crate) fn setup_changes(&self, saved: &Self) -> Vec<String> {
        let sides = [saved, self].map(Self::conditions);
        let change = |key: &&str| {
            let [then, now] = sides.each_ref().map(|side| match side.get(*key) {
                Some(Value::String(text)) => text.clone(),
                Some(other) => other.to_string(),
                None => "not recorded".to_owned(),
            });
            (then != now).then(|| format!("{key} was {then} and is {now}"))
        };
        let length = |row: &Row| {
            let then = saved
                .row(&row.kernel, &row.name)
                .ok()?
                .number("operations")?;
            let (name, now) = (&row.name, row.number("operations")?);
            (then != now).then(|| format!("{name} was over {then} operations and is over {now}"))
        };
        let lengths = BTreeSet::from_iter(self.results.iter().filter_map(length));
        SETUP.iter().filter_map(change).chain(lengths).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn results(environment: &[(&str, &str)]) -> Results {
        let pair = |&(key, value): &(&str, &str)| (key.to_owned(), value.into());
        Results::new(environment.iter().map(pair).collect(), Vec::new())
    }

    #[test]
    fn a_workload_of_another_length_is_named_once() {
        let with = |messages: u32| {
            let row = |kernel, name, operations: u32| {
                Row::new(kernel, name, 1.0, "instructions").with("operations", operations)
            };
            let rows = |kernel| [row(kernel, "kill", 128), row(kernel, "hackbench", messages)];
            Results::new(Map::new(), ["lts", "tuned"].map(rows).concat())
        };
        assert_eq!(
            with(80000).setup_changes(&with(16000)),
            ["hackbench was over 16000 operations and is over 80000"]
        );
    }

    #[test]
    fn results_that_name_no_mitigations_had_power9s() {
        let old = results(&[("qemu", "10.0"), ("flavor", "base")]);
        let new = [
            ("qemu", "11.1"),
            ("flavor", "base"),
            ("mitigations", "power10"),
        ];
        assert_eq!(
            results(&new).setup_changes(&old),
            ["mitigations was power9 and is power10"]
        );
        assert!(results(&[("cpu", "POWER10")])
            .conditions()
            .get("mitigations")
            .is_none());
    }
}
