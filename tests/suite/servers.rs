// SPDX-License-Identifier: GPL-2.0

//! The applications, a user's own server, and the policies that they run under.

use std::fs;
use std::path::Path;
use std::process::Output;

use anyhow::{ensure, Context, Result};

use super::commands::{expect, lab};
use super::{Case, Cx};
use crate::build::Spec;
use crate::results::{Results, Row};
use crate::{guest, host};

const KERNEL: &str = "tuned";
/// How far apart an application's samples may be.
const SPREAD: f64 = 0.02;

/// The manual's example of a server that the lab does not know.
const MEMCACHED: &str = "cost --package memcached,libmemcached-tools --policy debian --sched fifo \
    --server 'memcached -u nobody -l 127.0.0.1' --operations 500 \
    -- memcslap --servers 127.0.0.1 --test set --execute-number {}";

pub fn cases() -> Result<Vec<Case>> {
    let mut cases = vec![
        Case::quick("servers/steps", steps),
        Case::quick("servers/failures", failures),
        Case::quick("servers/redis", |_| application("redis", "base")),
        Case::full("servers/package", package),
        Case::full("servers/policy-file", policy_file),
        Case::full("servers/failed-requests", failed_requests),
    ];
    for name in ["nginx", "postgres", "postgres-rw", "sqlite"] {
        cases.push(Case::full(format!("servers/{name}"), move |_| {
            application(name, "base")
        }));
    }
    let mut cases = Vec::from_iter(cases.into_iter().map(|it| it.kernel(Spec::new(KERNEL))));
    let distro = Case::extra("servers/distro", |_| application("apps", "distro"));
    cases.push(distro.kernel(Spec::new(KERNEL).flavor("distro")));
    Ok(cases)
}

/// Runs a command of the lab on [`KERNEL`], in `dir`.
fn run_in(dir: &Path, line: &str) -> Result<Output> {
    let words = shlex::split(line).context("a quote is open")?;
    let mut lab = lab();
    lab.arg(&words[0]).args(["--kernel", KERNEL]);
    if words[0] == "cost" {
        lab.args(["--format", "json"]);
    }
    Ok(lab.args(&words[1..]).current_dir(dir).output()?)
}

fn run(line: &str) -> Result<Output> {
    run_in(tempfile::tempdir()?.path(), line)
}

/// The rows that have samples, and what the lab said on standard error, which must hold `text`.
fn counted(output: &Output, text: &str) -> Result<(Vec<Row>, String)> {
    let said = expect(output, 0, text)?;
    let mut rows = Results::parse(&String::from_utf8_lossy(&output.stdout), 1)?.results;
    rows.retain(|row| row.number("min").is_some());
    ensure!(!rows.is_empty(), "nothing was counted");
    Ok((rows, said))
}

fn spread(row: &Row) -> Result<f64> {
    let range = row.number("max").zip(row.number("min"));
    let (max, min) = range.context("there are no samples")?;
    Ok((max - min) / row.value)
}

/// The lab itself fails if a server is not in its own domain.
fn application(name: &str, flavor: &str) -> Result<()> {
    let (rows, said) = counted(
        &run(&format!("cost --workload {name} --flavor {flavor}"))?,
        "",
    )?;
    ensure!(!said.contains("SELinux denied"), "{said}");
    for row in rows {
        ensure!(row.extra["policy"] == "debian", "{row:?}");
        // A request takes several system calls, and work in the application.
        ensure!(row.value > 5000.0 && row.user() > Some(5000.0), "{row:?}");
        ensure!(spread(&row)? < SPREAD, "the samples disagree: {row:?}");
    }
    Ok(())
}

fn package(_: &Cx) -> Result<()> {
    let (rows, _) = counted(&run(MEMCACHED)?, "runs as system_u:system_r:memcached_t")?;
    let row = &rows[0];
    ensure!(row.value > 5000.0 && spread(row)? > 0.0, "{row:?}");
    Ok(())
}

/// The set-up and the server run once, and the command once more than it has samples.
fn steps(_: &Cx) -> Result<()> {
    let dir = tempfile::tempdir()?;
    let line = "cost --setup 'echo setup >log; grep -o seen=yes /proc/cmdline >>log' \
        --server 'echo server >>log; exec nc -ll -p 99 -e echo reply' --get log \
        --append seen=yes --memory 1024 --jobs 1 --sched fifo --samples 2 \
        -- sh -c 'nc 127.0.0.1 99 >>log; cut -d\" \" -f41 /proc/self/stat >>log
        [ $(awk \"/^MemTotal/ { print \\$2 }\" /proc/meminfo) -gt 900000 ]'";
    let (rows, _) = counted(&run_in(dir.path(), line)?, "")?;
    let log = fs::read_to_string(dir.path().join("from-guest").join(KERNEL).join("log"))?;
    // SCHED_FIFO is 1.
    let expected = "setup\nseen=yes\nserver\n".to_owned() + &"reply\n1\n".repeat(3);
    ensure!(log == expected, "the guest wrote:\n{log}");
    ensure!(rows[0].value > 0.0, "{rows:?}");
    Ok(())
}

fn failures(cx: &Cx) -> Result<()> {
    let dir = tempfile::tempdir()?;
    // It has a policy's first four bytes, so only the kernel can tell.
    fs::write(
        dir.path().join("cut"),
        b"\x8c\xff\x7c\xf9\x08\0\0\0SE Linux",
    )?;
    fs::write(dir.path().join("text"), "allow a b:file read;")?;
    for (line, code, cause) in [
        (
            "cost --package no-such-package -- true",
            2,
            "no-such-package",
        ),
        (
            "cost --policy text -- true",
            2,
            "not a compiled SELinux policy",
        ),
        ("cost --policy cut -- true", 1, "policy does not load"),
        (
            "cost --setup 'exit 3' -- true",
            2,
            "set-up exited with status 3",
        ),
        (
            "cost --server 'echo no disk; exit 4' -- true",
            2,
            "status 4\nthe server printed:\nno disk",
        ),
        ("exec --get missing -- true", 125, "missing: No such file"),
    ] {
        cx.check(
            line,
            expect(&run_in(dir.path(), line)?, code, cause).map(drop),
        );
    }
    Ok(())
}

/// Debian's policy, as a user would hand it over: with its file contexts, and without.
fn policy_file(cx: &Cx) -> Result<()> {
    let dir = tempfile::tempdir()?;
    let [policy, contexts] = guest::debian_policy()?;
    fs::copy(policy, dir.path().join("policy.33"))?;
    let windows = "\u{feff}".to_owned() + &host::read_text(&contexts)?.replace('\n', "\r\n");
    fs::write(dir.path().join("contexts"), windows)?;
    fs::copy(
        contexts.with_extension("subs_dist"),
        dir.path().join("contexts.subs_dist"),
    )?;
    let show = "-- sh -c 'cat /sys/fs/selinux/enforce /proc/self/attr/current >&2'";
    for (options, domain) in [("", "kernel_t"), ("--file-contexts contexts", "initrc_t")] {
        let output = run_in(
            dir.path(),
            &format!("exec --policy policy.33 {options} {show}"),
        )?;
        let enforced = expect(&output, 0, &format!("1system_u:system_r:{domain}:"));
        cx.check(domain, enforced.map(drop));
    }
    // The policy keeps Redis from the working directory, and the lab says so.
    let line =
        "exec --package redis-server --policy debian --server 'redis-server --dir /work' -- true";
    expect(&run(line)?, 125, "SELinux denied { search }").map(drop)
}

/// nginx answers every request with 404 once its page is gone.
fn failed_requests(_: &Cx) -> Result<()> {
    let script = host::asset("scripts/guest/apps/nginx")?;
    let dir = tempfile::tempdir()?;
    fs::copy(script, dir.path().join("app"))?;
    let line = "exec --package nginx,apache2-utils --put app --setup 'mkdir -p /var/lib/nginx \
        /var/log/nginx; ./app setup' --server './app server' \
        -- sh -c './app requests 8 && rm /usr/share/nginx/html/* && ./app requests 9'";
    let said = expect(&run_in(dir.path(), line)?, 1, "Non-2xx responses:")?;
    ensure!(said.contains("Complete requests:      9"), "{said}");
    Ok(())
}
