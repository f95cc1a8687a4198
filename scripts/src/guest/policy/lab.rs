// SPDX-License-Identifier: GPL-2.0

//! An SELinux policy that has one type and allows it everything, so that every check is made.

use std::{path::PathBuf, process::Command};

use anyhow::Result;
use fs_err as fs;

use super::tools::FORMAT;
use crate::{build::Kernel, host};

/// The capabilities that checkpolicy 3.4 knows. A fixed list gives every host the same policy.
const CAPABILITIES: [&str; 8] = [
    "network_peer_controls",
    "open_perms",
    "extended_socket_class",
    "always_check_network",
    "cgroup_seclabel",
    "nnp_nosuid_transition",
    "genfs_seclabel_symlinks",
    "ioctl_skip_cloexec",
];

/// Lets a test have some grants audited. It is off until a guest sets the boolean.
const AUDIT_GRANTS: &str = "bool audit_grants false;
if (audit_grants) {
    auditallow base_t base_t:fifo_file read;
    auditallow base_t base_t:dir search;
}
";

pub fn compile(kernel: &Kernel) -> Result<PathBuf> {
    lab_policy_with(kernel, AUDIT_GRANTS)
}

/// Compiles the policy with more types and rules.
pub fn lab_policy_with(kernel: &Kernel, rules: &str) -> Result<PathBuf> {
    let key = host::Key::new().add(&kernel.key).add(FORMAT);
    let key = key.add(rules).finish();
    let dir = host::cached("policies", key, |dir| {
        let mut mdp = Command::new(kernel.mdp()?);
        host::output(
            mdp.args(["-m", "mdp.conf", "file_contexts"])
                .current_dir(dir),
        )?;
        let known = |line: &&str| {
            let capability = line.strip_prefix("policycap ");
            capability.is_none_or(|name| CAPABILITIES.contains(&name.trim_end_matches(';')))
        };
        let text = fs::read_to_string(dir.join("mdp.conf"))?;
        let lines: Vec<_> = text.lines().filter(known).collect();
        // Rules have to come before the first user.
        let text = (lines.join("\n") + "\n").replacen("\nuser ", &format!("\n{rules}user "), 1);
        fs::write(dir.join("policy.conf"), text)?;

        let mut checkpolicy = host::tool("checkpolicy")?;
        checkpolicy.args(["-U", "allow", "-M", "-c", FORMAT]);
        checkpolicy.args(["-o", "policy", "policy.conf"]);
        host::output(checkpolicy.current_dir(dir)).map(drop)
    })?;
    Ok(dir.join("policy"))
}
