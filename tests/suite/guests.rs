// SPDX-License-Identifier: GPL-2.0

//! The lab's hold on a guest: QEMU's monitor, the ways in which QEMU ends, and `--put`.

use std::{process::Command, sync::Arc};

use anyhow::{bail, ensure, Result};

use super::{has, tools::guest_gcc, Case, Cx, Desk};
use crate::{
    build::Spec,
    guest::{Guest, Observer},
    host,
};

/// Any would do.
const KERNEL: &str = "lts";

/// Keeps a guest alive until the host has acted on its cue.
const WAIT: &str = "echo cue; sleep 60";

pub fn cases() -> Result<Vec<Case>> {
    let case = |name, body: fn(&Cx) -> Result<()>| Case::quick(name, body).uses(&[KERNEL]);
    Ok(vec![
        case("qemu/single-steps", single_steps),
        case("qemu/failures", failures),
        case("exec/put-programs", put_programs),
    ])
}

fn guest(script: &str) -> Result<Guest> {
    let guest = Guest::new(&Spec::new(KERNEL).build()?);
    Ok(guest.module(false).selinux(false).script(script))
}

fn single_steps(cx: &Cx) -> Result<()> {
    let guest = guest("echo cue; sleep 2")?.single_step_from("cue");
    let steps = guest.run()?.success()?.single_steps;
    ensure!(steps > 0, "no instruction ran on its own");
    cx.note(format!("{steps} different instructions"));
    Ok(())
}

/// Returns a guest that starts to step, and whose mode is then switched behind the lab's back.
fn stepping(switches: &[&str]) -> Result<Guest> {
    let script = "echo cue; sleep 1; echo switch off; sleep 1; ls -l /; echo switch on; sleep 1";
    let switch = |guest: Guest, state| {
        let command = format!("one-insn-per-tb {state}");
        guest.on_console(format!("switch {state}"), command)
    };
    let guest = guest(script)?.single_step_from("cue");
    Ok(switches.iter().fold(guest, switch))
}

/// Sends QEMU a signal when the job prints.
struct SignalSender(&'static str);

impl Observer for SignalSender {
    fn poll(&self, qemu: u32, lines: &[String]) -> Result<bool> {
        if !lines.is_empty() {
            let kill = format!("kill -{} {qemu}", self.0);
            host::output(Command::new("sh").args(["-c", &kill]))?;
        }
        Ok(false)
    }
}

fn failures(cx: &Cx) -> Result<()> {
    let signal = |name| anyhow::Ok(guest(WAIT)?.observer(Arc::new(SignalSender(name))));
    for (name, guest, causes) in [
        (
            "refused-command",
            guest(WAIT)?.on_console("cue", "nonesuch"),
            &["unknown command: 'nonesuch'"][..],
        ),
        (
            "no-cue",
            guest("true")?.single_step_from("cue"),
            &["waiting for \"cue\""],
        ),
        (
            "steps-turned-off",
            stepping(&["off"])?,
            &["one-insn-per-tb is not on"],
        ),
        (
            "steps-interrupted",
            stepping(&["off", "on"])?,
            &["whole blocks"],
        ),
        (
            "refused-plugin",
            guest("true")?.plugin("/dev/null", ""),
            &["did not start", "Could not load plugin /dev/null"],
        ),
        ("killed", signal("KILL")?, &["SIGKILL"]),
        (
            "terminated",
            signal("TERM")?,
            &["from the host", "signal 15"],
        ),
    ] {
        let named = match guest.run() {
            Ok(output) => bail!("{name} went unnoticed; see {}", output.log.display()),
            Err(err) => has(&format!("{err:#}"), causes),
        };
        cx.check(name, named);
    }
    Ok(())
}

/// Makes `main`, which needs the maths library and `libown.so`, and two spoilt copies of it.
fn make_programs(desk: &Desk) -> Result<()> {
    let own = "#include <math.h>\nint own(int n) { return cbrt(n * 1e3) + .5; }";
    let main = "int own(int); int main(int argc, char **argv) { return own(argc); }";
    host::copy_files(desk.as_ref(), &[("own.c", own), ("main.c", main)])?;
    for line in [
        "-shared -fPIC own.c -lm -o libown.so",
        "main.c -L. -lown -o main",
    ] {
        let [gcc, sysroot] = guest_gcc()?;
        let mut gcc = Command::new(gcc);
        host::output(gcc.arg(sysroot).args(line.split(' ')).current_dir(desk))?;
    }
    let mut program = desk.read("main")?;
    desk.write("cut", &program[..program.len() / 2])?;
    let machine = std::mem::offset_of!(libc::Elf64_Ehdr, e_machine);
    program[machine..][..2].copy_from_slice(&libc::EM_X86_64.to_le_bytes());
    desk.write("foreign", program)
}

fn put_programs(cx: &Cx) -> Result<()> {
    let desk = Desk::new()?;
    make_programs(&desk)?;
    for (name, files, status, causes) in [
        ("libraries", "--put main --put libown.so", 10, &[][..]),
        ("missing-library", "--put main", 2, &["main", "libown.so"]),
        ("truncated", "--put cut", 2, &["cut", "truncated"]),
        ("foreign", "--put foreign", 2, &["foreign", "X86_64"]),
    ] {
        let line = format!("exec --kernel {KERNEL} {files} -- ./main");
        let said = desk.ends(&line, status, "");
        cx.check(name, said.and_then(|said| has(&said, causes)));
    }
    Ok(())
}
