// SPDX-License-Identifier: GPL-2.0

//! Finds the JSON documents in a file, and reads those in the result format.

use anyhow::{ensure, Context, Result};
use serde::{de::IgnoredAny, Deserialize};
use serde_json::Value;

use super::cyclictest::Cyclictest;
use super::log::UNDIRECTED;
use super::perf_stat;
use super::reading::{Better, Figure, LogLine, Reader, Reading};
use crate::results::{from_json, Results, Row};

pub const READER: Reader = Reader {
    name: "JSON",
    starts: r#"(?:\{ *)?"(?:format_version|file_version|counter-value)" ?:"#,
    signs: r#"^ *\{\s*(?:"|\z)|T: *[0-9]+ \( *[0-9]+\) P:|(?:Min|Avg|Max) Latencies: +[0-9]"#,
    read,
};

/// The most fields of `environment` in one file.
const MOST_CONDITIONS: usize = 20_000;

/// What the result format leaves open, and a comparison depends on.
#[derive(Deserialize)]
struct Directions {
    #[serde(default)]
    environment: Producer,
    results: Vec<Direction>,
}

#[derive(Default, Deserialize)]
struct Producer {
    emulated: Option<bool>,
}

#[derive(Deserialize)]
struct Direction {
    better: Option<Better>,
}

fn read(lines: &[LogLine], reading: &mut Reading) -> Result<()> {
    // Every line keeps its number, for errors.
    let (mut text, mut starts) = (String::new(), Vec::new());
    let mut number = 1;
    for line in lines {
        text += &"\n".repeat(line.number - number);
        starts.push(text.len());
        text.extend([&*" ".repeat(line.indent), line.text]);
        number = line.number;
    }
    let index = |offset| starts.partition_point(|&start| start <= offset) - 1;

    let (mut at, mut has_cyclictest) = (0, false);
    while let Some(found) = regex!(r#"(?m)^ *\{\s*(?:"|\z)"#).find(&text[at..]) {
        let start = at + found.start();
        let rest = &text[start..];
        let mut stream = serde_json::Deserializer::from_str(rest).into_iter::<IgnoredAny>();
        let length = match stream.next() {
            Some(Ok(_)) => stream.byte_offset(),
            _ => rest.len(),
        };
        at = start + length;
        let own = &lines[index(start)..=index(at - 1)];
        own.iter().for_each(LogLine::mark);
        let (json, first) = (&rest[..length], &own[0]);

        ensure!(
            !regex!(r#""pcnt-running" : [0-9]+,[0-9]"#).is_match(first.text),
            "perf stat -j is not JSON with a decimal comma; use -x or LC_ALL=C: {first}"
        );
        let document: Value = from_json(json, first.number)?;
        let has = |field| document.get(field).is_some();
        if has("format_version") || (has("results") && has("environment")) {
            results(json, first.number, reading)?;
        } else if has("counter-value") {
            perf_stat::json(&document, first, reading)?;
        } else if has("thread") {
            let run: Cyclictest = from_json(json, first.number).context("cyclictest")?;
            run.read(reading).context("cyclictest")?;
            has_cyclictest = true;
        } else {
            reading.pass_over(first, ", of unknown format: it has no format_version");
        }
    }
    let printed = regex!(r"^T: *[0-9]+ \(|^(?:# )?(?:Min|Avg|Max) Latencies: ");
    let printed = Vec::from_iter(lines.iter().filter(|line| line.take(printed).is_some()));
    if let Some(line) = printed.first().filter(|_| !has_cyclictest) {
        reading.pass_over(line, ", which has no unit; run cyclictest with --json=FILE");
    }
    Ok(())
}

/// Records a field of `environment`.
fn set_flat(reading: &mut Reading, key: String, value: &Value) -> Result<()> {
    ensure!(
        reading.log.environment.len() < MOST_CONDITIONS,
        "environment has more than the limit of {MOST_CONDITIONS} fields"
    );
    match value {
        Value::Object(fields) => {
            for (field, value) in fields {
                set_flat(reading, format!("{key}.{field}"), value)?;
            }
        }
        Value::String(text) => reading.set(key, text),
        _ => reading.set(key, value.to_string()),
    }
    Ok(())
}

/// The 99th percentile of a wake-up benchmark, whose median is `median`.
pub fn tail(median: &Figure, value: f64) -> Figure {
    Figure {
        name: format!("{} p99", median.name),
        value,
        exact: false,
        disturbed: 0,
        ..median.clone()
    }
}

fn figure(row: &Row, results: &Results, direction: Direction) -> Figure {
    let mut figure = Figure::new(&row.name, row.value, &row.unit);
    if let Some(Value::String(mode)) = row.extra.get("mode") {
        if !row.name.contains(mode) && !row.kernel.contains(mode) {
            figure.name = format!("{} {mode}", row.name);
        }
    }
    figure.better = direction.better.unwrap_or(figure.better);
    figure.kernel = Some(row.kernel.clone());
    figure.exact = results.is_exact(row);
    figure.disturbed = match row.extra.get("disturbed") {
        Some(Value::Array(flags)) => flags.iter().filter(|flag| **flag == true).count() as u64,
        count => count.and_then(Value::as_u64).unwrap_or(0),
    };
    figure
}

fn results(json: &str, first_line: usize, reading: &mut Reading) -> Result<()> {
    let results = Results::parse(json, first_line)?;
    let directions: Directions = from_json(json, first_line)?;
    if let Some(emulated) = directions.environment.emulated {
        reading.set_emulated(emulated)?;
    }
    let mut conditions = results.conditions();
    conditions.remove("emulated");
    for (key, value) in &conditions {
        set_flat(reading, key.clone(), value)?;
    }
    // Every figure of the lab's and the module's own that is no rate is a cost.
    let is_ours = results.is_from_the_lab() || conditions.contains_key("clock");
    let mut figures = Vec::new();
    for (row, direction) in results.results.iter().zip(directions.results) {
        if !is_ours && direction.better.or(Better::stated_by(&row.unit)).is_none() {
            reading.set(UNDIRECTED, &row.unit);
        }
        let figure = figure(row, &results, direction);
        let tail = row.number("p99").map(|value| tail(&figure, value));
        figures.extend([figure].into_iter().chain(tail));
    }
    reading.add(figures);
    Ok(())
}
