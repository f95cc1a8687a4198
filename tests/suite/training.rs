// SPDX-License-Identifier: GPL-2.0

//! `lab train`, and kernels that carry a profile.

use std::{fs, path::Path, process::Command};

use anyhow::{ensure, Result};

use super::{
    commands::{expect, lab},
    Case, Cx,
};
use crate::{
    build::{Provenance, SampleProfile, Spec},
    host,
    results::Results,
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
    let (first, trained) = (Spec::new("tuned").for_training(), Spec::new("trained"));
    Ok(vec![
        Case::quick("train/merge", merge),
        Case::quick("train/refusals", refusals),
        Case::full("train/command", command).kernel(first.clone()),
        Case::full("train/stale", stale).kernel(first),
        Case::full("train/repeats", repeats).kernel(trained.clone()),
        Case::full("train/layout", layout).kernel(trained.clone()),
        Case::full("train/gain", gain)
            .kernel(Spec::new("tuned"))
            .kernel(trained),
    ])
}

fn lab_in(dir: &Path, line: &str) -> Command {
    let mut lab = lab();
    lab.args(line.split(' ')).current_dir(dir);
    lab
}

/// Writes a profile in which `f` ran `count` times: as LLVM makes it, and as `name` for the lab.
fn write_profile(dir: &Path, name: &str, count: u32) -> Result<()> {
    fs::write(
        dir.join("text"),
        format!("f:{count}:{count}\n 1: {count}\n"),
    )?;
    let mut profdata = host::tool("llvm-profdata merge --sample --extbinary text -o llvm")?;

    host::output(profdata.current_dir(dir))?;
    let profile = SampleProfile::new(fs::read(dir.join("llvm"))?, Provenance::default())?;
    Ok(fs::write(dir.join(name), profile.bytes)?)
}

/// The merged file has the sum, and clang takes it as it is.
fn merge(_: &Cx) -> Result<()> {
    let dir = tempfile::tempdir()?;
    let dir = dir.path();
    write_profile(dir, "a", 1000)?;
    write_profile(dir, "b", 233)?;
    let printed = host::output(&mut lab_in(dir, "train --merge a --merge b -o a"))?;
    ensure!(printed == "a\n", "it printed {printed:?}");

    fs::write(dir.join("f.c"), "int f(void)\n{ return 1; }\n")?;
    let mut clang = host::tool("clang -O2 -gmlt -fprofile-sample-use=a -S -emit-llvm -o - f.c")?;

    let code = host::output(clang.current_dir(dir))?;
    ensure!(code.contains("!\"TotalCount\", i64 1233"), "{code}");
    Ok(())
}

fn refusals(cx: &Cx) -> Result<()> {
    let dir = tempfile::tempdir()?;
    let dir = dir.path();
    write_profile(dir, "good", 1)?;
    let good = fs::read(dir.join("good"))?;
    fs::write(dir.join("cut"), &good[..good.len() / 2])?;
    for (line, cause) in [
        ("build --kernel tuned+profile=cut", "truncated"),
        ("build --kernel tuned+profile=llvm", "another program"),
        ("build --kernel tuned+profile=text", "not a profile"),
        ("build --kernel trained --flavor distro", "only clang"),
        ("train --flavor distro", "only clang"),
        ("train --merge default --merge cut -o good", "truncated"),
        ("train -o missing/file", "cannot write missing/file"),
        ("train --workload nonesuch", "nonesuch"),
    ] {
        let output = lab_in(dir, line).env("PACA_LAB_NO_BUILD", "1").output()?;
        cx.check(line, expect(&output, 2, cause).map(drop));
    }
    ensure!(
        fs::read(dir.join("good"))? == good,
        "a failure changed the output"
    );
    Ok(())
}

/// The profile has what the command did, and a command that fails leaves none.
fn command(cx: &Cx) -> Result<()> {
    let dir = tempfile::tempdir()?;
    let dir = dir.path();
    for (line, status, cause) in [
        ("train -- cat /nonesuch", 1, "/nonesuch"),
        ("train -- nonesuch", 2, "cannot run the command"),
    ] {
        let output = lab_in(dir, line).output()?;
        cx.check(line, expect(&output, status, cause).map(drop));
    }
    ensure!(fs::read_dir(dir)?.count() == 0, "a failure left a file");

    host::output(&mut lab_in(dir, "train -- mkdir a b c"))?;
    let mut profdata = host::tool("llvm-profdata merge --sample --text kernel.afdo")?;

    let text = host::output(profdata.current_dir(dir))?;
    let entries = |function: &str| {
        let line = text
            .lines()
            .find(|line| line.starts_with(&format!("{function}:")));
        line.and_then(|line| line.rsplit(':').next()?.parse::<u64>().ok())
    };
    let [made, ended] = ["vfs_mkdir", "do_exit"].map(|name| entries(name).unwrap_or(0));
    ensure!(
        ended > 0 && made.abs_diff(3 * ended) <= 3,
        "vfs_mkdir has {made} entries, and do_exit {ended}"
    );
    ensure!(entries("vfs_rmdir").is_none(), "it has what never ran");
    Ok(())
}

fn stale(_: &Cx) -> Result<()> {
    let dir = tempfile::tempdir()?;
    let dir = dir.path();
    host::output(&mut lab_in(dir, "train --workload kill"))?;
    let notice = |kernel: &str| {
        let line = format!("build --kernel {kernel}+profile=kernel.afdo --only scripts_basic");
        let said = expect(&lab_in(dir, &line).output()?, 0, "")?;
        anyhow::Ok(said.contains("no longer matches"))
    };
    ensure!(!notice("tuned")?, "it is stale on its own source");
    ensure!(notice("stock")?, "it is not stale without the series");
    Ok(())
}

fn repeats(_: &Cx) -> Result<()> {
    let dir = tempfile::tempdir()?;
    let profile = |line| {
        host::output(&mut lab_in(dir.path(), line))?;
        anyhow::Ok(fs::read(dir.path().join("kernel.afdo"))?)
    };
    ensure!(
        profile("train")? == profile("train --merge default")?,
        "a new profile differs from that of trained"
    );
    Ok(())
}

/// Links the objects of `trained` again, with one mistake at a time.
fn layout(cx: &Cx) -> Result<()> {
    let kernel = Spec::new("trained").build()?;
    let script = host::read_text(kernel.dir.join("arch/powerpc/kernel/vmlinux.lds"))?;
    let dir = tempfile::tempdir()?;
    let link = |script: &str| {
        fs::write(dir.path().join("script"), script)?;
        let mut ld =
            host::tool("ld.lld -pie -z notext --no-call-graph-profile-sort --strip-debug")?;

        ld.args("--unresolved-symbols=ignore-all -T script -o out --whole-archive".split(' '));
        host::output(ld.arg(kernel.dir.join("vmlinux.a")).current_dir(&dir))
    };
    link(&script)?;
    for (right, wrong, cause) in WRONG_LAYOUTS {
        let refused = || {
            ensure!(script.contains(right), "the script lacks {right}");
            let said = link(&script.replace(right, wrong)).unwrap_or_else(|e| e.to_string());
            ensure!(said.contains(cause), "the linker said {said:.500?}");
            Ok(())
        };
        cx.check(cause, refused());
    }
    Ok(())
}

fn gain(cx: &Cx) -> Result<()> {
    let mut cost = lab();
    cost.args("cost --kernel tuned,trained --samples 1 --format json".split(' '));
    cost.args(GAINS.map(|(name, ..)| format!("--workload={name}")));
    let rows = serde_json::from_str::<Results>(&host::output(&mut cost)?)?.results;
    for (name, instructions, branches) in GAINS {
        let figures = |kernel: &str| {
            let row = rows.iter().find(|r| r.kernel == kernel && r.name == name)?;
            Some([row.value, row.event("taken_branches")?])
        };
        let pair = figures("trained").zip(figures("tuned"));
        let ratios = pair.map(|(ours, plain)| [0, 1].map(|i| ours[i] / plain[i]));
        let kept = || {
            ensure!(
                ratios.is_some_and(|[a, b]| a <= instructions && b <= branches),
                "it takes {ratios:.3?} of tuned's instructions and taken branches"
            );
            Ok(())
        };
        cx.check(name, kept());
    }
    Ok(())
}
