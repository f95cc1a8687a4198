// SPDX-License-Identifier: GPL-2.0

//! The one reader of the result format.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{anyhow, bail, ensure, Result};
use serde::{de::DeserializeOwned, Deserialize};
use serde_json::{Map, Value};

use super::{Results, FORMAT_VERSION};
use crate::host;

/// The most bytes in a name, a unit, or a key of `environment` with the keys that it is within.
const LONGEST_NAME: usize = 1024;
/// The most kinds of event in a document.
const MOST_EVENTS: usize = 256;

/// Reads JSON that starts on line `first_line` of its file. An error names the field and the line.
pub fn from_json<T: DeserializeOwned>(text: &str, first_line: usize) -> Result<T> {
    let describe = |err: &serde_json::Error| {
        let (line, column) = (err.line(), err.column());
        let cause = err.to_string();
        let cause = cause.trim_end_matches(&format!(" at line {line} column {column}"));
        let cause = if err.is_eof() {
            "truncated before the document's end".into()
        } else {
            format!("{cause:.200}")
        };
        let line = (first_line + line).saturating_sub(1);
        format!("line {line}, column {column}: {cause}")
    };
    let mut json = serde_json::Deserializer::from_str(text);
    let value = serde_path_to_error::deserialize(&mut json).map_err(|err| {
        let cause = describe(err.inner());
        match err.path().to_string().as_str() {
            "." | "?" => anyhow!(cause),
            field => anyhow!("{field:.200}, {cause}"),
        }
    })?;
    json.end().map_err(|err| anyhow!(describe(&err)))?;
    Ok(value)
}

/// The version, which is checked before the fields that depend on it.
#[derive(Deserialize)]
#[serde(expecting = "a document in the result format")]
struct Outline {
    #[serde(rename = "format_version")]
    _version: KnownVersion,
}

#[derive(Deserialize)]
#[serde(try_from = "u32")]
struct KnownVersion;

impl TryFrom<u32> for KnownVersion {
    type Error = String;

    fn try_from(version: u32) -> Result<Self, String> {
        let known = (version == FORMAT_VERSION).then_some(Self);
        known.ok_or(format!(
            "it is {version}, and this lab reads {FORMAT_VERSION}"
        ))
    }
}

impl Results {
    /// Reads a document that starts on line `first_line` of its file. It may repeat a row, once
    /// for each run.
    pub fn parse(text: &str, first_line: usize) -> Result<Self> {
        from_json::<Outline>(text, first_line)?;
        let results: Self = from_json(text, first_line)?;
        let events = results.results.iter().flat_map(|row| row.events.keys());
        let events: HashSet<_> = events.collect();
        ensure!(
            events.len() <= MOST_EVENTS,
            "it has more than the limit of {MOST_EVENTS} kinds of event"
        );
        ensure!(!results.results.is_empty(), "it holds no results");
        let rows = results.results.iter();
        let names = rows.flat_map(|row| [&row.kernel, &row.name, &row.unit]);
        for name in names.chain(events) {
            check_length(name, 0)?;
        }
        check_keys(&results.environment, 0)?;
        Ok(results)
    }

    /// Reads a file that has one figure for each kernel and name, as `--format json` writes.
    pub fn load(path: &Path) -> Result<Self> {
        let results = Self::parse(&host::read_text(path)?, 1).and_then(Self::without_repeats);
        results.map_err(|err| bad_input!("{}: {err:#}", path.display()))
    }

    fn without_repeats(self) -> Result<Self> {
        let mut seen = HashSet::new();
        for (i, row) in self.results.iter().enumerate() {
            if !seen.insert((&row.kernel, &row.name, &row.unit)) {
                bail!(
                    "results[{i}]: {} on {} is given twice",
                    row.name,
                    row.kernel
                );
            }
        }
        Ok(self)
    }
}

fn check_length(name: &str, prefix: usize) -> Result<()> {
    ensure!(
        prefix + name.len() <= LONGEST_NAME,
        "the name {name:.40}... is longer than the limit of {LONGEST_NAME} bytes"
    );
    Ok(())
}

fn check_keys(fields: &Map<String, Value>, prefix: usize) -> Result<()> {
    for (key, value) in fields {
        check_length(key, prefix)?;
        if let Value::Object(fields) = value {
            check_keys(fields, prefix + key.len() + 1)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    const ROW: &str = r#""kernel": "stock", "name": "kill", "unit": "instructions""#;

    fn document(environment: &str, rows: &[&str]) -> String {
        let rows = Vec::from_iter(rows.iter().map(|rest| format!("{{{ROW}, {rest}}}")));
        let rows = rows.join(",\n");
        format!("{{\"format_version\": 1, \"environment\": {environment},\n\"results\": [{rows}]}}")
    }

    fn refusal(text: &str) -> String {
        Results::parse(text, 10).unwrap_err().to_string()
    }

    #[test]
    fn an_error_names_the_field_and_the_line() {
        let good = r#""value": 1"#;
        for (bad, expected) in [
            (r#""value": "2""#, "results[1].value, line 12"),
            (r#""value": 1e999"#, "results[1].value, line 12"),
            (r#""value": 2, "exact": 1"#, "results[1].exact, line 12"),
            (
                r#""value": 2, "events": {"sync": []}"#,
                "results[1].events.sync, line 12",
            ),
            (
                r#""value": 2, "samples": [2, "2"]"#,
                "results[1].samples[1], line 12",
            ),
            (r#""min": 2"#, "missing field `value`"),
        ] {
            let said = refusal(&document("{}", &[good, bad]));
            assert!(said.contains(expected), "{said}");
        }
        assert!(refusal(&document("{}", &[good])[..60]).contains("truncated"));
        assert!(refusal(&document("{}", &[])).contains("no results"));
        assert!(refusal(r#"{"format_version": 2, "results": 0}"#).contains("this lab reads 1"));
    }

    #[test]
    fn nested_keys_share_the_limit_and_are_not_echoed() {
        let key = "k".repeat(600);
        let nested = format!(r#"{{"{key}": {{"{key}": 1}}}}"#);
        let said = refusal(&document(&nested, &[r#""value": 1"#]));
        assert!(said.contains("1024 bytes") && said.len() < 200, "{said}");
    }
}
