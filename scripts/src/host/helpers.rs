// SPDX-License-Identifier: GPL-2.0

//! Compiles the project's single-file programs, once for each content.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};

use super::{asset, cached, log_path, run, tool, Key};

/// Compiles a Rust asset for this host, optimised.
pub fn compile_rust(source: impl AsRef<Path>, flags: &[&str]) -> Result<PathBuf> {
    let edition = !flags.iter().any(|flag| flag.starts_with("--edition"));
    let defaults: &[&str] = if edition {
        &["-O", "--edition=2021"]
    } else {
        &["-O"]
    };
    compile("rustc", source.as_ref(), &[defaults, flags].concat())
}

/// Compiles a C asset as a static ppc64le program.
pub fn compile_guest_c(source: impl AsRef<Path>, flags: &[&str]) -> Result<PathBuf> {
    let flags = [&["-O2", "-Wall", "-static", "-s"], flags].concat();
    compile("powerpc64le-linux-gnu-gcc", source.as_ref(), &flags)
}

/// A program is cached by its main file and its flags, so a flag must stand for its other files.
pub fn digest(dir: &str, files: &[impl AsRef<Path>]) -> Result<String> {
    let dir = asset(dir)?;
    let contents = files.iter().map(|file| fs::read(dir.join(file)));
    let contents = contents.collect::<Result<Vec<_>, _>>()?;
    Ok(Key::new().add_all(contents).finish())
}

fn compile(compiler: &str, source: &Path, flags: &[&str]) -> Result<PathBuf> {
    let source = asset(source)?;
    let stem = source.file_stem().context("a source file has a name")?;
    let key = Key::new().add(compiler).add_all(flags);
    let key = key.add(stem.as_encoded_bytes()).add(fs::read(&source)?);
    let dir = cached("programs", key.finish(), |dir| {
        let mut command = tool(compiler)?;
        command
            .arg(&source)
            .args(flags)
            .arg("-o")
            .arg(dir.join(stem));
        let what = format!("compiling {}", source.display());
        run(&mut command, &what, &log_path("compile")?)
    })?;
    Ok(dir.join(stem))
}
