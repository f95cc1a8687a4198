// SPDX-License-Identifier: GPL-2.0

//! `lab train`, and kernels that carry a profile.

use std::fs;

use anyhow::{ensure, Result};

use super::{equal, has, Case, Cx, Desk};
use crate::{
    build::{Provenance, SampleProfile, Spec},
    host,
    results::Row,
};

/// Workloads outside the training set or in it, and the most that `trained` may take of `tuned`:
/// instructions, and taken branches.
const GAINS: [(&str, f64, f64); 3] = [
    ("stress-ng", 0.97, 0.8),
    ("redis", 0.95, 0.7),
    ("sqlite", 0.98, 0.85),
];

/// A line that the linker script has, what spoils it, and what the linker must then say.
const WRONG_LAYOUTS: [(&str, &str, &str); 3] = [
    (
        "__head_64_text_start = .;",
        "*(.text.hot.*) __head_64_text_start = .;",
        "does not follow the fixed sections",
    ),
    ("*head_64.o(.text)", "", "the soft-masked text"),
    (
        "*copyuser_64.o(.text)",
        "*copyuser_64.o(.text) *(.text.hot.*)",
        "out of reach",
    ),
];

pub fn cases() -> Result<Vec<Case>> {
    let first = Spec::new("tuned").for_training();
    Ok(vec![
        Case::quick("train/merge", merge),
        Case::quick("train/refusals", refusals),
        Case::full("train/command", command).kernel(first.clone()),
        Case::full("train/stale", stale).kernel(first),
        Case::full("train/repeats", repeats).uses(&["trained"]),
        Case::full("train/layout", layout).uses(&["trained"]),
        Case::full("train/gain", gain).uses(&["tuned", "trained"]),
    ])
}

/// Writes a profile in which `f` ran `count` times: as LLVM makes it, and as `name` for the lab.
fn write_profile(desk: &Desk, name: &str, count: u32) -> Result<()> {
    desk.write("text", format!("f:{count}:{count}\n 1: {count}\n"))?;
    desk.tool("llvm-profdata merge --sample --extbinary text -o llvm")?;
    let profile = SampleProfile::new(desk.read("llvm")?, Provenance::default())?;
    desk.write(name, profile.bytes)
}

/// The merged file has the sum, and clang takes it as it is.
fn merge(_: &Cx) -> Result<()> {
    let desk = Desk::new()?;
    write_profile(&desk, "a", 1000)?;
    write_profile(&desk, "b", 233)?;
    equal(&*desk.lab("train --merge a --merge b -o a")?, "a\n")?;
    desk.write("f.c", "int f(void)\n{ return 1; }\n")?;
    let code = desk.tool("clang -O2 -gmlt -fprofile-sample-use=a -S -emit-llvm -o - f.c")?;
    has(&code, &["!\"TotalCount\", i64 1233"])
}

fn refusals(cx: &Cx) -> Result<()> {
    let desk = Desk::new()?;
    write_profile(&desk, "good", 1)?;
    let good = desk.read("good")?;
    desk.write("cut", &good[..good.len() / 2])?;
    let lines = [
        ("build --kernel tuned+profile=cut", "truncated"),
        ("build --kernel tuned+profile=llvm", "another program"),
        ("build --kernel tuned+profile=text", "not a profile"),
        ("build --kernel trained --flavor distro", "only clang"),
        ("train --flavor distro", "only clang"),
        ("train --merge default --merge cut -o good", "truncated"),
        ("train -o missing/file", "cannot write missing/file"),
        ("train --workload nonesuch", "nonesuch"),
    ];
    desk.refuses(cx, &lines)?;
    that!(desk.read("good")? == good, "a failure changed the output")
}

/// The profile has what the command did, and a command that fails leaves none.
fn command(cx: &Cx) -> Result<()> {
    let desk = Desk::new()?;
    for (line, status, cause) in [
        ("train -- cat /nonesuch", 1, "/nonesuch"),
        ("train -- nonesuch", 2, "cannot run the command"),
    ] {
        cx.check(line, desk.ends(line, status, cause));
    }
    ensure!(fs::read_dir(&desk)?.count() == 0, "a failure left a file");

    desk.lab("train -- mkdir a b c")?;
    let text = desk.tool("llvm-profdata merge --sample --text kernel.afdo")?;
    let entries = |function: &str| {
        let line = text
            .lines()
            .find(|it| it.split(':').next() == Some(function));
        line.and_then(|line| line.rsplit(':').next()?.parse::<u64>().ok())
    };
    let [made, ended] = ["vfs_mkdir", "do_exit"].map(|name| entries(name).unwrap_or(0));
    let thrice = ended > 0 && made.abs_diff(3 * ended) <= 3;
    ensure!(thrice, "vfs_mkdir has {made} entries, and do_exit {ended}");
    that!(entries("vfs_rmdir").is_none(), "it has what never ran")
}

fn stale(_: &Cx) -> Result<()> {
    let desk = Desk::new()?;
    desk.lab("train --workload kill")?;
    let notice = |kernel: &str| {
        let line = format!("build --kernel {kernel}+profile=kernel.afdo --only scripts_basic");
        anyhow::Ok(desk.ends(&line, 0, "")?.contains("no longer matches"))
    };
    ensure!(!notice("tuned")?, "it is stale on its own source");
    ensure!(notice("stock")?, "it is not stale without the series");
    that!(notice("stock")?, "a build from the cache does not say so")
}

fn repeats(_: &Cx) -> Result<()> {
    let desk = Desk::new()?;
    let profile = |line| desk.lab(line).and_then(|_| desk.read("kernel.afdo"));
    let same = profile("train")? == profile("train --merge default")?;
    that!(same, "a new profile differs from that of trained")
}

/// Links the objects of `trained` again, with one mistake at a time.
fn layout(cx: &Cx) -> Result<()> {
    let (kernel, desk) = (Spec::new("trained").build()?, Desk::new()?);
    let script = host::read_text(kernel.dir.join("arch/powerpc/kernel/vmlinux.lds"))?;
    let link = |script: &str| {
        desk.write("script", script)?;
        desk.tool(&format!(
            "ld.lld -pie -z notext --no-call-graph-profile-sort --strip-debug \
             --unresolved-symbols=ignore-all -T script -o out --whole-archive {}/vmlinux.a",
            kernel.dir.display()
        ))
    };
    link(&script)?;
    for (right, wrong, cause) in WRONG_LAYOUTS {
        ensure!(script.contains(right), "the script lacks {right}");
        let said = link(&script.replace(right, wrong)).unwrap_or_else(|e| e.to_string());
        cx.check(cause, has(&said, &[cause]));
    }
    Ok(())
}

fn gain(cx: &Cx) -> Result<()> {
    let names = GAINS.map(|(name, ..)| name).join(",");
    let line = format!("cost --kernel tuned,trained --samples 1 --workload {names}");
    let results = Desk::new()?.results(&line)?;
    for (name, instructions, branches) in GAINS {
        let (ours, plain) = (results.row("trained", name)?, results.row("tuned", name)?);
        let taken = |row: &Row| row.event("taken_branches").unwrap_or(f64::NAN);
        let (a, b) = (ours.value / plain.value, taken(ours) / taken(plain));
        let kept = a <= instructions && b <= branches;
        cx.check(
            name,
            that!(kept, "the ratios to tuned are {a:.3} and {b:.3}"),
        );
    }
    Ok(())
}
