// SPDX-License-Identifier: GPL-2.0

//! Turns source, patches and a configuration into a build in the cache.

use std::{
    fs::File,
    path::{Path, PathBuf},
    process::Command,
    time::Instant,
};

use anyhow::Result;
use derive_more::{Display, Error};
use fs_err as fs;

use super::{
    ccache,
    config::Config,
    configure::configure,
    guide::Guide,
    manifest::{Manifest, STAMP},
    needs,
    patch::Patch,
    source::Source,
    toolchain::Toolchain,
};
use crate::host::{self, remove, Key};

/// Part of every key. Raise it when a change to the lab gives a recipe another kernel.
const REVISION: &str = "2";
const CONFIGURED: &str = "lab.configured";

/// The error when `PACA_LAB_NO_BUILD` forbids a build.
#[derive(Debug, Display, Error)]
#[display("{_0} is not in the cache, and PACA_LAB_NO_BUILD is set")]
pub struct NotBuilt(#[error(not(source))] String);

/// What the required lines of a configuration are added to.
pub enum Base {
    Nothing,
    Defconfig(String),
    User(Config),
}

impl Base {
    /// Returns all that is asked for, as far as that is known before Kconfig runs.
    pub fn with(&self, required: &Config) -> Config {
        let mut config = match self {
            Self::User(config) => config.clone(),
            Self::Nothing | Self::Defconfig(_) => Config::default(),
        };
        config.merge(required);
        config
    }
}

/// All that decides what a build holds.
pub struct Recipe {
    /// What to call it in a message.
    pub name: String,
    pub source: Source,
    pub patches: Vec<Patch>,
    pub toolchain: Toolchain,
    pub arch: String,
    pub flavor: String,
    pub base: Base,
    /// Lines that must survive Kconfig.
    pub required: Config,
    /// The user's own among them. The others give way to these, as in a Kconfig choice.
    pub overrides: Config,
    /// The symbols among them that the flavour can do without.
    pub optional: Vec<String>,
    /// The profile, and its [`Guide::key`].
    pub guide: Option<(Guide, String)>,
    /// Whether it is a whole kernel, and not just a few objects.
    pub whole: bool,
    /// Whether every object is compiled, and none comes from ccache.
    pub clean: bool,
}

impl Recipe {
    pub fn key(&self) -> String {
        let base = match &self.base {
            Base::Nothing => String::new(),
            Base::Defconfig(target) => target.clone(),
            Base::User(config) => config.to_string(),
        };
        let tools = [&self.source.id, &self.toolchain.versions, &self.arch];
        let key = Key::new().add(REVISION).add_all(tools);
        let key = key.add(base).add(self.required.to_string());
        let key = key.add([u8::from(self.whole)]);
        let key = key.add_all(self.clean.then_some("clean"));
        let key = key.add_all(self.guide.iter().map(|(_, key)| key));
        key.add_all(self.patches.iter().map(|p| &p.diff)).finish()
    }

    /// Returns the patched source tree. Its objects are in `build`.
    fn tree(&self) -> Result<PathBuf> {
        let tree = host::cache()?.join("builds").join(self.key());
        host::hold(&tree);
        Ok(tree)
    }

    pub fn is_built(&self) -> Result<bool> {
        Ok(self.tree()?.join(STAMP).exists())
    }

    /// Takes a clean build of the same kernel if the cache has that, and not this one.
    pub fn or_clean(mut self) -> Result<Self> {
        if !self.clean && !self.is_built()? {
            self.clean = true;
            self.clean = self.is_built()?;
        }
        Ok(self)
    }

    /// Builds the kernel and its own modules, unless that is done.
    pub fn build(&self) -> Result<PathBuf> {
        let tree = self.tree()?;
        if self.is_built()? {
            self.note_staleness(&tree);
            return Ok(tree);
        }
        if host::flag("PACA_LAB_NO_BUILD") {
            return Err(NotBuilt(format!("{} ({})", self.name, self.key())).into());
        }
        let lock = host::lock(&tree)?;
        if self.is_built()? {
            return Ok(tree);
        }
        let start = Instant::now();
        self.prepare(&tree, &lock)?;

        let mut make = self.compile(&tree, &lock)?;
        make.arg("vmlinux");
        if Config::read(&tree.join("build/.config"))?.get("MODULES") == "y" {
            make.arg("modules");
        }
        let what = format!("building {}", self.name);
        let mut objects = 0;
        host::run_following(&mut make, &what, &tree.join("lab.log"), |line| {
            let step = Vec::from_iter(line.split_whitespace());
            objects += usize::from(matches!(step[..], ["CC" | "AS", ..]));
            format!("{objects} objects: {:.50}", step.join(" "))
        })?;

        fs::write(tree.join(STAMP), "")?;
        host::note(format!(
            "built {} in {}",
            self.name,
            host::clock(start.elapsed())
        ));
        Ok(tree)
    }

    /// Makes only `targets`, unless that is done.
    pub fn build_targets(&self, targets: &[&str]) -> Result<PathBuf> {
        let tree = self.tree()?;
        let made = tree.join(format!("lab.made-{}", Key::new().add_all(targets).finish()));
        let lock = host::lock(&tree)?;
        if !made.exists() {
            self.prepare(&tree, &lock)?;
            let what = format!("compiling objects of {}", self.name);
            let log = host::log_path("objects")?;
            host::run(self.compile(&tree, &lock)?.args(targets), &what, &log)?;
            fs::write(made, "")?;
        } else {
            self.note_staleness(&tree);
        }
        Ok(tree)
    }

    /// make holds the lock as its standard input, so that it lasts until make has stopped even
    /// when the lab is killed.
    fn make(&self, tree: &Path, lock: &File) -> Result<Command> {
        let mut make = self.toolchain.make();
        // Debug information would otherwise name the directory, and no object could be shared.
        let anywhere = format!(
            "-fdebug-prefix-map={0}=.. -fdebug-prefix-map={0}/build=.",
            tree.display()
        );
        make.arg("O=build")
            .env("KCPPFLAGS", anywhere)
            .current_dir(tree)
            .stdin(lock.try_clone()?);
        Ok(make)
    }

    fn compile(&self, tree: &Path, lock: &File) -> Result<Command> {
        let mut make = self.make(tree, lock)?;
        if !self.clean {
            ccache::enable(&mut make, &self.toolchain, tree)?;
        }
        if let Some((guide, _)) = &self.guide {
            let name = guide.place(&tree.join("build"))?;
            make.arg(format!("CLANG_AUTOFDO_PROFILE={name}"));
        }
        Ok(make)
    }

    fn note_staleness(&self, tree: &Path) {
        let Some((Guide::File(path, profile), _)) = &self.guide else {
            return;
        };
        if let Some(changes) = profile.staleness(tree) {
            host::note(format!(
                "the profile {} no longer matches the source of {}: {changes}. The kernel is \
                 still correct, but may be slower; `lab train` takes a new profile",
                path.display(),
                self.name
            ));
        }
    }

    fn prepare(&self, tree: &Path, lock: &File) -> Result<()> {
        needs::check(&self.toolchain, &self.base.with(&self.required))?;
        if Manifest::read(tree).is_some() {
            if self.whole {
                host::note(format!("resuming {} in {}", self.name, tree.display()));
            }
        } else if let Err(err) = self.lay_out(tree) {
            remove(tree)?;
            return Err(err);
        }
        if !tree.join(CONFIGURED).exists() {
            configure(self, tree, || self.make(tree, lock))?;
            fs::write(tree.join(CONFIGURED), "")?;
        }
        self.note_staleness(tree);
        self.toolchain.write_fragment(&tree.join("build"))
    }

    fn lay_out(&self, tree: &Path) -> Result<()> {
        let _progress = host::Progress::new(&format!("preparing {}", self.name));
        remove(tree)?;
        host::link_tree(&self.source.dir, tree)?;
        for patch in &self.patches {
            (patch.apply(tree, &self.source.name)).map_err(|err| self.source.blame(err))?;
        }
        host::note(format!(
            "laid out {} of {} in {}",
            self.name,
            self.source.name,
            tree.display()
        ));
        fs::create_dir_all(tree.join("build"))?;
        let (about, whole) = (self.name.clone(), self.whole);
        Manifest { about, whole }.write(tree)
    }
}
