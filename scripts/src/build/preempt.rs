// SPDX-License-Identifier: GPL-2.0

//! Which preemption modes a kernel has, as `sched_dynamic_mode()` decides it.

use anyhow::{ensure, Result};

use super::Config;

/// The words that `preempt=` and debugfs may take.
pub const MODES: [&str; 4] = ["none", "voluntary", "full", "lazy"];

/// Where a running kernel lists its modes, below `/`.
pub const SWITCH: &str = "sys/kernel/debug/sched/preempt";

/// The symbol of each preemption model, and its mode.
const MODELS: [(&str, &str); 4] = [
    ("PREEMPT_LAZY", "lazy"),
    ("PREEMPT", "full"),
    ("PREEMPT_VOLUNTARY", "voluntary"),
    ("PREEMPT_NONE", "none"),
];

/// From this major version on, powerpc has `lazy`, and lacks `none` and `voluntary`.
const RESTRICTED_SINCE: u32 = 7;

/// How a kernel gets the mode that `+preempt=MODE` asks for.
#[derive(Debug, PartialEq)]
pub enum ModeSwitch {
    /// The kernel has that mode and no other.
    Already,
    /// A word for its command line.
    Boot(String),
    /// A symbol to build it with.
    Build(&'static str),
}

/// Refuses a mode that the kernel would only ignore.
pub fn select(mode: &str, release: &str, config: &Config) -> Result<ModeSwitch> {
    let Some((symbol, _)) = MODELS.iter().find(|model| model.1 == mode) else {
        refuse!("preempt={mode:.40} is not none, voluntary, full or lazy");
    };
    Ok(match &Modes::of(release, Some(config)).offered[..] {
        [] if config.get(symbol) == "y" => ModeSwitch::Already,
        [] => ModeSwitch::Build(symbol),
        offered if offered.contains(&mode) => ModeSwitch::Boot(format!("preempt={mode}")),
        offered => refuse!(
            "this kernel has only preempt={}; the kernels lts and floor are voluntary",
            offered.join(" and preempt=")
        ),
    })
}

pub struct Modes {
    /// The mode without `preempt=`, if that is known.
    pub default: Option<&'static str>,
    /// What it can be switched to. Without `PREEMPT_DYNAMIC` that is nothing.
    pub offered: Vec<&'static str>,
}

impl Modes {
    /// Without a config, it leaves out only what the release rules out on powerpc.
    pub fn of(release: &str, config: Option<&Config>) -> Self {
        let on = |symbol| config.map(|config| config.get(symbol) == "y");
        let major = release.split('.').next().and_then(|it| it.parse().ok());
        let restricted = major >= Some(RESTRICTED_SINCE);
        let lazy = restricted || on("ARCH_HAS_PREEMPT_LAZY") != Some(false);
        let has = |mode: &&str| match *mode {
            _ if on("PREEMPT_DYNAMIC") == Some(false) => false,
            "full" => true,
            "lazy" => lazy,
            _ => !restricted && on("PREEMPT_RT") != Some(true),
        };
        let model = MODELS.iter().find(|model| on(model.0) == Some(true));
        Self {
            default: model.map(|model| model.1),
            offered: MODES.into_iter().filter(has).collect(),
        }
    }

    /// Reads the text of [`SWITCH`], such as `full (lazy)`.
    pub fn listed(switch: &str) -> Self {
        let words = Vec::from_iter(switch.split([' ', '(', ')', '\n']));
        Self {
            default: None,
            offered: MODES.into_iter().filter(|it| words.contains(it)).collect(),
        }
    }

    /// Fails unless the kernel called `kernel` can be switched to `mode`.
    pub fn check(&self, kernel: &str, mode: &str) -> Result<()> {
        ensure!(
            !self.offered.is_empty(),
            "{kernel} was built without PREEMPT_DYNAMIC, so its mode cannot be set; leave out `mode`"
        );
        ensure!(
            self.offered.contains(&mode),
            "{kernel} has no preemption mode {mode}; it offers {}",
            self.offered.join(", ")
        );
        Ok(())
    }

    /// The mode in which it starts with this command line.
    pub fn at_boot<'a>(&self, cmdline: &'a str) -> Option<&'a str> {
        let taken = requests(cmdline).filter(|mode| self.offered.contains(mode));
        taken.last().or(self.default)
    }

    /// Whether the command line ends by asking for a mode that the kernel does not have.
    pub fn ignores(&self, cmdline: &str) -> bool {
        let has = |mode| self.offered.contains(&mode) || self.default == Some(mode);
        requests(cmdline).last().is_some_and(|mode| !has(mode))
    }
}

/// The values of `preempt=`. What follows `--` is for init.
fn requests(cmdline: &str) -> impl Iterator<Item = &str> {
    let words = cmdline.split_whitespace().take_while(|word| *word != "--");
    words.filter_map(|word| word.strip_prefix("preempt="))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mode_is_chosen_at_boot_where_it_can_be() {
        let dynamic = Config::parse("CONFIG_PREEMPT_DYNAMIC=y").unwrap();

        let fixed = Config::parse("CONFIG_PREEMPT_VOLUNTARY=y").unwrap();
        let boot = |word: &str| Some(ModeSwitch::Boot(word.to_owned()));
        for (mode, config, release, expected) in [
            ("full", &dynamic, "7.3", boot("preempt=full")),
            ("none", &dynamic, "6.12", boot("preempt=none")),
            ("none", &dynamic, "7.3", None),
            ("lazy", &dynamic, "6.12", None),
            ("fast", &dynamic, "7.3", None),
            ("voluntary", &fixed, "6.12", Some(ModeSwitch::Already)),
            ("full", &fixed, "6.12", Some(ModeSwitch::Build("PREEMPT"))),
        ] {
            assert_eq!(select(mode, release, config).ok(), expected, "{mode}");
        }
    }

    #[test]
    fn the_release_and_the_config_decide_the_modes() {
        let (dynamic, lazy) = ("PREEMPT_DYNAMIC", "PREEMPT_DYNAMIC ARCH_HAS_PREEMPT_LAZY");
        for (release, symbols, offered) in [
            ("7.3.8", Some(lazy), "full lazy"),
            ("10.1", Some(lazy), "full lazy"),
            ("6.17.0-1.el10", Some(lazy), "none voluntary full lazy"),
            ("6.12.0", Some(dynamic), "none voluntary full"),
            ("6.17.0", Some("PREEMPT_DYNAMIC PREEMPT_RT"), "full"),
            ("6.12.0", Some("PREEMPT_VOLUNTARY"), ""),
            ("7.3.8", None, "full lazy"),
            ("6.12.0", None, "none voluntary full lazy"),
        ] {
            let config = symbols.map(|symbols| {
                let mut config = Config::default();
                symbols.split(' ').for_each(|it| config.set(it, "y"));
                config
            });
            let modes = Modes::of(release, config.as_ref());
            assert_eq!(modes.offered.join(" "), offered, "{release} {symbols:?}");
        }
        assert_eq!(Modes::listed("full (lazy) \n").offered, ["full", "lazy"]);
    }
}
