// SPDX-License-Identifier: GPL-2.0

//! Compares what two kernel images load, whichever trees they were built in.

use std::{fs, ops::Range, path::Path};

use anyhow::{ensure, Context, Result};
use object::{elf::SHF_ALLOC, Object, ObjectSection, ObjectSymbol, SectionFlags, SectionKind};

use super::{Case, Cx};
use crate::build::Spec;

/// Whole ELF files inside vmlinux. Their debug information names the tree that they were built in.
const IMAGES: [&str; 2] = ["vdso32", "vdso64"];

/// A name, and the bytes that are loaded under it.
type LoadedSection = (String, Vec<u8>);

pub fn cases() -> Result<Vec<Case>> {
    let spec = || Spec::new("tuned");
    let case = Case::quick("build/comparison", move |cx| {
        sees_changes(cx, &fs::read(spec().build()?.vmlinux)?)
    });
    Ok(vec![case.kernel(spec())])
}

/// The sections of a vmlinux, and of the images inside it.
pub struct LoadedKernel(Vec<LoadedSection>);

impl LoadedKernel {
    pub fn read(vmlinux: &Path) -> Result<Self> {
        let read = || Self::parse(fs::read(vmlinux)?);
        read().with_context(|| format!("cannot read {}", vmlinux.display()))
    }

    fn parse(mut vmlinux: Vec<u8>) -> Result<Self> {
        let mut all = Vec::new();
        for name in IMAGES {
            let Some(range) = image_range(&vmlinux, name)? else {
                continue;
            };
            let inner = sections(&vmlinux[range.clone()])?.into_iter();
            all.extend(inner.map(|(part, data)| (format!("{part} of {name}"), data)));
            vmlinux[range].fill(0);
        }
        all.extend(sections(&vmlinux)?);
        Ok(Self(all))
    }

    pub fn bytes(&self) -> usize {
        self.0.iter().map(|(_, data)| data.len()).sum()
    }

    /// Names the first section that the two do not share.
    pub fn difference<'a>(&'a self, other: &'a Self) -> Option<&'a str> {
        let most = self.0.len().max(other.0.len());
        let at = (0..most).find(|&at| self.0.get(at) != other.0.get(at))?;
        let (name, _) = self.0.get(at).or(other.0.get(at))?;
        Some(name)
    }
}

/// Leaves out notes, whose build id is a hash of the debug information too.
fn sections(file: &[u8]) -> Result<Vec<LoadedSection>> {
    let loaded = |section: &object::Section| match section.flags() {
        SectionFlags::Elf { sh_flags } => sh_flags & u64::from(SHF_ALLOC) != 0,
        _ => false,
    };
    (object::File::parse(file)?.sections())
        .filter(|section| loaded(section) && section.kind() != SectionKind::Note)
        .map(|section| Ok((section.name()?.to_owned(), section.data()?.to_vec())))
        .collect()
}

/// Where in the file an image lies, if the kernel has it.
fn image_range(vmlinux: &[u8], name: &str) -> Result<Option<Range<usize>>> {
    let elf = object::File::parse(vmlinux)?;
    let bound = |suffix| elf.symbol_by_name(&format!("{name}_{suffix}"));
    let Some((start, end)) = bound("start").zip(bound("end")) else {
        return Ok(None);
    };
    let index = start.section_index();
    let section = elf.section_by_index(index.with_context(|| format!("{name} is nowhere"))?)?;
    let first = file_offset(&section)?;
    let offset = |address| usize::try_from(address - section.address()).map(|n| first + n);
    Ok(Some(offset(start.address())?..offset(end.address())?))
}

fn file_offset(section: &object::Section) -> Result<usize> {
    let (offset, _) = section.file_range().context("a section has no bytes")?;
    Ok(usize::try_from(offset)?)
}

/// Changes one byte of a real kernel at a time.
fn sees_changes(cx: &Cx, vmlinux: &[u8]) -> Result<()> {
    let original = LoadedKernel::parse(vmlinux.to_vec())?;
    let vdso = image_range(vmlinux, "vdso64")?.context("there is no vDSO")?;
    let whole = 0..vmlinux.len();
    for (what, file, section, expected) in [
        ("the kernel's code", &whole, ".text", Some(".text")),
        ("the kernel's data", &whole, ".data", Some(".data")),
        ("the vDSO's code", &vdso, ".text", Some(".text of vdso64")),
        ("what the kernel does not load", &whole, ".comment", None),
        ("what the vDSO does not load", &vdso, ".comment", None),
    ] {
        let seen = || {
            let elf = object::File::parse(&vmlinux[file.clone()])?;
            let section = elf.section_by_name(section).context("no such section")?;
            let mut changed = vmlinux.to_vec();
            changed[file.start + file_offset(&section)?] ^= 1;
            let changed = LoadedKernel::parse(changed)?;
            let found = original.difference(&changed);
            ensure!(found == expected, "the difference is {found:?}");
            Ok(())
        };
        cx.check(what, seen());
    }
    Ok(())
}
