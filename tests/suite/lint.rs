// SPDX-License-Identifier: GPL-2.0

//! The formatters and linters. Each finds its own files, and fails if there are none.

use std::{fs, path::Path, process::Command};

use anyhow::{ensure, Result};

use super::{
    tools::{cargo, checkout},
    Case, Cx, Part,
};
use crate::{
    build::{Catalog, Options, Spec},
    host,
};

/// What checkpatch may say about a patch, and why.
const PATCH_EXCEPTIONS: [&str; 11] = [
    // Signing off is for the person who sends the series.
    "MISSING_SIGN_OFF",
    // The source comes without its history, so every Fixes: tag is unknown.
    "UNKNOWN_COMMIT_ID",
    // MAINTAINERS covers all of arch/powerpc already.
    "FILE_PATH_CHANGES",
    // checkpatch misreads `asm volatile` in a macro as an expression, and `asm_inline volatile`
    // as a type or a prototype.
    "COMPLEX_MACRO",
    "VOLATILE",
    "FUNCTION_ARGUMENTS",
    // asm/qspinlock.h lines up the newlines of its assembly.
    "QUOTED_WHITESPACE_BEFORE_NEWLINE",
    // Moved code: the answer to an invalid system call, and a flag that says "warned once".
    "ENOSYS",
    "DATA_RACE",
    // Generic code fixes the arguments of init_task_preempt_count() and its like.
    "MACRO_ARG_UNUSED",
    // The first patch edits the definition of BUG() itself.
    "AVOID_BUG",
];

pub fn cases() -> Result<Vec<Case>> {
    let case = |name: &str, body: fn(&Cx) -> Result<()>| {
        Case::new(Part::Lint, format!("lint/{name}"), body)
    };
    Ok(vec![
        case("rustfmt", rustfmt),
        case("shellcheck", shellcheck),
        case("checkpatch-series", checkpatch_series),
        case("checkpatch-files", checkpatch_files),
        case("guest-warnings", guest_warnings),
        case("clippy-lab", |_| {
            let strict = ["--all-features", "--all-targets", "--", "-Dwarnings"];
            run(cargo("clippy")?.args(strict), "clippy")
        }),
        case("clippy-programs", clippy_plugin),
        case("clippy-kernel", clippy_kernel).kernel(Spec::new("steal")),
    ])
}

fn run(command: &mut Command, what: &str) -> Result<()> {
    host::run(command, what, &host::log_path("lint")?)
}

/// Lists the checkout's files that git does not ignore and that `wanted` picks.
fn files(wanted: impl Fn(&str, &Path) -> bool) -> Result<Vec<String>> {
    let root = checkout()?;
    let mut git = host::tool("git ls-files -z -co --exclude-standard")?;

    let listed = host::output(git.current_dir(&root))?;
    let wanted = |name: &&str| root.join(name).is_file() && wanted(name, &root.join(name));
    let files = Vec::from_iter(listed.split('\0').filter(wanted).map(String::from));
    ensure!(!files.is_empty(), "there is no file to check");
    Ok(files)
}

fn run_on(cx: &Cx, command: &mut Command, what: &str, files: &[String]) -> Result<()> {
    cx.note(format!("{} files", files.len()));
    run(command.args(files).current_dir(checkout()?), what)
}

fn rustfmt(cx: &Cx) -> Result<()> {
    let mut rustfmt = host::tool("rustfmt --edition=2021 --check --files-with-diff")?;

    let files = files(|name, _| name.ends_with(".rs"))?;
    run_on(cx, &mut rustfmt, "rustfmt", &files)
}

fn shellcheck(cx: &Cx) -> Result<()> {
    let files = files(|name, path| {
        let text = fs::read_to_string(path).unwrap_or_default();
        let first = text.lines().next().unwrap_or_default();
        name.ends_with(".sh") || (first.starts_with("#!") && first.ends_with("sh"))
    })?;
    let mut shellcheck =
        host::tool("shellcheck --external-sources --source-path=SCRIPTDIR --format=gcc")?;

    run_on(cx, &mut shellcheck, "shellcheck", &files)
}

fn checkpatch(exceptions: &[&str]) -> Result<Command> {
    let tree = Options::default().source_tree()?;
    let mut perl = host::tool("perl")?;
    perl.arg(tree.join("scripts/checkpatch.pl"));
    // checkpatch takes any file that git tracks for source, even a patch.
    perl.env("GIT_DIR", tree.join("no-git"));
    perl.arg("--root").arg(tree);
    perl.args(["--terse", "--no-summary", "--show-types", "--color=never"]);
    perl.args(exceptions.iter().map(|kind| format!("--ignore={kind}")));
    Ok(perl)
}

fn checkpatch_series(cx: &Cx) -> Result<()> {
    let series = Catalog::load()?.series;
    let patches = files(|name, _| {
        let inside = name.strip_prefix("arch-powerpc/");
        inside.is_some_and(|name| name.ends_with(".patch") && !name.contains("0000-"))
    })?;
    ensure!(patches.len() >= series.len(), "git ignores some patches");
    // checkpatch takes the colon of an assembler macro's label, in a header, for an operator.
    let (labelled, rest): (Vec<_>, _) =
        (patches.into_iter()).partition(|name| name.contains("Use-lxv-and-stxv"));
    let mut lenient = checkpatch(&PATCH_EXCEPTIONS)?;
    run_on(cx, lenient.arg("--ignore=SPACING"), "checkpatch", &labelled)?;
    run_on(cx, &mut checkpatch(&PATCH_EXCEPTIONS)?, "checkpatch", &rest)
}

fn checkpatch_files(cx: &Cx) -> Result<()> {
    let files = files(|name, _| [".c", ".h", ".S"].iter().any(|end| name.ends_with(end)))?;
    // A test makes an invalid system call, and expects the answer to one.
    let mut checkpatch = checkpatch(&["ENOSYS"])?;
    run_on(cx, checkpatch.arg("--file"), "checkpatch", &files)
}

/// The tests themselves tolerate a warning, which another host's compiler may add.
fn guest_warnings(cx: &Cx) -> Result<()> {
    let (root, scratch) = (checkout()?, tempfile::tempdir()?);
    let programs = ["tests/guest", "tests/sweep"].map(|dir| root.join(dir));
    let files = files(|name, path| {
        name.ends_with(".c") && programs.iter().any(|dir| path.parent() == Some(dir))
    })?;
    cx.note(format!("{} files", files.len()));
    let mut gcc = host::tool("powerpc64le-linux-gnu-gcc -S -O2 -Wall -Werror")?;

    gcc.args(files.iter().map(|name| root.join(name)));
    run(gcc.current_dir(&scratch), "compiling the guest's tests")
}

/// The lab compiles the plugin with rustc alone.
fn clippy_plugin(cx: &Cx) -> Result<()> {
    let (scratch, source) = (tempfile::tempdir()?, host::asset("scripts/plugin/lib.rs")?);
    for kind in ["--crate-type=cdylib", "--test"] {
        let mut clippy = host::tool("clippy-driver --edition=2021 --emit=metadata -Dwarnings")?;
        clippy.arg(kind).arg(&source).current_dir(&scratch);
        cx.check(kind, run(&mut clippy, "clippy"));
    }
    Ok(())
}

/// Builds each module with the kernel's own lints, and with every warning fatal. Only `steal` has
/// all that they need. The live patch is left to its own case, whose kernel can build it.
fn clippy_kernel(cx: &Cx) -> Result<()> {
    let kernel = Spec::new("steal").build()?;
    let wanted = |name: &str, path: &Path| path.ends_with("Kbuild") && !name.contains("livepatch");
    for kbuild in files(wanted)? {
        let source = checkout()?.join(&kbuild);
        let source = source.parent().unwrap_or(&source);
        let (scratch, log) = (tempfile::tempdir()?, host::log_path("lint")?);
        // kbuild cannot work under every path that a checkout may have.
        let (copy, objects) = (scratch.path().join("src"), scratch.path().join("obj"));
        let inside = files(|_, path| path.starts_with(source))?;
        for path in inside.iter().map(host::asset) {
            let path = path?;
            host::copy_files(&copy, &[(path.strip_prefix(source)?, fs::read(&path)?)])?;
        }
        let mut make = kernel.make();
        make.arg(format!("M={}", copy.display()));
        make.arg(format!("MO={}", objects.display()));
        make.args(["CLIPPY=1", "KRUSTFLAGS=-Dwarnings", "KCFLAGS=-Werror"]);
        let linted = host::run(make.arg("modules"), "clippy", &log).and_then(|()| {
            let has_rust = inside.iter().any(|name| name.ends_with(".rs"));
            let ran = host::read_text(&log)?.contains("  CLIPPY ");
            that!(ran || !has_rust, "clippy did not run; see {log:?}")
        });
        cx.check(&kbuild, linted);
    }
    Ok(())
}
