// SPDX-License-Identifier: GPL-2.0

//! Adds up one kernel's profile by function, by address and by call stack.

use std::collections::BTreeMap;

use super::access::{access, Access};
use crate::measure::sample::{Detail, Site};
use crate::measure::symbols::Symbols;

/// What is counted, in the order of [`Counts`].
pub const UNITS: [&str; 4] = ["instructions", "loads", "stores", "calls"];

/// Events in all of a sample's operations. Set-up that varies can leave one below zero.
pub type Counts = [i64; 4];

pub struct Profile {
    pub kernel: String,
    pub symbols: Symbols,
    /// The two windows of the median sample.
    pub few: Detail,
    pub many: Detail,
    pub operations: u64,
}

impl Profile {
    pub fn per_operation(&self, count: i64) -> f64 {
        count as f64 / self.operations as f64
    }

    pub fn by_function(&self) -> BTreeMap<&str, Counts> {
        self.tally(|site| self.symbols.function(site.address))
    }

    pub fn by_address(&self) -> BTreeMap<u64, Counts> {
        self.tally(|site| site.address)
    }

    /// Instructions by the functions on the stack, outermost first, joined by semicolons. A
    /// function that left by a tail call is not among them.
    pub fn by_stack(&self) -> BTreeMap<String, i64> {
        let mut stacks = BTreeMap::new();
        for (detail, sign) in self.signed() {
            let mut leaves = BTreeMap::new();
            for &(frame, address, count) in &detail.blocks {
                let leaf = (frame, self.symbols.function(address));
                *leaves.entry(leaf).or_insert(0) += count as i64;
            }
            for ((frame, leaf), count) in leaves {
                let callers = detail.stack(frame).into_iter().rev();
                let mut names = Vec::from_iter(callers.map(|site| self.symbols.function(site)));
                names.push(leaf);
                *stacks.entry(names.join(";")).or_insert(0) += sign * count;
            }
        }
        stacks
    }

    fn signed(&self) -> [(&Detail, i64); 2] {
        [(&self.many, 1), (&self.few, -1)]
    }

    fn tally<K: Ord>(&self, key: impl Fn(&Site) -> K) -> BTreeMap<K, Counts> {
        let mut tally = BTreeMap::<K, Counts>::new();
        for (detail, sign) in self.signed() {
            for site in &detail.sites {
                let of = |kind| site.executed * u64::from(access(site.word) == Some(kind));
                let events = [
                    site.executed,
                    of(Access::Load),
                    of(Access::Store),
                    site.called,
                ];
                let counts = tally.entry(key(site)).or_default();
                add(counts, events.map(|n| sign * n as i64));
            }
        }
        tally.retain(|_, counts| *counts != Counts::default());
        tally
    }
}

pub fn add(sum: &mut Counts, counts: Counts) {
    sum.iter_mut().zip(counts).for_each(|(sum, n)| *sum += n);
}

#[cfg(test)]
pub mod tests {
    use super::*;

    /// Ten operations in which `outer` runs one nop and calls `inner`, which runs `loads` loads.
    pub fn example(kernel: &str, loads: u64) -> Profile {
        const BASE: u64 = 0xc000_0000_0000_0000;
        let site = |offset, word, executed, called| Site {
            address: BASE + offset,
            word,
            executed,
            called,
        };
        let window = |n| Detail {
            frames: vec![(0, 0), (0, BASE + 4)],
            sites: vec![
                site(0, 0x6000_0000, n, 0),
                site(8, 0x6000_0000, 77, 0),
                site(0x100, 0xe904_0000, n * loads, n),
            ],
            blocks: vec![(0, BASE, n + 77), (1, BASE + 0x100, n * loads)],
        };
        let starts = vec![(BASE, "outer".into()), (BASE + 0x100, "inner".into())];
        Profile {
            kernel: kernel.into(),
            symbols: Symbols::new(starts, BASE + 0x200),
            few: window(5),
            many: window(15),
            operations: 10,
        }
    }

    #[test]
    fn set_up_cancels_in_every_view() {
        let profile = example("a", 3);
        let functions = Vec::from_iter(profile.by_function());
        assert_eq!(
            functions,
            [("inner", [30, 30, 0, 10]), ("outer", [10, 0, 0, 0])]
        );
        assert_eq!(profile.by_address().len(), 2);
        assert_eq!(profile.by_stack()["outer;inner"], 30);
    }
}
