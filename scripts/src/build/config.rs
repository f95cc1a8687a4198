// SPDX-License-Identifier: GPL-2.0

//! Kernel configurations and fragments of them.

use std::{collections::BTreeSet, fmt, path::Path};

use anyhow::Result;
use indexmap::IndexMap;

use crate::host;

/// Symbols, without `CONFIG_`, and their values. The order decides a Kconfig choice.
#[derive(Clone, Debug, Default)]
pub struct Config(IndexMap<String, String>);

impl Config {
    pub fn read(path: &Path) -> Result<Self> {
        let text = match path.extension() {
            Some(extension) if extension == "gz" => host::read_gzipped(path)?,
            _ => host::read_text(path)?,
        };
        Self::parse(&text).map_err(|cause| bad_input!("{}: {cause}", path.display()))
    }

    /// Reads the config that `--config` names.
    pub fn read_users(path: &Path) -> Result<Self> {
        let config = Self::read(path)?;
        if config.get("PPC64") != "y" {
            refuse!(
                "{} is not a config for 64-bit powerpc: it lacks CONFIG_PPC64=y",
                path.display()
            );
        }
        Ok(config)
    }

    pub fn parse(text: &str) -> Result<Self, String> {
        let mut config = Self::default();
        for (index, line) in text.lines().map(str::trim).enumerate() {
            let unset = line.strip_prefix("# CONFIG_");
            if let Some(symbol) = unset.and_then(|rest| rest.strip_suffix(" is not set")) {
                config.set(symbol, "n");
            } else if !line.is_empty() && !line.starts_with('#') {
                let (symbol, value) = assignment(line).ok_or_else(|| {
                    format!("line {} is not CONFIG_NAME=value: {line:.60}", index + 1)
                })?;
                config.set(symbol, value);
            }
        }
        Ok(config)
    }

    pub fn set(&mut self, symbol: &str, value: &str) {
        self.0.shift_remove(symbol);
        self.0.insert(symbol.into(), value.into());
    }

    /// Adds `later`, whose lines win.
    pub fn merge(&mut self, later: &Self) {
        for (symbol, value) in &later.0 {
            self.set(symbol, value);
        }
    }

    /// Returns a symbol's value, which is "n" if it is absent.
    pub fn get(&self, symbol: &str) -> &str {
        let symbol = symbol.strip_prefix("CONFIG_").unwrap_or(symbol);
        self.0.get(symbol).map_or("n", String::as_str)
    }

    /// Returns the text of a string symbol, which is empty if it is absent.
    pub fn string(&self, symbol: &str) -> &str {
        let quoted = self.get(symbol).strip_prefix('"');
        quoted.and_then(|rest| rest.strip_suffix('"')).unwrap_or("")
    }

    /// Returns C definitions of the symbols that are `y`, as `autoconf.h` has them.
    pub fn header(&self) -> String {
        let built_in = self.symbols().filter(|symbol| self.get(symbol) == "y");
        String::from_iter(built_in.map(|s| format!("#define CONFIG_{s} 1\n")))
    }

    pub fn symbols(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// Kconfig writes a line for each symbol that is set, or that could be.
    pub fn mentions(&self, symbol: &str) -> bool {
        self.0.contains_key(symbol)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Returns the symbols that are set here and have another value in `actual`.
    pub fn unmet<'a>(&'a self, actual: &Self) -> Vec<&'a str> {
        self.symbols()
            .filter(|s| self.get(s) != actual.get(s))
            .collect()
    }

    /// Returns the symbols whose values differ, sorted.
    pub fn differences<'a>(&'a self, other: &'a Self) -> BTreeSet<&'a str> {
        BTreeSet::from_iter([self.unmet(other), other.unmet(self)].concat())
    }
}

fn assignment(line: &str) -> Option<(&str, &str)> {
    let (symbol, value) = line.strip_prefix("CONFIG_")?.split_once('=')?;
    let symbol = symbol.trim_end();
    let valid = |c: char| c.is_ascii_alphanumeric() || c == '_';
    (!symbol.is_empty() && symbol.chars().all(valid)).then_some((symbol, value.trim_start()))
}

impl fmt::Display for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.symbols()
            .try_for_each(|symbol| match self.get(symbol) {
                "n" => writeln!(f, "# CONFIG_{symbol} is not set"),
                value => writeln!(f, "CONFIG_{symbol}={value}"),
            })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn config(text: &str) -> Config {
        Config::parse(text).unwrap()
    }

    #[test]
    fn later_lines_win_and_comments_go() {
        let mut merged = config("# why\nCONFIG_A=y\n\n CONFIG_B = \"x=y\" \nCONFIG_C=m");
        merged.merge(&config("# CONFIG_A is not set"));
        assert_eq!(
            merged.to_string(),
            "CONFIG_B=\"x=y\"\nCONFIG_C=m\n# CONFIG_A is not set\n"
        );
    }

    #[test]
    fn an_absent_symbol_is_off() {
        let wanted = config("CONFIG_A=n\nCONFIG_B=y\nCONFIG_C=m");
        let actual = config("CONFIG_C=y\nCONFIG_D=y");
        assert_eq!(wanted.unmet(&actual), ["B", "C"]);
        assert_eq!(Vec::from_iter(wanted.differences(&actual)), ["B", "C", "D"]);
    }

    #[test]
    fn a_bad_line_is_named() {
        let cause = Config::parse("CONFIG_A=y\nSMP=y").unwrap_err();
        assert_eq!(cause, "line 2 is not CONFIG_NAME=value: SMP=y");
    }
}
