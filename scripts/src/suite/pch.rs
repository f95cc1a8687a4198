// SPDX-License-Identifier: GPL-2.0

//! Shows that the precompiled headers, which shorten a build, leave the measured code alone.

use std::{fs, path::Path, process::Command};

use anyhow::{ensure, Context, Result};

use super::{skip, tools::unit_tests, Case, Cx};
use crate::{
    build::{Kernel, Spec},
    host,
};

const LAUNCHER: &str = "scripts/pch/main.rs";

/// Where the workloads spend their instructions.
const HOT: [&str; 7] = [
    "arch/powerpc/kernel/irq_64.o",
    "fs/namei.o",
    "fs/pipe.o",
    "kernel/pid.o",
    "kernel/signal.o",
    "net/unix/af_unix.o",
    "security/selinux/avc.o",
];

pub fn cases() -> Result<Vec<Case>> {
    let mut cases = vec![Case::quick("unit/pch", |cx| {
        let tests = host::compile_rust(LAUNCHER, &["--test"])?;
        unit_tests(cx, &mut Command::new(tests))
    })];
    for (flavor, compiler) in [("base", "clang"), ("distro", "gcc")] {
        let spec = move || Spec::new("tuned").flavor(flavor);
        let case = Case::full(format!("pch/{compiler}"), move |cx| {
            same_code(cx, &spec().build()?)
        });
        cases.push(case.kernel(spec()).source(include_str!("pch.rs")));
    }
    Ok(cases)
}

/// Compiles each hot object again the plain way, and compares it with the kernel's own.
fn same_code(cx: &Cx, kernel: &Kernel) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let plain = scratch.path().join("plain.o");
    let mut precompiled = 0;
    for object in HOT {
        let built = kernel.dir.join(object);
        let name = built.file_name().unwrap_or_default().display();
        let record = fs::read_to_string(built.with_file_name(format!(".{name}.cmd")))?;
        if !used_launcher(&record) {
            continue;
        }
        precompiled += 1;
        compile_again(kernel, &record, &plain)?;
        let (ours, theirs) = (disassemble(&built)?, disassemble(&plain)?);
        let first = ours.iter().zip(&theirs).find(|(a, b)| a != b);
        cx.check(
            object,
            (|| {
                ensure!(ours == theirs, "the code differs, first at {first:?}");
                Ok(())
            })(),
        );
    }
    match precompiled {
        0 => Err(skip("this kernel was built without precompiled headers")),
        _ => Ok(()),
    }
}

/// A plain compilation reads the forced includes first, and kbuild keeps that order. The
/// launcher lists the precompiled header's files last.
fn used_launcher(record: &str) -> bool {
    let dependencies = record.lines().skip_while(|line| !line.starts_with("deps_"));
    let mut headers = dependencies.filter(|line| line.ends_with(".h \\"));
    !headers
        .next()
        .is_some_and(|h| h.contains("compiler-version.h"))
}

fn compile_again(kernel: &Kernel, record: &str, object: &Path) -> Result<()> {
    let saved = record.lines().find_map(|line| line.split_once(" := "));
    let line = saved.and_then(|(_, line)| line.split(';').next());
    let words = line.and_then(shlex::split).unwrap_or_default();
    let (compiler, args) = words.split_first().context("kbuild saved no command")?;
    let mut command = host::tool(compiler)?;
    let mut args = args.iter().filter(|arg| !arg.starts_with("-Wp,-MMD,"));
    while let Some(arg) = args.next() {
        command.arg(arg);
        if arg == "-o" {
            command.arg(object);
            args.next();
        }
    }
    host::output(command.current_dir(&kernel.dir)).map(drop)
}

fn disassemble(object: &Path) -> Result<Vec<String>> {
    let mut objdump = host::tool("llvm-objdump")?;
    let text = host::output(objdump.args(["--disassemble", "--reloc"]).arg(object))?;
    let code = text.lines().skip_while(|l| !l.starts_with("Disassembly"));
    let code = Vec::from_iter(code.map(String::from));
    ensure!(!code.is_empty(), "{} has no code", object.display());
    Ok(code)
}
