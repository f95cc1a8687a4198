// SPDX-License-Identifier: GPL-2.0

//! Runs Kconfig, and says where its result is not what was asked for.

use std::{path::Path, process::Command};

use anyhow::Result;
use fs_err as fs;

use super::{
    needs,
    recipe::{Base, Recipe},
    Config,
};
use crate::host;

/// In the object tree: every line of the user's config that did not survive.
const CHANGES: &str = "lab.changes";
/// How many of those that Kconfig changed are printed.
const SHOWN: usize = 30;
/// How the symbols begin whose loss must not hide among hundreds of drivers.
const VITAL: [&str; 4] = ["DEBUG_INFO_BTF", "LIVEPATCH", "PREEMPT", "RUST"];

/// Leaves `build/.config` in `tree`.
pub fn configure(recipe: &Recipe, tree: &Path, make: impl Fn() -> Result<Command>) -> Result<()> {
    let dot_config = tree.join("build/.config");
    let kconfig = |args: &[&str]| {
        let what = format!("configuring {}", recipe.name);
        host::run(make()?.args(args), &what, &tree.join("lab.log"))
    };
    let mut asked = match &recipe.base {
        Base::Nothing => Config::default(),
        Base::Defconfig(target) => kconfig(&[target]).and_then(|()| Config::read(&dot_config))?,
        Base::User(config) => without_missing_keys(config, tree),
    };
    asked.merge(&recipe.required);
    if matches!(recipe.base, Base::Nothing) {
        fs::write(tree.join("build/lab.config"), asked.to_string())?;
        kconfig(&["KCONFIG_ALLCONFIG=lab.config", "allnoconfig"])?;
    } else {
        fs::write(&dot_config, asked.to_string())?;
        kconfig(&["olddefconfig"])?;
    }

    let actual = Config::read(&dot_config)?;
    if let Base::User(given) = &recipe.base {
        let (summary, all) = changes(given, &asked, &actual);
        let file = tree.join("build").join(CHANGES);
        fs::write(&file, all)?;
        let (name, file) = (&recipe.name, file.display());
        host::note(format!(
            "changes to your config, for {name}:\n{summary}All are in {file}"
        ));
    }
    if asked.get("RUST") == "y" && actual.get("RUST") != "y" {
        if let Err(why) = host::output(make()?.arg("rustavailable")) {
            host::note(format!("Rust is not available: {why}"));
        }
    }
    // Kconfig's defaults may need more than what was asked for.
    needs::check(&recipe.toolchain, &actual)?;
    for symbol in recipe.overrides.symbols().filter(|s| !actual.mentions(s)) {
        if recipe.overrides.get(symbol) == "n" {
            host::note(format!(
                "Kconfig does not offer CONFIG_{symbol} in {}",
                recipe.name
            ));
        }
    }

    let line = |s| format!("\n  CONFIG_{s}={} is {}", asked.get(s), actual.get(s));
    let symbols = recipe.required.unmet(&actual);
    if symbols.is_empty() {
        return Ok(());
    }
    let optional = symbols
        .iter()
        .all(|s| recipe.optional.iter().any(|it| it == s));
    let unmet = String::from_iter(symbols.into_iter().map(line));
    if (optional || !recipe.overrides.is_empty()) && recipe.overrides.unmet(&actual).is_empty() {
        host::note(format!("these lines gave way in {}:{unmet}", recipe.name));
        return Ok(());
    }
    Err(bad_input!(
        "Kconfig did not accept these lines for {}:{unmet}\nThe result is {}",
        recipe.name,
        dot_config.display()
    ))
}

/// Lists the lines of `given` that the lab and Kconfig changed: in short, and in full.
fn changes(given: &Config, asked: &Config, actual: &Config) -> (String, String) {
    let mut groups = [
        ("The lab set", Vec::new()),
        ("Kconfig changed", Vec::new()),
        ("Not offered by this source, compiler or config", Vec::new()),
    ];
    let differ = |s: &&str| given.get(s) != actual.get(s);
    for symbol in asked.symbols().filter(differ) {
        let (old, new) = (given.get(symbol), actual.get(symbol));
        let line = format!("  CONFIG_{symbol}: {old:.60} -> {new:.60}\n");
        if asked.get(symbol) != old {
            groups[0].1.push(line);
        } else if VITAL.iter().any(|start| symbol.starts_with(start)) {
            groups[1].1.insert(0, line);
        } else if actual.mentions(symbol) {
            groups[1].1.push(line);
        } else {
            groups[2].1.push(line);
        }
    }
    let list = |limits: [usize; 3]| {
        let shown = groups
            .iter()
            .zip(limits)
            .filter(|((_, lines), _)| !lines.is_empty());
        String::from_iter(shown.map(|((title, lines), limit)| {
            let shown = lines[..lines.len().min(limit)].concat();
            format!("{title}: {}\n{shown}", lines.len())
        }))
    };
    (list([usize::MAX, SHOWN, 0]), list([usize::MAX; 3]))
}

/// A distribution's config names certificates that only its own packaging has.
fn without_missing_keys(config: &Config, tree: &Path) -> Config {
    let mut config = config.clone();
    for (symbol, default) in [
        ("MODULE_SIG_KEY", "certs/signing_key.pem"),
        ("SYSTEM_BLACKLIST_HASH_LIST", ""),
        ("SYSTEM_REVOCATION_KEYS", ""),
        ("SYSTEM_TRUSTED_KEYS", ""),
    ] {
        let file = config.string(symbol);
        if file != default && !file.starts_with("pkcs11:") && !tree.join(file).exists() {
            config.set(symbol, &format!("{default:?}"));
        }
    }
    config
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_change_is_put_down_to_the_lab_or_to_kconfig() {
        let config = |text: &str| Config::parse(&text.replace(' ', "\nCONFIG_")).unwrap();
        let given = config(" SAME=y NONE=y KEYS=\"rh.pem\" GONE=m RUST=y");
        let mut asked = given.clone();
        asked.merge(&config(" KEYS=\"\" LAZY=y"));
        let actual = config(" SAME=y NONE=n KEYS=\"\" LAZY=y NEW=y");
        let (summary, all) = changes(&given, &asked, &actual);
        assert_eq!(
            summary,
            "The lab set: 2\n  CONFIG_KEYS: \"rh.pem\" -> \"\"\n  CONFIG_LAZY: n -> y\n\
             Kconfig changed: 2\n  CONFIG_RUST: y -> n\n  CONFIG_NONE: y -> n\n\
             Not offered by this source, compiler or config: 1\n"
        );
        assert_eq!(all, summary + "  CONFIG_GONE: m -> n\n");
    }
}
