// SPDX-License-Identifier: GPL-2.0

//! Has cargo rebuild the lab when a file that it carries changes, and only then.

fn main() {
    println!("cargo::rerun-if-changed=scripts/build.rs");
    if std::env::var_os("CARGO_FEATURE_EMBED").is_some() {
        for dir in [
            "arch-powerpc",
            "rust",
            "scripts/configs",
            "scripts/guest",
            "scripts/pch",
            "scripts/plugin",
            "tests",
        ] {
            println!("cargo::rerun-if-changed={dir}");
        }
    }
}
