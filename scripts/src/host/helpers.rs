// SPDX-License-Identifier: GPL-2.0

//! Compiles the project's single-file programs, once for each content.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use fs_err as fs;

use super::{apt, asset, cached, guest_root, log_path, output, run, tool, Key};

const GUEST_CC: &str = "powerpc64le-linux-gnu-gcc";

/// Compiles a Rust asset for this host.
pub fn compile_rust(source: impl AsRef<Path>, flags: &[&str]) -> Result<PathBuf> {
    compile("rustc", source.as_ref(), flags)
}

/// Compiles a C asset as a static ppc64le program.
pub fn compile_guest_c(source: impl AsRef<Path>, flags: &[&str]) -> Result<PathBuf> {
    let libc = guest_libc()?;
    let libc = Vec::from_iter(libc.iter().map(String::as_str));
    let flags = [&["-O2", "-Wall", "-static", "-s"], &libc[..], flags].concat();
    compile(GUEST_CC, source.as_ref(), &flags)
}

/// Returns the flags that give Debian's C library to a compiler without one, such as Fedora's.
fn guest_libc() -> Result<Vec<String>> {
    if apt::fetches_tools()
        || output(tool(GUEST_CC)?.arg("-print-file-name=libc.a"))?.starts_with('/')
    {
        return Ok(Vec::new());
    }
    let root = guest_root(&["libc6-dev"])?;
    let (root, arch) = (root.display(), "powerpc64le-linux-gnu");
    Ok(vec![
        format!("-isystem{root}/usr/include/{arch}"),
        format!("-isystem{root}/usr/include"),
        format!("-B{root}/usr/lib/{arch}"),
    ])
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
        command.arg(&source).args(flags);
        command.arg("-o").arg(dir.join(stem));
        let what = format!("compiling {}", source.display());
        run(&mut command, &what, &log_path("compile")?)
    })?;
    Ok(dir.join(stem))
}
