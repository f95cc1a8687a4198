// SPDX-License-Identifier: GPL-2.0

//! How both modules refuse a request.

/// Logs why a request fails, in one line, and evaluates to the errno.
macro_rules! fail {
    ($errno:expr, $($message:tt)+) => {{
        kernel::pr_err!("{}\n", format_args!($($message)+));
        $errno
    }};
}
