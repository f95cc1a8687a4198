// SPDX-License-Identifier: GPL-2.0

//! Whether this host can build and boot kernels.

use std::{fs, path::Path, process::Command};

use anyhow::Result;

use super::Check;
use crate::{
    build::Source,
    host::{self, apt, Group, Tools},
};

const LATER: &str = "fetched on first use";

/// What each program that has a least version needs.
const LEAST: [(&str, &str); 5] = [
    ("bindgen", "0.71.1"),
    ("clang", "17.0.1"),
    ("make", "4.0"),
    ("qemu-system-ppc64", "10.0"),
    ("rustc", "1.95"),
];

pub fn checks() -> Result<Vec<Check>> {
    let fetches = apt::fetches_tools();
    let origin = if fetches {
        "from Debian 12, into the cache"
    } else {
        "from PATH"
    };
    let mut checks = vec![Check::new("tools", origin)];
    let path = Tools::on_path();
    checks.push(program(&path, "cc"));
    if fetches {
        checks.push(program(&path, "cargo"));
    }
    for group in &host::GROUPS {
        let tools = group.peek()?;
        for name in group.programs {
            let native = name.strip_prefix("powerpc64le-linux-gnu-");
            checks.push(match (&tools, native.filter(|_| host::is_power())) {
                (_, Some(name)) => program(&path, name),
                (Some(tools), None) => program(tools, name),
                (None, None) => Check::new(name, LATER),
            });
        }
    }
    if !fetches {
        checks.extend([program(&path, "bindgen"), rust_source(), libelf(&path)]);
    }

    let from_debian = |name, instead: &str| {
        if apt::available() {
            Check::new(name, LATER)
        } else {
            Check::new(name, "missing").warn(format!("Debian's cannot be fetched here; {instead}"))
        }
    };
    checks.push(match Source::debian_version() {
        Some(version) => Check::new("kernel source", format!("Linux {version}")),
        None => from_debian("kernel source", "give a Linux 7.3 tree with --source."),
    });
    checks.push(match host::peek_guest_root(&crate::guest::PACKAGES)? {
        Some(root) if root.is_dir() => Check::new("guest programs", "present"),
        Some(root) => Check::new("guest programs", "missing")
            .warn(format!("{} is not a directory.", root.display())),
        None => from_debian(
            "guest programs",
            "set PACA_LAB_GUEST_ROOT to a ppc64le root.",
        ),
    });
    Ok(checks)
}

fn program(tools: &Tools, name: &str) -> Check {
    let Some(path) = tools.find(name) else {
        let lost = if tools.is_fetched() {
            format!(
                "It has left this host; remove {}.",
                tools.root.with_file_name("").display()
            )
        } else {
            format!("Needed to {}.", purpose(name))
        };
        return Check::new(name, "missing").warn(lost);
    };
    let said = Command::new(path).arg("--version").output();
    let said = said.map(|out| String::from_utf8_lossy(&out.stdout).into_owned());
    let found = version(said.as_deref().unwrap_or_default());
    let check = Check::new(name, found.unwrap_or("present"));
    match LEAST.iter().find(|(program, _)| *program == name) {
        Some((_, least)) if numbers(found.unwrap_or_default()) < numbers(least) => check.warn(
            format!("Version {least} or later is needed to {}.", purpose(name)),
        ),
        _ => check,
    }
}

fn purpose(program: &str) -> &'static str {
    let within = |group: Group| group.programs.contains(&program);
    match program {
        "shellcheck" => "run the linters",
        "checkpolicy" => "boot guests",
        _ if within(Group::QEMU) => "boot guests",
        _ if within(Group::GCC) => "build the workloads and the GCC flavours",
        _ if within(Group::PACKAGING) => "use --config or --install",
        _ => "build kernels",
    }
}

fn rust_source() -> Check {
    let sysroot = host::output(Command::new("rustc").arg("--print=sysroot")).unwrap_or_default();
    let default = Path::new(sysroot.trim()).join("lib/rustlib/src/rust/library");
    let library = std::env::var_os("RUST_LIB_SRC").map_or(default, Into::into);
    presence(
        "rust-src",
        fs::metadata(library.join("core/src/lib.rs")).is_ok(),
        "Install the source of Rust's library, or set RUST_LIB_SRC, to build kernels.",
    )
}

fn libelf(tools: &Tools) -> Check {
    let found = tools.command("cc").and_then(|mut cc| {
        host::output(cc.args(["-fsyntax-only", "-include", "gelf.h", "-xc", "/dev/null"]))
    });
    presence(
        "libelf",
        found.is_ok(),
        "Install its headers to build kernels with ftrace.",
    )
}

fn presence(name: &str, present: bool, advice: &str) -> Check {
    if present {
        Check::new(name, "present")
    } else {
        Check::new(name, "missing").warn(advice)
    }
}

/// Finds the first dotted number in the output of `--version`.
fn version(said: &str) -> Option<&str> {
    let mut words = said.split(|c: char| !c.is_ascii_digit() && c != '.');
    words.find(|word| word.contains('.') && word.split('.').all(|part| !part.is_empty()))
}

fn numbers(version: &str) -> Vec<u32> {
    version
        .split('.')
        .map_while(|part| part.parse().ok())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_found_and_ordered_as_numbers() {
        assert_eq!(
            version("Debian clang version 22.1.8 (1~deb12u1)"),
            Some("22.1.8")
        );
        assert_eq!(
            version("\nThis is perl 5, version 36 (v5.36.0)"),
            Some("5.36.0")
        );
        assert_eq!(
            version("powerpc64le-linux-gnu-gcc (Debian 12.2.0-14)"),
            Some("12.2.0")
        );
        assert_eq!(version("usage: x [-v]."), None);
        assert!(numbers("7.2.19") < numbers("10.0") && numbers("1.100.0") > numbers("1.95"));
    }

    #[test]
    fn a_missing_program_is_named() {
        let check = program(&Tools::on_path(), "no-such-program");
        assert_eq!(
            (check.value.as_str(), check.warning.is_some()),
            ("missing", true)
        );
        assert_eq!(program(&Tools::on_path(), "sh").warning, None);
    }
}
