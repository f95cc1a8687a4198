// SPDX-License-Identifier: GPL-2.0

//! Runs the kernel's own selftests on `tuned`, which must do no worse than `stock` or `lts`.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{ensure, Context, Result};

use super::{
    ktap::{self, TestVerdict},
    skip,
    tools::guest_gcc,
    Case, Cx,
};
use crate::{
    build::{Kernel, Source, Spec},
    guest::Guest,
    host::{self, Key},
};

/// Each line is a program under `tools/testing/selftests`, and its arguments.
const LIST: &str = "tests/guest/kselftests.txt";

/// A defect of Linux 7.3 that the series inherits shows only against `lts`.
const KERNELS: [&str; 3] = ["lts", "stock", "tuned"];

/// seccomp's test links with this.
const LIBCAP: [&str; 1] = ["libcap-dev"];

/// Runs each line of the list. A program's output ends with a line that holds its status.
const JOB: &str = r#"
export GLIBC_TUNABLES=glibc.pthread.rseq=0
while read -r program arguments; do
	cd "/work/kselftests/${program%/*}"
	timeout -s KILL 300 "./${program##*/}" $arguments </dev/null >/tmp/output 2>&1
	status=$?
	cat /tmp/output
	printf '\nlab-status: %s\n' $status
done <list
"#;

/// How a test ended, from worst to best.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
enum Grade {
    Failed,
    Skipped,
    Passed,
}

/// The grade of a program, under the empty name, and of each test that it reports.
type Grades = BTreeMap<String, Grade>;

pub fn cases() -> Result<Vec<Case>> {
    Ok(vec![Case::full("kselftests", run).uses(&KERNELS)])
}

fn run(cx: &Cx) -> Result<()> {
    let list = host::read_text(host::asset(LIST)?)?;
    let lines = list
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'));
    let commands = Vec::from_iter(lines.map(|line| {
        let command = line.trim_start_matches('-');
        if command != line {
            cx.may_skip(&[command]);
        }
        command
    }));
    let programs = build(&commands)?;
    let [lts, stock, tuned] = KERNELS.map(|name| {
        let (grades, log) = boot(&Spec::new(name).build()?, &programs, &commands)?;
        let all = Vec::from_iter(grades.iter().flat_map(Grades::values));
        let passed = all.iter().filter(|&&&grade| grade == Grade::Passed).count();
        let log = log.display();
        cx.note(format!("{name}: {passed} of {} pass; see {log}", all.len()));
        anyhow::Ok(grades)
    });
    let (lts, stock, tuned) = (lts?, stock?, tuned?);
    for (i, command) in commands.iter().enumerate() {
        let baselines = [("lts", &lts[i]), ("stock", &stock[i])];
        cx.check(command, no_worse(&baselines, &tuned[i]));
    }
    Ok(())
}

fn no_worse(baselines: &[(&str, &Grades)], tuned: &Grades) -> Result<()> {
    let mut worse = Vec::new();
    for &(kernel, grades) in baselines {
        for (name, &was) in grades {
            let now = tuned.get(name).copied().unwrap_or(Grade::Failed);
            if now < was {
                worse.push(format!("{name} {was:?} on {kernel}, {now:?} on tuned"));
            }
        }
    }
    ensure!(worse.is_empty(), "{}", worse.join("\n").trim_start());
    match tuned.values().any(|&grade| grade == Grade::Passed) {
        true => Ok(()),
        false => Err(skip("it passes on no kernel")),
    }
}

/// Cross-builds the programs from the unpatched source, and returns their directory.
fn build(commands: &[&str]) -> Result<PathBuf> {
    let mut dirs = BTreeMap::<&str, BTreeSet<&str>>::new();
    for program in commands.iter().filter_map(|line| line.split(' ').next()) {
        let (dir, name) = program
            .rsplit_once('/')
            .context("a program has a directory")?;
        dirs.entry(dir).or_default().insert(name);
    }
    let source = Source::debian()?;
    let key = Key::new().add(&source.id).add(format!("{dirs:?}"));
    host::cached("kselftests", key.finish(), |top| {
        let headers = tempfile::tempdir_in(host::cache()?)?;
        let make = |dir: &Path, arguments: Vec<String>| {
            let mut make = host::tool("make")?;
            make.arg("-C").arg(dir).arg("ARCH=powerpc").args(arguments);
            let log = host::log_path("kselftests")?;
            host::run(&mut make, "building selftests", &log)
        };
        let objects = headers.path().display();
        make(&source.dir, vec![format!("O={objects}"), "headers".into()])?;
        let gcc = guest_gcc()?.join(" ");
        let libcap = host::guest_root(&LIBCAP)?;
        let libcap = libcap.display();
        for (dir, names) in &dirs {
            let output = top.join(dir);
            fs::create_dir_all(&output)?;
            let output = output.display();
            let mut arguments = vec![
                format!("CC={gcc}"),
                format!("OUTPUT={output}"),
                format!("KHDR_INCLUDES=-isystem {objects}/usr/include"),
                format!("USERCFLAGS=-idirafter {libcap}/usr/include"),
                format!("USERLDFLAGS=-s -L{libcap}/usr/lib/powerpc64le-linux-gnu"),
                "GIT_VERSION=unknown".to_owned(),
                "LIBNUMA_TEST=NO".to_owned(),
            ];
            arguments.extend(names.iter().map(|name| format!("{output}/{name}")));
            let selftests = source.dir.join("tools/testing/selftests");
            make(&selftests.join(dir), arguments)?;
        }
        Ok(())
    })
}

/// Returns QEMU's option for how long an instruction takes.
fn clock(command: &str) -> &'static str {
    match command.starts_with("futex/") {
        // 1 ns. These sleep for as little as 100 µs to let another thread get ahead.
        true => "shift=0",
        // 64 ns, so that a minute's test takes seconds. A busy host changes neither.
        false => "shift=6",
    }
}

/// Returns the grades for each command, and a log of what they printed.
fn boot(kernel: &Kernel, programs: &Path, commands: &[&str]) -> Result<(Vec<Grades>, PathBuf)> {
    let mut text = String::new();
    for list in commands.chunk_by(|a, b| clock(a) == clock(b)) {
        let guest = Guest::new(kernel).module(false).cpus(2).icount();
        let guest = guest.qemu_args(&["-icount", clock(list[0])]);
        let guest = guest
            .put_as("kselftests", programs)
            .file("list", list.join("\n") + "\n");
        let guest = guest.timeout(Duration::from_secs(3600)).script(JOB);
        text += &guest.printed()?;
    }
    let log = host::log_path("kselftests")?;
    fs::write(&log, &text)?;
    let grades = grade(&text);
    ensure!(
        grades.len() == commands.len(),
        "some did not run; see {}",
        log.display()
    );
    Ok((grades, log))
}

fn grade(mut text: &str) -> Vec<Grades> {
    let mut all = Vec::new();
    while let Some((printed, rest)) = text.split_once("\nlab-status: ") {
        // Some print no KTAP. One that stops halfway loses its tests, which then count as failed.
        let tests = ktap::parse(printed).unwrap_or_default().into_iter();
        let mut grades = Grades::from_iter(tests.map(|test| match test.verdict {
            TestVerdict::Pass => (test.name, Grade::Passed),
            TestVerdict::Skip(_) => (test.name, Grade::Skipped),
            TestVerdict::Fail(_) => (test.name, Grade::Failed),
        }));
        let whole = match rest.lines().next() {
            Some("0") if !printed.contains("\nskip: ") => Grade::Passed,
            Some("0" | "4") => Grade::Skipped,
            _ => Grade::Failed,
        };
        grades.insert(String::new(), whole);
        all.push(grades);
        text = rest;
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_that_does_worse_is_found_inside_a_program_that_fails_on_both() {
        let all = grade(
            "1..2\nok 1 a\nnot ok 2 b\n\nlab-status: 1\n\
             1..2\nnot ok 1 a\nok 2 b\n\nlab-status: 1\n\
             1..2\nok 1 a\n\nlab-status: 137\n\
             test: c\nskip: c\n\nlab-status: 0\n",
        );
        // The other baseline does as badly as tuned, which must not excuse it.
        let judge = |a: usize, b: usize| {
            no_worse(&[("lts", &all[a]), ("stock", &all[b])], &all[b]).map_err(|e| e.to_string())
        };
        assert_eq!(judge(0, 0), Ok(()));
        for worse in [1, 2] {
            assert_eq!(
                judge(0, worse).unwrap_err(),
                "a Passed on lts, Failed on tuned"
            );
            let baselines = [("lts", &all[worse]), ("stock", &all[0])];
            assert_eq!(
                no_worse(&baselines, &all[worse]).unwrap_err().to_string(),
                "a Passed on stock, Failed on tuned"
            );
        }
        assert_eq!(judge(3, 3).unwrap_err(), "it passes on no kernel");
    }
}
