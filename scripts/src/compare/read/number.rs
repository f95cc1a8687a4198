// SPDX-License-Identifier: GPL-2.0

//! Parses numbers as tools print them, in any locale.

use anyhow::{ensure, Context, Result};

use crate::compare::words::excerpt;

/// What locales put between groups of digits, besides a point or a comma.
pub const GROUPING: [char; 4] = [' ', '\'', '\u{2019}', '\u{202f}'];

/// Parses a finite number as C prints it.
pub fn number(text: &str) -> Result<f64> {
    let value = text.parse().ok().filter(|value: &f64| value.is_finite());
    value.with_context(|| format!("{:?} is not a number", excerpt(text)))
}

/// The figure with which `text` starts, without any remark that someone has put after it.
pub fn without_remark(text: &str) -> &str {
    let word = regex!(r"^[-+]?(?:[0-9.]+[eE][-+])?[0-9a-zA-Z]+(?:[.,:'][0-9a-zA-Z]+)*");
    word.find(text).map_or(text, |found| found.as_str())
}

/// Keeps 13 digits, so that an error in the last bit of a sum or a product is not taken for noise.
pub fn rounded(value: f64) -> f64 {
    format!("{value:.12e}").parse().unwrap_or(value)
}

/// How many seconds a unit of time is.
pub fn seconds_in(unit: &str) -> Option<f64> {
    Some(match &*regex!("sec(?:ond)?s?$").replace(unit, "s") {
        "ns" | "nanos" => 1e-9,
        "us" | "µs" | "μs" | "micros" => 1e-6,
        "ms" | "millis" => 1e-3,
        "s" => 1.0,
        "m" | "min" => 60.0,
        "h" | "hour" => 3600.0,
        "d" | "day" => 86400.0,
        _ => return None,
    })
}

/// The last point or comma.
pub fn last_mark(text: &str) -> Option<char> {
    text.chars().rfind(|c| matches!(c, '.' | ','))
}

/// Parses a number whose decimal mark, if it has one, is `mark`.
pub fn with_mark(text: &str, mark: char) -> Result<f64> {
    let (whole, fraction) = text.split_once(mark).unwrap_or((text, ""));
    // Groups have three digits, or two in India, except the first.
    let groups = regex!(r"^[-+]?(?:[0-9]*|[0-9]{1,3}(?:[^0-9][0-9]{2,3})*[^0-9][0-9]{3})$");
    let digits = whole.replace(GROUPING, "").replace(['.', ','], "");
    let value = number(&format!("{digits}.{fraction}")).ok();
    let value = value.filter(|_| groups.is_match(whole));
    value.with_context(|| format!("{:?} is not a number", excerpt(text)))
}

/// Parses a number that its tool always prints with decimals, if it groups digits.
pub fn decimal(text: &str) -> Result<f64> {
    with_mark(text, last_mark(text).unwrap_or('.'))
}

/// Parses a number of which nothing is known. A lone point is a decimal point.
pub fn in_any_locale(text: &str) -> Result<f64> {
    ensure!(
        !regex!(r"^[-+]?[1-9][0-9]{0,2},[0-9]{3}$").is_match(text),
        "the comma in {text:?} may mark thousands or decimals; run the tool with LC_ALL=C"
    );
    number(text).or_else(|_| match last_mark(text) {
        Some(mark) if text.matches(mark).count() == 1 => with_mark(text, mark),
        Some('.') => with_mark(text, ','),
        _ => with_mark(text, '.'),
    })
}
