// SPDX-License-Identifier: GPL-2.0

//! What runs in one guest: workloads between markers. What watches the markers is not its concern.

use std::collections::BTreeMap;

use anyhow::Result;

use super::driver::DRIVER;
use super::setup::Setup;
use super::workload::{Work, Workload};
use crate::build::Kernel;
use crate::guest::{Guest, Output, Policy, SESSION_FAILED};
use crate::results::Row;

/// How long a kernel goes on with the work that it put off at boot. That matters to a
/// distribution's kernel, and to an application, whose samples include idle time.
const SETTLE_SECONDS: u32 = 30;

/// With no policy its hooks still run, at the same cost.
const REFUSE_SELINUX: &str = "if grep -q selinuxfs /proc/filesystems; then
    echo 'SELinux cannot be turned off without CONFIG_SECURITY_SELINUX_BOOTPARAM' >&2
    exit 2
fi
";

/// Workloads that share a boot.
pub struct Job<'a> {
    /// One or more, in the order in which they run.
    pub workloads: Vec<&'a Workload>,
    pub cpus: u32,
    setup: Setup,
}

impl<'a> Job<'a> {
    /// Divides `workloads` among as few boots as they allow.
    pub fn plan(workloads: &'a [Workload], setup: Setup) -> Vec<Self> {
        let mut boots = BTreeMap::<_, Vec<_>>::new();
        for it in workloads {
            let alone = it.alone.then_some(&it.name);
            let kernel = (it.selinux, &it.policy, &it.append);
            let guest = (it.cpus.max(setup.cpus), kernel, alone, it.operations_file);
            boots.entry(guest).or_default().push(it);
        }
        let jobs = boots.into_iter().map(|((cpus, ..), workloads)| Self {
            workloads,
            cpus,
            setup,
        });
        jobs.collect()
    }

    /// The guest that runs the workloads and then `epilogue`, a script that may load the module.
    pub fn guest(&self, kernel: &Kernel, epilogue: Option<&str>) -> Result<Guest> {
        let (first, all) = (self.workloads[0], || self.workloads.iter());
        let mut guest = Guest::new(kernel)
            .module(first.is_own() || epilogue.is_some())
            .selinux(first.selinux)
            .policy(first.policy.clone())
            .session(first.session.clone())
            .mitigations(self.setup.mitigations)
            .cpus(self.cpus)
            .memory(all().map(|w| w.memory.into()).fold(0, u64::max))
            .programs(&Vec::from_iter(all().flat_map(|w| w.programs())))
            .timeout(all().map(|w| w.timeout).sum())
            .put_as(DRIVER, first.driver()?)
            .script(self.script() + epilogue.unwrap_or_default());
        if self.cpus > 1 {
            // An idle CPU that polled would do so for the whole of its turn.
            guest = guest.cmdline("cpuidle.off=1");
        }
        guest = first.append.iter().fold(guest, Guest::cmdline);
        match first.work {
            Work::App(app, _) => app.install(guest, kernel),
            _ => Ok(guest),
        }
    }

    /// Adds what this guest was like to the row of one of its workloads.
    pub fn describe(&self, kernel: &Kernel, workload: &Workload, row: Row) -> Row {
        let selinux = workload.selinux && kernel.enabled("SECURITY_SELINUX");
        let mut row = row.with("selinux", selinux).with("cpus", self.cpus);
        if selinux {
            row = row.with("policy", workload.policy.to_string());
        }
        if let Some(user) = workload.processes {
            let threads = self.setup.kernel_threads();
            row = row.with("processes", user + threads);
            row = row.with("kernel_threads", threads);
        }
        row
    }

    fn script(&self) -> String {
        let (first, threads) = (self.workloads[0], self.setup.kernel_threads());
        let mut script = String::new();
        if matches!(first.work, Work::Path(_) | Work::Program(..)) {
            // Writing straight to the terminals ends the two processes that relay the output.
            script += "exec >/dev/hvc1 2>/dev/hvc2\n";
        }
        if !first.selinux {
            script += REFUSE_SELINUX;
        }
        if self.setup.other_config || matches!(first.work, Work::App(..)) {
            script += &format!("sleep {SETTLE_SECONDS}\n");
        }
        script.extend(self.workloads.iter().map(|w| w.script(threads)));
        script
    }

    /// Fails unless all went well in the guest. Returns what it printed, and what SELinux denied.
    pub fn judge(&self, output: Output) -> Result<String> {
        let first = self.workloads[0];
        let denials = output.denials().into_iter().map(|line| line + "\n");
        let mut errors = String::from_utf8_lossy(&output.stderr).into_owned();
        errors.extend(denials);
        let output = match (output.status, &first.work) {
            (2, Work::Path(_) | Work::Program(..)) | (SESSION_FAILED, Work::Command(_)) => {
                refuse!("{}", errors.trim())
            }
            (126 | 127, Work::Command(_)) => {
                refuse!(
                    "the guest cannot run the command ({}); --put adds a script or a ppc64le \
                     program, and --package one of Debian's",
                    (output.text() + &errors).trim()
                )
            }
            _ => output.success()?,
        };
        if let (Work::App(app, _), Policy::Debian) = (&first.work, &first.policy) {
            app.check_domain(&errors)?;
        }
        Ok(output.text() + &errors)
    }
}
