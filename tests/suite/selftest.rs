// SPDX-License-Identifier: GPL-2.0

//! Boots the self-test module of `tests/selftest`, and the BPF test of `tests/bpf`.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::Result;

use super::Part::{Full, Quick};
use super::{Case, Cx};
use crate::{
    build::{Kernel, Spec},
    guest::{Guest, Machine},
    host,
};

pub(super) const SOURCE: &str = "tests/selftest";
const BPF_SOURCE: &str = "tests/bpf/rcu.c";

/// Runs every test in lazy mode, and in full mode those that the mode can change.
const BOTH_MODES: &str = r#"
echo "KTAP version 1"
echo "1..2"
number=0
for run in lazy "full bh_ fold_ irq_ mode_realtime mode_fair mode_lazy_user"; do
	./run.sh -m $run >output && verdict=ok || verdict="not ok"
	sed 's/^/  /' output
	echo "$verdict $((number += 1)) ${run%% *}"
done
"#;

/// The tests of what a kernel lacks by design. They go by its name, since a kernel that had lost
/// its thunks would have lost their config symbols too.
fn expected_skips(kernel: &Kernel) -> &'static [&'static str] {
    const STOCK: &[&str] = &[
        "count_keeps_flag",
        "count_cpu_online",
        "thunk_registers",
        "thunk_unmask_registers",
        "thunk_rcu_registers",
        "thunk_trace_*",
    ];
    match kernel.name.as_str() {
        "stock" => STOCK,
        "paca" => &STOCK[2..],
        _ => &[],
    }
}

/// The machine is the guest's default unless a case changes it.
type Tweak = fn(Guest) -> Guest;

pub fn cases() -> Result<Vec<Case>> {
    let case = |part, name: &str, kernel: &str, script: &'static str, setup: Tweak| {
        let spec = Spec::new(kernel);
        Case::on(part, format!("selftest/{name}"), spec, move |cx, kernel| {
            let module = module(kernel, &host::asset(SOURCE)?)?;
            cx.may_skip(expected_skips(kernel));
            cx.ktap(setup(guest(kernel, &module)?.script(script)))
        })
    };
    // To boot one instruction at a time would take minutes, so the monitor switches afterwards.
    let races = "echo '# booted'; sleep 2; ./run.sh -s race_";
    let step: Tweak = |guest| guest.single_step_from("# booted");
    let hash: Tweak = |guest| guest.cpu("power9").hash_mmu();
    let powernv: Tweak = |guest| guest.machine(Machine::Powernv);
    let (usual, debug): (Tweak, _) = (|guest| guest, "tuned+flavor=debug");
    // The CPUs take turns, and the interrupts land on the same instructions in every run.
    let icount: Tweak = Guest::icount;
    Ok(vec![
        case(Quick, "stock", "stock", BOTH_MODES, usual),
        case(Quick, "tuned", "tuned", BOTH_MODES, usual),
        case(Quick, "races-icount", "tuned", "./run.sh -s race_", icount),
        case(Full, "paca", "paca", BOTH_MODES, usual),
        case(Full, "trained", "trained", BOTH_MODES, usual),
        case(Full, "races-paca", "paca", races, step).alone(),
        case(Full, "races-tuned", "tuned", races, step).alone(),
        case(Full, "power9-hash", "tuned", "./run.sh", hash),
        case(Full, "debug", debug, BOTH_MODES, usual),
        case(Full, "debug-powernv", debug, "./run.sh", powernv),
        Case::on(Full, "bpf/rcu", Spec::new(debug), bpf),
    ])
}

fn bpf(cx: &Cx, kernel: &Kernel) -> Result<()> {
    let program = host::compile_guest_c(BPF_SOURCE, &[])?;
    let guest = Guest::new(kernel).module(false).cpus(2);
    cx.ktap(guest.put(program).script("./rcu"))
}

/// Builds the module from `source`, which is `SOURCE` or a copy of it.
pub(super) fn module(kernel: &Kernel, source: &Path) -> Result<PathBuf> {
    Ok(kernel.modules(source)?.join("preempt_selftest.ko"))
}

/// Returns a guest that has `module` and `run.sh`.
pub(super) fn guest(kernel: &Kernel, module: &Path) -> Result<Guest> {
    let guest = Guest::new(kernel).module(false).selinux(false).cpus(2);
    let guest = guest.put(module).put(host::asset(SOURCE)?.join("run.sh"));
    Ok(guest.timeout(Duration::from_secs(30 * 60)))
}
