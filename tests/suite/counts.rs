// SPDX-License-Identifier: GPL-2.0

//! One generous guard for each headline of `Documentation/results.md`, so that a lost gain fails.

use std::process::Command;

use anyhow::{ensure, Context, Result};

use super::{
    commands::lab,
    Case, Cx,
    Part::{self, Extra, Full, Quick},
};
use crate::{
    build::Spec,
    host,
    results::{Results, Row},
};

/// Workloads, the row that sums them up, and the most that `tuned` may take of `lts` there.
const HEADLINES: [(Part, &str, &str, f64); 3] = [
    (Quick, "signals", "stress-ng", 0.72),
    (Quick, "paths", "geomean", 0.88),
    (Full, "apps", "nginx", 0.90),
];

/// A function of each defence that `distro` has on a socket's path, on `lts` and on `tuned`.
const DEFENCES: [[&str; 2]; 3] = [
    ["__check_object_size"; 2],
    ["avc_has_perm", "avc_file_has_perm"],
    ["bpf_lsm_socket_sendmsg"; 2],
];

/// A case that needs `tuned` and `other`, both in one flavour.
fn beside(
    (part, name): (Part, String),
    (other, flavor): (&str, &str),
    check: impl Fn(&Cx) -> Result<()> + Send + Sync + 'static,
) -> Case {
    let specs = [other, "tuned"].map(|name| Spec::new(name).flavor(flavor));
    (specs.into_iter()).fold(
        Case::new(part, format!("count/{name}"), check),
        Case::kernel,
    )
}

pub fn cases() -> Result<Vec<Case>> {
    let mut cases = vec![
        beside((Quick, "run".into()), ("stock", "base"), main_table),
        beside((Extra, "defences".into()), ("lts", "distro"), defences),
    ];
    for (part, workloads, row, most) in HEADLINES {
        let base = ((part, workloads.to_owned()), "base");
        for (name, flavor) in [base, ((Extra, format!("{workloads}-distro")), "distro")] {
            cases.push(beside(name, ("lts", flavor), move |_| {
                let command = ["cost", "--flavor", flavor, "--workload", workloads];
                Counted::by(&command, "lts")?.ratio_at_most(row, most)
            }));
        }
    }
    Ok(cases)
}

/// What a command of the lab counted on `tuned` and on one other kernel.
struct Counted {
    rows: Vec<Row>,
    base: &'static str,
}

impl Counted {
    fn by(command: &[&str], base: &'static str) -> Result<Self> {
        let kernels = ["--kernel", base, "--kernel", "tuned", "--format", "json"];
        Self::of(lab().args(command).args(kernels), base)
    }

    fn of(command: &mut Command, base: &'static str) -> Result<Self> {
        let json = host::output(command)?;
        let rows = serde_json::from_str::<Results>(&json)?.results;
        Ok(Self { rows, base })
    }

    fn row(&self, kernel: &str, name: &str) -> Result<&Row> {
        let row = (self.rows.iter()).find(|row| row.kernel == kernel && row.name == name);
        row.with_context(|| format!("{kernel} has no {name}"))
    }

    fn ratio_at_most(&self, name: &str, most: f64) -> Result<()> {
        let ratio = self.row("tuned", name)?.value / self.row(self.base, name)?.value;
        ensure!(
            ratio > 0.0 && ratio <= most,
            "{name} takes {ratio:.3} of {}, and may take {most}",
            self.base
        );
        Ok(())
    }
}

fn main_table(cx: &Cx) -> Result<()> {
    let run = || Counted::by(&["run"], "stock");
    let (first, second) = (run()?, run()?);
    ensure!(first.rows == second.rows, "two runs differ");
    for name in ["preempt", "rcu", "spinlock", "irq", "bh", "kill"] {
        cx.check(name, first.ratio_at_most(name, 0.9));
    }
    let call = first.row("tuned", "syscall")?;
    for key in ["sync", "larx", "mtmsrd"] {
        ensure!(call.event(key) == Some(0.0), "a null system call has {key}");
    }
    Ok(())
}

/// One config can leave a defence on in 6.12 and off in 7.3, which would flatter `tuned`.
fn defences(cx: &Cx) -> Result<()> {
    let mut profile = lab();
    profile.args(["profile", "--flavor", "distro", "--workload", "unix-socket"]);
    let counted = Counted::of(profile.args(["--format", "json", "lts", "tuned"]), "lts")?;
    for functions in DEFENCES {
        for (kernel, function) in ["lts", "tuned"].into_iter().zip(functions) {
            let runs = || {
                ensure!(counted.row(kernel, function)?.value > 0.0, "it never runs");
                Ok(())
            };
            cx.check(&format!("{function} on {kernel}"), runs());
        }
    }
    Ok(())
}
