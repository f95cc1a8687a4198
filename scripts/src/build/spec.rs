// SPDX-License-Identifier: GPL-2.0

//! Which kernel is wanted.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{
    autofdo::SampleProfile,
    binary::Binary,
    guide::Guide,
    name::{self, Change, KernelName, ProfileName},
    needs,
    options::DEFAULT_FLAVOR,
    patch::Patch,
    preempt::{self, ModeSwitch},
    recipe::{Base, Recipe},
    source::{self, Release, Source},
    toolchain::Toolchain,
    Catalog, Compiler, Config, Kernel, Options,
};
use crate::host;

const AUTOFDO: &str = "AUTOFDO_CLANG";

/// A kernel, and what to change in it.
#[derive(Clone, Debug)]
pub struct Spec {
    /// What results call it: its label, or else its name as it was given.
    pub kernel: String,
    /// The command's options, with this kernel's own flavour and config.
    pub options: Options,
    name: KernelName,
    /// Lines that, like the flavour's, must all survive Kconfig.
    config: Vec<String>,
    role: Role,
}

/// What a kernel is built for.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Role {
    Use,
    /// To take a profile on, with the profile that its name gives, if any.
    Training,
    /// To take a first profile on.
    FirstTraining,
}

/// A few make targets, for a check that needs no whole kernel.
pub struct Objects<'a> {
    pub arch: &'a str,
    /// The make target that gives the config; without one, the flavour does.
    pub defconfig: Option<&'a str>,
    pub targets: &'a [&'a str],
}

/// The part of a recipe that needs no fetching.
struct Inputs {
    compiler: Compiler,
    linux: Release,
    /// The user's tree, which takes the place of `linux`.
    tree: Option<PathBuf>,
    patches: Vec<Patch>,
    base: Base,
    required: Config,
    overrides: Config,
    optional: Vec<String>,
    guide: Option<Guide>,
}

enum Origin {
    Binary(Binary),
    Source(Inputs),
}

impl Spec {
    pub fn new(kernel: &str) -> Self {
        Options::default().spec(kernel)
    }

    pub(super) fn with_options(text: &str, options: Options) -> Self {
        let mut name = KernelName::parse(text);
        let changes = std::mem::take(&mut name.changes);
        let spec = Self {
            kernel: name.label.as_deref().unwrap_or(text).to_owned(),
            options,
            name,
            config: Vec::new(),
            role: Role::Use,
        };
        changes.into_iter().fold(spec, Self::change)
    }

    pub(super) fn change(mut self, change: Change) -> Self {
        match &change {
            Change::Flavor(name) => self.options.flavor = name.clone(),
            Change::Config(file) => self.options.config = Some(file.clone()),
            _ => {}
        }
        self.name.changes.push(change);
        self
    }

    pub fn flavor(self, flavor: &str) -> Self {
        self.change(Change::Flavor(flavor.to_owned()))
    }

    /// Adds a patch after the kernel's own.
    pub fn patch(self, path: impl Into<PathBuf>) -> Self {
        self.change(Change::Patch(path.into()))
    }

    /// Adds lines to the config, after the kernel's own.
    pub fn config(mut self, lines: impl Into<String>) -> Self {
        self.config.push(lines.into());
        self
    }

    /// Makes it a build of its own, which takes no object from ccache.
    pub fn clean(mut self) -> Self {
        self.options.clean = true;
        self
    }

    /// Gives it the debugging information that turns addresses into a profile.
    pub fn for_training(self) -> Self {
        let role = Role::Training;
        Self { role, ..self }
    }

    /// Returns the kernel that its default profile is taken on. That leaves out the lines of
    /// [`Self::config`], so that a release's name does not call for another profile.
    pub fn without_profile(&self) -> Self {
        Self {
            config: Vec::new(),
            role: Role::FirstTraining,
            ..self.clone()
        }
    }

    /// Returns a word for it that is fit for a release or a file's name.
    pub fn slug(&self) -> String {
        let plain = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
        if self.kernel.chars().all(plain) {
            return self.kernel.clone();
        }
        let base = self.name.base.chars().filter(|&c| plain(c)).take(16);
        let hash = host::Key::new().add(&self.kernel).finish();
        format!("{}-{}", String::from_iter(base), &hash[..6])
    }

    /// Tells whether it is named by a path. A file cannot hide a kernel of the catalog.
    pub fn is_binary(&self) -> bool {
        let base = &self.name.base;
        (base.contains('/') || Path::new(base).exists())
            && !Catalog::load().is_ok_and(|catalog| catalog.kernel(base).is_ok())
    }

    /// Finds bad names and files at once, before anything is fetched or built.
    pub fn check(&self) -> Result<()> {
        self.resolve(None).map(drop)
    }

    pub fn is_cached(&self) -> Result<bool> {
        match self.resolve(None)?.0 {
            Origin::Binary(_) => Ok(true),
            Origin::Source(inputs) => self.whole_recipe(inputs)?.is_built(),
        }
    }

    /// Returns the key that [`Self::build`] would give it, and compiles nothing.
    pub fn key(&self) -> Result<String> {
        match self.resolve(None)?.0 {
            Origin::Binary(binary) => Ok(binary.store()?.0),
            Origin::Source(inputs) => Ok(self.whole_recipe(inputs)?.key()),
        }
    }

    pub fn build(&self) -> Result<Kernel> {
        let (origin, cmdline) = self.resolve(None)?;
        let kernel = match origin {
            Origin::Binary(binary) => Kernel::adopt(&self.kernel, binary)?,
            Origin::Source(inputs) => {
                let recipe = self.whole_recipe(inputs)?;
                let tree = recipe.build()?;
                Kernel::open(&self.kernel, recipe, tree)?
            }
        };
        Ok(Kernel { cmdline, ..kernel })
    }

    /// Makes only some targets, and returns the object tree. The source is its parent.
    pub fn objects(&self, objects: &Objects) -> Result<PathBuf> {
        let Origin::Source(inputs) = self.resolve(objects.defconfig)?.0 else {
            refuse!("{} has no source to compile", self.kernel);
        };
        let recipe = self.recipe(inputs, Some(objects))?;
        Ok(recipe.build_targets(objects.targets)?.join("build"))
    }

    /// Reads all that the name speaks of. Also returns the words for the kernel's command line.
    fn resolve(&self, defconfig: Option<&str>) -> Result<(Origin, Vec<String>)> {
        let resolve = || {
            let mut origin = if self.is_binary() {
                Origin::Binary(self.binary()?)
            } else {
                Origin::Source(self.inputs(defconfig)?)
            };
            let cmdline = self.select_mode(&mut origin)?;
            anyhow::Ok((origin, cmdline))
        };
        if self.kernel == self.name.base {
            return resolve();
        }
        resolve().with_context(|| format!("in the kernel {:.200}", self.kernel))
    }

    fn select_mode(&self, origin: &mut Origin) -> Result<Vec<String>> {
        let mut changes = self.name.changes.iter();
        let Some(Change::Preempt(mode)) = changes.rfind(|c| matches!(c, Change::Preempt(_))) else {
            return Ok(Vec::new());
        };
        let selection = match origin {
            Origin::Binary(binary) => preempt::select(mode, &binary.release, &binary.config),
            Origin::Source(inputs) => preempt::select(mode, inputs.linux.line(), &inputs.required),
        };
        match (selection?, origin) {
            (ModeSwitch::Boot(word), _) => return Ok(vec![word]),
            (ModeSwitch::Already, _) => {}
            (ModeSwitch::Build(symbol), Origin::Source(inputs)) => {
                inputs.required.set(symbol, "y");
                inputs.overrides.set(symbol, "y");
            }
            (ModeSwitch::Build(_), Origin::Binary(_)) => {
                refuse!("this binary lacks CONFIG_PREEMPT_DYNAMIC, so its mode cannot be changed")
            }
        }
        Ok(Vec::new())
    }

    fn binary(&self) -> Result<Binary> {
        let path = name::path(&self.name.base);
        let (mut config, mut map) = (None, None);
        let mut needs_source = false;
        for change in &self.name.changes {
            match change {
                Change::Config(file) => config = Some(file.as_path()),
                Change::Map(file) => map = Some(file.as_path()),
                Change::Preempt(_) => {}
                _ => needs_source = true,
            }
        }
        let binary = Binary::read(&path, config, map)?;
        let built = format!("{} is built already", path.display());
        if self.role != Role::Use {
            refuse!("{built}, and training needs a kernel's source");
        }
        if needs_source || !self.config.is_empty() {
            refuse!("{built}, and takes only preempt=MODE, config=FILE and map=FILE");
        }
        Ok(binary)
    }

    fn inputs(&self, defconfig: Option<&str>) -> Result<Inputs> {
        let catalog = Catalog::load()?;
        let entry = catalog.entry(&self.name)?;
        let flavor = catalog.flavor(&self.options.flavor)?;

        let mut prerequisites = catalog.patches("stock")?;
        prerequisites.extend(catalog.flavor_patches(flavor));
        let mut paths = catalog.patches_with(&self.name, flavor)?;
        let guide = self.guide(entry.trained)?;
        let autofdo = guide.is_some() || self.role != Role::Use;
        if autofdo {
            if flavor.compiler != Compiler::Clang {
                refuse!(
                    "only clang can take or use a profile, and GCC builds the flavor {}; \
                     distro-clang is distro's config with clang",
                    self.options.flavor
                );
            }
            let mut glue = catalog.autofdo_patches(&entry)?;
            glue.retain(|path| !paths.contains(path));
            prerequisites.extend(glue.clone());
            paths.extend(glue);
        }
        let mut patches = Vec::new();
        for path in paths {
            patches.extend(Patch::read(&path)?.into_iter().map(|patch| Patch {
                prerequisite: prerequisites.contains(&path),
                ..patch
            }));
        }

        let fragment = |name: &str| Config::read(&host::asset("scripts/configs")?.join(name));
        let lines = |text: &str| Config::parse(text).map_err(|cause| bad_input!("{cause}"));
        let mut required = Config::default();
        let base = match (defconfig, &self.options.config) {
            (Some(target), _) => Base::Defconfig(target.to_owned()),
            (None, Some(path)) => Base::User(Config::read_users(path)?),
            (None, None) => {
                for name in &flavor.fragments {
                    required.merge(&fragment(name)?);
                }
                Base::Nothing
            }
        };
        // Another architecture may not offer the model, so a defconfig keeps its own.
        if defconfig.is_none() {
            required.merge(&fragment(&format!("{}.config", entry.model))?);
        }
        for text in &entry.config {
            required.merge(&lines(text)?);
        }

        // --source stands for the release that the series is for.
        let mut tree = (self.options.source.clone()).filter(|_| entry.linux.is_none());
        let mut overrides = Config::default();
        for change in &self.name.changes {
            match change {
                Change::Patch(path) if !path.exists() => {
                    refuse!(
                        "there is no file {path:?}; a change is a patch, a fragment, a tree, \
                         part=NAME, CONFIG_X=y, preempt=MODE, flavor=NAME, config=FILE or \
                         profile=FILE"
                    )
                }
                Change::Patch(path) => patches.extend(Patch::read(path)?),
                Change::Tree(dir) => tree = Some(dir.clone()),
                Change::Line(line) => overrides.merge(&lines(line)?),
                Change::Fragment(path) => overrides.merge(&Config::read(path)?),
                Change::Map(_) => refuse!("map=FILE is for a kernel binary"),
                Change::Config(_) | Change::Flavor(_) | Change::Part(_) | Change::Preempt(_) => {}
                Change::Profile(_) => {}
            }
        }
        required.merge(&overrides);
        if autofdo {
            if overrides.mentions(AUTOFDO) && overrides.get(AUTOFDO) != "y" {
                refuse!("a profile needs CONFIG_{AUTOFDO}=y");
            }
            // As an override, it cannot give way to one of the user's lines.
            required.set(AUTOFDO, "y");
            overrides.set(AUTOFDO, "y");
        }
        for text in &self.config {
            required.merge(&lines(text)?);
        }
        if let Some(dir) = &tree {
            source::version(dir)?;
        }
        Ok(Inputs {
            compiler: flavor.compiler,
            linux: entry.linux.unwrap_or(Release::Current),
            tree,
            patches,
            base,
            required,
            overrides,
            optional: flavor.optional.clone(),
            guide,
        })
    }

    /// The last profile in its name, or else the default one if it is `trained` by itself.
    fn guide(&self, trained: bool) -> Result<Option<Guide>> {
        let mut changes = self.name.changes.iter().rev();
        let named = changes.find_map(|change| match change {
            Change::Profile(name) => Some(name.clone()),
            _ => None,
        });
        let name = named.or(trained.then_some(ProfileName::Default));
        Ok(match name.filter(|_| self.role != Role::FirstTraining) {
            None => None,
            Some(ProfileName::Default) => Some(Guide::Default(self.without_profile().into())),
            Some(ProfileName::File(path)) => {
                let profile = SampleProfile::read(&path)?;
                Some(Guide::File(path, profile))
            }
        })
    }

    fn whole_recipe(&self, inputs: Inputs) -> Result<Recipe> {
        self.recipe(inputs, None)?.or_clean()
    }

    fn recipe(&self, inputs: Inputs, objects: Option<&Objects>) -> Result<Recipe> {
        let arch = objects.map_or("powerpc", |objects| objects.arch);
        let defconfig = objects.and_then(|objects| objects.defconfig);
        let Options { flavor, config, .. } = &self.options;
        let asked = inputs.base.with(&inputs.required);
        let mut toolchain = Toolchain::get(inputs.compiler, arch, asked.get("RUST") == "y")?;
        needs::provide(&mut toolchain, &asked)?;
        if config.is_some() {
            toolchain.extend_path(host::Group::PACKAGING.fetch()?.bin);
        }

        let keyed = |guide: Guide| guide.key().map(|key| (guide, key));
        Ok(Recipe {
            guide: inputs.guide.map(keyed).transpose()?,
            name: match defconfig {
                Some(target) => format!("{} ({arch} {target})", self.title()),
                None if flavor != DEFAULT_FLAVOR => format!("{} ({flavor})", self.title()),
                None => self.title(),
            },
            source: match &inputs.tree {
                Some(dir) => Source::user(dir)?,
                None => Source::release(inputs.linux)?,
            },
            patches: inputs.patches,
            toolchain,
            arch: arch.to_owned(),
            flavor: defconfig.unwrap_or(flavor).to_owned(),
            base: inputs.base,
            required: inputs.required,
            overrides: inputs.overrides,
            optional: inputs.optional,
            whole: objects.is_none(),
            clean: self.options.clean,
        })
    }

    /// Names the build, whose messages and place in the cache outlive a label.
    fn title(&self) -> String {
        let stem = |path: &Path| path.file_stem().unwrap_or_default().display().to_string();
        let changes = self.name.changes.iter().filter_map(|change| match change {
            Change::Patch(path) | Change::Fragment(path) => Some(stem(path)),
            Change::Line(word) | Change::Part(word) => Some(word.clone()),
            Change::Profile(_) if self.role != Role::FirstTraining => Some("profile".to_owned()),
            _ => None,
        });
        let title = Vec::from_iter([self.name.base.clone()].into_iter().chain(changes)).join("+");
        match self.role {
            Role::Use => title,
            Role::Training | Role::FirstTraining => title + " for training",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn inputs(spec: &Spec) -> (Inputs, Vec<String>) {
        match spec.resolve(None).unwrap() {
            (Origin::Source(inputs), cmdline) => (inputs, cmdline),
            _ => panic!("{} is no binary", spec.kernel),
        }
    }

    #[test]
    fn a_change_reaches_only_its_own_kernel() {
        let dir = tempfile::tempdir().unwrap();
        let diff = "--- a/f\n+++ b/f\n@@ -1 +1 @@\n-a\n+b\n";
        host::copy_files(dir.path(), &[("my.patch", diff)]).unwrap();
        let mine = format!(
            "mine=tuned+{}/my.patch+CONFIG_HZ_1000=y",
            dir.path().display()
        );
        let specs = Options::default()
            .specs(&["tuned", &mine, "tuned"])
            .unwrap();
        assert_eq!(
            Vec::from_iter(specs.iter().map(|s| &*s.kernel)),
            ["tuned", "mine"]
        );
        let [(plain, _), (mine, _)] = [&specs[0], &specs[1]].map(inputs);
        assert_eq!(mine.patches.len(), plain.patches.len() + 1);
        assert_eq!(mine.patches.last().unwrap().diff, diff);
        assert_eq!(
            Vec::from_iter(mine.required.differences(&plain.required)),
            ["HZ_1000"]
        );
    }

    #[test]
    fn a_mode_needs_a_build_only_where_it_cannot_be_chosen_at_boot() {
        let config = |text| inputs(&Spec::new(text)).0.required.to_string();
        assert_eq!(inputs(&Spec::new("stock+preempt=full")).1, ["preempt=full"]);
        assert_eq!(config("stock+preempt=full"), config("stock"));
        assert_eq!(config("lts+preempt=voluntary"), config("lts"));
        assert_eq!(
            config("lts+preempt=full"),
            config("lts") + "CONFIG_PREEMPT=y\n"
        );
    }

    #[test]
    fn any_kernel_with_a_profile_gets_the_option_and_its_patches_once() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let profile = crate::build::autofdo::tests::example("abc");
        std::fs::write(&file, &profile.bytes).unwrap();
        for base in ["lts", "stock", "tuned", "trained"] {
            let name = format!("{base}+profile={}", file.path().display());
            let (inputs, _) = inputs(&Spec::new(&name));
            let links = |patch: &&Patch| patch.name.contains("Keep-the-link-order");
            assert_eq!(inputs.patches.iter().filter(links).count(), 1, "{base}");
            assert_eq!(inputs.required.get(AUTOFDO), "y");
            assert_eq!(inputs.guide.unwrap().key().unwrap(), profile.digest());
        }
        assert_eq!(inputs(&Spec::new("tuned")).0.required.get(AUTOFDO), "n");
    }

    #[test]
    fn the_default_profile_is_taken_on_the_same_kernel_without_one() {
        let spec = Spec::new("trained+CONFIG_HZ_1000=y").config("CONFIG_LOCALVERSION=\"-a\"");
        let Some(Guide::Default(first)) = inputs(&spec).0.guide else {
            panic!("trained lacks the default profile");
        };
        let (first, _) = inputs(&first);
        let (tuned, _) = inputs(&Spec::new("tuned+CONFIG_HZ_1000=y").for_training());
        assert!(first.guide.is_none() && tuned.guide.is_none());
        assert_eq!(first.required.to_string(), tuned.required.to_string());
    }

    #[test]
    fn a_bad_name_is_refused_with_its_cause() {
        for (names, cause) in [
            (&["tunde"][..], "there is no kernel \"tunde\""),
            (&["tuned+"], "there is no file \"\""),
            (&["tuned+HZ=1000"], "there is no file \"HZ=1000\""),
            (&["tuned+CONFIG_HZ"], "is not CONFIG_NAME=value"),
            (&["tuned+/"], "is not a kernel source tree"),
            (
                &["tuned+preempt=none"],
                "only preempt=full and preempt=lazy",
            ),
            (&["tuned+flavor=mint"], "there is no flavor"),
            (&["trained+flavor=distro"], "only clang"),
            (&["trained+CONFIG_AUTOFDO_CLANG=n"], "a profile needs"),
            (
                &["tuned+profile=/no/file"],
                "cannot use the profile /no/file",
            ),
            (&["/no/vmlinux"], "/no/vmlinux cannot be read"),
            (&["a=stock", "a=tuned"], "both called a"),
        ] {
            let err = Options::default().specs(names).unwrap_err();
            assert!(format!("{err:#}").contains(cause), "{err:#}");
            assert!(err.is::<crate::error::BadInput>());
        }
    }

    #[test]
    fn a_slug_is_a_plain_word_that_tells_kernels_apart() {
        let slug = |text| Spec::new(text).slug();
        assert_eq!([slug("patch-3"), slug("v2=tuned+a/b")], ["patch-3", "v2"]);
        assert!(slug("tuned+a/b").starts_with("tuned-"));
        assert_ne!(slug("tuned+a/b"), slug("tuned+a/c"));
    }
}
