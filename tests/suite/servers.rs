// SPDX-License-Identifier: GPL-2.0

//! The applications, a user's own server, and the policies that they run under.

use std::fs;

use anyhow::{ensure, Context, Result};

use super::{equal, expect, has, Case, Cx, Desk};
use crate::build::Spec;
use crate::results::{Results, Row};
use crate::{guest, host};

const KERNEL: &str = "tuned";
/// How far apart an application's samples may be.
const SPREAD: f64 = 0.02;

/// The manual's example of a server that the lab does not know.
const MEMCACHED: &str = "--package memcached,libmemcached-tools --policy debian --sched fifo \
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
        let body = move |_: &Cx| application(name, "base");
        cases.push(Case::full(format!("servers/{name}"), body));
    }
    let mut cases = Vec::from_iter(cases.into_iter().map(|it| it.uses(&[KERNEL])));
    let distro = Case::extra("servers/distro", |_| application("apps", "distro"));
    cases.push(distro.kernel(Spec::new(KERNEL).flavor("distro")));
    Ok(cases)
}

/// Runs `cost`. Returns the rows that have samples, and its standard error, which must hold `text`.
fn counted(desk: &Desk, arguments: &str, text: &str) -> Result<(Vec<Row>, String)> {
    let output = desk.run(&format!("cost --kernel {KERNEL} --format json {arguments}"))?;
    let said = expect(&output, 0, text)?;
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
    let arguments = format!("--workload {name} --flavor {flavor}");
    let (rows, said) = counted(&Desk::new()?, &arguments, "")?;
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
    let (rows, _) = counted(
        &Desk::new()?,
        MEMCACHED,
        "runs as system_u:system_r:memcached_t",
    )?;
    let row = &rows[0];
    that!(row.value > 5000.0 && spread(row)? > 0.0, "{row:?}")
}

/// The set-up and the server run once, and the command once more than it has samples.
fn steps(_: &Cx) -> Result<()> {
    let desk = Desk::new()?;
    let line = "--setup 'echo setup >log; grep -o seen=yes /proc/cmdline >>log' \
        --server 'echo server >>log; exec nc -ll -p 99 -e echo reply' --get log \
        --append seen=yes --memory 1024 --jobs 1 --sched fifo --samples 2 \
        -- sh -c 'nc 127.0.0.1 99 >>log; cut -d\" \" -f41 /proc/self/stat >>log
        [ $(awk \"/^MemTotal/ { print \\$2 }\" /proc/meminfo) -gt 900000 ]'";
    let (rows, _) = counted(&desk, line, "")?;
    let log = host::read_text(desk.path("from-guest/tuned/log"))?;
    // SCHED_FIFO is 1.
    let expected = "setup\nseen=yes\nserver\n".to_owned() + &"reply\n1\n".repeat(3);
    equal(log, expected)?;
    that!(rows[0].value > 0.0, "{rows:?}")
}

fn failures(cx: &Cx) -> Result<()> {
    let desk = Desk::new()?;
    // It has a policy's first four bytes, so only the kernel can tell.
    desk.write("cut", b"\x8c\xff\x7c\xf9\x08\0\0\0SE Linux")?;
    desk.write("text", "allow a b:file read;")?;
    let printed = "status 4\nthe server printed:\nno disk";
    for (options, code, cause) in [
        ("cost --package no-such-package", 2, "no-such-package"),
        ("cost --policy text", 2, "not a compiled SELinux policy"),
        ("cost --policy cut", 1, "policy does not load"),
        ("cost --setup 'exit 3'", 2, "set-up exited with status 3"),
        ("cost --server 'echo no disk; exit 4'", 2, printed),
        ("exec --get missing", 125, "missing: No such file"),
    ] {
        let line = format!("{options} --kernel {KERNEL} -- true");
        cx.check(options, desk.ends(&line, code, cause));
    }
    Ok(())
}

/// Debian's policy, as a user would hand it over: with its file contexts, and without.
fn policy_file(cx: &Cx) -> Result<()> {
    let desk = Desk::new()?;
    let [policy, contexts] = guest::debian_policy()?;
    fs::copy(policy, desk.path("policy.33"))?;
    let windows = "\u{feff}".to_owned() + &host::read_text(&contexts)?.replace('\n', "\r\n");
    desk.write("contexts", windows)?;
    let aliases = contexts.with_extension("subs_dist");
    fs::copy(aliases, desk.path("contexts.subs_dist"))?;
    let show = "-- sh -c 'cat /sys/fs/selinux/enforce /proc/self/attr/current >&2'";
    for (options, domain) in [("", "kernel_t"), ("--file-contexts contexts", "initrc_t")] {
        let line = format!("exec --kernel {KERNEL} --policy policy.33 {options} {show}");
        let enforced = format!("1system_u:system_r:{domain}:");
        cx.check(domain, desk.ends(&line, 0, &enforced));
    }
    // The policy keeps Redis from the working directory, and the lab says so.
    let line = "exec --kernel tuned --package redis-server --policy debian \
                --server 'redis-server --dir /work' -- true";
    desk.ends(line, 125, "SELinux denied { search }").map(drop)
}

/// nginx answers every request with 404 once its page is gone.
fn failed_requests(_: &Cx) -> Result<()> {
    let desk = Desk::new()?;
    fs::copy(host::asset("scripts/guest/apps/nginx")?, desk.path("app"))?;
    let line = "exec --kernel tuned --package nginx,apache2-utils --put app \
        --setup 'mkdir -p /var/lib/nginx /var/log/nginx; ./app setup' --server './app server' \
        -- sh -c './app requests 8 && rm /usr/share/nginx/html/* && ./app requests 9'";
    let said = desk.ends(line, 1, "Non-2xx responses:")?;
    has(&said, &["Complete requests:      9"])
}
