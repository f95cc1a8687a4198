// SPDX-License-Identifier: GPL-2.0

//! Boots with each rule in turn, and saves what they measured.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::Result;
use clap::{value_parser, ValueEnum};
use fs_err as fs;

use super::{findings::Findings, hypervisor, Load, Round, Rule};
use crate::{
    build::Kernel,
    host, measure, report,
    results::{Results, Row},
};

#[derive(clap::Args)]
pub struct Experiment {
    /// What the guests run [default: each in turn]
    #[arg(long, value_enum, value_delimiter = ',')]
    load: Vec<Load>,
    /// Boots with the policy off, and as many with it on
    #[arg(long, value_name = "N", default_value_t = 6, value_parser = value_parser!(u32).range(2..=500))]
    boots: u32,
    /// How long each boot is measured for; one-sided with the policy on takes 20 or more
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = value_parser!(u64).range(1..=3600))]
    seconds: u64,
    /// The CPUs of each guest, one to a core
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = value_parser!(u32).range(2..=16))]
    cpus: u32,
    /// Also boot with backoff=0, and say how much of its gain the policy keeps
    #[arg(long)]
    plain: bool,
}

impl Experiment {
    fn rules(&self) -> &'static [Rule] {
        &[Rule::Off, Rule::On, Rule::Plain][..2 + usize::from(self.plain)]
    }

    /// Checks that the host will do, and makes a folder in `dir` for each rule.
    pub fn prepare(&self, dir: &Path) -> Result<()> {
        let (cpus, host_cpus) = (self.cpus, host::jobs());
        if 2 * cpus as usize <= host_cpus {
            refuse!(
                "two guests of {cpus} CPUs do not overcommit {host_cpus}; raise --cpus, or run the \
                 lab under `taskset -c 0,1`"
            );
        }
        hypervisor::check_host()?;

        let sides = Vec::from_iter(self.rules().iter().map(|rule| dir.join(rule.to_string())));
        let used =
            |side: &&PathBuf| fs::read_dir(side).is_ok_and(|mut files| files.next().is_some());
        if let Some(side) = sides.iter().find(used) {
            let side = side.display();
            refuse!("{side} is not empty; choose another --dir");
        }
        let made = sides.iter().try_for_each(fs::create_dir_all);
        made.map_err(|err| bad_input!("{err}"))
    }

    /// Writes each boot's results to `dir` as it ends.
    pub fn run(&self, kernel: &Kernel, dir: &Path) -> Result<Findings> {
        if !kernel.enabled("PARAVIRT_CPUS") || kernel.is_binary() {
            let name = &kernel.name;
            refuse!("{name} cannot load the policy; use steal or steal-only");
        }
        let mut loads = Load::value_variants().to_vec();
        loads.retain(|load| self.load.is_empty() || self.load.contains(load));
        let mut environment = measure::environment([kernel])?;
        environment.insert("host_cpus".into(), host::jobs().into());
        environment.insert("guest_cpus".into(), self.cpus.into());
        environment.insert("seconds".into(), self.seconds.into());

        let (mut rules, mut all) = (self.rules().to_vec(), Vec::new());
        for boot in 1..=self.boots {
            let mut rows = Vec::new();
            for &load in &loads {
                for &rule in &rules {
                    let row = self.measure(kernel, load, rule)?;
                    host::note(format!(
                        "{boot} of {}, {}, {}: {:.0} {}",
                        self.boots, row.name, row.kernel, row.value, row.unit
                    ));
                    rows.push(row);
                }
            }
            for rule in &rules {
                let own = rows.iter().filter(|row| row.kernel == rule.label());
                let results = Results::new(environment.clone(), own.cloned().collect());
                let file = dir.join(rule.to_string()).join(format!("{boot:03}.json"));
                fs::write(file, report::json(&results)?)?;
            }
            all.extend(rows);
            // Each goes first in turn, so that drift falls on all alike.
            rules.rotate_left(1);
        }
        Findings::new(dir, all)
    }

    fn measure(&self, kernel: &Kernel, load: Load, rule: Rule) -> Result<Row> {
        let round = Round {
            load,
            rule,
            cpus: self.cpus,
            window: Duration::from_secs(self.seconds),
        };
        let figures = round.run(kernel)?;
        Ok(
            Row::new(&rule.label(), &load.name(), figures.rate, load.unit())
                .with_exact(false)
                .with("steal_percent", figures.steal_percent)
                .with("cpu_time", figures.cpu_time)
                .with("cpus_in_use", figures.cpus_in_use),
        )
    }
}
