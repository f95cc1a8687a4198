// SPDX-License-Identifier: GPL-2.0

//! The named kernels and flavours, and the series that they are made from.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::Result;
use serde::{de::DeserializeOwned, Deserialize};

use super::{name::patch_count, source::Release};
use crate::{bad_input, host};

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
        for part in &entry.also {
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

    /// Adds those of the flavour's patches that the kernel lacks, unless it is of another release.
    pub fn patches_with(&self, name: &str, flavor: &Flavor) -> Result<Vec<PathBuf>> {
        let mut patches = self.patches(name)?;
        if self.kernel(name)?.linux.is_none() {
            for path in self.flavor_patches(flavor) {
                if !patches.contains(&path) {
                    patches.push(path);
                }
            }
        }
        Ok(patches)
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
        let with = |entry| catalog(entry).patches_with("k", &flavor).unwrap();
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

    #[test]
    fn unknown_and_ambiguous_names_are_refused() {
        let cause = |entry, name| patches(entry, name).unwrap_err().to_string();
        assert!(cause("", "patch-4").contains("patch-0 to patch-3, or one of:\n  k "));
        assert!(cause("through = 'count'", "k").contains("matches 2 patches"));
    }

    #[test]
    fn every_shipped_kernel_resolves() {
        let catalog = Catalog::load().unwrap();
        for name in catalog.kernels.keys() {
            assert!(catalog
                .patches(name)
                .unwrap()
                .iter()
                .all(|path| path.is_file()));
        }
    }
}
