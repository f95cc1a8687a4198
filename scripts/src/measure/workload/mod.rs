// SPDX-License-Identifier: GPL-2.0

//! The workloads, by name.

mod apps;
mod table;
mod tool;
mod work;

use anyhow::Result;

pub use tool::Tool;
pub use work::{Work, Workload, COMMAND, ROUNDS};

use super::driver::OTHERS_FILE;
use table::{WorkloadEntry, GROUPS, OTHERS, WORKLOADS};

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

    /// Every workload with its default options, and the four kinds of hackbench, but no application.
    pub fn one_of_each() -> Result<Vec<Self>> {
        let mut all = Self::select(&Vec::from_iter(WORKLOADS.iter().map(WorkloadEntry::name)))?;
        all.retain(|workload| !matches!(workload.work, Work::App(..)));
        Ok(all)
    }

    pub fn named(name: &str) -> Result<Self> {
        let found = WORKLOADS.iter().find_map(|entry| entry.member(name));
        found.unwrap_or_else(|| {
            Err(bad_input!(
                "no workload is called {name:?}; `lab cost --list` names them"
            ))
        })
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
        let own = |operations| Workload::own(&words, operations);
        assert_eq!(own(None).command(7), "find 'a b' '{}'");
        assert_eq!((own(None).windows(), own(None).operations()), (1, 1));
        assert_eq!(own(Some(50)).command(7), "find 'a b' 7");
        assert_eq!(
            (own(Some(50)).windows(), own(Some(50)).operations()),
            (2, 50)
        );
    }

    #[test]
    fn a_command_is_warmed_up_unless_it_runs_once() {
        let runs = |samples, operations| {
            let own = Workload::own(&["true".into(), "{}".into()], operations);
            let script = Workload { samples, ..own }.script(0);
            [" once true ", "true "].map(|text| script.matches(text).count())
        };
        assert_eq!(runs(1, None), [1, 1]);
        assert_eq!(runs(5, None), [5, 6]);
        assert_eq!(runs(1, Some(9)), [2, 3]);
    }

    #[test]
    fn bad_names_are_bad_input() {
        let names = "|kil|kill-|kill-7|kill-all-0|stress-ng-4001|hackbench-thread-pipe-61|\
            hackbench-thread|kill-all-noselinux|noselinux|12|command|redis-4|postgres-ro";
        for name in names.split('|') {
            let err = Workload::named(name).unwrap_err();
            assert!(err.is::<BadInput>(), "{name}");
        }
    }
}
