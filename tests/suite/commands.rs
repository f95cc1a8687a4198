// SPDX-License-Identifier: GPL-2.0

//! Runs the lab as a user would, and checks its output and exit status.

use std::{
    fs,
    io::{BufRead, BufReader},
    os::unix::process::CommandExt,
    path::Path,
    process::Stdio,
    thread,
    time::Duration,
};

use anyhow::{bail, ensure, Context, Result};

use super::{expect, Case, Desk};

/// Command lines that must exit with status 2, and what the message must name.
const BAD_USAGE: [(&str, &str); 22] = [
    ("frobnicate", "frobnicate"),
    ("build", "--kernel"),
    ("build --kernel nonesuch", "nonesuch"),
    ("build --kernel tuned --source /nonesuch", "/nonesuch"),
    ("run --format yaml", "yaml"),
    ("exec --kernel tuned", "CMD"),
    ("exec --kernel tuned --cpus 0 -- true", "--cpus"),
    ("exec --kernel tuned --put /nonesuch -- true", "/nonesuch"),
    ("cost --workload nonesuch", "nonesuch"),
    ("cost --package Nginx* -- true", "--package"),
    ("cost --package nginx", "CMD"),
    ("cost --policy /nonesuch", "/nonesuch"),
    ("cost --policy debian --file-contexts x", "--file-contexts"),
    ("cost --sched fifo --workload kill", "--sched"),
    ("cost --from x.json --memory 1024", "--memory"),
    ("cost --jobs 0", "--jobs"),
    ("profile tuned tuned", "both"),
    ("compare /nonesuch /nonesuch", "/nonesuch"),
    ("contention --load nonesuch", "nonesuch"),
    ("contention --boots 1", "--boots"),
    ("test nonesuch", "nonesuch"),
    ("test lpar/copies", "--lpar"),
];

pub fn cases() -> Result<Vec<Case>> {
    let case = |name: &str, body: fn() -> Result<()>| {
        Case::quick(format!("exec/{name}"), move |_| body()).uses(&["tuned"])
    };
    Ok(vec![
        Case::quick("usage", |cx| Desk::new()?.refuses(cx, &BAD_USAGE)),
        case("output-and-status", output_and_status),
        case("panic", || {
            fails(
                "-- sh -c 'echo c >/proc/sysrq-trigger'",
                "sysrq triggered crash",
            )
        }),
        case("warning", || {
            fails(
                "-- sh -c 'echo \"<4>WARNING: mine\" >/dev/kmsg'",
                "WARNING: mine",
            )
        }),
        case("hang", || fails("--timeout 5 -- sleep 1000", "5 s")),
        case("interrupt", interrupt),
    ])
}

const EXEC: &str = "exec --kernel tuned";

/// Every byte of a file, and awkward arguments, must come back as they went in.
fn output_and_status() -> Result<()> {
    let (desk, mut expected) = (Desk::new()?, Vec::from_iter(0..=255));
    desk.write("it's a file", &expected)?;
    let words = ["", "a  b", "$HOME", "*", "\"'`\\", "--help", "two\nlines"];
    expected.extend(words.iter().flat_map(|w| format!("[{w}]").into_bytes()));

    let script = r#"cat "$0"; printf '[%s]' "$@"; echo to stderr >&2; exit 42"#;
    let mut exec = desk.command(EXEC);
    exec.args([
        "--put",
        "it's a file",
        "--",
        "sh",
        "-c",
        script,
        "it's a file",
    ]);
    let output = exec.args(words).output()?;
    expect(&output, 42, "to stderr\n")?;
    let got = output.stdout.escape_ascii();
    that!(output.stdout == expected, "standard output was {got}")
}

fn fails(arguments: &str, cause: &str) -> Result<()> {
    let said = Desk::new()?.ends(&format!("{EXEC} {arguments}"), 1, cause)?;
    let log = said.split_whitespace().rfind(|word| word.ends_with(".log"));
    let named = log.is_some_and(|log| Path::new(log).is_file());
    that!(named, "the message names no log:\n{said}")
}

/// The signal goes to the lab alone, so the lab must be what stops QEMU.
fn interrupt() -> Result<()> {
    let desk = Desk::new()?;
    let mut exec = desk.command(&format!("{EXEC} -- sh -c 'echo up; sleep 120'"));
    // A shell starts a background job with SIGINT ignored, and children inherit that.
    let restore = || {
        // SAFETY: SIG_DFL is a valid disposition for SIGINT.
        unsafe { libc::signal(libc::SIGINT, libc::SIG_DFL) };
        Ok(())
    };
    // SAFETY: `restore` makes one async-signal-safe call.
    unsafe { exec.pre_exec(restore) };
    let mut lab = exec.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let stdout = lab.stdout.take().context("there is no pipe")?;
    let first = BufReader::new(stdout).lines().next().transpose()?;

    let pid = lab.id().to_string();
    let is_qemu = |p: &String| live(p).is_some_and(|(n, up)| n.contains("qemu") && up == pid);
    let names = fs::read_dir("/proc")?.flatten().map(|e| e.file_name());
    let qemu = names.flat_map(|name| name.into_string()).find(is_qemu);
    // SAFETY: kill() touches no memory, and the pid is a child's that has not been reaped.
    unsafe { libc::kill(lab.id().try_into()?, libc::SIGINT) };

    let qemu_ended = || qemu.as_deref().and_then(live).is_none();
    for _ in 0..300 {
        if let Some(status) = lab.try_wait()?.filter(|_| qemu_ended()) {
            ensure!(first.as_deref() == Some("up"), "the guest did not start");
            ensure!(qemu.is_some(), "the lab had no QEMU for a child");
            ensure!(!status.success(), "the interrupted lab reported success");
            return Ok(());
        }
        thread::sleep(Duration::from_millis(100));
    }
    lab.kill()?;
    bail!("the lab or its QEMU was still there 30 seconds after SIGINT")
}

/// Returns the name and the parent of a process, unless it has ended.
fn live(pid: &str) -> Option<(String, String)> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    let (name, rest) = stat.split_once('(')?.1.rsplit_once(')')?;
    let mut fields = rest.split_whitespace();
    let (state, parent) = (fields.next()?, fields.next()?);
    (state != "Z").then(|| (name.to_owned(), parent.to_owned()))
}
