// SPDX-License-Identifier: GPL-2.0

//! The result format, shared by the module and every command that reports.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// The version that this lab writes.
pub const FORMAT_VERSION: u32 = 1;

/// A set of figures, and the conditions they were measured under.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Results {
    pub format_version: u32,
    #[serde(default)]
    pub environment: Map<String, Value>,
    pub results: Vec<Row>,
}

/// One figure for one kernel.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Row {
    pub kernel: String,
    pub name: String,
    pub value: f64,
    pub unit: String,
    /// Whatever else the producer knows, such as `samples`, `min` and `max`.
    #[serde(flatten)]
    pub extra: Map<String, Value>,
}

impl Results {
    pub fn new(environment: Map<String, Value>, results: Vec<Row>) -> Self {
        Self {
            format_version: FORMAT_VERSION,
            environment,
            results,
        }
    }
}

impl Row {
    pub fn new(kernel: &str, name: &str, value: f64, unit: &str) -> Self {
        Self {
            kernel: kernel.to_owned(),
            name: name.to_owned(),
            value,
            unit: unit.to_owned(),
            extra: Map::new(),
        }
    }
}
