// SPDX-License-Identifier: GPL-2.0

//! The hash that names an entry of the cache.

use std::path::PathBuf;

use sha2::{Digest, Sha256};

/// A hash of a list of inputs.
#[derive(Clone, Default)]
pub struct Key(Sha256);

impl Key {
    pub fn new() -> Self {
        Self::default()
    }

    #[allow(clippy::should_implement_trait)]
    pub fn add(mut self, input: impl AsRef<[u8]>) -> Self {
        let input = input.as_ref();
        self.0.update((input.len() as u64).to_le_bytes());
        self.0.update(input);
        self
    }

    pub fn add_all(self, inputs: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        inputs.into_iter().fold(self, Self::add)
    }

    pub fn add_files(self, files: &[(PathBuf, Vec<u8>)]) -> Self {
        files.iter().fold(self, |key, (name, data)| {
            key.add(name.as_os_str().as_encoded_bytes()).add(data)
        })
    }

    /// Returns 16 hexadecimal digits.
    pub fn finish(self) -> String {
        format!("{:x}", self.0.finalize())[..16].to_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_depends_on_where_its_inputs_end() {
        let key = |inputs: [&str; 2]| Key::new().add_all(inputs).finish();
        assert_eq!(key(["ab", "c"]), key(["ab", "c"]));
        assert_ne!(key(["ab", "c"]), key(["a", "bc"]));
    }
}
