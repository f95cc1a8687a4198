// SPDX-License-Identifier: GPL-2.0

//! The instructions of a function, with their counts and their source.

use anyhow::Result;

use super::debug_info::{DebugInfo, SourceLine};
use super::listing;
use super::tally::Profile;
use crate::build::Kernel;
use crate::measure::event::Event;

/// An instruction of a function.
pub struct Annotated {
    pub address: u64,
    pub text: String,
    /// Whether it ran, and its count of the chosen event per operation.
    pub ran: bool,
    pub count: f64,
    pub source: Option<SourceLine>,
}

/// Has no lines if the kernel has no such function, as when it is always inlined. Also returns why
/// any source is missing.
pub fn instructions(
    kernel: &Kernel,
    profile: &Profile,
    function: &str,
    event: Event,
) -> Result<(Vec<Annotated>, Vec<String>)> {
    let sites = profile.by_instruction();
    let (mut lines, mut warnings) = (Vec::new(), Vec::new());
    for (symbol, range) in profile.symbols.code(function) {
        let bounds = [
            format!("--start-address={:#x}", range.start),
            format!("--stop-address={:#x}", range.end),
        ];
        let code = listing::disassemble(&kernel.vmlinux, &bounds)?;
        let mnemonics = Vec::from_iter(code.iter().map(listing::AsmLine::mnemonic));
        let info = DebugInfo::read(kernel, symbol, &mnemonics).unwrap_or_else(|cause| {
            warnings.push(format!(
                "{symbol} has no source lines on {}: {cause:#}",
                kernel.name
            ));
            DebugInfo::default()
        });
        for line in code {
            let ran = sites
                .range((line.address, 0)..=(line.address, u64::MAX))
                .next();
            let text = match ran {
                Some((&(_, word), _)) if word != line.word => listing::decode(word)? + " # patched",
                _ => name_paca_field(line.text, &info),
            };
            lines.push(Annotated {
                address: line.address,
                text,
                ran: ran.is_some(),
                count: profile.per_operation(ran.map_or(0, |(_, tally)| tally.of(event))),
                source: info.lines.get(&(line.address - range.start)).cloned(),
            });
        }
    }
    Ok((lines, warnings))
}

fn name_paca_field(text: String, info: &DebugInfo) -> String {
    let named = || {
        let (start, offset) = text.strip_suffix("(r13)")?.rsplit_once(' ')?;
        Some(format!(
            "{start} paca->{}",
            info.paca_field(offset.parse().ok()?)?
        ))
    };
    named().unwrap_or(text)
}
