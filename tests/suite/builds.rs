// SPDX-License-Identifier: GPL-2.0

//! Shows that ccache does not change what kbuild makes, and what `--clean` promises.

use std::fs;

use anyhow::{ensure, Result};

use super::{Case, Cx};
use crate::{
    build::{self, Objects, Spec},
    host,
};

/// C, assembly, and an object that holds the linked vDSO through `.incbin`.
const TARGETS: [&str; 3] = [
    "kernel/fork.o",
    "arch/powerpc/kernel/misc.o",
    "arch/powerpc/kernel/vdso64_wrapper.o",
];

/// Gives a build another key, and leaves its objects as they were.
const PATCH: &str = "--- /dev/null\n+++ b/unused\n@@ -0,0 +1 @@\n+unused\n";

pub fn cases() -> Result<Vec<Case>> {
    Ok(vec![
        Case::full("build/equals-clean", |cx| {
            cx.check("clang", equals_clean("small"));
            cx.check("gcc", equals_clean("pcrel"));
            Ok(())
        }),
        Case::quick("build/clean-serves-all", clean_serves_all),
    ])
}

/// Compares objects that ccache had from another directory with newly compiled ones.
fn equals_clean(flavor: &str) -> Result<()> {
    let dir = tempfile::tempdir()?;
    host::copy_files(dir.path(), &[("unused.patch", PATCH)])?;
    let debug_info = "CONFIG_DEBUG_KERNEL=y\nCONFIG_DEBUG_INFO_DWARF5=y";
    let first = Spec::new("stock").flavor(flavor).config(debug_info);
    let second = first.clone().patch(dir.path().join("unused.patch"));
    let objects = Objects {
        arch: "powerpc",
        defconfig: None,
        targets: &TARGETS,
    };
    first.objects(&objects)?;
    let (cached, clean) = (second.objects(&objects)?, first.clean().objects(&objects)?);
    for target in TARGETS {
        let (cached, clean) = (cached.join(target), clean.join(target));
        let same = fs::read(&cached)? == fs::read(&clean)?;
        ensure!(same, "{} is not {}", cached.display(), clean.display());
    }
    Ok(())
}

/// A clean build stands in for a missing ordinary one, and never the other way round.
fn clean_serves_all(_: &Cx) -> Result<()> {
    let unique = format!("CONFIG_LOCALVERSION=\"-{}\"", rand::random::<u64>());
    let ordinary = Spec::new("stock").config(unique);
    let clean = ordinary.clone().clean();
    let (own_key, clean_key) = (ordinary.key()?, clean.key()?);
    ensure!(own_key != clean_key, "both have one key");

    let builds = host::cache()?.join("builds");
    fs::create_dir_all(&builds)?;
    let finished = |key: &String| {
        let mut builder = tempfile::Builder::new();
        let tree = builder.prefix(key).rand_bytes(0).tempdir_in(&builds)?;
        fs::write(tree.path().join(build::STAMP), "").map(|()| tree)
    };
    let own = finished(&own_key)?;
    ensure!(!clean.is_cached()?, "an ordinary build passes for clean");
    let _clean = finished(&clean_key)?;
    ensure!(ordinary.key()? == own_key, "its own build is passed over");
    drop(own);
    that!(ordinary.key()? == clean_key, "the clean build is not taken")
}
