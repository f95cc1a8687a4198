// SPDX-License-Identifier: GPL-2.0

//! `lab exec`: runs a command in a guest.

use std::{ffi::OsString, process::ExitCode, time::Duration};

use anyhow::Result;
use clap::value_parser;

use crate::{
    build,
    guest::{Guest, Hardware, Machine, Mitigations, PolicyArgs, SessionArgs},
    guest::{DEFAULT_TIMEOUT, PROGRAMS},
    host,
};

#[derive(clap::Args)]
pub struct ExecArgs {
    #[arg(long, value_name = "K", help = build::KERNEL_HELP)]
    kernel: String,
    #[command(flatten)]
    session: SessionArgs,
    /// Number of logical CPUs
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..))]
    cpus: u32,
    /// How many of them share a core
    #[arg(long, value_name = "N", default_value_t = 1)]
    threads: u32,
    /// CPU model
    #[arg(long, value_name = "MODEL", default_value = "power10", ignore_case = true,
          value_parser = ["power8", "power9", "power10", "power11"])]
    cpu: String,
    /// Machine type
    #[arg(long, value_enum, default_value_t)]
    machine: Machine,
    /// Whose speculation defences the kernel runs
    #[arg(long, value_name = "CPU", value_enum, default_value_t)]
    mitigations: Mitigations,
    /// Memory in MiB
    #[arg(long, value_name = "MIB", default_value_t = 512,
          value_parser = value_parser!(u64).range(256..=1 << 20))]
    memory: u64,
    /// Use the hash MMU instead of radix
    #[arg(long)]
    hash: bool,
    /// Add to the kernel's command line, such as preempt=full; may be repeated
    #[arg(long, value_name = "WORDS")]
    append: Vec<String>,
    /// Make a nanosecond one instruction, and the run repeatable
    #[arg(long)]
    icount: bool,
    /// Let an interrupt arrive between any two instructions
    #[arg(long)]
    one_insn_per_tb: bool,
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
    let hardware = Hardware {
        machine: args.machine,
        cpu: args.cpu.to_lowercase(),
        mitigations: args.mitigations,
        cpus: args.cpus,
        threads: args.threads,
        memory: args.memory,
        icount: args.icount,
        one_insn_per_tb: args.one_insn_per_tb,
        cmdline: args.append,
        ..Hardware::default()
    };
    hardware.check()?;
    let policy = args.policy.open()?.unwrap_or_default();
    let session = args.session.open()?;
    if args.machine == Machine::Powernv && !session.get.is_empty() {
        refuse!("--get needs a terminal that only pseries has");
    }

    let kernel = args.variant.spec(&args.kernel)?.build()?;
    let mut guest = Guest::new(&kernel).hardware(hardware);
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
