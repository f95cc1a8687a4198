// SPDX-License-Identifier: GPL-2.0

//! A profile for clang, as `lab train` writes it.
//!
//! The file is in LLVM's extensible binary format. After its last section, where LLVM does not
//! read, comes a line of JSON with a checksum and with what the profile was taken from.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    path::Path,
};

use anyhow::{ensure, Result};
use serde::{Deserialize, Serialize};

use crate::host::Key;

/// `SPROF42` and the format's number, and then its version, each in LEB128.
const MAGIC: [u8; 10] = [0x84, 0xe4, 0xd0, 0xb1, 0xf4, 0xc9, 0x94, 0xa8, 0x53, 0x67];
const LIMIT_MIB: u64 = 256;
const CUT_SHORT: &str = "it is truncated";

/// What a profile was taken from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Provenance {
    /// The release of each kernel, and a workload that ran on it.
    pub runs: BTreeSet<(String, String)>,
    /// Each source file whose code ran, and its digest.
    pub sources: BTreeSet<(String, String)>,
}

#[derive(Serialize, Deserialize)]
struct Trailer {
    checksum: String,
    #[serde(flatten)]
    provenance: Provenance,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SampleProfile {
    /// The whole file.
    pub bytes: Vec<u8>,
    pub provenance: Provenance,
}

impl SampleProfile {
    /// `samples` is what one of LLVM's tools wrote.
    pub fn new(mut samples: Vec<u8>, provenance: Provenance) -> Result<Self> {
        let trailer = Trailer {
            checksum: digest(&samples),
            provenance,
        };
        serde_json::to_writer(&mut samples, &trailer)?;
        samples.push(b'\n');
        Self::parse(samples).map_err(|cause| anyhow::anyhow!("LLVM wrote a bad profile: {cause}"))
    }

    pub fn read(path: &Path) -> Result<Self> {
        let read = || {
            ensure!(path.metadata()?.is_file(), "it is not a regular file");
            let bytes = crate::host::read_at_most(File::open(path)?, LIMIT_MIB)?;
            Self::parse(bytes).map_err(anyhow::Error::msg)
        };
        read().map_err(|cause| bad_input!("cannot use the profile {}: {cause}", path.display()))
    }

    fn parse(bytes: Vec<u8>) -> Result<Self, &'static str> {
        if bytes.is_empty() {
            return Err("it is empty");
        }
        if bytes.iter().zip(MAGIC).any(|(&byte, magic)| byte != magic) {
            return Err("it is not a profile that `lab train` wrote");
        }
        let end = sections_end(&bytes).ok_or(CUT_SHORT)?;
        let (samples, trailer) = bytes.split_at_checked(end).ok_or(CUT_SHORT)?;
        if trailer.is_empty() {
            return Err(
                "it is one of LLVM's, but `lab train` did not write it, so it may be of another \
                 program or architecture",
            );
        }
        match serde_json::from_slice::<Trailer>(trailer) {
            Ok(trailer) if trailer.checksum == digest(samples) => Ok(Self {
                bytes,
                provenance: trailer.provenance,
            }),
            Err(err) if err.is_eof() => Err(CUT_SHORT),
            _ => Err("it is damaged"),
        }
    }

    pub fn digest(&self) -> String {
        digest(&self.bytes)
    }

    /// Says which of its source files are different in `tree`, if any is.
    pub fn staleness(&self, tree: &Path) -> Option<String> {
        let sources = &self.provenance.sources;
        let differs =
            |(file, then): &&(String, String)| source_digest(tree, file).as_ref() != Some(then);
        let changed = BTreeSet::from_iter(sources.iter().filter(differs).map(|(file, _)| &**file));
        let all = BTreeSet::from_iter(sources.iter().map(|(file, _)| file)).len();
        let shown = Vec::from_iter(changed.iter().copied().take(3)).join(", ");
        let more = if changed.len() > 3 { ", ..." } else { "" };
        (!changed.is_empty()).then(|| {
            format!(
                "{} of the {all} files that it covers changed ({shown}{more})",
                changed.len()
            )
        })
    }
}

pub fn source_digest(tree: &Path, file: &str) -> Option<String> {
    let path = Some(tree.join(file)).filter(|path| path.is_file())?;
    fs::read(path).ok().map(|text| digest(&text))
}

fn digest(bytes: &[u8]) -> String {
    Key::new().add(bytes).finish()
}

/// The magic is followed by the number of sections, and by the type, flags, offset and size of each.
fn sections_end(bytes: &[u8]) -> Option<usize> {
    let (words, _) = bytes.get(MAGIC.len()..)?.as_chunks::<8>();
    let number = |word: &[u8; 8]| usize::try_from(u64::from_le_bytes(*word)).ok();
    let (count, rest) = words.split_first()?;
    let sections = rest.as_chunks::<4>().0.get(..number(count)?)?;
    sections
        .iter()
        .try_fold(0, |end: usize, [.., offset, size]| {
            Some(end.max(number(offset)?.checked_add(number(size)?)?))
        })
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::host;

    /// A file with one section, which holds `content`.
    fn samples(content: &str) -> Vec<u8> {
        let table = [1, 2, 0, 50, content.len() as u64].map(u64::to_le_bytes);
        [&MAGIC, table.as_flattened(), content.as_bytes()].concat()
    }

    pub fn example(content: &str) -> SampleProfile {
        SampleProfile::new(samples(content), Provenance::default()).unwrap()
    }

    #[test]
    fn a_cut_anywhere_is_refused() {
        let whole = example("abc");
        assert_eq!(SampleProfile::parse(whole.bytes.clone()), Ok(whole.clone()));
        for length in 1..whole.bytes.len() - 1 {
            let cause = SampleProfile::parse(whole.bytes[..length].into()).unwrap_err();
            match length == samples("abc").len() {
                true => assert!(cause.contains("did not write it")),
                false => assert_eq!(cause, CUT_SHORT, "{length}"),
            }
        }
    }

    #[test]
    fn a_changed_byte_or_another_kind_of_file_is_named() {
        let mut damaged = example("abc").bytes;
        damaged[51] ^= 1;
        for (bytes, cause) in [
            (damaged, "damaged"),
            (Vec::new(), "empty"),
            (b"main:100:1\n 1: 100\n".into(), "not a profile"),
        ] {
            assert!(SampleProfile::parse(bytes).unwrap_err().contains(cause));
        }
        let cause = SampleProfile::read(Path::new("/dev/zero")).unwrap_err();
        assert!(cause.to_string().contains("not a regular file"));
    }

    #[test]
    fn only_a_change_to_a_file_that_ran_makes_it_stale() {
        let dir = tempfile::tempdir().unwrap();
        let (tree, ran) = (dir.path(), ["a.c", "b.h"]);
        host::copy_files(tree, &ran.map(|file| (file, "old"))).unwrap();
        let mut profile = example("");
        let known = ran.map(|file| (file.to_owned(), source_digest(tree, file).unwrap()));
        profile.provenance.sources = known.into();

        host::copy_files(tree, &[("other.c", "new")]).unwrap();
        assert_eq!(profile.staleness(tree), None);
        host::copy_files(tree, &[("b.h", "new")]).unwrap();
        assert_eq!(
            profile.staleness(tree).unwrap(),
            "1 of the 2 files that it covers changed (b.h)"
        );
    }
}
