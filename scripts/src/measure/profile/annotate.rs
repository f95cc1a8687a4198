// SPDX-License-Identifier: GPL-2.0

//! One function's disassembly, with how often each instruction ran.

use anyhow::Result;

use super::tally::Profile;
use crate::build::Kernel;
use crate::host;

/// An instruction's address, its text, and how many times it ran per operation.
pub struct Line {
    pub address: u64,
    pub text: String,
    pub count: f64,
}

/// Empty if the kernel has no such function, as when it is always inlined.
pub fn annotate(kernel: &Kernel, profile: &Profile, function: &str) -> Result<Vec<Line>> {
    let counts = profile.by_address();
    let mut lines = Vec::new();
    for range in profile.symbols.ranges(function) {
        let listing = host::output(
            host::tool("llvm-objdump")?
                .args(["--disassemble", "--no-show-raw-insn", "--mcpu=pwr10"])
                .arg(format!("--start-address={:#x}", range.start))
                .arg(format!("--stop-address={:#x}", range.end))
                .arg(&kernel.vmlinux),
        )?;
        lines.extend(listing.lines().filter_map(parse).map(|(address, text)| {
            let count = counts.get(&address).map_or(0, |counts| counts[0]);
            Line {
                address,
                text,
                count: profile.per_operation(count),
            }
        }));
    }
    Ok(lines)
}

/// Reads an instruction's line. A branch keeps its symbolic target only.
fn parse(line: &str) -> Option<(u64, String)> {
    let (address, text) = line.split_once(':')?;
    let address = u64::from_str_radix(address.trim(), 16).ok()?;
    let words = text.split_whitespace().filter(|w| !w.starts_with("0xc0"));
    Some((address, words.collect::<Vec<_>>().join(" ")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_instructions_are_read() {
        let call = "c000000000001004:      \tbl 0xc000000000002008 <inner+0x8>";
        let expected = (0xc000_0000_0000_1004, "bl <inner+0x8>".into());
        assert_eq!(parse(call), Some(expected));
        assert_eq!(parse("c000000000001000 <outer>:"), None);
        assert_eq!(parse("Disassembly of section .text:"), None);
    }
}
