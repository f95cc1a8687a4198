// SPDX-License-Identifier: GPL-2.0

//! Shortens text for messages and names.

use crate::host::{elide, Key};

/// Lists a few names for a message.
pub fn list<S: AsRef<str>>(names: impl IntoIterator<Item = S>) -> String {
    const SHOWN: usize = 8;
    const LONGEST: usize = 400;
    let names: Vec<_> = names.into_iter().collect();
    let shown: Vec<_> = names
        .iter()
        .take(SHOWN)
        .map(|name| elide(name.as_ref(), LONGEST))
        .collect();
    match names.len().saturating_sub(SHOWN) {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// The start of a text, for a message.
pub fn excerpt(text: &str) -> String {
    const LONGEST: usize = 100;
    match text.char_indices().nth(LONGEST) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}

/// The start of a text, for a row's name. Texts that differ keep names that differ.
pub fn short_name(text: &str) -> String {
    match excerpt(text) {
        start if start == text => start,
        start => start + &Key::new().add(text).finish()[..8],
    }
}
