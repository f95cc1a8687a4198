// SPDX-License-Identifier: GPL-2.0

//! A copy of `scripts/series` with some patches, and a git tree to apply them to.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{ensure, Context, Result};
use tempfile::TempDir;

use crate::{
    build::{read_series, Options},
    host,
    suite::tools::checkout,
};

pub const USER: (&str, &str) = ("Lab", "lab@localhost");

/// Makes the parts `one`, `two`, `three` and `powerpc` of two patches each, and `steal`. `three`
/// needs `two`, which needs `one`. The patch `two a` changes the file `two`, and so on.
const TOY: &str = r#"
mkdir -p arch/powerpc "$P"
touch arch/powerpc/Kconfig
for part in one two three powerpc steal; do seq -f "$part %g" 40 >$part; done
git add . && git commit -qm Linux
git checkout -qb author
for part in one two three powerpc steal; do
    for patch in a:10 b:30; do
        sed -i "${patch#*:}s/$/ changed/" $part
        git commit -qam "$part ${patch%:*}" -m Why. --author 'Zoë <zoe@localhost>' \
            --date "@$((1700000000 + (n += 1))) +0530"
    done
    git -c "branch.author.description=$(printf 'About %s\n\nFigures (1):\n  none' $part)" \
        format-patch -q -2 -o "$P/$part" --cover-letter --cover-from-description=subject
    (cd "$P" && ls $part/000[12]*) >>"$P/series"
done
sed -n 's|^steal/||p' "$P/series" >"$P/steal/series"
sed -i '/^steal/d; /^two.0001/i# About two' "$P/series"
echo one >"$P/two/needs"
echo two >"$P/three/needs"
git checkout -q linux
"#;

/// The content of each file, by its path under `arch-powerpc/`.
pub type PatchFiles = BTreeMap<String, String>;

pub struct Workshop {
    pub scratch: TempDir,
    pub patches: PathBuf,
    pub tree: PathBuf,
}

impl Workshop {
    fn empty() -> Result<Self> {
        let scratch = tempfile::tempdir()?;
        let [patches, scripts, tree] =
            ["arch-powerpc", "scripts", "linux"].map(|name| scratch.path().join(name));
        fs::create_dir(&tree)?;
        fs::create_dir(&scripts)?;
        fs::copy(checkout()?.join("scripts/series"), scripts.join("series"))?;
        let workshop = Self {
            scratch,
            patches,
            tree,
        };
        let (name, email) = USER;
        workshop.sh(&format!(
            "git init -b linux; git config user.name {name}; git config user.email {email}"
        ))?;
        Ok(workshop)
    }

    /// Has the project's patches, and the files of Linux that they touch.
    pub fn real() -> Result<Self> {
        let workshop = Self::empty()?;
        let mut copy = Command::new("cp");
        copy.arg("-aT").arg(host::asset("arch-powerpc")?);
        host::output(copy.arg(&workshop.patches))?;
        let (files, source) = (workshop.files()?, Options::default().source_tree()?);
        let lines = files.values().flat_map(|text| text.lines());
        let touched = lines.filter_map(|line| line.strip_prefix("--- a/"));
        // git takes the function names in hunk headers from .gitattributes.
        for file in touched.chain([".gitattributes", "arch/powerpc/Kconfig"]) {
            if source.join(file).is_file() {
                host::copy_files(&workshop.tree, &[(file, fs::read(source.join(file))?)])?;
            }
        }
        workshop.sh("git add .; git commit -m Linux")?;
        Ok(workshop)
    }

    pub fn toy() -> Result<Self> {
        let workshop = Self::empty()?;
        workshop.sh(TOY)?;
        Ok(workshop)
    }

    /// Runs a script in the tree, with `series` on its path and the patches in `$P`.
    pub fn sh(&self, script: &str) -> Result<String> {
        let home = self.scratch.path();
        let mut bash = Command::new("bash");
        bash.args(["-ec", script])
            .current_dir(&self.tree)
            .env_clear();
        bash.env("PATH", host::search_path(&[&home.join("scripts")]));
        host::output(bash.env("HOME", home).env("P", &self.patches))
    }

    /// Runs a script that must fail with `cause`, and change no patch.
    pub fn refused(&self, script: &str, cause: &str) -> Result<()> {
        let before = self.files()?;
        let said = format!("{:#}", self.sh(script).err().context("it was not refused")?);
        ensure!(said.contains(cause), "{cause:?} is not in: {said}");
        self.changed_only(&before, &[])
    }

    pub fn files(&self) -> Result<PatchFiles> {
        let text =
            |(name, data): (PathBuf, _)| Ok((name.display().to_string(), String::from_utf8(data)?));
        let files = host::read_files(&self.patches, &[""])?;
        files.into_iter().map(text).collect()
    }

    /// Fails unless the files and folders that differ from `before` are just those expected.
    pub fn changed_only(&self, before: &PatchFiles, expected: &[&str]) -> Result<()> {
        let now = self.files()?;
        let names = now.keys().chain(before.keys());
        let changed = Vec::from_iter(names.filter(|&name| now.get(name) != before.get(name)));
        let within = |name: &str, place: &str| Path::new(name).starts_with(place);
        let stray = (changed.iter()).find(|name| !expected.iter().any(|it| within(name, it)));
        ensure!(stray.is_none(), "{stray:?} changed");
        let same = (expected.iter()).find(|it| !changed.iter().any(|name| within(name, it)));
        that!(same.is_none(), "{same:?} did not change")
    }

    pub fn series(&self) -> Result<Vec<String>> {
        read_series(&self.patches.join("series"))
    }
}
