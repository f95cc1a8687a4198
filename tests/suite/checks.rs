// SPDX-License-Identifier: GPL-2.0

//! Assertions that give a `Result`, for a case to return or to count.

use anyhow::Result;

/// Is an error with the message, unless the condition holds.
macro_rules! that {
    ($condition:expr, $($message:tt)*) => {
        ($condition).then_some(()).ok_or_else(|| ::anyhow::anyhow!($($message)*))
    };
}

pub fn equal<T: PartialEq + std::fmt::Debug>(found: T, expected: T) -> Result<()> {
    that!(found == expected, "{found:?} is not {expected:?}")
}

pub fn has(text: &str, parts: &[&str]) -> Result<()> {
    let missing = parts.iter().find(|part| !text.contains(*part));
    missing.map_or(Ok(()), |part| anyhow::bail!("{part:?} is not in:\n{text}"))
}
