// SPDX-License-Identifier: GPL-2.0

//! Estimates how many objects a build will compile, and how long the rest will take.

use std::{
    collections::{BTreeSet, HashSet},
    fs,
    path::{Path, PathBuf},
    process::Command,
    time::Instant,
};

use anyhow::Result;
use regex::Regex;

use super::{seed::MANIFEST, Config};
use crate::host;

/// A rate from fewer objects than this says little.
const SAMPLE: usize = 10;

pub struct Forecast {
    pending: HashSet<PathBuf>,
    done: usize,
    /// When the first of them began. What comes before, Rust's core above all, has another pace.
    start: Option<Instant>,
    /// modpost has begun. A distribution's modules then take minutes that no object foretells.
    linking: bool,
}

impl Forecast {
    /// Finds the objects that are missing, or that came from a seed and use what has changed.
    pub fn new(mut make: Command, tree: &Path, differing: &BTreeSet<String>) -> Result<Self> {
        let build = tree.join("build");
        fs::write(build.join("lab-objects.mk"), include_str!("objects.mk"))?;
        make.args([
            "-srRk",
            "-j1",
            "-f",
            "build/lab-objects.mk",
            "obj=.",
            "lab-list",
        ]);
        let listed = make.current_dir(tree).output()?.stdout;

        let changed = changed(&build, differing)?;
        let modified = |path: &Path| fs::metadata(path).and_then(|meta| meta.modified());
        let planted = modified(&tree.join(MANIFEST))?;
        let is_stale = |object: &PathBuf| {
            let path = build.join(object);
            let record = format!(".{}.cmd", path.file_name().unwrap_or_default().display());
            match (
                modified(&path),
                fs::read_to_string(path.with_file_name(record)),
            ) {
                (Ok(time), Ok(record)) => {
                    time < planted && changed.as_ref().is_some_and(|c| c.is_match(&record))
                }
                _ => true,
            }
        };
        let listed = String::from_utf8_lossy(&listed);
        let objects = listed.lines().filter_map(|line| line.strip_prefix("./"));
        Ok(Self::of(objects.map(PathBuf::from).filter(is_stale)))
    }

    fn of(objects: impl IntoIterator<Item = PathBuf>) -> Self {
        Self {
            pending: objects.into_iter().collect(),
            done: 0,
            start: None,
            linking: false,
        }
    }

    pub fn total(&self) -> usize {
        self.done + self.pending.len()
    }

    /// Takes in a line such as `CC kernel/fork.o`, and says how far the build has come.
    pub fn follow(&mut self, line: &str) -> String {
        let step = Vec::from_iter(line.split_whitespace());
        self.linking |= step.first() == Some(&"MODPOST");
        if self.linking {
            return format!("linking: {:.50}", step.join(" "));
        }
        if let ["CC" | "AS", .., object] = step[..] {
            if self.pending.remove(Path::new(object)) {
                self.start.get_or_insert_with(Instant::now);
            }
            self.done += usize::from(self.start.is_some());
        }
        let mut text = format!("{}/{} objects", self.done, self.total());
        if let Some(start) = self
            .start
            .filter(|_| self.done >= SAMPLE && !self.pending.is_empty())
        {
            let share = self.pending.len() as f64 / self.done as f64;
            text += &format!(
                ", about {} left",
                host::clock(start.elapsed().mul_f64(share))
            );
        }
        format!("{text}: {:.50}", step.join(" "))
    }
}

/// Matches kbuild's record of an object that uses a differing file, or a symbol that has changed.
fn changed(build: &Path, differing: &BTreeSet<String>) -> Result<Option<Regex>> {
    let new = Config::read(&build.join(".config"))?;
    let old = Config::read(&build.join("include/config/auto.conf")).unwrap_or_default();
    let symbols = old.differences(&new).into_iter();
    let symbols = symbols.filter(|s| old.get(s) != new.string(s));
    let names = symbols.map(|s| format!("include/config/{s}"));
    let names = names.chain(differing.iter().cloned());
    let names = Vec::from_iter(names.map(|name| regex::escape(&name)));
    if names.is_empty() {
        return Ok(None);
    }
    // Changes that are too many for one pattern reach every object.
    let pattern = Regex::new(&format!("(?:{})[ )\n]", names.join("|")));
    Ok(Some(pattern.or_else(|_| Regex::new(""))?))
}

#[cfg(test)]
mod tests {
    use std::time::SystemTime;

    use super::*;

    #[test]
    fn only_objects_that_are_missing_or_use_a_change_are_expected() {
        let tree = tempfile::tempdir().unwrap();
        let kbuild = "obj-y += same.o header.o symbol.o fs/\nobj-$(CONFIG_OFF) += off.o\n";
        let files = [
            ("Kbuild", kbuild),
            ("fs/Makefile", "obj-$(CONFIG_FS) += fs.o\nfs-y := a.o b.o\n"),
            (
                "build/.config",
                "CONFIG_FS=m\nCONFIG_HZ=1000\nCONFIG_LSM=\"a\"\n",
            ),
            (
                "build/include/config/auto.conf",
                "CONFIG_FS=m\nCONFIG_HZ=100\nCONFIG_LSM=a\n",
            ),
            (
                "build/.same.o.cmd",
                "$(wildcard include/config/LSM) include/config/HZ_X)",
            ),
            ("build/.header.o.cmd", " ../include/a.h \\\n"),
            ("build/.symbol.o.cmd", "$(wildcard include/config/HZ)"),
            (MANIFEST, ""),
        ];
        host::copy_files(tree.path(), &files).unwrap();
        for name in ["same.o", "header.o", "symbol.o"] {
            let object = fs::File::create(tree.path().join("build").join(name)).unwrap();
            object.set_modified(SystemTime::UNIX_EPOCH).unwrap();
        }
        let differing = ["include/a.h".to_owned()].into();
        let forecast = Forecast::new(host::tool("make").unwrap(), tree.path(), &differing);
        let expected = ["header.o", "symbol.o", "fs/a.o", "fs/b.o"].map(PathBuf::from);
        assert_eq!(forecast.unwrap().pending, expected.into());
    }

    #[test]
    fn progress_has_a_total_and_then_a_time() {
        let mut forecast = Forecast::of((0..20).map(|n| format!("{n}.o").into()));
        assert_eq!(
            forecast.follow("  CC   early.o"),
            "0/20 objects: CC early.o"
        );
        let lines = Vec::from_iter((0..10).map(|n| forecast.follow(&format!("  CC [M] {n}.o"))));
        assert_eq!(lines[8], "9/20 objects: CC [M] 8.o");
        assert!(lines[9].starts_with("10/20 objects, about 0:"));
        assert!(forecast.follow("  AS unforeseen.o").starts_with("11/21 "));
    }

    #[test]
    fn no_time_is_promised_while_modules_are_linked() {
        let mut forecast = Forecast::of((0..20).map(|n| format!("{n}.o").into()));
        for n in 0..19 {
            forecast.follow(&format!("  CC [M] {n}.o"));
        }
        for step in ["MODPOST Module.symvers", "CC [M] 0.mod.o", "LD [M] 0.ko"] {
            assert_eq!(forecast.follow(step), format!("linking: {step}"));
        }
    }
}
