// SPDX-License-Identifier: GPL-2.0

//! Remembers which long cases have passed, so that `--full` can be resumed.

use std::{fs, io::Write, path::PathBuf, time::Duration};

use anyhow::{Context, Result};

use super::{
    case::{Case, Part},
    outcome::Outcome,
};
use crate::{
    build::Spec,
    host::{self, Key},
};

/// Where the pass of one case with exactly these inputs is kept.
pub struct StoredPass(PathBuf);

impl StoredPass {
    /// Returns `None` for a case that must run every time.
    ///
    /// A case does not say what it reads. The key holds all that any case could: the lab's own
    /// code, each file that an installed lab carries, the kernels and the emulator.
    pub fn of(case: &Case, stress: Duration) -> Result<Option<Self>> {
        if !matches!(case.part, Part::Full | Part::Extra) || case.kernels.is_empty() {
            return Ok(None);
        }
        let kernel_keys: Vec<_> = case.kernels.iter().map(Spec::key).collect::<Result<_>>()?;
        let qemu = crate::measure::qemu_version()?;
        let key = host::project_key()?.add(own_code()?).add(qemu);
        let key = key.add(&case.name).add_all(&kernel_keys);
        let key = key.add(stress.as_secs().to_le_bytes()).finish();
        Ok(Some(Self(host::cache()?.join("passes").join(key))))
    }

    pub fn recall(&self) -> Option<Outcome> {
        let outcome: Outcome = serde_json::from_slice(&fs::read(&self.0).ok()?).ok()?;
        Some(Outcome {
            remembered: true,
            ..outcome
        })
    }

    /// Keeps a pass. Anything else wipes an earlier one out.
    pub fn keep(&self, outcome: &Outcome) -> Result<()> {
        if !outcome.passed() {
            return host::remove(&self.0);
        }
        let dir = self.0.parent().context("the cache is a directory")?;
        fs::create_dir_all(dir)?;
        let mut file = tempfile::NamedTempFile::new_in(dir)?;
        file.write_all(&serde_json::to_vec(outcome)?)?;
        file.persist(&self.0)?;
        Ok(())
    }
}

/// Returns a hash of the running program, even if cargo has replaced its file.
fn own_code() -> Result<String> {
    static HASH: host::Memo<(), String> = host::Memo::new();
    HASH.get((), || {
        Ok(Key::new().add(fs::read("/proc/self/exe")?).finish())
    })
}

#[cfg(test)]
mod tests {
    use anyhow::anyhow;

    use super::{super::skip, super::Cx, *};

    #[test]
    fn only_a_pass_is_kept() {
        let dir = tempfile::tempdir().unwrap();
        let memory = StoredPass(dir.path().join("key"));
        for later in [anyhow!("broken"), skip("no BPF")] {
            let pass = Outcome::new("a", Cx::default(), Ok(()));
            memory.keep(&pass).unwrap();
            assert!(memory.recall().unwrap().remembered);
            let other = Outcome::new("a", Cx::default(), Err(later));
            memory.keep(&other).unwrap();
            assert!(memory.recall().is_none());
        }
    }
}
