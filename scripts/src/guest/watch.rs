// SPDX-License-Identifier: GPL-2.0

//! Runs QEMU and follows it to the end.

use std::{
    fs::File,
    io::{self, Read, Write},
    os::{fd::AsRawFd, unix::fs::FileExt},
    path::PathBuf,
    process::{Child, Stdio},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};

use super::{
    console::Console, image, outcome::last_lines, qemu::Wiring, Failure, FailureKind, Guest, Output,
};
use crate::host;

const POLL: Duration = Duration::from_millis(25);
/// How long a guest in trouble may go on, to finish its report.
const GRACE: Duration = Duration::from_secs(5);
const OUTPUT_LIMIT_MIB: usize = 256;

#[derive(Clone)]
pub enum Action {
    Monitor(String),
    Stop,
}

/// A file that QEMU writes and the lab follows.
struct Tap {
    file: File,
    data: Vec<u8>,
    /// How much of `data` has been handed out as lines.
    split: usize,
}

impl Tap {
    fn new(file: File) -> Self {
        Self {
            file,
            data: Vec::new(),
            split: 0,
        }
    }

    /// The file has no name, so nothing is left behind if the lab is killed.
    fn unnamed() -> Result<Self> {
        Ok(Self::new(tempfile::tempfile_in(host::cache()?)?))
    }

    fn path(&self) -> PathBuf {
        format!("/proc/{}/fd/{}", std::process::id(), self.file.as_raw_fd()).into()
    }

    /// Returns the bytes that are new.
    fn read(&mut self) -> io::Result<&[u8]> {
        let old = self.data.len();
        self.file.read_to_end(&mut self.data)?;
        Ok(&self.data[old..])
    }

    /// Returns the lines that are new, and at the `end` an unfinished one too.
    fn lines(&mut self, end: bool) -> Vec<String> {
        let rest = &self.data[self.split..];
        let whole = rest
            .iter()
            .rposition(|&b| b == b'\n')
            .map_or(0, |at| at + 1);
        let taken = if end { rest } else { &rest[..whole] };
        self.split += taken.len();
        String::from_utf8_lossy(taken)
            .lines()
            .map(String::from)
            .collect()
    }
}

/// Ends QEMU on every way out. The kernel does so if the lab itself is killed.
struct Qemu(Child);

impl Drop for Qemu {
    fn drop(&mut self) {
        // Both fail only if it has gone already.
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Why the watch ended.
enum End {
    Exited {
        cleanly: bool,
    },
    Stopped,
    /// Nobody reads the streamed output any more.
    Unread,
    Flooded,
    TimeUp,
}

struct Watch<'a> {
    guest: &'a Guest,
    console: Console,
    /// The console, then the job's standard output and error.
    taps: [Tap; 3],
    triggers: Vec<(String, Action)>,
}

pub fn run(guest: &Guest) -> Result<Output> {
    let mut hardware = guest.hardware.clone();
    hardware.check()?;
    hardware.check_kernel(&guest.kernel.name, &guest.kernel.config)?;
    if !guest.selinux {
        // Without a policy the hooks would still run.
        hardware.cmdline.push("selinux=0".to_owned());
    }
    let initrd = Tap::unnamed()?;
    let image = image::build(guest)?;
    initrd.file.write_all_at(&image, 0)?;

    let log = host::log_path(&format!("guest-{}", guest.kernel.name))?;
    let mut log_file = File::options().append(true).create(true).open(&log)?;
    let mut watch = Watch {
        guest,
        console: Console::new(&guest.expected)?,
        taps: [
            Tap::new(File::open(&log)?),
            Tap::unnamed()?,
            Tap::unnamed()?,
        ],
        triggers: guest.triggers.clone(),
    };
    let mut command = hardware.command(&Wiring {
        vmlinux: &guest.kernel.vmlinux,
        initrd: &initrd.path(),
        initrd_bytes: image.len() as u64,
        terminals: [&log, &watch.taps[1].path(), &watch.taps[2].path()],
    })?;
    drop(image);

    let mut messages = Tap::unnamed()?;
    command.stdin(Stdio::piped()).stdout(Stdio::null());
    command.stderr(File::create(messages.path())?);
    host::die_with_parent(&mut command, libc::SIGKILL);
    let end = watch.follow(Qemu(command.spawn().context("cannot run QEMU")?))?;

    messages.read()?;
    let mut messages = messages.lines(true);
    messages.retain(|line| !line.contains("TCG doesn't support requested feature"));
    let args: Vec<_> = command
        .get_args()
        .map(|arg| arg.to_string_lossy())
        .collect();
    let (args, said) = (args.join(" "), messages.join("\n"));
    writeln!(log_file, "\n$ qemu-system-ppc64 {args}\n{said}")?;
    watch.judge(&end, &messages, log)
}

impl Watch<'_> {
    fn follow(&mut self, mut qemu: Qemu) -> Result<End> {
        let guest = self.guest;
        let what = format!("running a guest on {}", guest.kernel.name);
        let mut progress = (!guest.stream).then(|| host::Progress::new(&what));
        let start = Instant::now();
        let mut limit = guest.timeout;
        loop {
            let exit = qemu.0.try_wait()?;
            if !self.read_streams()? {
                return Ok(End::Unread);
            }
            let mut lines = self.taps[0].lines(exit.is_some());
            lines.iter().for_each(|line| self.console.push(line));
            if !self.triggers.is_empty() || guest.observer.is_some() {
                let printed = self.taps[1].lines(exit.is_some());
                if let Some(observer) = guest.observer.as_ref().filter(|_| exit.is_none()) {
                    if observer.poll(qemu.0.id(), &printed)?.is_break() {
                        return Ok(End::Stopped);
                    }
                }
                lines.extend(printed);
            }
            for line in &lines {
                let set_off = self
                    .triggers
                    .iter()
                    .position(|(text, _)| line.contains(text));
                match set_off.map(|index| self.triggers.remove(index).1) {
                    Some(Action::Stop) => return Ok(End::Stopped),
                    Some(Action::Monitor(command)) => {
                        // If QEMU has gone, the next round says why.
                        let _ = qemu
                            .0
                            .stdin
                            .as_mut()
                            .map(|pipe| writeln!(pipe, "{command}"));
                    }
                    None => {}
                }
            }

            if let Some(status) = exit {
                let cleanly = status.success();
                return Ok(End::Exited { cleanly });
            }
            if self.console.trouble.is_some() {
                limit = limit.min(start.elapsed() + GRACE);
            }
            if start.elapsed() > limit {
                return Ok(End::TimeUp);
            }
            if self
                .taps
                .iter()
                .any(|tap| tap.data.len() > OUTPUT_LIMIT_MIB << 20)
            {
                return Ok(End::Flooded);
            }
            if let Some(progress) = &mut progress {
                progress.update("");
            }
            thread::sleep(POLL);
        }
    }

    /// Reads what is new, and returns false if it cannot be passed on.
    fn read_streams(&mut self) -> Result<bool> {
        let [console, out, err] = &mut self.taps;
        console.read()?;
        let (out, err) = (out.read()?, err.read()?);
        Ok(!self.guest.stream || pass_on(out, err)?)
    }

    fn judge(self, end: &End, messages: &[String], log: PathBuf) -> Result<Output> {
        let Self {
            guest,
            console,
            taps,
            ..
        } = self;
        let [_, stdout, stderr] = taps.map(|tap| tap.data);
        let [late_stdout, late_stderr] = &console.streams;
        if guest.stream {
            pass_on(late_stdout, late_stderr)?;
        }
        let mut output = Output {
            stdout: [&stdout[..], late_stdout].concat(),
            stderr: [&stderr[..], late_stderr].concat(),
            status: -1,
            console: console.lines.join("\n") + "\n",
            log,
        };
        let status = match end {
            End::Stopped => Some(0),
            End::Unread => Some(128 + libc::SIGPIPE),
            End::Exited { cleanly: true } => console
                .status
                .or(console.panicked_as_expected().then_some(255))
                .or(guest.init.is_some().then_some(0)),
            _ => None,
        };
        output.status = status.unwrap_or(-1);

        let (kind, what) = match (console.trouble, end) {
            (None, _) if status.is_some() => return Ok(output),
            (Some((kind @ FailureKind::Panic, _)), _) => (kind, "crashed".to_owned()),
            (Some((kind @ FailureKind::Warning, _)), _) => (kind, "warned".to_owned()),
            (Some((kind, _)), _) => (kind, "could not run its job".to_owned()),
            (None, End::TimeUp) => (
                FailureKind::Timeout,
                format!("did not finish in {} s", guest.timeout.as_secs()),
            ),
            (None, End::Flooded) => (
                FailureKind::Died,
                format!("printed more than {OUTPUT_LIMIT_MIB} MiB"),
            ),
            (None, _) => (FailureKind::Died, "ended before its job did".to_owned()),
        };
        let lines = match console.trouble {
            Some((_, first)) => console.excerpt(first),
            None => [
                last_lines(&output.console),
                last_lines(&messages.join("\n")),
            ]
            .concat(),
        };
        let headline = format!("the guest on {} {what}", guest.kernel.name);
        Err(Failure {
            kind,
            lines,
            output,
            headline,
        }
        .into())
    }
}

/// Writes to the lab's own streams, and returns false if a reader has gone.
fn pass_on(out: &[u8], err: &[u8]) -> io::Result<bool> {
    let written = io::stdout()
        .write_all(out)
        .and_then(|()| io::stdout().flush());
    match written.and_then(|()| io::stderr().write_all(err)) {
        Err(err) if err.kind() == io::ErrorKind::BrokenPipe => Ok(false),
        other => other.map(|()| true),
    }
}
