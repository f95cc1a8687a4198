// SPDX-License-Identifier: GPL-2.0

//! A fixed amount of work: how it is named, and how a guest runs it.

mod table;

use std::fmt::Display;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use serde_json::Value;

pub use table::Tool;

use super::counter::{self, Counter, DRIVER};
use crate::{bad_input, guest};
use table::{WorkloadEntry, GROUPS, OTHERS, WORKLOADS};

/// The name of a user's own command.
pub const COMMAND: &str = "command";
/// What stands for the number of rounds in a command.
const ROUNDS: &str = "{}";
/// As many rounds as fit in the eight digits that `exec` passes on.
const ENDLESS: u32 = 99_999_999;
/// The usual file of operations, in `scripts/guest`.
pub(super) const PATHS_FILE: &str = "workload_paths.c";
/// The file of those that would enlarge what `fork` and `exec` map.
const OTHERS_FILE: &str = "workload_others.c";

/// Something to count, and how to run it.
#[derive(Clone, Debug, PartialEq)]
pub struct Workload {
    pub name: String,
    pub selinux: bool,
    /// How many user processes the system is held at, where that matters.
    pub processes: Option<u32>,
    pub samples: u32,
    /// A sample is the count for `many` rounds less the count for `few`, unless that is 0.
    few: u32,
    many: u32,
    operations_per_round: u32,
    /// Whether it enters the geometric mean.
    general: bool,
    /// Whether it gets a boot of its own. The cost of making a process depends on what earlier
    /// work left in the allocators.
    pub(super) alone: bool,
    /// The file of operations that the guest's driver is built with.
    pub(super) operations_file: &'static str,
    /// What the guest needs: CPUs, MiB, and host time.
    pub cpus: u32,
    pub memory: u32,
    pub(super) timeout: Duration,
    pub(super) work: Work,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Work {
    /// An operation of the guest's driver.
    Path(String),
    /// A tool and its arguments.
    Program(Tool, String),
    /// A user's own words, and the files that they need.
    Command(Vec<String>, Vec<PathBuf>),
}

impl WorkloadEntry {
    fn name(&self) -> &'static str {
        self.usage.split(' ').next().unwrap_or_default()
    }

    /// The workload `name`, if this row has it.
    fn member(&self, name: &str) -> Option<Result<Workload>> {
        let options = match name.strip_prefix(self.name())? {
            "" => Vec::new(),
            options => options.strip_prefix('-')?.split('-').collect(),
        };
        let other = self.group == OTHERS;
        Some(
            (self.make)(self.name(), &options)?.map(|workload| Workload {
                name: name.to_owned(),
                general: workload.general || (self.group.is_some() && !other),
                operations_file: if other {
                    OTHERS_FILE
                } else {
                    workload.operations_file
                },
                ..workload
            }),
        )
    }
}

impl Workload {
    /// The workloads that `names` stand for, each once.
    pub fn select(names: &[impl AsRef<str>]) -> Result<Vec<Self>> {
        let mut selected = Vec::new();
        for name in names.iter().flat_map(|name| expand(name.as_ref())) {
            let workload = Self::named(name)?;
            if !selected.contains(&workload) {
                selected.push(workload);
            }
        }
        Ok(selected)
    }

    /// Every workload with its default options, and the four kinds of hackbench.
    pub fn one_of_each() -> Result<Vec<Self>> {
        Self::select(&Vec::from_iter(WORKLOADS.iter().map(WorkloadEntry::name)))
    }

    pub fn named(name: &str) -> Result<Self> {
        let found = WORKLOADS.iter().find_map(|entry| entry.member(name));
        found.unwrap_or_else(|| {
            Err(bad_input!(
                "no workload is called {name:?}; `lab cost --list` names them"
            ))
        })
    }

    /// A user's own command, which does `operations`. If one of its words is `{}`, that becomes
    /// this number and then twice it, so that set-up cancels.
    pub fn own(
        words: &[String],
        files: &[PathBuf],
        operations: Option<u32>,
        timeout: Duration,
    ) -> Self {
        let rounds = operations.unwrap_or(1);
        let cancels = operations.is_some() && words.iter().any(|word| word == ROUNDS);
        let few = if cancels { rounds } else { 0 };
        Self {
            name: COMMAND.into(),
            timeout,
            ..Self::new(
                Work::Command(words.into(), files.into()),
                1,
                few,
                few + rounds,
            )
        }
    }

    /// The name of the same workload with another number of user processes, if that matters to it.
    pub(super) fn name_among(&self, processes: u32) -> String {
        let stem = match &self.work {
            Work::Path(name) if self.processes.is_some() => name,
            Work::Program(tool, _) if self.processes.is_some() => tool.name(),
            _ => return self.name.clone(),
        };
        let suffix = if self.selinux { "" } else { "-noselinux" };
        format!("{stem}-{processes}{suffix}")
    }

    /// For a user's own command, the entry of `environment` that has it.
    pub(super) fn own_command(&self) -> Option<(String, Value)> {
        let own = matches!(self.work, Work::Command(..));
        own.then(|| (COMMAND.into(), self.command(ROUNDS).into()))
    }

    /// How many operations a sample is of.
    pub fn operations(&self) -> u64 {
        self.operations_in(self.many - self.few)
    }

    pub fn operations_in(&self, rounds: u32) -> u64 {
        u64::from(rounds) * u64::from(self.operations_per_round)
    }

    /// How many times the plugin counts for one sample.
    pub(super) fn windows(&self) -> usize {
        1 + usize::from(self.few > 0)
    }

    /// The programs that the guest needs.
    pub fn programs(&self) -> Vec<&'static str> {
        match &self.work {
            Work::Path(_) => Vec::new(),
            Work::Program(tool, _) => tool.programs(),
            Work::Command(words, _) => {
                let named = |program: &&str| words.iter().any(|word| word.contains(program));
                guest::PROGRAMS.into_iter().filter(named).collect()
            }
        }
    }

    /// The shell words that do `rounds`, which may be a shell variable. A path has its name.
    pub fn command(&self, rounds: impl Display) -> String {
        let rounds = rounds.to_string();
        match &self.work {
            Work::Path(name) => name.clone(),
            Work::Program(tool, arguments) => {
                format!("{} {}", tool.name(), arguments.replace(ROUNDS, &rounds))
            }
            Work::Command(words, _) => {
                let word = |word: &String| match word == ROUNDS && self.few > 0 {
                    true => rounds.clone(),
                    false => shlex::try_quote(word)
                        .expect("an argument has no NUL")
                        .into(),
                };
                Vec::from_iter(words.iter().map(word)).join(" ")
            }
        }
    }

    /// The shell words that do more rounds than anyone waits for, and count nothing.
    pub fn endless(&self) -> String {
        let command = self.command(ENDLESS);
        match self.work {
            Work::Path(_) => format!("{DRIVER} path 0 0 0 {ENDLESS} {command}"),
            _ => command,
        }
    }

    /// The program that the guest needs as [`DRIVER`].
    pub fn driver(&self) -> Result<PathBuf> {
        counter::driver(self.operations_file)
    }

    /// The lines of shell that take every sample, among `threads` kernel threads.
    pub(super) fn script(&self, threads: u32) -> String {
        let Self {
            samples, few, many, ..
        } = *self;
        let mode = match self.work {
            Work::Path(_) => "path",
            Work::Program(..) => "program",
            Work::Command(..) => {
                let line = |rounds| Counter::marked(&self.command(rounds)) + " || exit\n";
                if few == 0 {
                    return line(many).repeat(samples as usize);
                }
                // A first run fills the caches, which would otherwise count against the few.
                let first = format!("env {} || exit\n", self.command(few));
                return first + &(line(few) + &line(many)).repeat(samples as usize);
            }
        };
        let processes = self.processes.map_or(0, |user| user + threads);
        let command = self.command(ROUNDS);
        format!("{DRIVER} {mode} {processes} {samples} {few} {many} {command} || exit\n")
    }

    fn path(name: &str, few: u32) -> Self {
        Self::new(Work::Path(name.into()), 5, few, 3 * few)
    }

    fn program(tool: Tool, arguments: &str, few: u32, many: u32) -> Self {
        Self {
            alone: true,
            timeout: guest::DEFAULT_TIMEOUT * 2,
            ..Self::new(Work::Program(tool, arguments.into()), 3, few, many)
        }
    }

    fn new(work: Work, samples: u32, few: u32, many: u32) -> Self {
        Self {
            name: String::new(),
            selinux: true,
            processes: None,
            samples,
            few,
            many,
            operations_per_round: 1,
            general: false,
            alone: false,
            operations_file: PATHS_FILE,
            cpus: 1,
            memory: 512,
            timeout: guest::DEFAULT_TIMEOUT,
            work,
        }
    }

    fn among(self, processes: u32) -> Self {
        Self {
            processes: Some(processes),
            memory: self.memory + processes * 3 / 4,
            ..self
        }
    }
}

/// Whether the workload `name` enters the geometric mean.
pub fn is_general(name: &str) -> bool {
    Workload::named(name).is_ok_and(|workload| workload.general)
}

/// Every name that `--workload` takes, with its meaning.
pub fn listing() -> impl Iterator<Item = (String, &'static str)> {
    let workloads = WORKLOADS
        .iter()
        .map(|entry| (entry.usage.replace(' ', ""), entry.about));
    workloads.chain(GROUPS.iter().map(|&(name, _, about)| (name.into(), about)))
}

/// The members of the group `name`, or else `name` itself.
fn expand(name: &str) -> Vec<&str> {
    let Some((_, listed, _)) = GROUPS.iter().find(|group| group.0 == name) else {
        return vec![name];
    };
    let joined = WORKLOADS.iter().filter(|entry| entry.group == Some(name));
    let listed = listed.iter().flat_map(|name| expand(name));
    listed.chain(joined.map(|entry| entry.name())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::BadInput;

    #[test]
    fn every_group_expands_to_real_workloads() {
        for (group, ..) in GROUPS {
            assert!(Workload::select(&[group]).unwrap().len() > 1, "{group}");
        }
        assert_eq!(
            Workload::select(&["ordinary", "stat"]).unwrap(),
            Workload::select(&["ordinary"]).unwrap()
        );
        let general = Workload::select(&["paths", "hackbench"]).unwrap();
        assert!(general.iter().all(|w| is_general(&w.name)));
        assert!(!is_general("kill") && !is_general("syscall-sc") && !is_general("udp"));
    }

    #[test]
    fn a_name_carries_its_parameters() {
        let stress = Workload::named("stress-ng-1000-noselinux").unwrap();
        assert_eq!((stress.processes, stress.selinux), (Some(1000), false));
        assert_eq!(stress.name_among(50), "stress-ng-50-noselinux");
        assert!(stress
            .script(30)
            .contains(" program 1030 3 20 120 stress-ng "));

        let hackbench = Workload::named("hackbench-thread-pipe-20").unwrap();
        assert_eq!(hackbench.command("$n"), "hackbench -g 20 -l $n -T -p");
        assert_eq!(hackbench.operations_in(3), 3 * 20 * 400);
    }

    #[test]
    fn braces_in_a_command_stay_unless_it_has_operations() {
        let words = ["find", "a b", "{}"].map(String::from);
        let own = |operations| Workload::own(&words, &[], operations, Duration::ZERO);
        assert_eq!(own(None).command(7), "find 'a b' '{}'");
        assert_eq!((own(None).windows(), own(None).operations()), (1, 1));
        assert_eq!(own(Some(50)).command(7), "find 'a b' 7");
        assert_eq!(
            (own(Some(50)).windows(), own(Some(50)).operations()),
            (2, 50)
        );
    }

    #[test]
    fn bad_names_are_bad_input() {
        let names = "|kil|kill-|kill-7|kill-all-0|stress-ng-4001|hackbench-thread-pipe-61|\
            hackbench-thread|kill-all-noselinux|noselinux|12|command";
        for name in names.split('|') {
            let err = Workload::named(name).unwrap_err();
            assert!(err.is::<BadInput>(), "{name}");
        }
    }
}
