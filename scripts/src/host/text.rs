// SPDX-License-Identifier: GPL-2.0

//! Reads text files as people save them.

use std::{fs::File, io::Read, path::Path};

use anyhow::Result;

use crate::bad_input;

const LIMIT_MIB: u64 = 16;

/// Reads a text file in UTF-8, UTF-16 or Latin-1, and gives it plain newlines.
pub fn read_text(path: impl AsRef<Path>) -> Result<String> {
    let path = path.as_ref();
    let limit = LIMIT_MIB << 20;
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
        .map_err(|err| bad_input!("cannot read {}: {err}", path.display()))?;
    if bytes.len() as u64 > limit {
        return Err(bad_input!(
            "{} is larger than the limit of {LIMIT_MIB} MiB",
            path.display()
        ));
    }
    decode(&bytes).ok_or_else(|| bad_input!("{} is not a text file", path.display()))
}

fn decode(bytes: &[u8]) -> Option<String> {
    let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        let units: Vec<u16> = rest.chunks_exact(2).map(|c| unit([c[0], c[1]])).collect();
        String::from_utf16(&units).ok()
    };
    let text = match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes)?,
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes)?,
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => match std::str::from_utf8(rest) {
            Ok(text) => text.to_owned(),
            Err(_) => rest.iter().copied().map(char::from).collect(),
        },
    };
    (!text.contains('\0')).then(|| text.replace("\r\n", "\n").replace('\r', "\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_encoding_reads_alike() {
        for bytes in [
            &b"\xc3\xa9\nb"[..],
            b"\xef\xbb\xbf\xc3\xa9\r\nb",
            b"\xe9\rb",
            b"\xff\xfe\xe9\0\r\0\n\0b\0",
            b"\xfe\xff\0\xe9\0\n\0b",
        ] {
            assert_eq!(decode(bytes).as_deref(), Some("é\nb"));
        }
    }

    #[test]
    fn binary_and_endless_files_are_refused() {
        assert_eq!(decode(b"\x7fELF\0"), None);
        let err = read_text("/dev/zero").unwrap_err();
        assert!(err.to_string().contains("larger than the limit"));
    }
}
