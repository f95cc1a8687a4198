// SPDX-License-Identifier: GPL-2.0

//! The lab's hold on a guest: QEMU's monitor, the ways in which QEMU ends, and `--put`.

use std::{fs, path::Path, process::Command, sync::Arc};

use anyhow::{bail, ensure, Result};

use super::{commands::lab, tools::guest_gcc, Case, Cx};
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
    let case =
        |name, body: fn(&Cx) -> Result<()>| Case::quick(name, body).kernel(Spec::new(KERNEL));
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
        guest.on_console(
            format!("switch {state}"),
            format!("one-insn-per-tb {state}"),
        )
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
            Err(err) => names(&format!("{err:#}"), causes),
        };
        cx.check(name, named);
    }
    Ok(())
}

fn names(message: &str, causes: &[&str]) -> Result<()> {
    let named = causes.iter().all(|cause| message.contains(cause));
    ensure!(named, "expected {causes:?}, got:\n{message}");
    Ok(())
}

/// Makes `main`, which needs the maths library and `libown.so`, and two spoilt copies of it.
fn make_programs(dir: &Path) -> Result<()> {
    let own = "#include <math.h>\nint own(int n) { return cbrt(n * 1e3) + .5; }";
    let main = "int own(int); int main(int argc, char **argv) { return own(argc); }";
    host::copy_files(dir, &[("own.c", own), ("main.c", main)])?;
    for line in [
        "-shared -fPIC own.c -lm -o libown.so",
        "main.c -L. -lown -o main",
    ] {
        let [gcc, sysroot] = guest_gcc()?;
        let mut gcc = Command::new(gcc);
        host::output(gcc.arg(sysroot).args(line.split(' ')).current_dir(dir))?;
    }
    let mut program = fs::read(dir.join("main"))?;
    fs::write(dir.join("cut"), &program[..program.len() / 2])?;
    let machine = std::mem::offset_of!(libc::Elf64_Ehdr, e_machine);
    program[machine..][..2].copy_from_slice(&libc::EM_X86_64.to_le_bytes());
    Ok(fs::write(dir.join("foreign"), program)?)
}

fn put_programs(cx: &Cx) -> Result<()> {
    let dir = tempfile::tempdir()?;
    make_programs(dir.path())?;
    for (name, files, status, causes) in [
        ("libraries", "--put main --put libown.so", 10, &[][..]),
        ("missing-library", "--put main", 2, &["main", "libown.so"]),
        ("truncated", "--put cut", 2, &["cut", "truncated"]),
        ("foreign", "--put foreign", 2, &["foreign", "X86_64"]),
    ] {
        let line = format!("exec --kernel {KERNEL} {files} -- ./main");
        let output = lab().args(line.split(' ')).current_dir(&dir).output()?;
        let said = String::from_utf8_lossy(&output.stderr);
        let right = || {
            let ended = output.status;
            ensure!(ended.code() == Some(status), "{ended}: {said}");
            names(&said, causes)
        };
        cx.check(name, right());
    }
    Ok(())
}
