// SPDX-License-Identifier: GPL-2.0

//! What a distribution's kernel must keep: live patches, BPF programs that read the count, and
//! its security modules.

use std::{fs, time::Duration};

use anyhow::Result;

use super::{equal, Case, Cx, Desk, Part::Extra};
use crate::{
    build::{Kernel, Spec},
    guest::Guest,
    host,
};

const DIR: &str = "tests/distro";

type MakeGuest = fn(&Kernel) -> Result<Guest>;

/// The cases that are a guest which prints KTAP. A planted fault can name any of them.
pub const GUESTS: [(&str, MakeGuest); 2] = [
    ("distro/livepatch", live_patch),
    ("distro/bpf-count", bpf_count),
];

pub fn cases() -> Result<Vec<Case>> {
    let spec = || Spec::new("tuned").flavor("distro");
    let mut cases = Vec::from(GUESTS.map(|(name, guest)| {
        Case::on(Extra, name, spec(), move |cx, kernel| {
            cx.ktap(guest(kernel)?)
        })
    }));
    cases.push(Case::on(Extra, "distro/security", spec(), security_modules));
    let trained = Spec::new("trained").flavor("distro-clang");
    cases.push(Case::on(
        Extra,
        "distro/trained-livepatch",
        trained,
        |cx, kernel| cx.ktap(live_patch(kernel)?),
    ));
    cases.push(Case::extra("distro/clang-config", clang_config));
    Ok(cases)
}

/// Kconfig offers clang less than GCC, and that must not stop a build.
fn clang_config(cx: &Cx) -> Result<()> {
    for name in ["lts", "tuned"] {
        let line = format!("build --flavor distro-clang --only scripts_basic --kernel {name}");
        cx.check(name, Desk::new()?.lab(&line));
    }
    Ok(())
}

/// Returns a guest that runs a script of `DIR`.
fn guest(kernel: &Kernel, script: &str) -> Result<Guest> {
    let mut guest = Guest::new(kernel).module(false).cpus(2).memory(1024);
    for dir in [DIR, "tests/guest", "tests/module"] {
        guest = guest.put(host::asset(dir)?);
    }
    let guest = guest.programs(&["hackbench", "stress-ng"]);
    let guest = guest.timeout(Duration::from_secs(900));
    Ok(guest.script(format!("sh distro/{script}")))
}

fn with_bpftool(guest: Guest) -> Guest {
    guest.programs_from(&["bpftool"], &["bpftool"])
}

fn live_patch(kernel: &Kernel) -> Result<Guest> {
    let modules = kernel.modules(&host::asset(DIR)?.join("livepatch"))?;
    let module = modules.join("getppid_patch.ko");
    Ok(guest(kernel, "livepatch.sh")?.put(module))
}

/// A binary must run the same hooks as its build, or their counts could not be compared.
fn security_modules(cx: &Cx, kernel: &Kernel) -> Result<()> {
    let active = |kernel: &Kernel| {
        let script = "mount -t securityfs none /run && cat /run/lsm";
        let guest = Guest::new(kernel).module(false).script(script);
        equal(
            &*guest.printed()?,
            "capability,landlock,yama,selinux,bpf,ima,evm",
        )
    };
    cx.check("as built", active(kernel));
    let binary = Spec::new(&kernel.vmlinux.to_string_lossy()).build()?;
    cx.check("as a binary", active(&binary));
    Ok(())
}

fn bpf_count(kernel: &Kernel) -> Result<Guest> {
    let scratch = tempfile::tempdir()?;
    let dump = with_bpftool(Guest::new(kernel).module(false))
        .script("bpftool btf dump file /sys/kernel/btf/vmlinux format c");
    let types = dump.run()?.success()?.stdout;
    fs::write(scratch.path().join("vmlinux.h"), types)?;

    // The tree has libbpf's headers, but for the one that is generated.
    let libbpf = host::guest_root(&["libbpf-dev"])?;
    let generated = libbpf.join("usr/include/bpf");
    let tools = kernel.tree.join("tools");
    let selftests = tools.join("testing/selftests/bpf");
    let object = scratch.path().join("count.o");
    let mut clang = host::tool("clang --target=bpfel -D__TARGET_ARCH_powerpc -g -O2")?;

    clang.args(["-fms-extensions", "-Wno-microsoft-anon-tag", "-c"]);
    let (libraries, arena) = (tools.join("lib"), selftests.join("libarena/include"));
    for dir in [scratch.path(), &libraries, &selftests, &arena, &generated] {
        clang.arg("-I").arg(dir);
    }
    clang.arg(host::asset(DIR)?.join("count.bpf.c"));
    host::output(clang.arg("-o").arg(&object))?;

    let headers = format!("-idirafter{}/usr/include", libbpf.display());
    let archives = format!("-L{}/usr/lib/powerpc64le-linux-gnu", libbpf.display());
    let flags = [&headers, &archives, "-lbpf", "-lelf", "-lz"];
    let attach = host::compile_guest_c(format!("{DIR}/attach.c"), &flags)?;
    let guest = with_bpftool(guest(kernel, "count.sh")?).put(attach);
    Ok(guest.file("count.o", fs::read(object)?))
}
