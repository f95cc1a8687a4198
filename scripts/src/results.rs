// SPDX-License-Identifier: GPL-2.0

//! The result format, shared by the module and every command that reports.

mod load;
mod row;
mod setup;

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use load::from_json;
pub use row::{repeats, Row};

/// The version that this lab writes.
pub const FORMAT_VERSION: u32 = 1;

/// The unit of every count.
pub const INSTRUCTIONS: &str = "instructions";

/// The name of the row that is the geometric mean of others.
const MEAN: &str = "geomean";

/// A set of figures, and the conditions they were measured under.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Results {
    pub format_version: u32,
    #[serde(default)]
    pub environment: Map<String, Value>,
    pub results: Vec<Row>,
}

impl Results {
    pub fn new(environment: Map<String, Value>, results: Vec<Row>) -> Self {
        Self {
            format_version: FORMAT_VERSION,
            environment,
            results,
        }
    }

    pub fn is_emulated(&self) -> bool {
        self.environment.get("emulated") == Some(&Value::Bool(true))
    }

    /// Whether another boot would give the same figure.
    ///
    /// It must be an emulator's instruction count, or marked as exact, and its samples must repeat.
    /// The lab's own counts are not exact without samples, except for a mean of exact ones. Any
    /// other row without samples, such as a size, is taken at its word.
    pub fn is_exact(&self, row: &Row) -> bool {
        let is_count = row.unit == INSTRUCTIONS;
        let from_modes = row.extra.contains_key("wakeups")
            || (self.is_from_the_lab() && ["hackbench", "tbench", "delay"].contains(&&*row.name));
        let claimed = row
            .exact
            .unwrap_or(self.is_emulated() && is_count && !from_modes);
        claimed
            && match row.samples[..] {
                [] if is_count && self.is_from_the_lab() => {
                    row.name == MEAN && self.members_repeat(row)
                }
                [] => true,
                _ => repeats(&row.samples),
            }
    }

    /// A mean that does not list its members may be of any count of its kernel, except for the
    /// `kill` workloads, which no release has put in one.
    fn members_repeat(&self, mean: &Row) -> bool {
        let members = HashSet::<&str>::from_iter(mean.members());
        let mut counts = self.results.iter().filter(|row| {
            let is_member = members.contains(&*row.name)
                || (members.is_empty() && !row.name.starts_with("kill"));
            is_member && (&row.kernel, &row.unit) == (&mean.kernel, &mean.unit) && row.name != MEAN
        });
        counts.all(|row| repeats(&row.samples))
    }

    pub(crate) fn row(&self, kernel: &str, name: &str) -> anyhow::Result<&Row> {
        let row = (self.results.iter()).find(|row| row.kernel == kernel && row.name == name);
        row.ok_or_else(|| anyhow::anyhow!("{kernel} has no {name}"))
    }

    pub(crate) fn is_from_the_lab(&self) -> bool {
        self.environment.contains_key("qemu")
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn exact(emulated: bool, row: Row) -> bool {
        let environment = [("emulated", json!(emulated)), ("qemu", json!("10.0"))];
        let environment = environment.map(|(key, value)| (key.to_owned(), value));
        Results::new(Map::from_iter(environment), Vec::new()).is_exact(&row)
    }

    fn counted(name: &str, samples: &[f64]) -> Row {
        Row::median("stock", name, samples.to_vec(), INSTRUCTIONS)
    }

    /// A row as a file may have it, whatever its samples show.
    fn marked(row: Row) -> Row {
        Row {
            exact: Some(true),
            ..row
        }
    }

    #[test]
    fn only_samples_that_repeat_make_a_count_exact() {
        for (samples, expected) in [
            (&[2823.0, 2823.0][..], true),
            (&[2823.0, 2823.0, 2823.0, 2893.0], false),
            (&[2823.0, 2823.5], false),
            (&[2823.0], false),
        ] {
            let row = counted("kill", samples);
            assert_eq!(exact(true, row.clone()), expected, "{samples:?}");
            assert_eq!(exact(true, marked(row.clone())), expected, "{samples:?}");
            assert_eq!(row.with_exact(true).exact, Some(expected), "{samples:?}");
        }
        assert!(!exact(
            true,
            marked(Row::new("stock", "command", 9.0, INSTRUCTIONS))
        ));
        assert!(exact(true, marked(Row::new("stock", "text", 9.0, "bytes"))));
    }

    #[test]
    fn samples_that_repeat_are_not_enough() {
        assert!(!exact(true, counted("kill", &[9.0; 2]).with_exact(false)));
        assert!(!exact(false, counted("kill", &[9.0; 2])));
        assert!(!exact(true, counted("hackbench", &[4865.0; 2])));
        assert!(!exact(
            true,
            counted("p99", &[7660.0; 2]).with("wakeups", 2)
        ));
    }

    #[test]
    fn a_mean_is_exact_if_its_members_are() {
        let rows = vec![counted("open", &[4.0; 2]), counted("pipe", &[8.0, 9.0])];
        let results = Results::new(Map::from_iter([("qemu".into(), json!("10.0"))]), rows);
        let mean = marked(Row::new("stock", MEAN, 6.0, INSTRUCTIONS));
        assert!(results.is_exact(&mean.clone().with_members(["open"])));
        assert!(!results.is_exact(&mean.clone().with_members(["open", "pipe"])));
        assert!(!results.is_exact(&mean));
    }

    #[test]
    fn a_row_keeps_its_fields_and_any_event() {
        let plain = json!({"kernel": "k", "name": "kill", "value": 9.0, "unit": "instructions"});
        let mut full = plain.clone();
        (full["exact"], full["samples"]) = (json!(true), json!([9.0, 9.0]));
        (full["events"], full["tick"]) = (json!({"icache_misses": 0.5}), json!(3));
        for written in [plain, full] {
            let row: Row = serde_json::from_value(written.clone()).unwrap();
            assert!(row.extra.keys().all(|key| key == "tick"));
            assert_eq!(json!(row), written);
        }
    }
}
