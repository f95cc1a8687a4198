// SPDX-License-Identifier: GPL-2.0

//! Runs QEMU and follows it to the end.

use std::{
    fs::File,
    io::{self, Write},
    os::{fd::OwnedFd, unix::fs::FileExt},
    path::PathBuf,
    process::{Child, Command, ExitStatus},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};

use super::{
    console::{Console, Trouble},
    monitor::Monitor,
    outcome::last_lines,
    qemu::Wiring,
    stepping::{self, Translated},
    system,
    tap::Tap,
    Guest, Output,
};
use crate::host;

const POLL: Duration = Duration::from_millis(25);
/// How long a guest in trouble may go on, to finish its report.
const GRACE: Duration = Duration::from_secs(5);
/// What a file wastes of the guest's memory, on average.
const HALF_A_PAGE: usize = 32 << 10;
const OUTPUT_LIMIT_MIB: usize = 256;

#[derive(Clone)]
pub enum Action {
    Monitor(String),
    Step,
    Stop,
}

/// Ends QEMU on every way out. The kernel does so if the lab itself is killed.
struct Qemu {
    process: Child,
    monitor: Monitor,
}

impl Qemu {
    /// Starts QEMU, whose machine waits for the monitor.
    fn spawn(mut command: Command) -> Result<Self> {
        let (monitor, socket) = Monitor::pair()?;
        command.stdin(OwnedFd::from(socket.try_clone()?));
        command.stdout(OwnedFd::from(socket));
        host::die_with_parent(&mut command, libc::SIGKILL);
        let process = command.spawn().context("cannot run QEMU")?;
        Ok(Self { process, monitor })
    }

    /// Returns how QEMU ended, if it has or is about to.
    fn last_status(&mut self) -> Result<Option<ExitStatus>> {
        let start = Instant::now();
        while self.process.try_wait()?.is_none() && start.elapsed() < GRACE {
            thread::sleep(POLL);
        }
        Ok(self.process.try_wait()?)
    }
}

impl Drop for Qemu {
    fn drop(&mut self) {
        // Both fail only if it has gone already.
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// Why the watch ended.
enum End {
    /// The guest powered off or restarted.
    Off,
    Stopped,
    /// Nobody reads the streamed output any more.
    Unread,
    /// With the words that follow "the guest".
    Failed(String),
}

struct Watch<'a> {
    guest: &'a Guest,
    console: Console,
    /// The console, then the job's standard output and error.
    taps: [Tap; 3],
    triggers: Vec<(String, Action)>,
    stepping_since: Option<Translated>,
    single_steps: u64,
}

pub fn run(guest: &Guest) -> Result<Output> {
    let mut hardware = guest.hardware.clone();
    hardware.check()?;
    hardware.check_kernel(&guest.kernel.name, &guest.kernel.config)?;
    hardware.cmdline.splice(..0, guest.kernel.parameters());
    if !guest.selinux {
        // Without a policy the hooks would still run.
        hardware.cmdline.push("selinux=0".to_owned());
    }
    let initrd = Tap::unnamed()?;
    let mut initrd_bytes = 0;
    if !hardware.boot_from_disk {
        let (archive, files) = system::build(guest)?;
        initrd.file.write_all_at(&archive, 0)?;
        initrd_bytes = (archive.len() + files * HALF_A_PAGE) as u64;
    }
    let sent = (!guest.session.get.is_empty())
        .then(Tap::unnamed)
        .transpose()?;

    let log = host::log_path(&format!("guest-{:.40}", guest.kernel.name))?;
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
        stepping_since: None,
        single_steps: 0,
    };
    let taps = Vec::from_iter(watch.taps[1..].iter().chain(&sent).map(Tap::path));
    let terminals = [&log].into_iter().chain(&taps).map(PathBuf::as_path);
    let mut command = hardware.command(&Wiring {
        vmlinux: &guest.kernel.vmlinux,
        initrd: &initrd.path(),
        initrd_bytes,
        terminals: &Vec::from_iter(terminals),
    })?;
    let args = Vec::from_iter(command.get_args().map(|arg| arg.to_string_lossy())).join(" ");
    let mut messages = Tap::unnamed()?;
    command.stderr(File::create(messages.path())?);
    let end = watch.follow(Qemu::spawn(command)?)?;

    messages.read()?;
    let mut messages = messages.lines(true);
    messages.retain(|line| !line.contains("TCG doesn't support requested feature"));
    let said = messages.join("\n");
    writeln!(log_file, "\n$ qemu-system-ppc64 {args}\n{said}")?;
    let output = watch.judge(end, &said, log)?;
    if let Some(sent) = sent.filter(|sent| sent.file.metadata().is_ok_and(|it| it.len() > 0)) {
        guest.session.receive(&guest.kernel.name, &sent.path())?;
    }
    Ok(output)
}

impl Watch<'_> {
    fn follow(&mut self, mut qemu: Qemu) -> Result<End> {
        if let Err(cause) = qemu.monitor.start() {
            let why = match qemu.last_status()? {
                Some(status) => format!("QEMU ended ({status})"),
                None => format!("{cause:#}"),
            };
            return Ok(End::Failed(format!("did not start, because {why}")));
        }
        let guest = self.guest;
        let what = format!("running a guest on {}", guest.kernel.name);
        let mut progress = (!guest.stream).then(|| host::Progress::new(&what));
        let start = Instant::now();
        let mut limit = guest.timeout;
        loop {
            let end = self.has_ended(&mut qemu)?;
            if !self.read_streams()? {
                return Ok(End::Unread);
            }
            if let Some(end) = self.read_lines(&mut qemu, end.is_some())?.or(end) {
                return Ok(end);
            }
            if self.console.trouble.is_some() {
                limit = limit.min(start.elapsed() + GRACE);
            }
            if start.elapsed() > limit {
                let seconds = guest.timeout.as_secs();
                return Ok(End::Failed(format!("did not finish in {seconds} s")));
            }
            if (self.taps.iter()).any(|tap| tap.data.len() > OUTPUT_LIMIT_MIB << 20) {
                let what = format!("printed more than {OUTPUT_LIMIT_MIB} MiB");
                return Ok(End::Failed(what));
            }
            if let Some(progress) = &mut progress {
                progress.update("");
            }
            thread::sleep(POLL);
        }
    }

    /// QEMU's exit status alone is not enough: it is 0 after SIGTERM too.
    fn has_ended(&mut self, qemu: &mut Qemu) -> Result<Option<End>> {
        let exit = qemu.process.try_wait()?;
        let by_guest = (qemu.monitor.shutdown()?).map(|reason| reason.starts_with("guest-"));
        if let Some(start) = self.stepping_since.take_if(|_| by_guest == Some(true)) {
            let steps = stepping::end(&mut qemu.monitor, start);
            return Ok(Some(steps.map_or_else(lost_control, |steps| {
                self.single_steps = steps;
                End::Off
            })));
        }
        Ok(exit.map(|status| match by_guest {
            Some(true) if status.success() => End::Off,
            Some(false) => End::Failed("was shut down from the host".to_owned()),
            _ => End::Failed(format!("was lost, because QEMU ended ({status})")),
        }))
    }

    /// Reads what is new, and returns false if it cannot be passed on.
    fn read_streams(&mut self) -> Result<bool> {
        let [console, out, err] = &mut self.taps;
        console.read()?;
        let (out, err) = (out.read()?, err.read()?);
        Ok(!self.guest.stream || pass_on(out, err)?)
    }

    /// Shows the new lines to the console, the observer and the triggers.
    fn read_lines(&mut self, qemu: &mut Qemu, ended: bool) -> Result<Option<End>> {
        let observer = self.guest.observer.as_ref();
        let mut lines = self.taps[0].lines(ended);
        lines.iter().for_each(|line| self.console.push(line));
        if ended || (self.triggers.is_empty() && observer.is_none()) {
            return Ok(None);
        }
        let printed = self.taps[1].lines(false);
        if let Some(observer) = observer {
            if observer.poll(qemu.process.id(), &printed)? {
                return Ok(Some(End::Stopped));
            }
        }
        lines.extend(printed);
        for line in &lines {
            let set_off = (self.triggers.iter()).position(|(text, _)| line.contains(text));
            let done = match set_off.map(|index| self.triggers.remove(index).1) {
                Some(Action::Stop) => return Ok(Some(End::Stopped)),
                Some(Action::Monitor(command)) => qemu.monitor.order(&command),
                Some(Action::Step) => stepping::begin(&mut qemu.monitor)
                    .map(|start| self.stepping_since = Some(start)),
                None => Ok(()),
            };
            if let Err(cause) = done {
                return Ok(Some(lost_control(cause)));
            }
        }
        Ok(None)
    }

    fn judge(self, end: End, messages: &str, log: PathBuf) -> Result<Output> {
        let (guest, console) = (self.guest, self.console);
        let [_, stdout, stderr] = self.taps.map(|tap| tap.data);
        let [late_stdout, late_stderr] = &console.streams;
        if guest.stream {
            pass_on(late_stdout, late_stderr)?;
        }
        let output = Output {
            stdout: [&stdout[..], late_stdout].concat(),
            stderr: [&stderr[..], late_stderr].concat(),
            status: 0,
            console: console.lines.join("\n") + "\n",
            log,
            single_steps: self.single_steps,
        };
        let mut unused = self.triggers.iter();
        let unused = unused.find(|(_, action)| !matches!(action, Action::Stop));
        let has_job = guest.init.is_none() && !guest.hardware.boot_from_disk;
        let status = match (end, unused) {
            (End::Failed(what), _) => Err(what),
            (End::Unread, _) => Ok(128 + libc::SIGPIPE),
            (_, Some((text, _))) => Err(format!("ended with the monitor waiting for {text:?}")),
            (End::Stopped, _) => Ok(0),
            (End::Off, _) => (console.status)
                .or(console.panicked_as_expected().then_some(255))
                .or((!has_job).then_some(0))
                .ok_or_else(|| "ended before its job did".to_owned()),
        };
        let (what, lines) = match (console.trouble, status) {
            (None, Ok(status)) => return Ok(Output { status, ..output }),
            (None, Err(what)) => {
                let lines = [last_lines(&output.console), last_lines(messages)];
                (what, lines.concat())
            }
            (Some((trouble, first)), _) => {
                let what = match trouble {
                    Trouble::Panic => "crashed",
                    Trouble::Warning => "warned",
                    Trouble::Died => "could not run its job",
                };
                (what.to_owned(), console.excerpt(first))
            }
        };
        let headline = format!("the guest on {} {what}", guest.kernel.name);
        Err(output.failure(&headline, &lines))
    }
}

fn lost_control(cause: anyhow::Error) -> End {
    End::Failed(format!("did not run as was asked, because {cause:#}"))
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
