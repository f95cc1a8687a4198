// SPDX-License-Identifier: GPL-2.0

//! `lab train`: takes a profile for the compiler, and merges profiles.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;

use crate::build::{self, ProfileName, SampleProfile, KERNEL_HELP};
use crate::measure::{training, CommandArgs, Setup, Workload, WorkloadArgs};
use crate::{host, report};

#[derive(clap::Args)]
pub struct TrainArgs {
    #[arg(long, value_name = "K", default_value = "tuned", help = KERNEL_HELP)]
    kernel: String,

    #[command(flatten)]
    options: build::Options,

    /// Where the profile goes. Its path is the last line of standard output
    #[arg(long, short, value_name = "FILE", default_value = "kernel.afdo")]
    output: PathBuf,

    /// Add this profile, or default for that of the lab's training set; may be repeated. Nothing
    /// else runs unless --workload or CMD is given
    #[arg(long, value_name = "FILE")]
    merge: Vec<String>,

    #[command(flatten)]
    workloads: WorkloadArgs,

    #[command(flatten)]
    setup: Setup,

    #[command(flatten)]
    own: CommandArgs,
}

impl TrainArgs {
    /// What is to run, and its weights.
    fn set(&self) -> Result<Vec<(Workload, u32)>> {
        let mut chosen = Workload::select(&self.workloads.workloads)?;
        chosen.extend(self.own.workload()?);
        if chosen.is_empty() && self.merge.is_empty() {
            let mut set = Vec::new();
            for (workload, weight) in training::default_set()? {
                let adjusted = self.workloads.adjust(vec![workload])?;
                set.extend(adjusted.into_iter().map(|workload| (workload, weight)));
            }
            return Ok(set);
        }
        chosen.iter_mut().for_each(|workload| workload.samples = 1);
        let chosen = self.workloads.adjust(chosen)?.into_iter();
        Ok(chosen.map(|workload| (workload, 1)).collect())
    }
}

pub fn main(args: TrainArgs) -> Result<ExitCode> {
    let spec = args.options.spec(&args.kernel).for_training();
    spec.check()?;
    let (set, path) = (args.set()?, &args.output);
    let unwritable = |err| bad_input!("cannot write {}: {err}", path.display());
    if path.exists() && !path.is_file() {
        refuse!("{} is not a regular file", path.display());
    }
    let dir = path.parent().unwrap_or(Path::new(""));
    let mut file = tempfile::Builder::new()
        .permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666))
        .tempfile_in(dir)
        .map_err(unwritable)?;

    // Every file is read before anything is built.
    let (mut profiles, mut defaults) = (Vec::new(), 0);
    for name in &args.merge {
        match ProfileName::parse(name) {
            ProfileName::File(path) => profiles.push(SampleProfile::read(&path)?),
            ProfileName::Default => defaults += 1,
        }
    }
    if !set.is_empty() {
        profiles.push(training::train(&spec, &set, args.setup)?);
    }
    for _ in 0..defaults {
        profiles.push(training::default_profile(&spec.without_profile())?);
    }
    let profile = training::merge(&profiles)?;

    file.write_all(&profile.bytes).map_err(unwritable)?;
    file.persist(path).map_err(|err| unwritable(err.error))?;
    host::note(format!(
        "it covers {} workloads and {} source files; build with --kernel {}+profile={}",
        profile.provenance.runs.len(),
        profile.provenance.sources.len(),
        args.kernel,
        path.display()
    ));
    report::print(&format!("{}\n", path.display()))?;
    Ok(ExitCode::SUCCESS)
}
