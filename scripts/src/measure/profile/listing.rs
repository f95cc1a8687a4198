// SPDX-License-Identifier: GPL-2.0

//! Disassembles with LLVM's tools.

use std::path::Path;

use anyhow::Result;
use fs_err as fs;

use crate::host;

const OBJDUMP: &str = "llvm-objdump -dz --mcpu=pwr10 -mllvm=-ppc-asm-full-reg-names";
const DECODER: &str =
    "llvm-mc --disassemble --triple=powerpc64le --mcpu=pwr10 --ppc-asm-full-reg-names";

#[derive(Debug, PartialEq)]
pub struct AsmLine {
    pub address: u64,
    /// The instruction, with its prefix, if any, in the upper half.
    pub word: u64,
    /// A branch has its symbolic target only.
    pub text: String,
    /// `file:line`, if the object says.
    pub place: Option<String>,
}

impl AsmLine {
    pub fn mnemonic(&self) -> &str {
        self.text.split(' ').next().unwrap_or_default()
    }
}

/// `options` say which part of `object`.
pub fn disassemble(object: &Path, options: &[String]) -> Result<Vec<AsmLine>> {
    let mut objdump = host::tool(OBJDUMP)?;
    Ok(parse(&host::output(objdump.args(options).arg(object))?))
}

/// The text of an instruction that the kernel patched in.
pub fn decode(word: u64) -> Result<String> {
    let halves = [(word >> 32) as u32, word as u32];
    let bytes = halves[usize::from(halves[0] == 0)..]
        .iter()
        .flat_map(|half| half.to_le_bytes());
    let file = tempfile::NamedTempFile::new()?;
    let bytes = String::from_iter(bytes.map(|byte| format!("{byte} ")));
    fs::write(&file, bytes)?;
    let text = host::output(host::tool(DECODER)?.arg(file.path()))?;
    let words = text.split_whitespace().filter(|&word| word != ".text");
    Ok(match Vec::from_iter(words).join(" ") {
        unknown if unknown.is_empty() => format!(".long {word:#x}"),
        text => text,
    })
}

fn parse(listing: &str) -> Vec<AsmLine> {
    let mut place = None;
    let line = |line: &str| {
        if let Some(comment) = line.strip_prefix("; ") {
            // The other comments name a function.
            if !comment.ends_with(':') {
                place = comment.split(' ').next().map(String::from);
            }
            return None;
        }
        let (address, rest) = line.split_once(':')?;
        let (bytes, text) = rest.split_once('\t')?;
        let bytes = bytes
            .split_whitespace()
            .map(|byte| u8::from_str_radix(byte, 16).ok());
        let bytes = bytes.collect::<Option<Vec<_>>>()?;
        let halves = bytes
            .as_chunks()
            .0
            .iter()
            .map(|&half| u32::from_le_bytes(half));
        let words = text.split_whitespace().filter(|w| !w.starts_with("0xc0"));
        Some(AsmLine {
            address: u64::from_str_radix(address.trim(), 16).ok()?,
            word: halves.fold(0, |word, half| word << 32 | u64::from(half)),
            text: Vec::from_iter(words).join(" "),
            place: place.clone(),
        })
    };
    listing.lines().filter_map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_instructions_are_read() {
        let listing = "Disassembly of section .text:\n\nc000000000001000 <outer>:\n; outer():\n\
            ; /src/a.c:7\n\
            c000000000001004: 05 10 00 48  \tbl 0xc000000000002008 <inner+0x8>\n";
        let expected = AsmLine {
            address: 0xc000_0000_0000_1004,
            word: 0x4800_1005,
            text: "bl <inner+0x8>".into(),
            place: Some("/src/a.c:7".into()),
        };
        assert_eq!(parse(listing), [expected]);
    }
}
