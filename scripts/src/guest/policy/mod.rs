// SPDX-License-Identifier: GPL-2.0

//! The SELinux policy that a guest enforces.

mod debian;
mod lab;
mod labels;
mod tools;

use std::path::{Path, PathBuf};
use std::{fs::File, io::Read};

use anyhow::{ensure, Result};

pub use debian::debian_policy;
pub use lab::lab_policy_with;
pub use labels::FileContexts;

use crate::build::Kernel;

/// How a compiled policy begins, and the most that the kernel takes.
const MAGIC: u32 = 0xf97c_ff8c;
const LIMIT_MIB: u64 = 64;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, derive_more::Display)]
#[display(rename_all = "lowercase")]
pub enum Policy {
    /// One type, which may do everything.
    #[default]
    Lab,
    /// Debian's default policy, unchanged.
    Debian,
    /// A compiled policy, and the file contexts that go with it.
    #[display("{}", _0.display())]
    File(PathBuf, Option<PathBuf>),
}

impl Policy {
    /// Checks a user's files as far as the host can. The guest's kernel may still refuse them.
    pub fn open(path: &Path, contexts: Option<&Path>) -> Result<Self> {
        let check = || {
            let fits = path.metadata()?.len() <= LIMIT_MIB << 20 && path.is_file();
            ensure!(fits, "it is not a file of at most {LIMIT_MIB} MiB");
            let mut start = Vec::new();
            File::open(path)?.take(4).read_to_end(&mut start)?;
            ensure!(
                start == MAGIC.to_le_bytes(),
                "it is not a compiled SELinux policy, such as policy.33"
            );
            Ok(())
        };
        check().map_err(|cause| bad_input!("cannot use the policy {}: {cause}", path.display()))?;
        contexts.map_or(Ok(()), |path| FileContexts::read(path)?.check())?;
        Ok(Self::File(path.into(), contexts.map(PathBuf::from)))
    }

    /// Returns the compiled policy for `kernel`, and the labels of files if it has any.
    pub(super) fn compile(&self, kernel: &Kernel) -> Result<(PathBuf, Option<FileContexts>)> {
        let (policy, contexts) = match self {
            Self::Lab => (lab::compile(kernel)?, None),
            Self::Debian => debian_policy().map(|[policy, files]| (policy, Some(files)))?,
            Self::File(policy, contexts) => (policy.clone(), contexts.clone()),
        };
        let contexts = contexts.as_deref().map(FileContexts::read);
        Ok((policy, contexts.transpose()?))
    }
}
