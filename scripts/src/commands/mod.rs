// SPDX-License-Identifier: GPL-2.0

//! The command line. Each command is one file: its arguments, the stages that it joins, and the
//! document that it prints.

mod attribute;
mod build;
mod cache;
mod campaign;

mod contention;
mod cost;
mod doctor;
mod estimate;
mod exec;
mod modes;
mod profile;
mod run;
mod test;
mod train;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use crate::compare;
use crate::error;

/// Builds, boots and measures powerpc kernels to find what preemption costs.
///
/// Results go to standard output and progress to standard error. The exit status is 0 for
/// success, 1 for a failed test or threshold, and 2 for bad usage or input.
#[derive(Parser)]
#[command(name = "lab", version)]
enum LabCommand {
    /// Set up, build, boot and print the table of kernels
    Run(run::RunArgs),
    /// Run the test suite
    Test(test::TestArgs),
    /// Say what this machine has and lacks; changes nothing
    Doctor(doctor::DoctorArgs),
    /// Build one kernel and its module, and print the build directory
    Build(build::BuildArgs),
    /// Show what is in the cache, or prune it
    Cache(cache::CacheArgs),
    /// Run a command in a guest, with its output and exit status
    Exec(exec::ExecArgs),
    /// Count kernel instructions and events per operation, or for a command
    Cost(cost::CostArgs),
    /// Show a kernel's most expensive functions, or how two kernels differ in them
    Profile(profile::ProfileArgs),
    /// Take a profile for the compiler, from the lab's training set, workloads or a command
    Train(train::TrainArgs),
    /// Show what each patch gains, and what it costs in text size
    Attribute(attribute::AttributeArgs),
    /// Set the estimate of cycles beside published measurements of hardware
    Estimate(estimate::EstimateArgs),
    /// Show cost and latency for each kernel in each preemption mode
    Modes(modes::ModesArgs),
    /// Measure the steal policy in two guests that overcommit this host
    Contention(contention::ContentionArgs),
    /// Compare A and B across reboots, on an LPAR or in QEMU
    Campaign(campaign::CampaignArgs),
    /// Compare two sets of results or logs
    Compare(compare::Args),
}

/// Every command, with its arguments.
pub fn grammar() -> clap::Command {
    let mut grammar = LabCommand::command();
    grammar.build();
    grammar
}

/// Runs the command that this process was started with.
pub fn main() -> ExitCode {
    let command = LabCommand::parse();
    let _scratch = crate::host::Scratch::for_this_run();
    crate::build::TRAINER.get_or_init(|| crate::measure::training::DEFAULT_TRAINER);
    let outcome = match command {
        LabCommand::Run(args) => run::main(args),
        LabCommand::Test(args) => test::main(args),
        LabCommand::Doctor(args) => doctor::main(args),
        LabCommand::Build(args) => build::main(args),
        LabCommand::Cache(args) => cache::main(args),
        LabCommand::Exec(args) => exec::main(args),
        LabCommand::Cost(args) => cost::main(args),
        LabCommand::Profile(args) => profile::main(args),
        LabCommand::Train(args) => train::main(args),
        LabCommand::Attribute(args) => attribute::main(args),
        LabCommand::Estimate(args) => estimate::main(args),
        LabCommand::Modes(args) => modes::main(args),
        LabCommand::Contention(args) => contention::main(args),
        LabCommand::Campaign(args) => campaign::main(args),
        LabCommand::Compare(args) => compare::main(args),
    };
    outcome.unwrap_or_else(|err| error::report(&err))
}
