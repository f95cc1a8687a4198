// SPDX-License-Identifier: GPL-2.0

//! The workloads, their names and their groups.

use anyhow::Result;

use crate::bad_input;

/// kill(-1) visits kernel threads too, and kernels differ in how many they start. So the system
/// is held at this many processes more than the user processes asked for.
pub const KERNEL_THREADS: u32 = 30;
const DEFAULT_PROCESSES: u32 = 4;
const MAX_PROCESSES: u32 = 4000;
const MAX_GROUPS: u32 = 60;

/// The paths in `scripts/guest/workload_paths.c`: name, the smaller number of operations in a
/// sample, and what one operation is.
const PATHS: [(&str, u32, &str); 12] = [
    ("loop", 1000, "five user instructions; checks the counter"),
    ("kill", 64, "kill(getpid(), 0)"),
    (
        "kill-all",
        8,
        "kill(-1, 0), among 4 user processes and 30 kernel threads",
    ),
    ("syscall", 64, "getppid()"),
    ("open", 64, "open and close a file"),
    ("stat", 64, "stat a file"),
    ("pipe", 64, "write 100 bytes to a pipe and read them"),
    ("unix-socket", 64, "the same on a Unix stream socket"),
    ("futex", 32, "a futex round trip between two FIFO tasks"),
    ("page-fault", 64, "fault a cached page in and unmap it"),
    ("fork", 32, "fork, exit and wait"),
    ("context-switch", 32, "a pipe round trip between two tasks"),
];

/// The rows of [`PATHS`] that are ordinary kernel paths.
const ORDINARY: std::ops::RangeFrom<usize> = 3..;

const FAMILIES: [(&str, &str); 5] = [
    ("kill-all-N", "kill(-1, 0), among N user processes"),
    ("stress-ng", "a bogo-op of stress-ng --kill 1"),
    ("stress-ng-N", "the same among N user processes"),
    ("stress-ng[-N]-noselinux", "the same with SELinux off"),
    (
        "hackbench-TASK-IPC[-N]",
        "a message; TASK is process or thread, IPC is socket or pipe, N is groups (10)",
    ),
];

const GROUPS: [(&str, &str); 7] = [
    ("default", "kill, kill-all and ordinary"),
    ("ordinary", "syscall to context-switch above"),
    ("signals", "kill, kill-all and stress-ng"),
    (
        "stress-ng-sweep",
        "10, 100 and 1000 processes, SELinux on and off",
    ),
    ("hackbench", "the four kinds, with 10 groups"),
    (
        "hackbench-sweep",
        "the four kinds, with 10, 30 and 60 groups",
    ),
    ("all", "signals, ordinary and both sweeps"),
];

/// Something to count, and how to run it.
#[derive(Clone, Debug, PartialEq)]
pub struct Workload {
    pub name: String,
    pub selinux: bool,
    /// How many processes the system is held at, kernel threads included, where that matters.
    pub processes: Option<u32>,
    pub samples: u32,
    /// A sample is the count for `many` rounds less the count for `few`.
    few: u32,
    many: u32,
    operations_per_round: u32,
    /// What the guest needs, in MiB.
    pub(super) memory: u32,
    /// The real program that this runs, if it is not one of the lab's own paths.
    pub(super) program: Option<&'static str>,
    arguments: String,
}

impl Workload {
    /// The workloads that `names` stand for, each once. No names means the group `default`.
    pub fn select(names: &[impl AsRef<str>]) -> Result<Vec<Self>> {
        if names.is_empty() {
            return Self::select(&["default"]);
        }
        let mut selected = Vec::new();
        for name in names.iter().flat_map(|name| expand(name.as_ref())) {
            let workload = Self::named(&name)?;
            if !selected.contains(&workload) {
                selected.push(workload);
            }
        }
        Ok(selected)
    }

    pub fn named(name: &str) -> Result<Self> {
        let words: Vec<&str> = name.split('-').collect();
        let (selinux, words) = match words[..] {
            ["stress", .., "noselinux"] => (false, &words[..words.len() - 1]),
            _ => (true, &words[..]),
        };
        let (number, words) = match words.split_last() {
            Some((last, rest)) if last.parse::<u32>().is_ok() => (last.parse().ok(), rest),
            _ => (None, words),
        };
        let processes = number.unwrap_or(DEFAULT_PROCESSES);
        let workload = match (words, number) {
            (["kill", "all"], _) => Self::path("kill-all").map(|w| w.among(processes)),
            (["stress", "ng"], _) => Some(Self::stress_ng(selinux, processes).among(processes)),
            (["hackbench", task @ ("process" | "thread"), ipc @ ("socket" | "pipe")], _) => {
                Some(Self::hackbench(task, ipc, number.unwrap_or(10)))
            }
            _ => Self::path(name).map(Ok),
        };
        let workload = workload.ok_or_else(|| {
            bad_input!("no workload is called {name:?}; `lab cost --list` names them")
        })?;
        Ok(Self {
            name: name.to_owned(),
            ..workload?
        })
    }

    /// The same workload with another number of user processes, if the number matters to it.
    pub fn with_processes(&self, processes: u32) -> Result<Self> {
        let stem = match (self.processes, self.program) {
            (None, _) => return Ok(self.clone()),
            (_, Some(program)) => program,
            (_, None) => "kill-all",
        };
        let suffix = if self.selinux { "" } else { "-noselinux" };
        Self::named(&format!("{stem}-{processes}{suffix}"))
    }

    /// How many operations a sample is of.
    pub fn operations(&self) -> u64 {
        u64::from(self.many - self.few) * u64::from(self.operations_per_round)
    }

    /// The arguments of the guest's `workload` program, as shell words.
    pub(super) fn command_line(&self) -> String {
        format!(
            "{} {} {} {} {} {}",
            self.program.map_or("path", |_| "program"),
            self.processes.unwrap_or(0),
            self.samples,
            self.few,
            self.many,
            self.arguments
        )
    }

    fn path(name: &str) -> Option<Self> {
        let &(name, few, _) = PATHS.iter().find(|path| path.0 == name)?;
        Some(Self {
            samples: 5,
            ..Self::new(None, name.into(), few, 3 * few)
        })
    }

    fn stress_ng(selinux: bool, processes: u32) -> Self {
        // The stressor signals a child. In the fair class on one CPU, chance decides whether each
        // signal switches to the child, and that moves the count by a third.
        let command = "stress-ng --kill 1 --kill-ops {} --sched fifo --sched-prio 1 \
            --no-rand-seed --quiet";
        // Enough bogo-ops to dwarf the variation in start-up, and fewer when each is dear.
        let extra = if processes > 200 { 100 } else { 1000 };
        Self {
            selinux,
            ..Self::new(Some("stress-ng"), command.into(), 20, 20 + extra)
        }
    }

    fn hackbench(task: &str, ipc: &str, groups: u32) -> Result<Self> {
        if !(1..=MAX_GROUPS).contains(&groups) {
            return Err(bad_input!(
                "hackbench takes 1 to {MAX_GROUPS} groups, not {groups}"
            ));
        }
        let task = if task == "thread" { "-T" } else { "-P" };
        let ipc = if ipc == "pipe" { " -p" } else { "" };
        let command = format!("hackbench -g {groups} -l {{}} {task}{ipc}");
        Ok(Self {
            // Each of a group's 20 senders writes to each of its 20 receivers.
            operations_per_round: groups * 400,
            memory: 512 + 48 * groups,
            ..Self::new(Some("hackbench"), command, 1, 5)
        })
    }

    fn new(program: Option<&'static str>, arguments: String, few: u32, many: u32) -> Self {
        Self {
            name: String::new(),
            selinux: true,
            processes: None,
            samples: 3,
            few,
            many,
            operations_per_round: 1,
            memory: 512,
            program,
            arguments,
        }
    }

    fn among(self, processes: u32) -> Result<Self> {
        if !(DEFAULT_PROCESSES..=MAX_PROCESSES).contains(&processes) {
            return Err(bad_input!(
                "the number of processes must be {DEFAULT_PROCESSES} to {MAX_PROCESSES}, not {processes}"
            ));
        }
        Ok(Self {
            processes: Some(KERNEL_THREADS + processes),
            memory: self.memory + processes * 3 / 4,
            ..self
        })
    }
}

/// Whether the workload `name` enters the geometric mean.
pub fn is_general(name: &str) -> bool {
    name.starts_with("hackbench-") || PATHS[ORDINARY].iter().any(|path| path.0 == name)
}

/// Every name that `--workload` takes, with its meaning.
pub fn listing() -> impl Iterator<Item = (&'static str, &'static str)> {
    let paths = PATHS.iter().map(|&(name, _, about)| (name, about));
    paths.chain(FAMILIES).chain(GROUPS)
}

/// The members of the group `name`, or else `name` itself.
fn expand(name: &str) -> Vec<String> {
    let union = |names: &[&str]| names.iter().flat_map(|name| expand(name)).collect();
    let product = |stems: Vec<String>, suffixes: &[&str]| {
        let with = |suffix| stems.iter().map(move |stem| format!("{stem}{suffix}"));
        suffixes.iter().flat_map(with).collect()
    };
    match name {
        "default" => union(&["kill", "kill-all", "ordinary"]),
        "ordinary" => PATHS[ORDINARY].iter().map(|path| path.0.into()).collect(),
        "signals" => union(&["kill", "kill-all", "stress-ng"]),
        "stress-ng-sweep" => product(
            product(expand("stress-ng"), &["-10", "-100", "-1000"]),
            &["", "-noselinux"],
        ),
        "hackbench" => product(
            union(&["hackbench-process", "hackbench-thread"]),
            &["-socket", "-pipe"],
        ),
        "hackbench-sweep" => product(expand("hackbench"), &["", "-30", "-60"]),
        "all" => union(&["signals", "ordinary", "stress-ng-sweep", "hackbench-sweep"]),
        _ => vec![name.into()],
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::BadInput;

    #[test]
    fn every_group_expands_to_real_workloads() {
        for (group, _) in GROUPS {
            assert!(Workload::select(&[group]).unwrap().len() > 1, "{group}");
        }
        let ordinary = Workload::select(&["ordinary", "stat"]).unwrap();
        assert_eq!(ordinary.len(), 9);
        assert!(ordinary.iter().all(|w| is_general(&w.name)));
        assert!(!is_general("kill"));
    }

    #[test]
    fn a_name_carries_its_parameters() {
        let stress = Workload::named("stress-ng-1000-noselinux").unwrap();
        assert_eq!((stress.processes, stress.selinux), (Some(1030), false));
        let fewer = stress.with_processes(50).unwrap();
        assert_eq!(fewer.name, "stress-ng-50-noselinux");

        let hackbench = Workload::named("hackbench-thread-pipe-20").unwrap();
        assert!(hackbench.command_line().ends_with("-g 20 -l {} -T -p"));
        let loops = u64::from(hackbench.many - hackbench.few);
        assert_eq!(hackbench.operations(), loops * 20 * 400);
    }

    #[test]
    fn bad_names_are_bad_input() {
        let names = "|kil|kill-7|kill-all-0|stress-ng-4001|hackbench-thread-pipe-61|noselinux|12";
        for name in names.split('|') {
            let err = Workload::named(name).unwrap_err();
            assert!(err.is::<BadInput>(), "{name}");
        }
    }
}
