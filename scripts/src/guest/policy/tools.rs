// SPDX-License-Identifier: GPL-2.0

//! What the policies share: their format, and the host's SELinux tools.

use anyhow::Result;

use crate::host::{Group, Tools};

/// The newest format that Linux 6.12 loads. checkpolicy 3.8 would write 34.
pub const FORMAT: &str = "33";

/// Fetches the tools. A host that uses its own may lack one, and `doctor` does not ask for them.
pub fn tools() -> Result<Tools> {
    Group::SELINUX.require("this SELinux policy", "install it, or use --policy lab")
}
