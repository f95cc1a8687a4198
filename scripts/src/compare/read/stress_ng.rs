// SPDX-License-Identifier: GPL-2.0

//! Reads stress-ng's metrics, as text or as its YAML.

use std::collections::BTreeSet;

use anyhow::{bail, ensure, Result};

use super::{excerpt, number, regex, Log};

fn push(log: &mut Log, stressor: &str, operations: f64, rate: f64) -> Result<()> {
    ensure!(
        operations > 0.0 && rate > 0.0,
        "the run failed: {stressor} did no operations"
    );
    log.push(format!("stress-ng {stressor}"), rate, "bogo-ops/s");
    Ok(())
}

/// Splits a line into its level and its message. `--log-brief` prints no level.
fn message(line: &str) -> (&str, &str) {
    let level = line.split_once("stress-ng").and_then(|(_, rest)| {
        let (head, rest) = rest.split_once(" [")?;
        let level = head.split_whitespace().last()?.strip_suffix(':')?;
        Some((level, rest.split_once(']')?.1.trim()))
    });
    level.unwrap_or(("", line.trim()))
}

fn check_all_reported(awaited: &BTreeSet<&str>) -> Result<()> {
    match awaited.first() {
        Some(name) => bail!("no figures for {name}: truncated, or run without --metrics"),
        None => Ok(()),
    }
}

pub fn read_text(text: &str, log: &mut Log) -> Result<()> {
    if !["dispatching hogs", "bogo ops", "stress-ng: "]
        .iter()
        .any(|s| text.contains(s))
    {
        return Ok(());
    }
    let before = log.figures.len();
    let mut awaited = BTreeSet::new();
    let (mut seen, mut in_table) = (false, false);
    for line in text.lines() {
        let (level, message) = message(line);
        seen |= !level.is_empty();
        if level == "fail" || message.starts_with("unsuccessful run") {
            bail!("the run failed: {:?}", excerpt(message));
        } else if let Some(hogs) = message.strip_prefix("dispatching hogs:") {
            check_all_reported(&awaited)?;
            in_table = false;
            for (count, name) in hogs.split(',').filter_map(|hog| hog.trim().split_once(' ')) {
                log.set(format!("stress-ng {name}: instances"), count);
                awaited.insert(name);
            }
        } else if let Some(time) = message.strip_prefix("setting to a ") {
            log.set(
                "stress-ng: time",
                time.trim_end_matches(" run per stressor"),
            );
        } else if message.starts_with("stressor ") && message.contains("bogo ops") {
            (seen, in_table) = (true, true);
            match level {
                "info" => log.set("stress-ng version", "older (info:)"),
                "metrc" => log.set("stress-ng version", "newer (metrc:)"),
                _ => {}
            }
        } else if message.starts_with("miscellaneous metrics") {
            in_table = false;
        } else if in_table || level == "metrc" || level == "info" {
            // Name, operations, three times, then the rates in real time and in CPU time.
            let fields: Vec<_> = message.split_whitespace().collect();
            let digits = |field: &str| field.starts_with(|c: char| c.is_ascii_digit());
            let is_row = fields.len() > 1
                && !fields[0].ends_with(':')
                && fields[1].parse::<u64>().is_ok()
                && fields[2..].iter().take(5).all(|field| digits(field));
            if is_row && fields.len() >= 7 {
                push(log, fields[0], number(fields[1])?, number(fields[5])?)?;
                awaited.remove(fields[0]);
            } else if is_row && in_table && !level.is_empty() {
                bail!("the line for {} is truncated or wrapped", fields[0]);
            }
        }
    }
    check_all_reported(&awaited)?;
    ensure!(
        !seen || log.figures.len() > before,
        "no figures: truncated, or run without --metrics"
    );
    Ok(())
}

/// Reads line by line, because a console's noise around the document is not YAML.
pub fn read_yaml(text: &str, log: &mut Log) -> Result<()> {
    if !text.contains("stress-ng-version:") && !text.contains("- stressor:") {
        return Ok(());
    }
    let before = log.figures.len();
    let mut stressor: Option<(&str, f64)> = None;
    let (mut open, mut in_metrics) = (false, true);
    for whole_line in text.split_inclusive('\n') {
        let line = whole_line.trim();
        let (key, value) = line.split_once(':').unwrap_or((line, ""));
        let value = value.trim().trim_matches(['\'', '"']);
        if let (Some((name, _)), "- stressor" | "...") = (stressor, key) {
            bail!("{name} has no bogo-ops-per-second-real-time");
        }
        match key {
            "system-info" => {
                ensure!(!open, "truncated: a document has no closing \"...\"");
                open = true;
            }
            "..." => (open, in_metrics) = (false, true),
            "stress-ng-version" => log.set("stress-ng version", value),
            "release" if open => log.set("release", value),
            "hostname" | "machine" | "cpus-online" | "pagesize" if open => log.set(key, value),
            "- stressor" if in_metrics => stressor = Some((value, 1.0)),
            "bogo-ops" => {
                if let Some((_, operations)) = &mut stressor {
                    *operations = number(value)?;
                }
            }
            "bogo-ops-per-second-real-time" if whole_line.ends_with('\n') => {
                if let Some((name, operations)) = stressor.take() {
                    push(log, name, operations, number(value)?)?;
                }
            }
            // Other sections, such as perfstats, list the stressors again.
            _ if value.is_empty() && regex!("^[a-z-]+:$").is_match(line) => {
                in_metrics = key == "metrics";
            }
            _ => {}
        }
    }
    ensure!(
        !open && stressor.is_none(),
        "truncated: no closing \"...\" line"
    );
    ensure!(log.figures.len() > before, "no figures: run with --metrics");
    Ok(())
}
