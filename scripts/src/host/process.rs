// SPDX-License-Identifier: GPL-2.0

//! Runs host programs.

use std::{
    io::{self, BufRead, BufReader, Write},
    os::unix::process::CommandExt,
    path::Path,
    process::{Command, Stdio},
    sync::mpsc,
    thread,
    time::Duration,
};

use anyhow::{bail, Context, Result};

use super::{job::ProcessGroup, Progress};

const SHOWN_LINES: usize = 12;

/// Has the kernel send `signal` to the child when the thread that spawned it ends in any way.
pub fn die_with_parent(command: &mut Command, signal: libc::c_int) {
    let parent = std::process::id();
    let arm = move || {
        // SAFETY: PR_SET_PDEATHSIG takes a signal number and touches no memory.
        if unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, signal as libc::c_ulong) } != 0 {
            return Err(io::Error::last_os_error());
        }
        // No signal comes if the parent died before the call above.
        if std::os::unix::process::parent_id() != parent {
            return Err(io::Error::from_raw_os_error(libc::ESRCH));
        }
        Ok(())
    };
    // SAFETY: `arm` makes two system calls, and neither allocates nor takes a lock.
    unsafe { command.pre_exec(arm) };
}

/// Runs a command with its output in `log`. A failure quotes the lines that explain it.
pub fn run(command: &mut Command, what: &str, log: &Path) -> Result<()> {
    run_following(command, what, log, |line| format!("{:.60}", line.trim()))
}

/// Like [`run`], with the progress that `follow` reads from each line of output.
pub fn run_following(
    command: &mut Command,
    what: &str,
    log: &Path,
    mut follow: impl FnMut(&str) -> String,
) -> Result<()> {
    let mut file = fs_err::File::create(log)?;
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    let words: Vec<_> = words.map(|word| word.to_string_lossy()).collect();
    writeln!(file, "$ {}", words.join(" "))?;

    let (reader, writer) = io::pipe()?;
    let job = ProcessGroup::new()?;
    job.enlist(command);
    let child = command.stdout(writer.try_clone()?).stderr(writer).spawn();
    // The pipe ends only when `command` has let go of it too.
    command.stdout(Stdio::null()).stderr(Stdio::null());
    let mut child = child.with_context(|| cannot_run(command))?;

    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut lines = BufReader::new(reader).split(b'\n').map_while(Result::ok);
        lines.try_for_each(|line| sender.send(String::from_utf8_lossy(&line).into_owned()))
    });
    let mut progress = Progress::new(what);
    let mut lines = Vec::new();
    let mut detail = String::new();
    loop {
        match receiver.recv_timeout(Duration::from_secs(1)) {
            Ok(line) => {
                writeln!(file, "{line}")?;
                detail = follow(&line);
                lines.push(line);
            }
            Err(mpsc::RecvTimeoutError::Timeout) => {}
            Err(mpsc::RecvTimeoutError::Disconnected) => break,
        }
        progress.update(&detail);
    }
    let status = child.wait()?;
    if !status.success() {
        bail!(
            "{what} failed ({status}):\n{}\nThe log is {}",
            decisive(&lines).join("\n"),
            log.display()
        );
    }
    Ok(())
}

/// Runs a short command and returns its standard output.
pub fn output(command: &mut Command) -> Result<String> {
    let out = command.output().with_context(|| cannot_run(command))?;
    if !out.status.success() {
        bail!(
            "{} failed ({}): {}",
            command.get_program().to_string_lossy(),
            out.status,
            String::from_utf8_lossy(&out.stderr).trim()
        );
    }
    Ok(String::from_utf8_lossy(&out.stdout).into_owned())
}

/// Makes `to` a tree of hard links to the files of `from`.
pub fn link_tree(from: &Path, to: &Path) -> Result<()> {
    // A copy that outlived the lab would go on writing to an entry whose lock is free.
    let mut cp = Command::new("cp");
    die_with_parent(&mut cp, libc::SIGKILL);
    output(cp.arg("-alT").arg(from).arg(to)).map(drop)
}

fn cannot_run(command: &Command) -> String {
    format!(
        "cannot run {}; `lab doctor` names the tools that are missing",
        command.get_program().to_string_lossy()
    )
}

/// Picks the lines from the first error on, or else the last ones.
fn decisive(lines: &[String]) -> &[String] {
    let error = regex!(r"(?i)\berror(\[\w+\])?:|^E: |undefined reference|\*\*\* ");
    let first = lines.iter().position(|line| error.is_match(line));
    let rest = &lines[first.unwrap_or(lines.len().saturating_sub(SHOWN_LINES))..];
    &rest[..rest.len().min(SHOWN_LINES)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_quotes_the_first_error_and_names_the_log() {
        let log = tempfile::NamedTempFile::new().unwrap();
        let script = "echo CC error.o; echo 'a.c:1: error: no' >&2; seq 100; exit 3";
        let err = run(Command::new("sh").args(["-c", script]), "it", log.path()).unwrap_err();
        let err = err.to_string();
        assert!(err.starts_with("it failed (exit status: 3):\na.c:1: error: no\n1\n"));
        assert!(err.ends_with(&format!("\n11\nThe log is {}", log.path().display())));
        let logged = std::fs::read_to_string(log.path()).unwrap();
        assert!(logged.ends_with("\n100\n"));
    }
}
