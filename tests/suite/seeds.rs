// SPDX-License-Identifier: GPL-2.0

//! Shows that a build from another kernel's objects gives what a clean build gives.

use std::{
    ops::{Range, RangeInclusive},
    path::Path,
};

use anyhow::{ensure, Context, Result};
use object::{
    elf::SHF_ALLOC, Object, ObjectSection, ObjectSymbol, SectionFlags, SectionIndex, SectionKind,
};

use super::{skip, Case, Cx};
use crate::{
    build::{self, Catalog, Spec},
    measure::with_elf,
};

/// The series adds headers that hide generic ones, which is the hard case in either direction.
const KERNELS: [&str; 2] = ["tuned", "stock"];

/// A flavour, and the first and last of a run of parts that its cover letters count patch by
/// patch. None changes a header that every file includes, so a stale object would outlast the run.
const CHAINS: [(&str, &str, &str); 2] = [("base", "signal", "mm"), ("distro", "switch", "vfs")];

/// Whole ELF files inside vmlinux. Their debug information names the tree that they were built in.
const IMAGES: [&str; 2] = ["vdso32", "vdso64"];

/// A name, and the bytes that are loaded under it.
type LoadedSection = (String, Vec<u8>);

pub fn cases() -> Result<Vec<Case>> {
    let series = Catalog::load()?.series;
    let mut cases = vec![case("build/equals-clean", KERNELS.map(Spec::new).into())];
    for (flavor, first, last) in CHAINS {
        let lengths = lengths(&series, first, last)?;
        let specs = lengths.map(|n| Spec::new(&format!("patch-{n}")).flavor(flavor));
        let name = format!("build/equals-clean-chain-{flavor}");
        cases.push(case(&name, specs.collect()));
    }
    Ok(cases)
}

/// The lengths of the series from just before the part `first` to the end of the part `last`.
fn lengths(series: &[String], first: &str, last: &str) -> Result<RangeInclusive<usize>> {
    let of = |part| move |patch: &String| Path::new(patch).starts_with(part);
    let start = series.iter().position(of(first));
    let end = series.iter().rposition(of(last));
    let (start, end) = start
        .zip(end)
        .with_context(|| format!("the series lacks the part {first} or {last}"))?;
    Ok(start..=end + 1)
}

fn case(name: &str, specs: Vec<Spec>) -> Case {
    let kernels = specs.clone();
    let case = Case::full(name, move |cx| equals_clean(cx, &specs));
    kernels.into_iter().fold(case, Case::kernel)
}

/// Checks the last of the kernels that began with the objects of other source.
fn equals_clean(cx: &Cx, specs: &[Spec]) -> Result<()> {
    let mut last = None;
    for spec in specs {
        let kernel = spec.build()?;
        if build::was_reworked(&kernel.tree) {
            last = Some((spec, kernel));
        }
    }
    let (spec, seeded) = last.ok_or_else(|| skip("no kernel was built from another's objects"))?;
    let clean = spec.clone().without_seed().build()?;
    ensure!(clean.tree != seeded.tree, "there is only one build");

    let ours = with_elf(&seeded.vmlinux, loaded_sections)?;
    let theirs = with_elf(&clean.vmlinux, loaded_sections)?;
    ensure!(ours.len() == theirs.len(), "the sections are not the same");
    for (our, their) in ours.iter().zip(&theirs) {
        let name = &our.0;
        ensure!(our == their, "{name} differs in {}", clean.dir.display());
    }
    let bytes: usize = ours.iter().map(|(_, data)| data.len()).sum();
    ensure!(bytes > 0, "nothing was compared");
    cx.note(format!("{}: {bytes} bytes are the same", seeded.name));
    Ok(())
}

/// Leaves out notes, whose build id is a hash of the debug information too.
fn loaded_sections(elf: &object::File) -> Result<Vec<LoadedSection>> {
    let images = IMAGES.map(|name| (name, image_range(elf, name)));
    let mut sections = Vec::new();
    for section in elf.sections() {
        let loaded = matches!(
            section.flags(),
            SectionFlags::Elf { sh_flags } if sh_flags & u64::from(SHF_ALLOC) != 0
        );
        if !loaded || section.kind() == SectionKind::Note {
            continue;
        }
        let mut data = section.data()?.to_vec();
        for (name, range) in &images {
            let Some((_, range)) = range.as_ref().filter(|(at, _)| *at == section.index()) else {
                continue;
            };
            let offset = |address| usize::try_from(address - section.address());
            let image = &mut data[offset(range.start)?..offset(range.end)?];
            let inner = loaded_sections(&object::File::parse(&*image)?)?.into_iter();
            sections.extend(inner.map(|(part, data)| (format!("{part} of {name}"), data)));
            image.fill(0);
        }
        sections.push((section.name()?.to_owned(), data));
    }
    Ok(sections)
}

/// The section and the addresses of an image, if `elf` has it.
fn image_range(elf: &object::File, name: &str) -> Option<(SectionIndex, Range<u64>)> {
    let start = elf.symbol_by_name(&format!("{name}_start"))?;
    let end = elf.symbol_by_name(&format!("{name}_end"))?;
    Some((start.section_index()?, start.address()..end.address()))
}
