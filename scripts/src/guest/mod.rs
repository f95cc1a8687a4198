// SPDX-License-Identifier: GPL-2.0

//! Boots a kernel under QEMU and runs a job in it.

mod console;
mod elf;
mod image;
mod monitor;
mod options;
mod outcome;
mod packages;
mod policy;
mod programs;
mod qemu;
mod session;
mod stepping;
mod system;
mod tap;
mod watch;

use std::{
    ffi::{OsStr, OsString},
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::Result;
use derive_setters::Setters;

pub use options::{PolicyArgs, SessionArgs};
pub use outcome::{Failure, Output};
pub use packages::Packages;
pub use policy::{debian_policy, lab_policy_with, Policy};
pub use programs::{PACKAGES, PROGRAMS};
pub use qemu::{escape, Hardware, Mitigations};
pub use session::{Sched, Session, SESSION_FAILED};

use crate::{build::Kernel, host};

/// How long a guest may run, unless it is told otherwise.
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum Machine {
    /// An LPAR under a hypervisor
    #[default]
    Pseries,
    /// Bare metal under OPAL; output arrives only when the job ends
    Powernv,
}

#[derive(Clone)]
enum Content {
    Host(PathBuf),
    Bytes(Vec<u8>),
    Directory,
}

/// Follows a running guest from the host.
pub trait Observer: Send + Sync {
    /// Is called many times a second with QEMU's process id and the new lines of the job's
    /// standard output. True cuts the power, and the status is then 0.
    fn poll(&self, qemu: u32, lines: &[String]) -> Result<bool>;
}

/// One boot: the machine, the files in it, and the job.
#[derive(Clone, Default, Setters)]
#[setters(generate = false)]
pub struct Guest {
    kernel: Kernel,
    second_kernel: Option<Kernel>,

    job: Vec<u8>,
    init: Option<PathBuf>,
    files: Vec<(PathBuf, Content)>,
    /// Lists of packages, and the programs to take from each.
    programs: Vec<(Vec<String>, Vec<String>)>,
    /// Whether to provide `/preempt_bench.ko`, and `/steal_policy.ko` if the kernel can load it.
    /// Neither is loaded for the job.
    #[setters(generate)]
    module: bool,
    #[setters(generate)]
    selinux: bool,
    #[setters(generate)]
    policy: Policy,
    session: Session,
    #[setters(generate)]
    hardware: Hardware,
    #[setters(generate)]
    timeout: Duration,
    expected: Vec<String>,
    triggers: Vec<(String, watch::Action)>,
    observer: Option<Arc<dyn Observer>>,
    stream: bool,
}

fn strings(items: &[impl AsRef<str>]) -> Vec<String> {
    items.iter().map(|item| item.as_ref().to_owned()).collect()
}

impl Guest {
    /// One POWER10 CPU on pseries, with SELinux enforcing if the kernel has it.
    pub fn new(kernel: &Kernel) -> Self {
        Self {
            kernel: kernel.clone(),
            module: true,
            selinux: true,
            timeout: DEFAULT_TIMEOUT,
            ..Self::default()
        }
    }

    /// Boots the guest. A panic, a warning or a hang is an error that holds a [`Failure`].
    pub fn run(self) -> Result<Output> {
        watch::run(&self)
    }

    /// Boots the guest, whose job must succeed, and returns its standard output.
    pub fn printed(self) -> Result<String> {
        Ok(self.run()?.success()?.text())
    }

    /// Stands for the kernel, the machine and every file in it.
    pub fn key(&self) -> Result<host::Key> {
        let key = host::Key::new().add(&self.kernel.key);
        let machine = format!("{:?} {}", self.hardware, self.selinux);
        let key = key.add_all(self.kernel.parameters()).add(machine);
        Ok(key.add(system::build(self)?.0))
    }

    /// Sets the job to a shell script, which runs in `/work`.
    pub fn script(mut self, script: impl AsRef<str>) -> Self {
        self.job = script.as_ref().into();
        self
    }

    /// Sets the job to one command, whose arguments arrive exactly as given.
    pub fn command(mut self, argv: &[impl AsRef<OsStr>]) -> Self {
        self.job = exec_line(argv);
        self
    }

    /// Copies a file or directory into `/work`.
    pub fn put(self, path: impl AsRef<Path>) -> Self {
        let name = image::name_in_guest(path.as_ref());
        self.put_as(name, path)
    }

    /// Copies a file or directory to `name`, which is absolute or relative to `/work`.
    pub fn put_as(mut self, name: impl AsRef<Path>, path: impl AsRef<Path>) -> Self {
        let content = Content::Host(path.as_ref().into());
        self.files.push((name.as_ref().into(), content));
        self
    }

    /// Creates an executable file.
    pub fn file(mut self, name: impl AsRef<Path>, data: impl Into<Vec<u8>>) -> Self {
        self.files
            .push((name.as_ref().into(), Content::Bytes(data.into())));
        self
    }

    /// Adds programs from [`PACKAGES`], with their libraries.
    pub fn programs(self, programs: &[&str]) -> Self {
        self.programs_from(&PACKAGES, programs)
    }

    /// Adds programs from other ppc64el packages, with their libraries.
    pub fn programs_from(mut self, packages: &[&str], programs: &[&str]) -> Self {
        self.programs.push((strings(packages), strings(programs)));
        self
    }

    /// Sets what happens before and after the job.
    pub fn session(mut self, session: Session) -> Self {
        if session.sched.is_some() {
            self = self.programs_from(&["util-linux"], &["chrt"]);
        }
        self = session.put.iter().fold(self, Self::put);
        Self { session, ..self }
    }

    /// Creates an empty directory. Like every file that a guest starts with, it gets the label
    /// that the policy has for it.
    pub fn directory(mut self, name: impl AsRef<Path>) -> Self {
        self.files.push((name.as_ref().into(), Content::Directory));
        self
    }

    /// Replaces the lab's `/init` and all that comes with it. Only the console carries output,
    /// and the status is 0 if the guest powers off.
    pub fn init(mut self, path: impl AsRef<Path>) -> Self {
        self.init = Some(path.as_ref().into());
        self
    }

    /// Provides a second kernel, which `lab-kexec` starts and `lab-kexec -p` loads as the crash
    /// kernel. The job runs again there, with `LAB_BOOT=2`.
    pub fn kexec(mut self, kernel: &Kernel) -> Self {
        self.second_kernel = Some(kernel.clone());
        self.programs(&["kexec"])
            .memory(1024)
            .cmdline("crashkernel=384M")
    }

    pub fn hash_mmu(self) -> Self {
        self.cmdline("disable_radix")
    }

    /// Adds to the kernel's command line.
    pub fn cmdline(mut self, words: impl Into<String>) -> Self {
        self.hardware.cmdline.push(words.into());
        self
    }

    /// Makes a nanosecond one instruction, and a run on one CPU repeatable.
    pub fn icount(mut self) -> Self {
        self.hardware.icount = true;
        self
    }

    /// Like [`Self::icount`], but an instruction takes two nanoseconds. That is more than a tick of
    /// the timebase, so a timer can expire at any instruction and not only at every other one.
    pub fn precise_timers(mut self) -> Self {
        self.hardware.icount_shift = 1;
        self.icount()
    }

    /// Attaches a raw image as `/dev/vda`.
    pub fn disk(mut self, image: impl AsRef<Path>) -> Self {
        self.hardware.disk = Some(image.as_ref().into());
        self
    }

    /// Has the firmware boot what the disk holds, in place of the kernel and the job. Only the
    /// console carries output, and the status is 0 if the guest powers off or restarts.
    pub fn boot_from_disk(mut self) -> Self {
        self.hardware.boot_from_disk = true;
        self
    }

    /// Loads a TCG plugin. `options` is empty or has the form `a=b,c=d`.
    pub fn plugin(self, path: impl AsRef<Path>, options: impl AsRef<str>) -> Self {
        let value = format!("file={},{}", escape(path.as_ref()), options.as_ref());
        self.qemu_args(&["-plugin", value.trim_end_matches(',')])
    }

    pub fn qemu_args(mut self, args: &[impl AsRef<OsStr>]) -> Self {
        self.hardware.extra.extend(args.iter().map(OsString::from));
        self
    }

    /// Gives QEMU's monitor a command, once, when a line of the console or of the job's standard
    /// output holds `text`. One line sets off one command. The run fails if QEMU refuses it, or if
    /// the line never comes.
    pub fn on_console(mut self, text: impl Into<String>, command: impl Into<String>) -> Self {
        self.triggers
            .push((text.into(), watch::Action::Monitor(command.into())));
        self
    }

    /// Lets an interrupt arrive between any two instructions, once a line holds `text`. To boot
    /// in that way would take minutes. The run fails unless QEMU shows that it did so.
    pub fn single_step_from(mut self, text: impl Into<String>) -> Self {
        self.triggers.push((text.into(), watch::Action::Step));
        self
    }

    /// Cuts the power when a line holds `text`. The status is then 0.
    pub fn stop_on(mut self, text: impl Into<String>) -> Self {
        self.triggers.push((text.into(), watch::Action::Stop));
        self
    }

    pub fn observer(mut self, observer: Arc<dyn Observer>) -> Self {
        self.observer = Some(observer);
        self
    }

    /// Excuses the warnings and panics whose console line matches a regular expression. If such
    /// a panic ends the guest, the status is 255.
    pub fn expect(mut self, pattern: impl Into<String>) -> Self {
        self.expected.push(pattern.into());
        self
    }

    /// Copies the job's output to the lab's own as it comes.
    pub fn stream(mut self) -> Self {
        self.stream = true;
        self
    }
}

/// Quotes every word, since even a plain one may be a keyword or an assignment.
fn exec_line(argv: &[impl AsRef<OsStr>]) -> Vec<u8> {
    let mut line = b"exec".to_vec();
    for word in argv {
        let parts: Vec<_> = word.as_ref().as_bytes().split(|&b| b == b'\'').collect();
        line.extend([&b" '"[..], &parts.join(&b"'\\''"[..]), b"'"].concat());
    }
    line
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shell_gets_the_arguments_back() {
        let words = ["printf", "[%s]", "", "a b", "it's", "$HOME", "*", "\\\n;`"];
        let line = exec_line(&words);
        let mut sh = std::process::Command::new("sh");
        let printed = crate::host::output(sh.arg("-c").arg(OsStr::from_bytes(&line)));
        assert_eq!(printed.unwrap(), "[][a b][it's][$HOME][*][\\\n;`]");
    }
}
