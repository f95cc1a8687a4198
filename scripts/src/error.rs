// SPDX-License-Identifier: GPL-2.0

//! How an error ends the lab: its message and its exit status.

use std::process::ExitCode;

use derive_more::{Display, Error};

/// Marks an error as the user's to correct. Use it as the error or as its context.
#[derive(Debug, Display, Error)]
pub struct BadInput(#[error(not(source))] pub String);

/// Prints an error, and returns 2 for bad usage or input, or 1 for any other failure.
pub fn report(err: &anyhow::Error) -> ExitCode {
    crate::host::note(format_args!("{err:#}"));
    ExitCode::from(if err.is::<BadInput>() { 2 } else { 1 })
}
