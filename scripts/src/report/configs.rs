// SPDX-License-Identifier: GPL-2.0

//! Shows how kernel configs differ.

use std::collections::BTreeSet;

use super::{Cell, Table};
use crate::build::Config;

/// Tabulates the symbols that do not have one value in all of `configs`.
pub fn config_differences(title: &str, configs: &[(&str, &Config)]) -> Table {
    let pairs = configs.windows(2);
    let symbols: BTreeSet<_> = pairs.flat_map(|p| p[0].1.differences(p[1].1)).collect();
    let names = configs.iter().map(|(name, _)| *name);
    let mut table = Table::new(std::iter::once("CONFIG_").chain(names)).title(title);
    for symbol in symbols {
        let values = configs.iter().map(|(_, config)| config.get(symbol));
        table.row(std::iter::once(symbol).chain(values).map(Cell::from));
    }
    table
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::Format;

    #[test]
    fn only_symbols_that_differ_are_shown() {
        let [a, b, c] = [
            "CONFIG_A=y",
            "CONFIG_A=y\nCONFIG_B=m",
            "CONFIG_A=y\nCONFIG_B=m\nCONFIG_C=3",
        ]
        .map(|text| Config::parse(text).unwrap());
        let table = config_differences("", &[("a", &a), ("b", &b), ("c", &c)]);
        let csv = table.render(Format::Csv).unwrap();
        assert_eq!(
            Vec::from_iter(csv.lines()),
            ["CONFIG_,a,b,c", "B,n,m,m", "C,n,n,3"]
        );
    }
}
