// SPDX-License-Identifier: GPL-2.0

//! Compiles `scripts/plugin` for the QEMU in use, and tells it about a kernel.

#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use fs_err as fs;

use super::symbols::Symbols;
use crate::{build::Kernel, guest::escape, host};

const SOURCE: &str = "scripts/plugin";
const FLAGS: &str = "-O --edition=2021 --crate-type=cdylib -Cpanic=abort -Ccodegen-units=1";

pub fn compile() -> Result<PathBuf> {
    let files = fs::read_dir(host::asset(SOURCE)?)?.map(|file| Ok(file?.file_name()));
    let mut files = files.collect::<Result<Vec<_>>>()?;
    files.sort();
    let parts = format!("-Cmetadata={}", host::digest(SOURCE, &files)?);
    let mut flags = Vec::from_iter(FLAGS.split(' ').chain([&*parts]));
    if needs_api7(&qemu_version()?) {
        flags.push("--cfg=api7");
    }
    host::compile_rust(Path::new(SOURCE).join("lib.rs"), &flags)
}

/// The arguments that have the plugin write its counts to `out`. A profile needs a file beside it.
pub fn arguments(kernel: &Kernel, out: &Path, profile: bool) -> Result<String> {
    let symbols = Symbols::read(&kernel.vmlinux)?;
    if symbols.starts().next().is_none() {
        refuse!(
            "{} has no symbols, so its tick cannot be left out; add +map=System.map",
            kernel.name
        );
    }
    let mut arguments = format!("out={}", escape(out));
    let tick = ["tick_nohz_handler", "tick_handle_periodic"];
    if let Some(address) = tick.iter().find_map(|name| symbols.address(name)) {
        arguments += &format!(",tick={address:x}");
    }
    if profile {
        let switch = symbols.address("_switch");
        let switch = switch.with_context(|| format!("{} has no symbol _switch", kernel.name))?;
        let path = out.with_file_name("functions");
        let starts = symbols.starts().map(|address| format!("{address:x}\n"));
        fs::write(&path, String::from_iter(starts))?;
        arguments += &format!(",profile={switch:x},functions={}", escape(&path));
    }
    Ok(arguments)
}

/// The first line of QEMU's `--version`.
pub fn qemu_version() -> Result<String> {
    static SAID: host::Memo<(), String> = host::Memo::new();
    let ask = || host::output(&mut host::tool("qemu-system-ppc64 --version")?);
    let text = SAID.get((), ask)?;
    Ok(text.lines().next().unwrap_or_default().to_owned())
}

/// The interface changed on the way from 11.0 to 11.1, whose snapshots are numbered from 11.0.50.
pub fn needs_api7(version: &str) -> bool {
    let numbers = version.trim_start_matches(|c: char| !c.is_ascii_digit());
    let numbers = numbers
        .split(['.', ' '])
        .map_while(|part| part.parse::<u32>().ok());
    numbers.ge([11, 0, 50])
}
