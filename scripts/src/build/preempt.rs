// SPDX-License-Identifier: GPL-2.0

//! What `+preempt=MODE` asks of a kernel.

use anyhow::Result;

use super::Config;

/// Each mode, and the symbol that builds it in.
const MODES: [(&str, &str); 4] = [
    ("none", "PREEMPT_NONE"),
    ("voluntary", "PREEMPT_VOLUNTARY"),
    ("full", "PREEMPT"),
    ("lazy", "PREEMPT_LAZY"),
];

#[derive(Debug, PartialEq)]
pub enum ModeSwitch {
    /// The kernel has that mode and no other.
    Already,
    /// A word for its command line.
    Boot(String),
    /// A symbol to build it with.
    Build(&'static str),
}

/// Refuses a mode that the kernel would only ignore. `major` is 6 for Linux 6.12.
pub fn select(mode: &str, config: &Config, major: u32) -> Result<ModeSwitch> {
    let Some((_, symbol)) = MODES.iter().find(|(name, _)| *name == mode) else {
        refuse!("preempt={mode:.40} is not none, voluntary, full or lazy");
    };
    if config.get("PREEMPT_DYNAMIC") != "y" {
        return Ok(match config.get(symbol) {
            "y" => ModeSwitch::Already,
            _ => ModeSwitch::Build(symbol),
        });
    }
    match mode {
        "none" | "voluntary" if major >= 7 => Err(bad_input!(
            "since Linux 7.0 powerpc has only preempt=full and preempt=lazy; \
             the kernels lts and floor are voluntary"
        )),
        "lazy" if major < 7 && config.get("ARCH_HAS_PREEMPT_LAZY") != "y" => {
            Err(bad_input!("this kernel is too old for preempt=lazy"))
        }
        _ => Ok(ModeSwitch::Boot(format!("preempt={mode}"))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mode_is_chosen_at_boot_where_it_can_be() {
        let dynamic = Config::parse("CONFIG_PREEMPT_DYNAMIC=y").unwrap();
        let fixed = Config::parse("CONFIG_PREEMPT_VOLUNTARY=y").unwrap();
        let boot = |word: &str| Some(ModeSwitch::Boot(word.to_owned()));
        for (mode, config, major, expected) in [
            ("full", &dynamic, 7, boot("preempt=full")),
            ("none", &dynamic, 6, boot("preempt=none")),
            ("none", &dynamic, 7, None),
            ("lazy", &dynamic, 6, None),
            ("fast", &dynamic, 7, None),
            ("voluntary", &fixed, 6, Some(ModeSwitch::Already)),
            ("full", &fixed, 6, Some(ModeSwitch::Build("PREEMPT"))),
        ] {
            assert_eq!(select(mode, config, major).ok(), expected, "{mode} {major}");
        }
    }
}
