// SPDX-License-Identifier: GPL-2.0

//! Removes what consoles, journals, editors and mail add to a log.

use std::borrow::Cow;

use anyhow::{ensure, Result};

use super::regex;

/// A printk time stamp, with the caller field that CONFIG_PRINTK_CALLER adds.
macro_rules! printk_time {
    () => {
        r"\[ *[0-9]+\.[0-9]{6}\](?:\[ *[TC][0-9]+\])?"
    };
}

fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let units: Vec<_> = bytes.chunks_exact(2).map(|b| unit([b[0], b[1]])).collect();
        Cow::Owned(String::from_utf16_lossy(&units))
    };
    match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        _ => String::from_utf8_lossy(bytes),
    }
}

/// Gives text with plain newlines and spaces, and no colours, quoting or line prefixes.
pub fn clean(bytes: &[u8]) -> Result<String> {
    ensure!(
        !bytes.starts_with(b"\x1f\x8b") && !bytes.starts_with(b"\xfd7zXZ"),
        "the file is compressed; unpack it first"
    );
    let text = decode(bytes);
    let text = regex!(r"\r+\n?").replace_all(&text, "\n");
    let text = regex!(r"[\t\u{a0}]").replace_all(&text, " ");
    let mut text = regex!(r"[\x00\x1a\u{feff}]").replace_all(&text, "");
    if text.contains('\x1b') {
        text = strip_ansi_escapes::strip_str(&*text).into();
    }
    let prefix = regex!(concat!(
        r"^(?:(?: *>)+ ?)?",
        // A date or a time, from ts(1), a console server or the journal.
        r"(?:\[?(?:[0-9]{4}-[0-9]{2}-[0-9]{2}[T ]|[A-Z][a-z]{2} [ 0-9][0-9] )?",
        r"[0-9]{2}:[0-9]{2}:[0-9]{2}(?:[.,][0-9]+)?(?:Z|[+-][0-9:]{4,5})?\]? ",
        r"(?:[!-~]+ [!-~]+\[[0-9]+\]: ?)?)?",
    ));
    let mut out = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        let marked = line.bytes().take(16).any(|b| b == b'>' || b == b':');
        let found = marked.then(|| prefix.find(line)).flatten();
        out += &line[found.map_or(0, |found| found.end())..];
    }
    Ok(out)
}

fn unindented(text: &str) -> String {
    let lines = text.split_inclusive('\n');
    lines.map(|line| line.trim_start_matches(' ')).collect()
}

/// Drops indentation and kernel messages, and rejoins a line that a message split.
pub fn without_kernel_messages(text: &str) -> String {
    unindented(&regex!(concat!(printk_time!(), r".*\n?")).replace_all(text, ""))
}

/// Drops indentation, and keeps the text of kernel messages.
pub fn without_kernel_times(text: &str) -> String {
    let time = regex!(concat!(printk_time!(), r" *(?:[!-~]+\[[0-9]+\]:)?"));
    unindented(&time.replace_all(text, ""))
}
