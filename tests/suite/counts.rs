// SPDX-License-Identifier: GPL-2.0

//! One generous guard for each headline of `Documentation/results.md`, so that a lost gain fails.

use anyhow::{ensure, Result};

use super::{
    Case, Cx, Desk,
    Part::{self, Extra, Full, Quick},
};
use crate::{build::Spec, results::Results};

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

pub fn cases() -> Result<Vec<Case>> {
    let mut cases = vec![
        Case::quick("count/run", main_table).uses(&["stock", "tuned"]),
        on_both(Case::extra("count/defences", defences), "distro"),
    ];
    for (part, workloads, row, most) in HEADLINES {
        for (part, suffix, flavor) in [(part, "", "base"), (Extra, "-distro", "distro")] {
            let line = format!("cost --kernel lts,tuned --flavor {flavor} --workload {workloads}");
            let body = move |_: &Cx| ratio_at_most(&Desk::new()?.results(&line)?, "lts", row, most);
            let case = Case::new(part, format!("count/{workloads}{suffix}"), body);
            cases.push(on_both(case, flavor));
        }
    }
    Ok(cases)
}

fn on_both(case: Case, flavor: &str) -> Case {
    let specs = ["lts", "tuned"].map(|name| Spec::new(name).flavor(flavor));
    specs.into_iter().fold(case, Case::kernel)
}

fn ratio_at_most(results: &Results, base: &str, name: &str, most: f64) -> Result<()> {
    let ratio = results.row("tuned", name)?.value / results.row(base, name)?.value;
    let within = ratio > 0.0 && ratio <= most;
    that!(
        within,
        "{name} takes {ratio:.3} of {base}, and may take {most}"
    )
}

fn main_table(cx: &Cx) -> Result<()> {
    let run = || Desk::new()?.results("run --kernel stock,tuned");
    let (first, second) = (run()?, run()?);
    ensure!(first.results == second.results, "two runs differ");
    for name in ["preempt", "rcu", "spinlock", "irq", "bh", "kill"] {
        cx.check(name, ratio_at_most(&first, "stock", name, 0.9));
    }
    let call = first.row("tuned", "syscall")?;
    for key in ["sync", "larx", "mtmsrd"] {
        ensure!(call.event(key) == Some(0.0), "a null system call has {key}");
    }
    Ok(())
}

/// One config can leave a defence on in 6.12 and off in 7.3, which would flatter `tuned`.
fn defences(cx: &Cx) -> Result<()> {
    let counted =
        Desk::new()?.results("profile --flavor distro --workload unix-socket lts tuned")?;
    for functions in DEFENCES {
        for (kernel, function) in ["lts", "tuned"].into_iter().zip(functions) {
            let runs = counted
                .row(kernel, function)
                .is_ok_and(|row| row.value > 0.0);
            cx.check(
                &format!("{function} on {kernel}"),
                that!(runs, "it never runs"),
            );
        }
    }
    Ok(())
}
