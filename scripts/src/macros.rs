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

/// Gives a set of flags the `Default` that an empty command line has.
macro_rules! default_from_flags {
    ($args:ty) => {
        impl Default for $args {
            fn default() -> Self {
                let flags = <Self as clap::Args>::augment_args(clap::Command::new(""));
                let given = flags.get_matches_from([""]);
                clap::FromArgMatches::from_arg_matches(&given).expect("no flag is required")
            }
        }
    };
}
