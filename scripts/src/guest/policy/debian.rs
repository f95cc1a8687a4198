// SPDX-License-Identifier: GPL-2.0

//! Debian's policy, linked from the modules that installing its package would enable.

use std::{path::PathBuf, process::Command};

use anyhow::{Context, Result};
use fs_err as fs;

use super::tools::{tools, FORMAT};
use crate::host;

const PACKAGE: &str = "selinux-policy-default";
const MODULES: &str = "usr/share/selinux/default";
const ALIASES: &str = "etc/selinux/default/contexts/files/file_contexts.subs_dist";
/// Translates a module into CIL.
const TRANSLATOR: &str = "usr/libexec/selinux/hll/pp";

/// The modules that the package's `postinst` disables.
const DISABLED: &str = "amtu bugzilla cobbler condor cyphesis git ksmtuned likewise livecd nessus \
    numad oddjob openca soundserver thunderbird updfstab usernetctl";

/// Returns the compiled policy and its file contexts.
pub fn debian_policy() -> Result<[PathBuf; 2]> {
    let root = host::guest_root(&[PACKAGE])?;
    let list = root.join(MODULES).join(".modules");
    let list = host::read_text(list).with_context(|| format!("{PACKAGE} is not unpacked"))?;
    let enabled = |name: &&str| DISABLED.split(' ').all(|disabled| disabled != *name);
    let modules = Vec::from_iter(list.split_whitespace().filter(enabled));

    let key = host::Key::new().add(root.as_os_str().as_encoded_bytes());
    let key = key.add(FORMAT).add_all(&modules).finish();
    let dir = host::cached("policies", key, |dir| {
        let tools = tools()?;
        let translator = tools.locate(TRANSLATOR);
        let translator = translator.context("policycoreutils is not installed")?;
        let _progress = host::Progress::new("compiling Debian's SELinux policy");
        let parts = tempfile::tempdir_in(dir)?;
        let mut secilc = tools.command("secilc")?;
        for module in modules {
            let part = |extension| parts.path().join(format!("{module}.{extension}"));
            fs::copy(
                root.join(format!("{MODULES}/{module}.pp.bz2")),
                part("pp.bz2"),
            )?;
            host::output(tools.command("bzip2")?.arg("-d").arg(part("pp.bz2")))?;
            host::output(Command::new(&translator).args(["pp", "cil"].map(part)))?;
            secilc.arg(part("cil"));
        }
        // Debian's semanage.conf turns the check of neverallow rules off too.
        secilc.args(["--disable-neverallow", "--policyvers", FORMAT]);
        secilc.args(["--output", "policy", "--filecontext", "file_contexts"]);
        host::output(secilc.current_dir(dir))?;
        fs::copy(root.join(ALIASES), dir.join("file_contexts.subs_dist"))?;
        Ok(())
    })?;
    Ok(["policy", "file_contexts"].map(|name| dir.join(name)))
}
