// SPDX-License-Identifier: GPL-2.0

//! The named kernels and flavours, and the series that they are made from.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use anyhow::Result;
use serde::{de::DeserializeOwned, Deserialize};

use super::{
    name::{patch_count, KernelName},
    source::Release,
};
use crate::host;

/// The second series, which is also a part and a kernel.
const STEAL: &str = "steal";
/// The part that lets a kernel build with a profile.
const AUTOFDO: &str = "autofdo";

/// An entry of `arch-powerpc/kernels.toml`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KernelEntry {
    pub about: String,
    pub model: String,
    /// The release that it is made from, if that is not the one which the series is for.
    pub linux: Option<Release>,
    pub through: Option<String>,
    #[serde(default)]
    pub also: Vec<String>,
    #[serde(default)]
    pub config: Vec<String>,
    /// Whether it is compiled with the default profile.
    #[serde(default)]
    pub trained: bool,
    /// The patches with which it builds with a profile, if the part `autofdo` does not fit it.
    pub autofdo: Option<Vec<String>>,
}

/// An entry of `scripts/configs/flavors.toml`.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Flavor {
    pub about: String,
    pub compiler: Compiler,
    pub fragments: Vec<String>,
    /// Paths under `arch-powerpc/`, which a kernel gets after its own if it lacks them.
    #[serde(default)]
    pub patches: Vec<String>,
    /// Symbols of the fragments that Kconfig need not offer with this compiler.
    #[serde(default)]
    pub optional: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Compiler {
    Clang,
    Gcc,
}

#[derive(Debug, Default)]
pub struct Catalog {
    dir: PathBuf,
    /// The patches, in order, by their paths under `arch-powerpc/`.
    pub series: Vec<String>,
    pub kernels: BTreeMap<String, KernelEntry>,
    pub flavors: BTreeMap<String, Flavor>,
}

impl Catalog {
    pub fn load() -> Result<Self> {
        let dir = host::asset("arch-powerpc")?;
        Ok(Self {
            series: read_series(&dir.join("series"))?,
            kernels: read_toml(&dir.join("kernels.toml"))?,
            flavors: read_toml(&host::asset("scripts/configs/flavors.toml")?)?,
            dir,
        })
    }

    pub fn kernel(&self, name: &str) -> Result<KernelEntry> {
        if let Some(entry) = self.kernels.get(name) {
            return Ok(entry.clone());
        }
        match patch_count(name) {
            Some(count) if count <= self.series.len() => Ok(KernelEntry {
                model: "lazy".to_owned(),
                through: self.series[..count].last().cloned(),
                ..KernelEntry::default()
            }),
            _ => Err(bad_input!(
                "there is no kernel {name:?}; choose a vmlinux, patch-0 to patch-{}, or one of:{}",
                self.series.len(),
                choices(&self.kernels, |entry| &entry.about)
            )),
        }
    }

    /// Returns the entry of a name's base, with the config that its parts need.
    pub fn entry(&self, name: &KernelName) -> Result<KernelEntry> {
        let mut entry = self.kernel(&name.base)?;
        if name.parts().contains(&STEAL) {
            entry.config.extend(self.kernel(STEAL)?.config);
        }
        Ok(entry)
    }

    /// Returns each part of both series with its patches, in order.
    pub fn parts(&self) -> Result<Vec<(String, Vec<String>)>> {
        let folder = |patch: &str| patch.split('/').next().unwrap_or_default().to_owned();
        let runs = self.series.chunk_by(|a, b| folder(a) == folder(b));
        let mut parts = Vec::from_iter(runs.map(|run| (folder(&run[0]), run.to_vec())));
        let steal = read_series(&self.dir.join(STEAL).join("series"))?;
        let steal = steal.iter().map(|name| format!("{STEAL}/{name}"));
        parts.push((STEAL.to_owned(), steal.collect()));
        Ok(parts)
    }

    /// Returns the patches of some parts and of all that they need in turn, in order.
    pub fn part_patches(&self, names: &[&str]) -> Result<Vec<String>> {
        let mut parts = self.parts()?;
        let mut pending = Vec::from_iter(names.iter().map(|&name| name.to_owned()));
        let mut wanted = BTreeSet::new();
        while let Some(name) = pending.pop() {
            if !parts.iter().any(|(part, _)| *part == name) {
                let known = Vec::from_iter(parts.into_iter().map(|(part, _)| part)).join(", ");
                refuse!("there is no part {name:?}; choose from {known}");
            }
            let needs = self.dir.join(&name).join("needs");
            if wanted.insert(name) && needs.exists() {
                pending.extend(read_series(&needs)?);
            }
        }
        parts.retain(|(part, _)| wanted.contains(part));
        Ok(parts.into_iter().flat_map(|(_, patches)| patches).collect())
    }

    pub fn flavor(&self, name: &str) -> Result<&Flavor> {
        self.flavors.get(name).ok_or_else(|| {
            bad_input!(
                "there is no flavor {name:?}; choose one of:{}",
                choices(&self.flavors, |flavor| &flavor.about)
            )
        })
    }

    /// Returns a kernel's patch files, in order.
    pub fn patches(&self, name: &str) -> Result<Vec<PathBuf>> {
        let entry = self.kernel(name)?;
        let count = match entry.through.as_deref() {
            None => 0,
            Some("all") => self.series.len(),
            Some(part) => self.position(part)? + 1,
        };
        let mut patches: Vec<_> = self.series[..count]
            .iter()
            .map(|p| self.dir.join(p))
            .collect();
        patches.extend(self.find(&entry.also)?);
        Ok(patches)
    }

    /// Returns the patches that a kernel needs in order to take or use a profile.
    pub fn autofdo_patches(&self, entry: &KernelEntry) -> Result<Vec<PathBuf>> {
        match &entry.autofdo {
            Some(names) => self.find(names),
            None => self.find(&self.part_patches(&[AUTOFDO])?),
        }
    }

    /// Returns the patches that a list in `kernels.toml` names.
    fn find(&self, names: &[String]) -> Result<Vec<PathBuf>> {
        let mut patches = Vec::new();
        for part in names {
            match self.dir.join(part) {
                path if path.ends_with("series") => {
                    let names = read_series(&path)?;
                    patches.extend(names.iter().map(|name| path.with_file_name(name)));
                }
                path if path.is_file() => patches.push(path),
                _ => patches.push(self.dir.join(&self.series[self.position(part)?])),
            }
        }
        Ok(patches)
    }

    pub fn flavor_patches<'a>(&'a self, flavor: &'a Flavor) -> impl Iterator<Item = PathBuf> + 'a {
        flavor.patches.iter().map(|name| self.dir.join(name))
    }

    /// Adds the patches of the name's parts, and then the flavour's, where the kernel lacks them.
    /// A kernel of another release takes neither.
    pub fn patches_with(&self, name: &KernelName, flavor: &Flavor) -> Result<Vec<PathBuf>> {
        let (mut patches, parts) = (self.patches(&name.base)?, name.parts());
        if self.kernel(&name.base)?.linux.is_some() {
            return match parts.first() {
                None => Ok(patches),
                Some(part) => Err(bad_input!(
                    "{} is of another release than the series; try stock+part={part}",
                    name.base
                )),
            };
        }
        if !parts.is_empty() {
            let added = self.part_patches(&parts)?;
            patches.extend(added.iter().map(|patch| self.dir.join(patch)));
            let place = |path: &PathBuf| self.series.iter().position(|it| path.ends_with(it));
            patches.sort_by_cached_key(|path| place(path).unwrap_or(usize::MAX));
        }
        patches.extend(self.flavor_patches(flavor));
        Ok(Vec::from_iter(indexmap::IndexSet::<_>::from_iter(patches)))
    }

    fn position(&self, part: &str) -> Result<usize> {
        let found: Vec<_> = (0..self.series.len())
            .filter(|&index| self.series[index].contains(part))
            .collect();
        match found[..] {
            [index] => Ok(index),
            _ => Err(bad_input!(
                "kernels.toml: {part:?} matches {} patches of the series, and must match one",
                found.len()
            )),
        }
    }
}

/// Returns the file names that a quilt series file lists.
pub fn read_series(path: &Path) -> Result<Vec<String>> {
    let text = host::read_text(path)?;
    let words = text
        .lines()
        .filter_map(|line| line.split_whitespace().next());
    let names = words.filter(|name| !name.starts_with('#'));
    Ok(names.map(String::from).collect())
}

fn choices<T>(entries: &BTreeMap<String, T>, about: fn(&T) -> &str) -> String {
    let line = |(name, entry)| format!("\n  {name:14} {}", about(entry));
    entries.iter().map(line).collect()
}

fn read_toml<T: DeserializeOwned>(path: &Path) -> Result<T> {
    toml::from_str(&host::read_text(path)?).map_err(|err| bad_input!("{}: {err}", path.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn catalog(entry: &str) -> Catalog {
        let kernels = format!("[k]\nabout = ''\nmodel = 'lazy'\n{entry}");
        Catalog {
            series: ["fixes/1-fix", "core/1-count", "core/2-count-more"]
                .map(String::from)
                .into(),
            kernels: toml::from_str(&kernels).unwrap(),
            ..Catalog::default()
        }
    }

    fn patches(entry: &str, name: &str) -> Result<Vec<PathBuf>> {
        catalog(entry).patches(name)
    }

    #[test]
    fn a_flavours_patch_applies_once_and_only_to_the_series_release() {
        let flavor = "about = ''\ncompiler = 'gcc'\nfragments = []\npatches = ['core/1-count']";
        let flavor = toml::from_str(flavor).unwrap();
        let with = |entry| {
            catalog(entry)
                .patches_with(&KernelName::parse("k"), &flavor)
                .unwrap()
        };
        let all = patches("", "patch-3").unwrap();
        assert_eq!(with("through = 'all'"), all);
        assert_eq!(with("through = 'fix'"), all[..2]);
        assert!(with("linux = '6.12'").is_empty());
    }

    #[test]
    fn kernels_pick_their_patches() {
        let picked = patches("through = 'fix'\nalso = ['more']", "k").unwrap();
        assert_eq!(
            picked,
            ["fixes/1-fix", "core/2-count-more"].map(PathBuf::from)
        );
        assert_eq!(patches("through = 'all'", "k").unwrap().len(), 3);
        assert_eq!(patches("", "patch-2").unwrap().len(), 2);
        assert!(patches("", "patch-0").unwrap().is_empty());
    }

    /// The names of the patches of a kernel, where `c` needs `b`, and `a` and `b` need each other.
    fn with_parts(entry: &str, name: &str) -> Result<String> {
        let dir = tempfile::tempdir()?;
        let files = [
            ("a/needs", "b"),
            ("b/needs", "\u{feff}# Why\r\n\r\na\r\n"),
            ("c/needs", "b"),
            ("steal/series", "6"),
            ("other/7", ""),
        ];
        host::copy_files(dir.path(), &files)?;
        let catalog = Catalog {
            dir: dir.path().into(),
            series: ["a/1", "a/2", "b/3", "c/4", "d/5"].map(String::from).into(),
            ..catalog(entry)
        };
        let flavor = toml::from_str("about = ''\ncompiler = 'gcc'\nfragments = []")?;
        let patches = catalog.patches_with(&KernelName::parse(name), &flavor)?;
        let names = patches.iter().filter_map(|path| path.file_name()?.to_str());
        Ok(names.collect())
    }

    #[test]
    fn parts_come_once_with_their_needs_and_in_the_order_of_the_series() {
        for (entry, name, expected) in [
            ("", "k+part=d", "5"),
            ("", "k+part=c", "1234"),
            ("", "k+part=steal+part=d+part=a+part=d", "12356"),
            ("", "patch-1+part=d", "15"),
            ("also = ['a/2', 'd/5', 'other/7']", "k+part=b", "12357"),
            ("also = ['steal/series']", "k+part=steal+part=d", "56"),
        ] {
            assert_eq!(with_parts(entry, name).unwrap(), expected, "{name}");
        }
    }

    #[test]
    fn a_part_must_exist_and_be_for_the_kernels_release() {
        let cause = |entry, name| with_parts(entry, name).unwrap_err().to_string();
        for name in ["k+part=e", "k+part=", "k+part=other", "k+part=a/1"] {
            assert!(cause("", name).ends_with("choose from a, b, c, d, steal"));
        }
        assert!(cause("linux = '6.12'", "k+part=a").contains("another release"));
    }

    #[test]
    fn parts_make_the_same_kernels_as_their_names() {
        let catalog = Catalog::load().unwrap();
        let made = |name: &str| {
            let name = KernelName::parse(name);
            let patches = catalog.patches_with(&name, &catalog.flavors["base"]);
            (patches.unwrap(), catalog.entry(&name).unwrap().config)
        };
        let parts = catalog.parts().unwrap().into_iter().rev();
        let all = String::from_iter(parts.map(|(part, _)| format!("+part={part}")));
        assert_eq!(made(&format!("paca{all}")), made("steal"));
        assert_eq!(made("stock+part=steal"), made("steal-only"));
    }

    #[test]
    fn unknown_and_ambiguous_names_are_refused() {
        let cause = |entry, name| patches(entry, name).unwrap_err().to_string();
        assert!(cause("", "patch-4").contains("patch-0 to patch-3, or one of:\n  k "));
        assert!(cause("through = 'count'", "k").contains("matches 2 patches"));
    }

    #[test]
    fn every_shipped_kernel_resolves() {
        let catalog = Catalog::load().unwrap();
        for (name, entry) in &catalog.kernels {
            let patches = [catalog.patches(name), catalog.autofdo_patches(entry)];
            assert!(patches
                .map(Result::unwrap)
                .concat()
                .iter()
                .all(|path| path.is_file()));
        }
    }
}
