// SPDX-License-Identifier: GPL-2.0

//! Reads the JSON documents in a file: the lab's and the module's results, and cyclictest's.

use std::collections::BTreeMap;

use anyhow::{bail, ensure, Context, Result};
use serde::Deserialize;
use serde_json::Value;

use super::{regex, Better, Figure, Log};
use crate::results::{Results, Row, FORMAT_VERSION};

/// Instruction counts this close together, as a fraction, count as a repeat of one figure.
const REPEATABLE: f64 = 1e-3;

pub fn read(text: &str, log: &mut Log) -> Result<()> {
    let before = log.figures.len();
    let mut at = 0;
    while let Some(found) = regex!(r#"(?m)^\{\s*(?:"|\z)"#).find_at(text, at) {
        let mut stream = serde_json::Deserializer::from_str(&text[found.start()..]).into_iter();
        let document: Value = match stream.next().context("no document")? {
            Err(err) if err.is_eof() => bail!("truncated before the document's end"),
            document => document?,
        };
        at = found.start() + stream.byte_offset();
        if document.get("format_version").is_some() {
            results(document, log)?;
        } else if document.get("thread").is_some() {
            cyclictest(document, log).context("cyclictest")?;
        } else {
            bail!("unknown format: no format_version, and not cyclictest's");
        }
    }
    if log.figures.len() == before && regex!(r"(?m)^T: *[0-9]+ \(").is_match(text) {
        bail!("cyclictest's text does not give its unit; run it with --json=FILE");
    }
    Ok(())
}

fn set_flat(log: &mut Log, key: String, value: &Value) {
    match value {
        Value::Object(fields) => {
            for (field, value) in fields {
                set_flat(log, format!("{key}.{field}"), value);
            }
        }
        Value::String(text) => log.set(key, text),
        _ => log.set(key, value.to_string()),
    }
}

/// Whether most of a row's samples, if it has any, repeat its value.
fn repeats(row: &Row) -> bool {
    let Some(Value::Array(samples)) = row.extra.get("samples") else {
        return true;
    };
    let close = |sample: &f64| (sample - row.value).abs() <= REPEATABLE * row.value.abs();
    let close = samples.iter().filter_map(Value::as_f64).filter(close);
    samples.is_empty() || 2 * close.count() > samples.len()
}

fn results(document: Value, log: &mut Log) -> Result<()> {
    let version = &document["format_version"];
    ensure!(
        version == FORMAT_VERSION,
        "format_version is {version}, and this lab reads {FORMAT_VERSION}"
    );
    let results = Results::deserialize(document)?;
    ensure!(!results.results.is_empty(), "it holds no results");
    for (key, value) in &results.environment {
        if key == "emulated" {
            let emulated = value.as_bool().context("emulated is not true or false")?;
            ensure!(
                log.emulated.replace(emulated) != Some(!emulated),
                "it mixes emulated and hardware results"
            );
        } else {
            set_flat(log, key.clone(), value);
        }
    }
    for row in &results.results {
        let mut figure = Figure::new(&row.name, row.value, &row.unit);
        if let Some(Value::String(mode)) = row.extra.get("mode") {
            if !row.name.contains(mode) && !row.kernel.contains(mode) {
                figure.name = format!("{} {mode}", row.name);
            }
        }
        if let Some(better) = row.extra.get("better") {
            figure.better = Better::deserialize(better).context("better")?;
        }
        figure.kernel = Some(row.kernel.clone());
        figure.exact = match row.extra.get("exact").and_then(Value::as_bool) {
            Some(exact) => exact,
            None => log.emulated == Some(true) && row.unit == "instructions" && repeats(row),
        };
        figure.disturbed = match row.extra.get("disturbed") {
            Some(Value::Array(flags)) => flags.iter().filter(|flag| **flag == true).count() as u64,
            count => count.and_then(Value::as_u64).unwrap_or(0),
        };
        let tail = row
            .extra
            .get("p99")
            .and_then(Value::as_f64)
            .map(|value| Figure {
                name: format!("{} p99", figure.name),
                value,
                exact: false,
                disturbed: 0,
                ..figure.clone()
            });
        log.figures.push(figure);
        log.figures.extend(tail);
    }
    Ok(())
}

#[derive(Deserialize)]
struct Cyclictest {
    #[serde(default)]
    return_code: i64,
    #[serde(default)]
    resolution_in_ns: u8,
    #[serde(rename = "cmdline:", alias = "cmdline")]
    cmdline: Option<String>,
    #[serde(rename = "rt_test_version:", alias = "rt_test_version")]
    version: Option<String>,
    #[serde(default)]
    sysinfo: BTreeMap<String, Value>,
    thread: BTreeMap<String, Thread>,
}

#[derive(Deserialize)]
struct Thread {
    cycles: Option<f64>,
    min: f64,
    avg: f64,
    max: f64,
}

fn cyclictest(document: Value, log: &mut Log) -> Result<()> {
    let run = Cyclictest::deserialize(document)?;
    ensure!(
        run.return_code == 0,
        "the run failed with status {}",
        run.return_code
    );
    let threads = || run.thread.values();
    let cycles = |thread: &Thread| thread.cycles.unwrap_or(1.0);
    ensure!(
        !run.thread.is_empty() && threads().all(|thread| cycles(thread) > 0.0),
        "the run failed: a thread has no samples"
    );
    let per_us = if run.resolution_in_ns == 0 { 1.0 } else { 1e3 };
    let total: f64 = threads().map(|thread| thread.avg * cycles(thread)).sum();
    let figures = [
        ("min", threads().map(|t| t.min).fold(f64::MAX, f64::min)),
        ("avg", total / threads().map(cycles).sum::<f64>()),
        ("max", threads().map(|t| t.max).fold(f64::MIN, f64::max)),
    ];
    for (name, value) in figures {
        log.push(format!("cyclictest {name}"), value / per_us, "us");
    }

    log.set("cyclictest: threads", run.thread.len().to_string());
    if let Some(version) = run.version {
        log.set("cyclictest version", version);
    }
    if let Some(cmdline) = run.cmdline {
        let options = regex!(r"^[^ ]*| --json[= ].*?( -|$)").replace_all(&cmdline, "$1");
        log.set("cyclictest: options", options.trim());
    }
    for (field, key) in [
        ("nodename", "hostname"),
        ("machine", "machine"),
        ("release", "release"),
    ] {
        if let Some(value) = run.sysinfo.get(field) {
            set_flat(log, key.to_owned(), value);
        }
    }
    Ok(())
}
