// SPDX-License-Identifier: GPL-2.0

//! What a config needs of the host, beyond a compiler and make.

use anyhow::Result;

use self::Need::{Header, Program};
use super::{toolchain::Toolchain, Config};
use crate::host::{self, Group};

/// As Documentation/process/changes.rst has it. Kconfig drops BTF in silence without a pahole.
pub const LEAST_PAHOLE: &str = "1.26";

#[derive(Clone, Copy)]
enum Need {
    Program(&'static str),
    Header(&'static str),
}

/// A symbol, one thing that it needs, and the group that has it.
///
/// Groups reach `PATH` in this order, and `PACKAGING` may hold an older pahole.
const NEEDS: [(&str, Need, Group); 10] = [
    ("BUILTIN_MODULE_RANGES", Program("gawk"), Group::DEBUG_INFO),
    ("DEBUG_INFO_BTF", Header("libelf.h"), Group::BUILD),
    ("DEBUG_INFO_BTF", Header("zlib.h"), Group::DEBUG_INFO),
    ("DEBUG_INFO_BTF", Program("pahole"), Group::PAHOLE),
    ("DEBUG_INFO_BTF", Program("python3"), Group::DEBUG_INFO),
    ("DRM_MSM", Program("python3"), Group::DEBUG_INFO),
    ("GENDWARFKSYMS", Header("dwarf.h"), Group::LIBDW),
    ("MODULE_COMPRESS_ZSTD", Program("zstd"), Group::PACKAGING),
    ("MODULE_SIG", Header("openssl/opensslv.h"), Group::BUILD),
    ("MODULE_SIG", Program("openssl"), Group::PACKAGING),
];

fn needs(config: &Config) -> impl Iterator<Item = (&'static str, Need, Group)> + '_ {
    NEEDS
        .into_iter()
        .filter(|(symbol, ..)| config.get(symbol) != "n")
}

/// Fetches what `config` needs, and adds it to the toolchain.
pub fn provide(toolchain: &mut Toolchain, config: &Config) -> Result<()> {
    for (_, need, group) in needs(config) {
        match (need, group.fetch()?) {
            (Header(_), tools) => toolchain.add_libraries(&tools),
            (Program(_), tools) => toolchain.extend_path(tools.bin),
        }
    }
    Ok(())
}

/// Names all that is missing, before anything is compiled.
pub fn check(toolchain: &Toolchain, config: &Config) -> Result<()> {
    let mut missing = String::new();
    for (symbol, need, _) in needs(config) {
        let lacking = match need {
            Header(name) => (!toolchain.has_header(name)).then(|| name.to_owned()),
            Program("pahole") => {
                let said = toolchain.version("pahole").unwrap_or_default();
                let enough = host::Version::find(&said) >= host::Version::find(LEAST_PAHOLE);
                (!enough).then(|| format!("pahole {LEAST_PAHOLE} or later"))
            }
            Program(name) => toolchain.find(name).is_none().then(|| name.to_owned()),
        };
        missing.extend(lacking.map(|what| format!("\n  CONFIG_{symbol} needs {what}")));
    }
    if missing.is_empty() {
        return Ok(());
    }
    Err(bad_input!(
        "this host lacks what the config needs; `lab doctor` says how to install it:{missing}"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pahole_that_is_too_old_is_named() {
        let check = |version: &str, config| {
            let dir = tempfile::tempdir().unwrap();
            let script = format!("#!/bin/sh\necho {version}\n");
            host::copy_files(dir.path(), &[("pahole", script)]).unwrap();
            let mut toolchain = Toolchain::default();
            toolchain.extend_path(dir.path().into());
            let outcome = check(&toolchain, &Config::parse(config).unwrap());
            outcome.is_err_and(|err| err.to_string().contains("BTF needs pahole 1.26"))
        };
        assert!(check("v1.24", "CONFIG_DEBUG_INFO_BTF=y"));
        assert!(!check("v1.30", "CONFIG_DEBUG_INFO_BTF=y"));
        assert!(!check("v1.24", "CONFIG_SMP=y"));
    }
}
