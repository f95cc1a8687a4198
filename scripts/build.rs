// SPDX-License-Identifier: GPL-2.0

fn main() {
    println!("cargo::rerun-if-changed=scripts/build.rs");
}
