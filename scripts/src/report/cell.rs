// SPDX-License-Identifier: GPL-2.0

//! One entry of a table, and how numbers are spelled.

use crate::measure::estimate::Span;

/// From this size, a number has an exponent.
const HUGE: f64 = 1e10;

/// One entry of a table.
#[derive(Clone, Debug, PartialEq, derive_more::From)]
pub enum Cell {
    #[from(String, &str)]
    Text(String),
    /// People see `shown`; JSON and CSV carry `value`.
    Number {
        value: f64,
        shown: String,
    },
    Missing,
}

impl Cell {
    /// A number with its own spelling. One that has overflowed is missing.
    pub fn shown(value: f64, shown: String) -> Self {
        if value.is_finite() {
            Self::Number { value, shown }
        } else {
            Self::Missing
        }
    }

    /// A number with a fixed count of decimals.
    pub fn fixed(value: f64, decimals: usize) -> Self {
        Self::shown(value, fixed(value, decimals))
    }

    /// A difference, with its sign.
    pub fn signed(value: f64, decimals: usize) -> Self {
        Self::shown(value, signed(value, decimals))
    }

    /// A difference in percent, such as `-2.3%`.
    pub fn percent(value: f64, decimals: usize) -> Self {
        Self::shown(value, signed(value, decimals) + "%")
    }

    /// Both ends of a span, or one if they look alike. Its value is the upper one.
    pub fn range(span: Span, decimals: usize) -> Self {
        let [low, high] = [span.low, span.high].map(|end| fixed(end, decimals));
        let shown = if low == high {
            low
        } else {
            format!("{low}-{high}")
        };
        Self::shown(span.high, shown)
    }

    /// What people see.
    pub fn display(&self) -> &str {
        match self {
            Self::Text(text) | Self::Number { shown: text, .. } => text,
            Self::Missing => "-",
        }
    }
}

impl From<f64> for Cell {
    fn from(value: f64) -> Self {
        Self::shown(value, number(value))
    }
}

impl<T: Into<Cell>> From<Option<T>> for Cell {
    fn from(cell: Option<T>) -> Self {
        cell.map_or(Self::Missing, Into::into)
    }
}

/// Spells a figure with about four significant digits, and a whole number without decimals.
pub fn number(value: f64) -> String {
    let decimals = match value.abs() {
        _ if value.fract() == 0.0 => 0,
        1000.0.. => 0,
        100.0.. => 1,
        10.0.. => 2,
        1.0.. => 3,
        1e-3.. => 4,
        _ => return format!("{value:.2e}"),
    };
    fixed(value, decimals)
}

pub(super) fn fixed(value: f64, decimals: usize) -> String {
    if value.abs() < HUGE {
        format!("{value:.decimals$}")
    } else {
        format!("{value:.2e}")
    }
}

pub(super) fn signed(value: f64, decimals: usize) -> String {
    let sign = if value.is_sign_negative() { "" } else { "+" };
    sign.to_owned() + &fixed(value, decimals)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_four_digits() {
        let spelled = [9.0, 1.0534, 56.789, 57812.4, 0.01234, 0.0, 2e-5].map(number);
        let expected = ["9", "1.053", "56.79", "57812", "0.0123", "0", "2.00e-5"];
        assert_eq!(spelled, expected);
    }

    #[test]
    fn a_huge_number_stays_short() {
        assert_eq!(Cell::percent(1e300, 1).display(), "+1.00e300%");
        assert_eq!(Cell::signed(-1e300, 0).display(), "-1.00e300");
        assert_eq!(Cell::fixed(1e300 * 1e300, 3), Cell::Missing);
    }
}
