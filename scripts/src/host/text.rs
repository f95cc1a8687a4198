// SPDX-License-Identifier: GPL-2.0

//! Reads text files as people save them.

use std::{
    fmt::Display,
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use anyhow::Result;
use flate2::read::MultiGzDecoder;

use super::Memo;

const LIMIT_MIB: u64 = 16;

/// Reads a text file in UTF-8, or in UTF-16 with a byte-order mark, and gives it plain newlines.
///
/// A pipe, such as `<(git diff)`, gives the same text every time.
pub fn read_text(path: impl AsRef<Path>) -> Result<String> {
    static PIPED: Memo<PathBuf, String> = Memo::new();
    let path = path.as_ref();
    let read = || {
        let file = File::open(path).map_err(|err| unreadable(path, err))?;
        read_from(file, path)
    };
    if path.is_file() {
        return read();
    }
    PIPED.get(path.into(), read)
}

/// Like [`read_text`], for a file that gzip has compressed.
pub fn read_gzipped(path: &Path) -> Result<String> {
    let file = File::open(path).map_err(|err| unreadable(path, err))?;
    read_from(MultiGzDecoder::new(file), path)
}

fn unreadable(path: &Path, cause: impl Display) -> anyhow::Error {
    bad_input!("cannot read {}: {cause}", path.display())
}

/// Reads to the end, unless that is more than `mib` MiB away.
pub fn read_at_most(reader: impl Read, mib: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if reader.take((mib << 20) + 1).read_to_end(&mut bytes)? as u64 > mib << 20 {
        let cause = format!("it is larger than the limit of {mib} MiB");
        return Err(io::Error::other(cause));
    }
    Ok(bytes)
}

fn read_from(reader: impl Read, path: &Path) -> Result<String> {
    let bytes = read_at_most(reader, LIMIT_MIB).map_err(|err| unreadable(path, err))?;
    decode(&bytes).ok_or_else(|| unreadable(path, "it is not a text file"))
}

fn decode(bytes: &[u8]) -> Option<String> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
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
            b"\xc3\xa9\rb",
            b"\xff\xfe\xe9\0\r\0\n\0b\0",
            b"\xfe\xff\0\xe9\0\n\0b",
        ] {
            assert_eq!(decode(bytes).as_deref(), Some("é\nb"));
        }
    }

    #[test]
    fn a_stray_byte_spoils_only_itself() {
        assert_eq!(decode(b"# \xe9\nb").as_deref(), Some("# \u{fffd}\nb"));
    }

    #[test]
    fn a_gzipped_file_must_be_whole() {
        let mut packed = Vec::new();
        flate2::read::GzEncoder::new(&b"CONFIG_PPC=y\r\n"[..], Default::default())
            .read_to_end(&mut packed)
            .unwrap();
        let file = tempfile::NamedTempFile::new().unwrap();
        let read = |bytes: &[u8]| {
            std::fs::write(file.path(), bytes).unwrap();
            read_gzipped(file.path())
        };
        assert_eq!(read(&packed).unwrap(), "CONFIG_PPC=y\n");
        assert!(read(&packed[..packed.len() - 1]).is_err());
        assert!(read(b"CONFIG_PPC=y\n").is_err());
    }

    #[test]
    fn a_pipe_can_be_read_twice() {
        use std::{io::Write, os::fd::AsRawFd};

        let (reader, mut writer) = std::io::pipe().unwrap();
        writer.write_all(b"once").unwrap();
        drop(writer);
        let path = format!("/dev/fd/{}", reader.as_raw_fd());
        assert_eq!(
            [(); 2].map(|()| read_text(&path).unwrap()),
            ["once", "once"]
        );
    }

    #[test]
    fn binary_and_endless_files_are_refused() {
        assert_eq!(decode(b"\x7fELF\0"), None);
        let err = read_text("/dev/zero").unwrap_err();
        assert!(err.to_string().contains("larger than the limit"));
    }
}
