// SPDX-License-Identifier: GPL-2.0

//! Lists the files that the lab carries, and has cargo rebuild it when one of them changes.

use std::{env, fs, io, path::Path};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=scripts/build.rs");
    if env::var_os("CARGO_FEATURE_EMBED").is_none() {
        return Ok(());
    }
    let mut files = String::new();
    for top in include!("src/host/carried.in") {
        println!("cargo::rerun-if-changed={top}");
        list(Path::new(top), &mut files)?;
    }
    // The lab for an LPAR also carries the programs of `test --lpar`, ready to run.
    println!("cargo::rerun-if-env-changed=PACA_LAB_CHECKS");
    let checks = env::var_os("PACA_LAB_CHECKS");
    for program in checks.iter().flat_map(env::split_paths) {
        let name = Path::new("checks").join(program.file_name().unwrap_or_default());
        files += &entry(&name, &program)?;
    }
    let out = env::var_os("OUT_DIR").expect("cargo sets it");
    fs::write(Path::new(&out).join("files.rs"), format!("[{files}]"))
}

fn entry(name: &Path, path: &Path) -> io::Result<String> {
    let whole = path.canonicalize()?;
    Ok(format!("({name:?}, include_bytes!({whole:?})),\n"))
}

fn list(path: &Path, files: &mut String) -> io::Result<()> {
    if path.is_file() {
        *files += &entry(path, path)?;
        return Ok(());
    }
    let below = fs::read_dir(path)?.map(|entry| Ok(entry?.path()));
    let mut below = below.collect::<io::Result<Vec<_>>>()?;
    below.sort();
    below.iter().try_for_each(|path| list(path, files))
}
