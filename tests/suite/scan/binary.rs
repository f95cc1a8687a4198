// SPDX-License-Identifier: GPL-2.0

//! The code and symbols of vmlinux or a module.

use std::{collections::BTreeMap, path::Path};

use anyhow::{Context, Result};
use object::{Endian, Object, ObjectSection, ObjectSymbol, SectionKind};

use super::Insn;
use crate::measure::with_elf;

/// A section of instructions.
#[derive(Default)]
pub struct Text {
    pub insns: Vec<Insn>,
    /// Each name, by the index of its instruction.
    pub symbols: BTreeMap<usize, String>,
}

impl Text {
    /// Names an instruction as `function+0x10`.
    pub fn place(&self, index: usize) -> String {
        let symbol = self.symbols.range(..=index).next_back();
        let (start, name) = symbol.map_or((0, "?"), |(start, name)| (*start, name));
        format!("{name}+{:#x}", 4 * (index - start))
    }
}

pub struct Code {
    pub texts: Vec<Text>,
    /// The value of each `const u32` whose name is `lab_NAME`.
    pub constants: BTreeMap<String, u32>,
}

impl Code {
    pub fn read(path: &Path) -> Result<Self> {
        with_elf(path, Self::parse)
    }

    fn parse(file: &object::File) -> Result<Self> {
        let word = |bytes: &[u8; 4]| file.endianness().read_u32_bytes(*bytes);

        let mut texts = BTreeMap::new();
        for section in file.sections().filter(|s| s.kind() == SectionKind::Text) {
            let words = section.data()?.as_chunks().0.iter();
            let text = Text {
                insns: words.map(word).map(Insn).collect(),
                ..Text::default()
            };
            texts.insert(section.index().0, text);
        }

        let mut constants = BTreeMap::new();
        for symbol in file.symbols() {
            let (name, Some(index)) = (symbol.name()?, symbol.section_index()) else {
                continue;
            };
            let section = file.section_by_index(index)?;
            let at = symbol.address().wrapping_sub(section.address()) as usize;
            if let Some(name) = name.strip_prefix("lab_") {
                let bytes = section.data()?.get(at..).and_then(<[u8]>::first_chunk);
                constants.extend(bytes.map(|bytes| (name.to_owned(), word(bytes))));
            } else if let Some(text) = texts.get_mut(&index.0) {
                // Assembly often gives a function no size. Such a name only fills a gap.
                let is_label = name.is_empty() || name.starts_with('.');
                if symbol.size() > 0 || !(is_label || text.symbols.contains_key(&(at / 4))) {
                    text.symbols.insert(at / 4, name.to_owned());
                }
            }
        }
        Ok(Self {
            texts: texts.into_values().collect(),
            constants,
        })
    }

    /// Returns the instructions from a name to the next.
    pub fn function(&self, name: &str) -> Result<&[Insn]> {
        let found = self.texts.iter().find_map(|text| {
            let mut rest = text
                .symbols
                .iter()
                .skip_while(|(_, symbol)| *symbol != name);
            let start = *rest.next()?.0;
            (text.insns).get(start..rest.next().map_or(text.insns.len(), |next| *next.0))
        });
        found.with_context(|| format!("there is no function {name}"))
    }

    /// Returns the value of the constant `lab_FIELD` in `sequences.c`.
    pub fn offset_of(&self, field: &str) -> Result<i64> {
        let offset = self.constants.get(field).map(|&offset| offset.into());
        offset.with_context(|| format!("the kernel has no {field}; is its count in the PACA?"))
    }
}
