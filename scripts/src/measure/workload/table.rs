// SPDX-License-Identifier: GPL-2.0

//! The one table of workloads, for `cost`, `profile`, `modes`, `contention` and `campaign`.

use anyhow::Result;

use super::apps::{NGINX, POSTGRES, REDIS, SQLITE};
use super::{tool::Tool, work::Workload};
use crate::measure::driver::OTHERS_FILE;

/// A workload, or a family whose members add options to its name.
pub(super) struct WorkloadEntry {
    /// The name, and after a space the form of the options.
    pub usage: &'static str,
    /// What one operation is.
    pub about: &'static str,
    /// The group that it is in by itself.
    pub group: Option<&'static str>,
    /// Makes a fixed amount of work from the name and the options, if they fit.
    pub make: fn(&str, &[&str]) -> Option<Result<Workload>>,
}

/// A row for an operation of `scripts/guest/workload_*.c`, with the smaller number of them in
/// a sample. Any other fields of its [`Workload`] come last.
macro_rules! path {
    ($name:literal, $few:literal, $group:expr, $about:literal $(, $field:ident: $value:expr)*) => {
        WorkloadEntry {
            usage: $name,
            about: $about,
            group: $group,
            make: |name, options| {
                let workload = Workload { $($field: $value,)* ..Workload::path(name, $few) };
                options.is_empty().then_some(Ok(workload))
            },
        }
    };
}

/// A row for an application: the step of its script that makes requests, and how many it makes
/// for a sample's smaller and larger count.
macro_rules! app {
    ($name:literal, $app:ident, $step:literal, $few:literal, $many:literal, $about:literal) => {
        WorkloadEntry {
            usage: $name,
            about: $about,
            group: None,
            make: |_, options| {
                let workload = Workload::app(&$app, $step, $few, $many);
                options.is_empty().then_some(Ok(workload))
            },
        }
    };
}

const ORDINARY: Option<&str> = Some("ordinary");
const PATHS: Option<&str> = Some("paths");
/// These are in `workload_others.c`, and not in the geometric mean.
pub(super) const OTHERS: Option<&str> = Some("others");

#[rustfmt::skip]
pub(super) const WORKLOADS: &[WorkloadEntry] = &[
    path!("loop", 1000, None, "five user instructions; checks the counter"),
    path!("kill", 64, None, "kill(getpid(), 0)"),
    path!("syscall", 64, ORDINARY, "getppid()"),
    path!("syscall-sc", 64, None, "getppid by the sc instruction"),
    path!("syscall-scv", 64, None, "getppid by the scv instruction"),
    path!("open", 64, ORDINARY, "open and close a file two levels deep"),
    path!("stat", 64, ORDINARY, "stat that file"),
    path!("pipe", 64, ORDINARY, "write 100 bytes to a pipe and read them"),
    path!("unix-socket", 64, ORDINARY, "the same on a Unix stream socket"),
    path!("futex", 32, ORDINARY, "a futex round trip between two FIFO processes"),
    path!("page-fault", 64, ORDINARY, "fault a cached page in and unmap it"),
    path!("fork", 32, ORDINARY, "fork, exit and wait, with their RCU callbacks", alone: true),
    path!("context-switch", 32, ORDINARY, "a pipe round trip between two batch processes"),
    path!("tcp", 32, PATHS, "100 bytes each way over loopback TCP"),
    path!("futex-private", 32, PATHS, "a private futex round trip between two FIFO threads"),
    path!("exec", 8, PATHS, "execve of a static program, and its start-up", alone: true),
    path!("wakeup", 32, PATHS, "context-switch across two CPUs, each woken from idle", cpus: 2),
    path!("getuid", 64, OTHERS, "getuid(), which does next to nothing"),
    path!("yield", 64, OTHERS, "sched_yield() with no other task to run"),
    path!("rusage", 64, OTHERS, "getrusage()"),
    path!("cpu-clock", 64, OTHERS, "read the thread's CPU clock"),
    path!("sleep", 8, OTHERS, "sleep for 100 microseconds"),
    path!("timer", 64, OTHERS, "set a timerfd that is already running"),
    path!("thread", 128, OTHERS, "create a thread and join it"),
    path!("futex-wake", 64, OTHERS, "wake a private futex that has no waiter"),
    path!("sigmask", 64, OTHERS, "block every signal and unblock it"),
    path!("signal", 64, OTHERS, "send oneself a signal, and return from its handler"),
    path!("fstat", 64, OTHERS, "fstat an open file"),
    path!("dup", 64, OTHERS, "dup and close"),
    path!("pread", 64, OTHERS, "read 100 bytes of a file in memory"),
    path!("pwrite", 64, OTHERS, "overwrite them"),
    path!("file-lock", 64, OTHERS, "take a POSIX lock and drop it"),
    path!("create", 128, OTHERS, "create a file, close it and unlink it"),
    path!("mkdir", 128, OTHERS, "make a directory and remove it"),
    path!("rename", 128, OTHERS, "rename a file, and back"),
    path!("no-file", 128, OTHERS, "look up a name that does not exist"),
    path!("readdir", 64, OTHERS, "rewind a small directory and read it"),
    path!("proc", 64, OTHERS, "open, read and close /proc/self/statm"),
    path!("device", 64, OTHERS, "write 100 bytes to /dev/null and read 100 from /dev/zero"),
    path!("mmap", 128, OTHERS, "map an anonymous page and unmap it, untouched"),
    path!("mprotect", 128, OTHERS, "write-protect a page inside an area, and undo that"),
    path!("anon-fault", 64, OTHERS, "drop an anonymous page and fault a new one in"),
    path!("poll", 64, OTHERS, "poll a pipe that is ready"),
    path!("select", 64, OTHERS, "the same with select()"),
    path!("epoll", 64, OTHERS, "the same with epoll_wait()"),
    path!("eventfd", 64, OTHERS, "write to an eventfd and read it"),
    path!("new-pipe", 128, OTHERS, "make a pipe and close it"),
    path!("semaphore", 64, OTHERS, "raise a System V semaphore and lower it"),
    path!("message-queue", 64, OTHERS, "send 100 bytes through a System V queue"),
    path!("unix-datagram", 64, OTHERS, "write 100 bytes to a Unix datagram socket and read them"),
    path!("udp", 64, OTHERS, "the same over loopback UDP"),
    path!("connect", 64, OTHERS, "connect, accept and close over loopback TCP"),
    path!("context-switch-fp", 32, None, "context-switch, with FP and VMX state in both tasks"),
    path!("pread-threaded", 64, None, "pread, by one of two threads",
        operations_file: OTHERS_FILE),
    app!("redis", REDIS, "requests", 40, 680, "a SET or a GET, from redis-benchmark"),
    app!("nginx", NGINX, "requests", 40, 540, "a request for a small file, from ab"),
    app!("postgres", POSTGRES, "select", 200, 1000, "a select-only transaction, from pgbench"),
    app!("postgres-rw", POSTGRES, "read-write", 100, 200, "a read-write transaction, from pgbench"),
    app!("sqlite", SQLITE, "requests", 40, 840, "an INSERT and its commit"),
    WorkloadEntry {
        usage: "kill-all [-N]",
        about: "kill(-1, 0), among N user processes (4)",
        group: None,
        make: kill_all,
    },
    WorkloadEntry {
        usage: "stress-ng [-N][-noselinux]",
        about: "a bogo-op of stress-ng --kill 1, among N user processes (4)",
        group: None,
        make: stress_ng,
    },
    WorkloadEntry {
        usage: "compute [-N]",
        about: "a bogo-op of stress-ng's arithmetic, in N processes (1)",
        group: None,
        make: compute,
    },
    WorkloadEntry {
        usage: "hackbench -TASK-IPC[-N]",
        about: "a message; TASK is process or thread, IPC is socket or pipe, N is groups (10)",
        group: None,
        make: hackbench,
    },
];

/// Names, members and meanings. A row of [`WORKLOADS`] can put itself in a group too.
#[rustfmt::skip]
pub(super) const GROUPS: &[(&str, &[&str], &str)] = &[
    ("default", &["kill", "kill-all", "ordinary"], "kill, kill-all and ordinary"),
    ("ordinary", &[], "syscall, and open to context-switch above"),
    ("paths", &["ordinary"], "ordinary, and tcp to wakeup above"),
    ("others", &[], "getuid to connect above"),
    ("signals", &["kill", "kill-all", "stress-ng"], "kill, kill-all and stress-ng"),
    ("apps", &["redis", "nginx", "postgres", "sqlite"], "redis, nginx, postgres and sqlite"),
    ("stress-ng-sweep", &[
        "stress-ng-10", "stress-ng-100", "stress-ng-1000",
        "stress-ng-10-noselinux", "stress-ng-100-noselinux", "stress-ng-1000-noselinux",
    ], "10, 100 and 1000 processes, SELinux on and off"),
    ("hackbench", &[
        "hackbench-process-socket", "hackbench-thread-socket",
        "hackbench-process-pipe", "hackbench-thread-pipe",
    ], "the four kinds, with 10 groups"),
    ("hackbench-sweep", &[
        "hackbench",
        "hackbench-process-socket-30", "hackbench-thread-socket-30",
        "hackbench-process-pipe-30", "hackbench-thread-pipe-30",
        "hackbench-process-socket-60", "hackbench-thread-socket-60",
        "hackbench-process-pipe-60", "hackbench-thread-pipe-60",
    ], "the four kinds, with 10, 30 and 60 groups; needs 3.4 GiB a guest"),
    ("all", &["signals", "paths", "stress-ng-sweep", "hackbench-sweep"],
        "signals, paths and both sweeps"),
];

/// Reads options that are nothing, or one number of `what` from `least` to `most`.
fn number(options: &[&str], what: &str, [least, default, most]: [u32; 3]) -> Option<Result<u32>> {
    let number = match options {
        [] => default,
        [number] => number.parse().ok()?,
        _ => return None,
    };
    Some(match (least..=most).contains(&number) {
        true => Ok(number),
        false => Err(bad_input!(
            "the number of {what} must be {least} to {most}, not {number}"
        )),
    })
}

fn processes(options: &[&str]) -> Option<Result<u32>> {
    number(options, "processes", [4, 4, 4000])
}

fn kill_all(name: &str, options: &[&str]) -> Option<Result<Workload>> {
    Some(processes(options)?.map(|n| Workload::path(name, 8).among(n)))
}

fn stress_ng(_: &str, options: &[&str]) -> Option<Result<Workload>> {
    // The stressor signals a child. In the fair class on one CPU, chance decides whether each
    // signal switches to the child, and that moves the count by a third.
    let arguments = "--kill 1 --kill-ops {} --sched fifo --sched-prio 1 --no-rand-seed --quiet";
    let without_selinux = options.strip_suffix(&["noselinux"]);
    Some(processes(without_selinux.unwrap_or(options))?.map(|n| {
        // Enough bogo-ops to dwarf the variation in start-up, and fewer when each is expensive.
        let many = if n > 200 { 120 } else { 1020 };
        Workload {
            selinux: without_selinux.is_none(),
            ..Workload::program(Tool::StressNg, arguments, 20, many).among(n)
        }
    }))
}

fn compute(_: &str, options: &[&str]) -> Option<Result<Workload>> {
    Some(number(options, "processes", [1, 1, 2048])?.map(|n| {
        let arguments = format!("--cpu {n} --cpu-ops {{}} --cpu-method int64 --quiet");
        Workload::program(Tool::StressNg, &arguments, 10 * n, 110 * n)
    }))
}

fn hackbench(_: &str, options: &[&str]) -> Option<Result<Workload>> {
    let ([task, ipc], groups) = options.split_first_chunk()?;
    let task = match *task {
        "process" => "-P",
        "thread" => "-T",
        _ => return None,
    };
    let ipc = match *ipc {
        "socket" => "",
        "pipe" => " -p",
        _ => return None,
    };
    Some(number(groups, "groups", [1, 10, 60])?.map(|groups| {
        let arguments = format!("-g {groups} -l {{}} {task}{ipc}");
        Workload {
            // Each of a group's 20 senders writes to each of its 20 receivers.
            operations_per_round: groups * 400,
            memory: 512 + 48 * groups,
            general: true,
            // The first few loops switch tasks more often than later ones, and would not cancel.
            ..Workload::program(Tool::Hackbench, &arguments, 10, 30)
        }
    }))
}
