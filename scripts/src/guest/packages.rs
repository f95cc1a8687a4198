// SPDX-License-Identifier: GPL-2.0

//! Debian's ppc64el packages, unpacked into a guest. Their installation scripts do not run.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::Result;
use walkdir::{DirEntry, WalkDir};

use crate::host;

/// The most that packages may add to a guest.
const LIMIT_MIB: u64 = 512;

/// What no program needs in order to run.
const LEFT_OUT: [&str; 6] = [
    "usr/share/doc",
    "usr/share/i18n",
    "usr/share/info",
    "usr/share/lintian",
    "usr/share/locale",
    "usr/share/man",
];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Packages {
    pub names: Vec<String>,
    /// The files and directories to take, with the libraries that they load. If there are none,
    /// the packages and all that they depend on are taken whole, which makes a boot slower.
    pub only: Vec<String>,
}

/// Accepts what Debian's policy allows. apt would read more into anything else.
pub fn name(text: &str) -> Result<String, &'static str> {
    let allowed = |c: char| matches!(c, 'a'..='z' | '0'..='9' | '+' | '-' | '.');
    let valid = text.starts_with(char::is_alphanumeric) && text.chars().all(allowed);
    (valid.then(|| text.to_owned())).ok_or("a package's name has only a-z, 0-9, +, - and .")
}

impl Packages {
    /// Fetches them if need be, and returns where they are unpacked, unless there are none.
    pub fn root(&self) -> Result<Option<PathBuf>> {
        let names = Vec::from_iter(self.names.iter().map(String::as_str));
        (!names.is_empty())
            .then(|| host::guest_root(&names))
            .transpose()
    }

    /// Lists what is to be taken from `root`, without following links.
    pub(super) fn list(&self, root: &Path) -> Result<Vec<DirEntry>> {
        let tops = match &self.only[..] {
            [] => vec![root.to_owned()],
            only => Vec::from_iter(
                only.iter()
                    .map(|top| root.join(top.trim_start_matches('/'))),
            ),
        };
        let wanted = |entry: &DirEntry| LEFT_OUT.iter().all(|dir| entry.path() != root.join(dir));
        let (mut found, mut size) = (Vec::new(), 0);
        for top in tops {
            let walk = WalkDir::new(top).follow_root_links(self.only.is_empty());
            for entry in walk.into_iter().filter_entry(wanted) {
                let entry = entry?;
                size += fs::symlink_metadata(entry.path())?.len();
                if size > LIMIT_MIB << 20 {
                    refuse!(
                        "with its dependencies, {} is larger than the limit of {LIMIT_MIB} MiB",
                        self.names.join(", ")
                    );
                }
                found.extend((entry.path() != root).then_some(entry));
            }
        }
        Ok(found)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_no_option_or_pattern() {
        assert!(["g++", "postgresql-15", "libc6.1"]
            .iter()
            .all(|n| name(n).is_ok()));
        assert!(["", "-y", "nginx*", "a b", "a/sid", "~i"]
            .iter()
            .all(|n| name(n).is_err()));
    }

    #[test]
    fn documentation_and_what_was_not_asked_for_stay_out() {
        let root = tempfile::tempdir().unwrap();
        let files = ["etc/a", "usr/bin/b", "usr/share/doc/c"].map(|name| (name, ""));
        host::copy_files(root.path(), &files).unwrap();
        let taken = |only: &[&str]| {
            let packages = Packages {
                only: crate::guest::strings(only),
                ..Packages::default()
            };
            let mut entries = packages.list(root.path()).unwrap();
            entries.retain(|entry| entry.file_type().is_file());
            entries.sort_by_key(|entry| entry.path().to_owned());
            String::from_iter(entries.iter().map(|e| e.file_name().to_string_lossy()))
        };
        assert_eq!([taken(&[]), taken(&["/usr/bin"])], ["ab", "b"]);
    }
}
