// SPDX-License-Identifier: GPL-2.0

//! The commands that report, given awkward results and awkward places to write.

use std::fs::{self, File};
use std::process::Stdio;

use anyhow::{ensure, Context, Result};
use clap::ValueEnum;
use serde_json::{json, Value};

use super::{expect, has, Case, Cx, Desk};
use crate::{campaign::plan, report::Format};

/// Each takes the file `results.json`, with the kernels [`A`] and [`B`].
const READERS: [&str; 4] = [
    "cost --chart chart.svg --from",
    "modes --from",
    "attribute --from",
    "compare",
];
const A: &str = "patch-1";
const B: &str = "patch-18446744073709551615";

pub fn cases() -> Result<Vec<Case>> {
    let case = |name: &str, body: fn(&Cx, &Desk) -> Result<()>| {
        Case::quick(format!("reports/{name}"), move |cx| body(cx, &Desk::new()?))
    };
    Ok(vec![
        case("streams", streams),
        case("huge-numbers", huge_numbers),
        case("escapes", escapes),
        case("plans", plans),
        case("many-names", many_names),
        case("ambiguous", ambiguous),
        case("exactness", exactness),
    ])
}

impl Desk {
    fn write_results(
        &self,
        environment: Value,
        rows: impl IntoIterator<Item = Value>,
    ) -> Result<()> {
        let rows = Value::from_iter(rows);
        let results = json!({"format_version": 1, "environment": environment, "results": rows});
        self.write("results.json", results.to_string())
    }

    /// Writes a count for each name on both kernels.
    fn counts(&self, counts: &[(&str, f64, f64)]) -> Result<()> {
        let rows = |&(name, a, b)| [count(A, name, a), count(B, name, b)];
        self.write_results(json!({"emulated": true}), counts.iter().flat_map(rows))
    }

    /// Checks the output of every reader in every format.
    fn each_report(&self, cx: &Cx, check: impl Fn(&str, Format) -> Result<()>) -> Result<()> {
        for reader in READERS {
            for &format in Format::value_variants() {
                let name = format!("{format:?}").to_lowercase();
                let line = format!("{reader} results.json --format {name}");
                let output = self.run(&line)?;
                let said = expect(&output, 0, "");
                let page = String::from_utf8(output.stdout)?;
                cx.check(&line, said.and_then(|said| check(&(page + &said), format)));
            }
        }
        let chart = String::from_utf8(self.read("chart.svg")?)?;
        cx.check("the chart", check(&chart, Format::Html));
        Ok(())
    }
}

fn count(kernel: &str, name: &str, value: f64) -> Value {
    let events = json!({"sync": value, "lwsync": value, "isync": 0, "larx": 1});
    json!({"kernel": kernel, "name": name, "value": value, "unit": "instructions", "events": events})
}

fn lacks(page: &str, pattern: &str) -> Result<()> {
    let found = regex::Regex::new(pattern)?.find(page);
    that!(found.is_none(), "{found:?} is in:\n{page:.2000}")
}

/// The status stays the command's own, whatever became of its messages.
fn streams(cx: &Cx, desk: &Desk) -> Result<()> {
    desk.counts(&[("kill", 100.0, 200.0)])?;
    let closed = || anyhow::Ok(Stdio::from(std::io::pipe()?.1));
    let full = || anyhow::Ok(Stdio::from(File::create("/dev/full")?));
    for (line, code) in [
        ("cost --from results.json", 0),
        ("compare results.json --format csv", 0),
        ("cost --from results.json --fail-above 1", 1),
        ("compare results.json --threshold 1", 1),
        ("cost --from nonesuch", 2),
        ("cost --nonesuch", 2),
    ] {
        for (name, stderr) in [("closed", closed()?), ("full", full()?)] {
            let output = desk.command(line).stdout(closed()?).stderr(stderr).output();
            cx.check(&format!("{line}, {name}"), expect(&output?, code, ""));
        }
    }
    let output = desk.command("cost --list").stdout(full()?).output()?;
    expect(&output, 1, "cannot write to standard output").map(drop)
}

fn huge_numbers(cx: &Cx, desk: &Desk) -> Result<()> {
    desk.counts(&[
        ("far", 1.0, 1e300),
        ("wide", 1e-300, f64::MAX),
        ("signs", f64::MIN, f64::MAX),
        ("zero", 0.0, 1.0),
        ("kill", 100.0, 125.0),
    ])?;
    desk.each_report(cx, |page, format| {
        let drawn = format != Format::Html || page.contains("<svg");
        ensure!(drawn && page.contains("kill"), "a part is missing:\n{page}");
        if format.is_for_people() {
            lacks(page, "[0-9]{21}")?;
        }
        lacks(page, r"\b(NaN|inf)\b")
    })
}

fn escapes(cx: &Cx, desk: &Desk) -> Result<()> {
    const CONTROL: &str = r"[\x00-\x09\x0b-\x1f]";

    let name = "=a\x1b]0;x\x07\x1b[2J\r\0<script>&";
    desk.counts(&[(name, 1.0, 2.0)])?;
    desk.each_report(cx, |page, format| {
        lacks(page, CONTROL)?;
        match format {
            Format::Html => lacks(page, "<script|&[^a-z#]"),
            Format::Markdown => lacks(page, r"[^\\]<script"),
            Format::Csv => lacks(page, r#"(?m)(^|,)"?="#),
            _ => Ok(()),
        }
    })?;
    for (line, code) in [
        ("cost --from results.json --fail-above 1", 1),
        ("compare results.json --threshold 1", 1),
        ("cost --from \x1b[2Jscript", 2),
        ("cost --workload \x1b[2Jscript", 2),
        ("cost --\x1b]0;x\x07script", 2),
    ] {
        let said = desk.ends(line, code, "script");
        let name = format!("{line:?}");
        cx.check(&name, said.and_then(|said| lacks(&said, CONTROL)));
    }
    Ok(())
}

/// A plan is refused briefly, or else its estimate is made.
fn plans(cx: &Cx, desk: &Desk) -> Result<()> {
    let long = "é".repeat(1 << 20);
    let (value, key) = (format!("boots = '{long}'"), format!("'{long}' = 1"));
    for (from, to, code, cause) in [
        ("boots = 10", "boots = 9223372036854775807", 2, "boots"),
        ("boots = 10", "noise_percent = 1e300", 2, "noise_percent"),
        ("boots = 10", "noise_percent = nan", 2, "noise_percent"),
        ("boots = 10", "reboot_seconds = 99999999999", 2, "line 4"),
        ("boots = 10", "noise_percent = 1e-300", 0, ""),
        ("repeat = 3", "repeat = 4294967295", 2, "repeat"),
        ("boots = 10", &value, 2, "line 4: invalid type"),
        ("boots = 10", &key, 2, "expected one of `boots`"),
        ("7.3.8-tuned", &long, 2, "is not a release"),
    ] {
        ensure!(plan::EXAMPLE.contains(from), "the example has no {from}");
        desk.write("plan.toml", plan::EXAMPLE.replace(from, to))?;
        let file = if code == 0 { "" } else { "plan.toml" };
        let said = desk.ends("campaign plan.toml", code, file)?;
        let brief = has(&said, &[cause]).and(lacks(&said, "(?s).{400}"));
        cx.check(&format!("{to:.40}"), brief);
    }
    Ok(())
}

fn many_names(cx: &Cx, desk: &Desk) -> Result<()> {
    let names = Vec::from_iter((0..8000).map(|i| format!("name-{i}")));
    let row = |kernel, name| json!({"kernel": kernel, "name": name, "value": 1, "unit": "ns"});
    let rows = names.iter().flat_map(|name| [row(A, name), row(B, name)]);
    desk.write_results(json!({}), rows)?;
    for reader in &READERS[1..3] {
        let page = desk.lab(&format!("{reader} results.json"))?;
        let shown = page.matches("name-").count();
        cx.check(
            reader,
            that!(shown >= names.len(), "{shown} names are shown"),
        );
    }

    let fields = Value::from_iter(names[..100].iter().map(|name| (name, 1)));
    let environment = json!({"k".repeat(1 << 20): fields});
    desk.write_results(environment, [count(A, "kill", 1.0), count(B, "kill", 1.0)])?;
    desk.refuses(cx, &[("compare results.json", "1024 bytes")])
}

fn ambiguous(cx: &Cx, desk: &Desk) -> Result<()> {
    let row = |kernel, value, unit| json!({"kernel": kernel, "name": "kill", "value": value, "unit": unit});
    desk.write_results(json!({}), [row(A, 100, "ns"), row(B, 300, "cycles")])?;
    let page = desk.lab("cost --from results.json")?;
    has(&page, &["In ns", "In cycles"])?;
    has(&page, &["Warning: kill is in ns and in cycles"])?;
    cx.check("no ratio", lacks(&page, r"ratio|instructions|3\.0|Counts"));
    let judged = desk.ends(
        "cost --from results.json --fail-above 1",
        2,
        "nothing to compare",
    );
    cx.check("no verdict across units", judged);

    let twice = [(A, 1.0), (B, 1.0), (B, 9.0)].map(|(kernel, n)| count(kernel, "kill", n));
    desk.write_results(json!({}), twice)?;
    let cause = format!("results[2]: kill on {B} is given twice");
    for reader in &READERS[..3] {
        desk.refuses(cx, &[(&format!("{reader} results.json"), &cause)])?;
    }
    Ok(())
}

/// The first release's `modes` did not mark its figures, and each can be one noisy sample.
fn exactness(cx: &Cx, desk: &Desk) -> Result<()> {
    let saved = crate::host::asset("tests/contract/saved/b8154eb/modes.json")?;
    let mut results: Value = serde_json::from_slice(&fs::read(saved)?)?;
    desk.write("before.json", results.to_string())?;
    for row in results["results"].as_array_mut().context("no results")? {
        let value = row["value"].as_f64().context("no value")? + 1.0;
        row["value"] = value.into();
        if row.get("samples").is_some() {
            row["samples"] = json!([value]);
        }
    }
    desk.write("after.json", results.to_string())?;
    let output = desk.run("compare before.json after.json --threshold 0 --format json")?;
    expect(&output, 2, "at least 2 boots a side")?;
    let report: Value = serde_json::from_slice(&output.stdout)?;
    for row in report["comparisons"].as_array().context("no comparisons")? {
        let open = row["verdict"] == "inconclusive" && row["exact"] == false;
        cx.check(
            row["name"].as_str().unwrap_or_default(),
            that!(open, "{row}"),
        );
    }
    Ok(())
}
