// SPDX-License-Identifier: GPL-2.0

//! Text from the user: a write to debugfs, or a module parameter.

use core::{fmt, ops::RangeInclusive};
use kernel::{prelude::*, uaccess::UserSliceReader};

/// The longest write that is accepted.
const MAX_BYTES: usize = 4096;

/// Copies in one write, and hands it to `parse` without a byte-order mark or outer white space.
pub(crate) fn with_text(reader: UserSliceReader, parse: impl FnOnce(&[u8]) -> Result) -> Result {
    let length = reader.len();
    if length > MAX_BYTES {
        return Err(fail!(
            E2BIG,
            "a write of {length} bytes is over the limit of {MAX_BYTES}"
        ));
    }
    let mut buffer = KVec::new();
    reader.read_all(&mut buffer, GFP_KERNEL)?;
    let text = buffer.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&buffer);
    parse(text.trim_ascii())
}

/// The items of a list that is separated by commas or white space.
pub(crate) fn items(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|&byte| byte == b',' || byte.is_ascii_whitespace())
        .filter(|item| !item.is_empty())
}

/// Parses the decimal value of the setting `name`.
pub(crate) fn number(name: &str, text: &[u8], range: RangeInclusive<u32>) -> Result<u32> {
    let quoted = Quoted(text);
    if text.is_empty() || !text.iter().all(u8::is_ascii_digit) {
        return Err(fail!(EINVAL, "{name}: {quoted} is not a whole number"));
    }
    match core::str::from_utf8(text).map(str::parse) {
        Ok(Ok(value)) => in_range(name, value, range),
        _ => Err(out_of_range(name, &quoted, range)),
    }
}

/// Checks the value of the setting `name`.
pub(crate) fn in_range(name: &str, value: u32, range: RangeInclusive<u32>) -> Result<u32> {
    if range.contains(&value) {
        Ok(value)
    } else {
        Err(out_of_range(name, &value, range))
    }
}

fn out_of_range(name: &str, value: &dyn fmt::Display, range: RangeInclusive<u32>) -> Error {
    let (low, high) = range.into_inner();
    fail!(ERANGE, "{name}: {value} is out of range ({low} to {high})")
}

/// Shows the user's text in the log, escaped and cut short so that it stays one line.
pub(crate) struct Quoted<'a>(pub(crate) &'a [u8]);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (head, tail) = self.0.split_at(self.0.len().min(40));
        let more = if tail.is_empty() { "" } else { "..." };
        write!(f, "\"{}{more}\"", head.escape_ascii())
    }
}
