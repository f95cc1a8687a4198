// SPDX-License-Identifier: GPL-2.0

//! `lab run`: the table of kernels.

use std::process::ExitCode;

use anyhow::Result;

use crate::build::{Catalog, Compiler};
use crate::host;
use crate::measure::{self, KernelArgs, Setup, Workload};
use crate::report::{self, ViewArgs};

const PRIMITIVES: [&str; 6] = ["preempt", "rcu", "spinlock", "irq", "bh", "this_cpu_inc"];
const WORKLOADS: [&str; 3] = ["syscall", "kill", "kill-all"];
const ABOUT: &str = "The primitives are a pair of calls (one for this_cpu_inc), counted by the \
    module, which needs a kernel with Rust. The rest are the kernel's part of getppid(), \
    kill(pid, 0) and kill(-1, 0), with SELinux enforcing.";

#[derive(clap::Args)]
#[command(after_help = "Without --kernel, trained joins the default kernels if clang builds them.")]
pub struct RunArgs {
    #[command(flatten)]
    kernels: KernelArgs,

    #[command(flatten)]
    setup: Setup,

    #[command(flatten)]
    view: ViewArgs,
}

pub fn main(args: RunArgs) -> Result<ExitCode> {
    let mut specs = args.kernels.specs()?;
    let options = &args.kernels.options;
    let compiler = Catalog::load()?.flavor(&options.flavor)?.compiler;
    if args.kernels.names.is_empty() && compiler == Compiler::Clang {
        specs.extend(options.specs(&["trained"])?);
    }
    let view = args.view.open_for(&specs)?;
    let workloads = Workload::select(&WORKLOADS)?;
    let results =
        measure::with_primitives(&specs, &PRIMITIVES, &workloads, args.setup, host::note)?;
    view.present(&results, &(ABOUT.to_owned() + &report::legend(&results)))
}
