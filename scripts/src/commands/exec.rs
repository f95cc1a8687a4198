// SPDX-License-Identifier: GPL-2.0

//! `lab exec`: runs a command in a guest.

use std::{ffi::OsString, process::ExitCode, time::Duration};

use anyhow::Result;
use clap::value_parser;

use crate::{
    build,
    guest::{Guest, Hardware, Machine, PolicyArgs, SessionArgs},
    guest::{DEFAULT_TIMEOUT, PROGRAMS},
    host,
};

#[derive(clap::Args)]
pub struct ExecArgs {
    #[arg(long, value_name = "K", help = build::KERNEL_HELP)]
    kernel: String,
    #[command(flatten)]
    session: SessionArgs,
    #[command(flatten)]
    hardware: Hardware,
    /// Use the hash MMU instead of radix
    #[arg(long)]
    hash: bool,

    #[command(flatten)]
    policy: PolicyArgs,
    /// Boot with SELinux off
    #[arg(long, conflicts_with = "policy")]
    no_selinux: bool,
    /// Fail if the guest runs for longer
    #[arg(long, value_name = "SECONDS", default_value_t = DEFAULT_TIMEOUT.as_secs(),
          value_parser = value_parser!(u64).range(1..))]
    timeout: u64,
    #[command(flatten)]
    variant: build::Variant,
    /// The command and its arguments; for a pipeline, use sh -c '...'
    #[arg(value_name = "CMD", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

pub fn main(args: ExecArgs) -> Result<ExitCode> {
    args.hardware.check()?;
    let policy = args.policy.open()?.unwrap_or_default();
    let session = args.session.open()?;
    if args.hardware.machine == Machine::Powernv && !session.get.is_empty() {
        refuse!("--get needs a terminal that only pseries has");
    }

    let kernel = args.variant.spec(&args.kernel)?.build()?;
    let mut guest = Guest::new(&kernel).hardware(args.hardware);
    if args.hash {
        guest = guest.hash_mmu();
    }
    let output = guest
        .session(session)
        .policy(policy)
        .programs(&PROGRAMS)
        .selinux(!args.no_selinux)
        .timeout(Duration::from_secs(args.timeout))
        .command(&args.command)
        .stream()
        .run()?;
    output.denials().into_iter().for_each(host::note);
    Ok(ExitCode::from(output.status as u8))
}
