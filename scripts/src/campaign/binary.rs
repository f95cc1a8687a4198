// SPDX-License-Identifier: GPL-2.0

//! Builds the lab as one static ppc64le program that carries the project's files.

use std::{
    env,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::Result;

use crate::host;

const TARGET: &str = "powerpc64le-unknown-linux-gnu";
const CARGO_TARGET: &str = "CARGO_TARGET_POWERPC64LE_UNKNOWN_LINUX_GNU";

/// Tells whether the user's own Rust has the standard library for ppc64le.
fn has_standard_library() -> bool {
    let ask = ["--print", "target-libdir", "--target", TARGET];
    host::output(Command::new("rustc").args(ask)).is_ok_and(|dir| Path::new(dir.trim()).is_dir())
}

/// Returns the path of the program. It also carries the ppc64le programs that `checks` compiles.
pub fn build(checks: impl FnOnce() -> Result<Vec<PathBuf>>) -> Result<PathBuf> {
    let manifest = host::root()?.join("Cargo.toml");
    if !manifest.exists() {
        refuse!(
            "the binary is built from a checkout: run `scripts/lab campaign --build-binary` in one"
        );
    }
    let dir = host::cache()?.join("ppc64le-lab");
    let linker = host::tool("powerpc64le-linux-gnu-gcc")?;
    let mut cargo = Command::new("cargo");
    cargo
        .args(["build", "--locked", "--features=embed", "--target", TARGET])
        .args(["--release", "--manifest-path"])
        .arg(manifest)
        .arg("--target-dir")
        .arg(&dir)
        // On an LPAR the lab mostly waits, so more would only lengthen this build.
        .env("CARGO_PROFILE_RELEASE_OPT_LEVEL", "1")
        .env("PACA_LAB_CHECKS", env::join_paths(checks()?)?)
        .env_remove("RUSTFLAGS")
        .env_remove("CARGO_ENCODED_RUSTFLAGS")
        .env(format!("{CARGO_TARGET}_LINKER"), linker.get_program())
        .env(
            format!("{CARGO_TARGET}_RUSTFLAGS"),
            "-Ctarget-feature=+crt-static -Cstrip=symbols",
        );
    if !has_standard_library() {
        // The compiler that builds the kernels comes with the library's source.
        cargo
            .arg("-Zbuild-std=std,panic_unwind")
            .env("RUSTC", host::tool("rustc")?.get_program())
            .env("RUSTC_BOOTSTRAP", "1");
    }
    let log = host::log_path("ppc64le-lab")?;
    host::run(&mut cargo, "building the lab for ppc64le", &log)?;
    Ok(dir.join(TARGET).join("release/lab"))
}
