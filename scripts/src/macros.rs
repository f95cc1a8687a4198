// SPDX-License-Identifier: GPL-2.0

//! The macros that every stage uses.

/// Makes an [`anyhow::Error`] that exits with status 2.
macro_rules! bad_input {
    ($($arg:tt)*) => {
        ::anyhow::Error::new($crate::error::BadInput(format!($($arg)*)))
    };
}

/// Returns such an error, as `bail!` does any other.
macro_rules! refuse {
    ($($arg:tt)*) => {
        return Err(bad_input!($($arg)*))
    };
}

/// A regular expression that is compiled once.
macro_rules! regex {
    ($pattern:expr) => {{
        static REGEX: std::sync::LazyLock<::regex::Regex> = std::sync::LazyLock::new(|| {
            ::regex::Regex::new($pattern).expect("a constant pattern is valid")
        });
        &*REGEX
    }};
}
