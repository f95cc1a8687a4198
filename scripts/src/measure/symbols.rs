// SPDX-License-Identifier: GPL-2.0

//! The functions and the text size of a vmlinux.

use std::{fs, ops::Range, path::Path};

use anyhow::{Context, Result};
use object::{Object, ObjectSection, ObjectSymbol, SectionKind, SymbolKind};

use crate::build::Kernel;

/// The name for code that is not in vmlinux, such as a module's.
const UNKNOWN: &str = "[not in vmlinux]";
pub const KERNEL_BASE: u64 = 0xc000_0000_0000_0000;

pub struct Symbols {
    /// In order of address, with the best name for an address last.
    starts: Vec<(u64, String)>,
    end: u64,
}

impl Symbols {
    pub fn read(vmlinux: &Path) -> Result<Self> {
        with_elf(vmlinux, |elf| {
            let text = || elf.sections().filter(|s| s.kind() == SectionKind::Text);
            let sections: Vec<_> = text().map(|section| section.index()).collect();
            let mut symbols: Vec<_> = elf
                .symbols()
                .filter(|s| s.section_index().is_some_and(|i| sections.contains(&i)))
                .filter_map(|s| {
                    let name = s.name().ok().filter(|name| !name.is_empty())?;
                    let is_function = s.kind() == SymbolKind::Text;
                    // Of aliases, `sys_kill` reads better than `__se_sys_kill`.
                    Some((s.address(), is_function, !name.starts_with('_'), name))
                })
                .collect();
            symbols.sort_unstable();
            let end = text().map(|s| s.address() + s.size()).max();
            let starts = symbols.iter().map(|s| (s.0, s.3.to_owned())).collect();
            Ok(Self::new(starts, end.unwrap_or(0)))
        })
    }

    pub fn new(starts: Vec<(u64, String)>, end: u64) -> Self {
        Self { starts, end }
    }

    pub fn address(&self, name: &str) -> Option<u64> {
        self.starts.iter().find(|s| s.1 == name).map(|s| s.0)
    }

    pub fn starts(&self) -> impl Iterator<Item = u64> + '_ {
        self.starts.iter().map(|s| s.0)
    }

    /// The function that holds `address`, which may be a real-mode one.
    pub fn function(&self, address: u64) -> &str {
        let address = address | KERNEL_BASE;
        match self.starts.partition_point(|s| s.0 <= address) {
            after if after > 0 && address < self.end => plain(&self.starts[after - 1].1),
            _ => UNKNOWN,
        }
    }

    /// Where the function starts that holds `address`, if that is in vmlinux.
    pub fn start_of(&self, address: u64) -> Option<u64> {
        let before = &self.starts[..self.starts.partition_point(|s| s.0 <= address)];
        before.last().filter(|_| address < self.end).map(|s| s.0)
    }

    /// Names an instruction as `function+0x10`, or else by its address.
    pub fn place(&self, address: u64) -> String {
        let before = &self.starts[..self.starts.partition_point(|s| s.0 <= address)];
        match before.last().filter(|_| address < self.end) {
            Some((start, name)) => format!("{name}+{:#x}", address - start),
            None => format!("{address:#x}"),
        }
    }

    /// The symbol and the code of every function called `name`; static functions may share one.
    pub fn code(&self, name: &str) -> Vec<(&str, Range<u64>)> {
        let end_of = |start| {
            let next = self.starts.partition_point(|s| s.0 <= start);
            self.starts.get(next).map_or(self.end, |s| s.0)
        };
        let named = self.starts.iter().filter(|s| plain(&s.1) == name);
        named.map(|s| (&*s.1, s.0..end_of(s.0))).collect()
    }
}

/// Drops what a compiler adds to a clone, such as `.isra.0`, so that two kernels' names match.
fn plain(name: &str) -> &str {
    match name.split_once('.') {
        Some((stem, _)) if !stem.is_empty() && !name.contains("branch.") => stem,
        _ => name,
    }
}

/// The bytes of code that stay in memory after boot.
pub fn text_size(kernel: &Kernel) -> Result<u64> {
    with_elf(&kernel.vmlinux, |elf| {
        let text = elf.section_by_name(".text").context("it has no .text")?;
        Ok(text.size())
    })
}

/// The address of a global variable.
pub fn data_address(kernel: &Kernel, name: &str) -> Result<u64> {
    with_elf(&kernel.vmlinux, |elf| {
        let symbol = elf.symbol_by_name(name);
        Ok(symbol
            .with_context(|| format!("it has no {name}"))?
            .address())
    })
}

/// Has `read` look at an ELF file, and names the file in any error.
pub fn with_elf<T>(path: &Path, read: impl FnOnce(&object::File) -> Result<T>) -> Result<T> {
    let parse = || read(&object::File::parse(&*fs::read(path)?)?);
    parse().with_context(|| format!("cannot read {}", path.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_map_to_functions() {
        let starts = [(0x100, "a"), (0x200, "b.isra.0"), (0x300, "c")];
        let starts = starts.map(|(at, name)| (KERNEL_BASE + at, name.to_owned()));
        let symbols = Symbols::new(starts.to_vec(), KERNEL_BASE + 0x400);
        let found = [0xfc, 0x100, 0x2fc, 0x400].map(|at| symbols.function(KERNEL_BASE + at));
        assert_eq!(found, [UNKNOWN, "a", "b", UNKNOWN]);
        assert_eq!(symbols.function(0x304), "c");
        let places = [KERNEL_BASE + 0x1f0, 0x1000_0000].map(|at| symbols.place(at));
        assert_eq!(places, ["a+0xf0", "0x10000000"]);
        assert_eq!(symbols.code("b")[0].1.end, KERNEL_BASE + 0x300);
    }
}
