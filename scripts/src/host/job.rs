// SPDX-License-Identifier: GPL-2.0

//! Ends a program and all that it has started when the lab ends, in whatever way.
//!
//! A signal to make alone never reaches the compilers, which are children of its shells. So
//! they all get a process group, led by a shell that waits for a pipe from the lab to close.

use std::ffi::OsStr;
use std::{
    io,
    os::unix::process::CommandExt,
    process::{Child, Command, Stdio},
    sync::{Mutex, Once},
};

use signal_hook::{consts::SIGTSTP, iterator::Signals, low_level::emulate_default_handler};

use super::locked;

/// A shell that runs a script once a pipe from the lab has closed, as it does when this is dropped.
pub struct Watchdog(pub(super) Child);

impl Watchdog {
    /// `argument` becomes `$0`.
    pub fn new(script: &str, argument: impl AsRef<OsStr>) -> io::Result<Self> {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", script]).arg(argument);
        shell.process_group(0).stdin(Stdio::piped());
        shell.stdout(Stdio::null()).stderr(Stdio::null());
        shell.spawn().map(Self)
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        // This closes the pipe first.
        let _ = self.0.wait();
    }
}

/// SIGTERM lets kbuild remove the files that it was writing.
const LEADER: &str = "read _; kill -s TERM 0";

static GROUPS: Mutex<Vec<libc::pid_t>> = Mutex::new(Vec::new());

pub struct ProcessGroup(Watchdog);

impl ProcessGroup {
    pub fn new() -> io::Result<Self> {
        static FORWARDING: Once = Once::new();
        FORWARDING.call_once(|| drop(std::thread::spawn(forward_stops)));

        let job = Self(Watchdog::new(LEADER, "sh")?);
        locked(&GROUPS).push(job.group());
        Ok(job)
    }

    pub fn enlist(&self, command: &mut Command) {
        command.process_group(self.group());
    }

    fn group(&self) -> libc::pid_t {
        self.0 .0.id() as libc::pid_t
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        locked(&GROUPS).retain(|&group| group != self.group());
    }
}

/// A terminal sends Ctrl-Z only to the lab's own group.
fn forward_stops() -> io::Result<()> {
    for _ in Signals::new([SIGTSTP])?.forever() {
        let groups = locked(&GROUPS);
        let send = |signal| {
            for &group in groups.iter() {
                // SAFETY: killpg touches no memory.
                unsafe { libc::killpg(group, signal) };
            }
        };
        send(libc::SIGSTOP);
        emulate_default_handler(SIGTSTP)?;
        send(libc::SIGCONT);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Read};

    use super::*;

    #[test]
    fn a_grandchild_ends_with_the_job() {
        let job = ProcessGroup::new().unwrap();
        let mut shell = Command::new("sh");
        shell.args(["-c", "(echo started; sleep 60; echo survived) & wait"]);
        job.enlist(&mut shell);
        let mut shell = shell.stdout(Stdio::piped()).spawn().unwrap();
        let mut output = BufReader::new(shell.stdout.take().unwrap());
        let mut said = String::new();
        output.read_line(&mut said).unwrap();
        drop(job);
        output.read_to_string(&mut said).unwrap();
        assert_eq!(said, "started\n");
        assert!(!shell.wait().unwrap().success());
    }
}
