// SPDX-License-Identifier: GPL-2.0

//! strace and gdb must see and do on `tuned` what they do on `lts`.

use anyhow::{ensure, Context, Result};

use crate::suite::has;
use crate::suite::Cx;

const PACKAGES: [&str; 2] = ["gdb-minimal", "strace"];

/// Each keeps the program's output apart from the tracer's, since the two would race.
const FUNCTIONS: &str = r#"
trace() {
	strace -ff -o /tmp/trace -a 0 -e trace=umask,chdir,fchdir,read,rt_sigreturn,exit_group "$@"
	cat $(ls -v /tmp/trace.*)
	rm /tmp/trace.*
}
debug() {
	printf '%s\n' "$@" >/tmp/commands
	gdb -batch -nx -ex "set args ${tracee#* } >/tmp/output" -x /tmp/commands ${tracee% *}
	sleep 1
	cat /tmp/output
}
"#;

/// A name, a command, and something that it prints if the tracer did its job. This gdb knows system
/// calls only by number: 12 is chdir and 60 is umask.
const SESSIONS: [(&str, &str, &str); 10] = [
    ("strace", "trace $tracee", "= ? ERESTARTSYS"),
    ("strace-seccomp", "trace --seccomp-bpf $tracee", "= -1 ENOENT"),
    (
        "strace-injects",
        "trace -e inject=umask:error=EIO -e inject=chdir:retval=42 $tracee",
        "chdir: 42",
    ),
    (
        "strace-seccomp-injects",
        "trace --seccomp-bpf -e inject=umask:error=EIO -e inject=chdir:retval=42 $tracee",
        "umask: -5",
    ),
    ("strace-attaches", "$tracee & sleep 5; trace -p $!; wait", "SIGALRM"),
    (
        "gdb-steps",
        "debug 'break call' run 'display/i $pc' 'set $n = 30' 'while $n--' stepi end delete continue",
        ":\tsc",
    ),
    (
        "gdb-changes-registers",
        "debug 'catch syscall 12' run 'print $r0' continue 'print $r3' \
         'set $r3 = 7' 'set $r9 = 9' stepi 'print $r9' continue",
        "$3 = 9",
    ),
    (
        "gdb-calls-in-a-call",
        "debug 'handle SIGALRM stop' run 'print $r3' 'print (long)call(60, 0, 0, 0)' \
         continue 'print $r3' continue",
        "$2 = 63",
    ),
    (
        "gdb-watches",
        "debug 'set can-use-hw-watchpoints 0' 'break call' run delete \
         'watch *(long *)&last_result' continue delete continue",
        "New value = 18",
    ),
    (
        "gdb-follows",
        "debug 'set follow-fork-mode child' 'catch exec' run continue",
        "exited with code 01",
    ),
];

const INSTRUCTIONS: [&str; 2] = ["sc", "scv"];
const SEPARATOR: &str = "lab-session-ends";

pub fn run(cx: &Cx) -> Result<()> {
    for instruction in INSTRUCTIONS {
        let (lts, tuned) = (boot("lts", instruction)?, boot("tuned", instruction)?);
        for (i, (name, _, sign)) in SESSIONS.iter().enumerate() {
            let worked = has(&lts[i], &[sign]).context("on lts");
            let same = worked.and_then(|()| super::same_text("lts", &lts[i], &tuned[i]));
            cx.check(&format!("{name}-{instruction}"), same);
        }
    }
    Ok(())
}

/// Returns what each session printed, without process ids and times.
fn boot(kernel: &str, instruction: &str) -> Result<Vec<String>> {
    let sessions = SESSIONS.map(|(_, command, _)| format!("{command}\necho {SEPARATOR}\n"));
    let start = format!("exec 2>&1\ntracee='./tracee {instruction}'{FUNCTIONS}");
    let guest = super::guest(kernel)?
        .programs_from(&PACKAGES, &["gdb", "strace"])
        .put(super::compile("tracee")?)
        .script(start + &sessions.concat());
    let text = guest.printed()?;
    let varying = regex!(r"([Pp]rocess |si_pid=|si_[us]time=)\d+( /\*.*?\*/)?");
    let text = varying.replace_all(&text, "$1");
    let printed = Vec::from_iter(text.split(SEPARATOR).map(String::from));
    ensure!(printed.len() > SESSIONS.len(), "some sessions did not run");
    Ok(printed)
}
