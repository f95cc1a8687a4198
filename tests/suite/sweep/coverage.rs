// SPDX-License-Identifier: GPL-2.0

//! Which of the kernel's interruptible instructions were interrupted.

use std::{collections::BTreeMap, fmt};

use serde::Deserialize;

use crate::measure::{Interrupt, Symbols};

/// What the plugin's `Sweep::close` writes.
#[derive(Default, Deserialize)]
pub struct Coverage {
    /// The most instructions that the kernel ran while it was free to do work that was due.
    pub longest_wait: u64,
    /// Each instruction that ran with MSR[EE] set, by its address.
    sites: BTreeMap<u64, SiteCounts>,
}

#[derive(Default, Deserialize)]
struct SiteCounts {
    runs: u64,
    arrivals: [u64; 3],
}

/// The coverage of a part of the kernel by some kinds of interrupt.
pub struct CoveredShare {
    ran: usize,
    /// The address of each instruction that was never interrupted, and how often it ran.
    missed: Vec<(u64, u64)>,
}

impl Coverage {
    pub fn add(&mut self, more: Self) {
        self.longest_wait = self.longest_wait.max(more.longest_wait);
        for (address, more) in more.sites {
            let site = self.sites.entry(address).or_default();
            site.runs += more.runs;
            for (sum, more) in site.arrivals.iter_mut().zip(more.arrivals) {
                *sum += more;
            }
        }
    }

    pub fn arrivals(&self, interrupt: Interrupt) -> u64 {
        let sites = self.sites.values();
        sites.map(|site| site.arrivals[interrupt as usize]).sum()
    }

    pub fn share(&self, kinds: &[Interrupt], within: impl Fn(u64) -> bool) -> CoveredShare {
        let ran = Vec::from_iter(self.sites.iter().filter(|site| within(*site.0)));
        let is_missed = |site: &SiteCounts| kinds.iter().all(|&k| site.arrivals[k as usize] == 0);
        let missed = ran.iter().filter(|site| is_missed(site.1));
        CoveredShare {
            ran: ran.len(),
            missed: missed.map(|site| (*site.0, site.1.runs)).collect(),
        }
    }
}

impl CoveredShare {
    /// It is 0 if nothing ran.
    pub fn fraction(&self) -> f64 {
        (self.ran - self.missed.len()) as f64 / self.ran.max(1) as f64
    }

    /// Returns a line for each run of neighbouring instructions that were missed.
    pub fn list_misses(&self, symbols: &Symbols) -> String {
        let mut text = format!("{:<60}{:>13}{:>10}\n", "from", "instructions", "ran");
        for run in self.missed.chunk_by(|a, b| (a.0 + 4, a.1) == *b) {
            let (place, times) = (symbols.place(run[0].0), run[0].1);
            text += &format!("{place:<60}{:>13}{times:>10}\n", run.len());
        }
        text
    }
}

impl fmt::Display for CoveredShare {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.1}% of {}", 100.0 * self.fraction(), self.ran)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_add_up_and_each_interrupt_has_its_own_misses() {
        let mut coverage = Coverage::default();
        for json in [
            r#"{"longest_wait":9,"sites":{"16":{"runs":5,"arrivals":[2,0,0]},
                "20":{"runs":5,"arrivals":[0,0,0]},"24":{"runs":2,"arrivals":[0,1,0]}}}"#,
            r#"{"longest_wait":4,"sites":{"24":{"runs":3,"arrivals":[0,0,0]},
                "28":{"runs":1,"arrivals":[1,0,0]}}}"#,
        ] {
            coverage.add(serde_json::from_str(json).unwrap());
        }
        assert_eq!(coverage.longest_wait, 9);
        assert_eq!(Interrupt::ALL.map(|i| coverage.arrivals(i)), [3, 1, 0]);

        let timers = coverage.share(&[Interrupt::Decrementer], |_| true);
        assert_eq!(timers.to_string(), "50.0% of 4");
        let list = timers.list_misses(&Symbols::new(vec![(16, "f".into())], 32));
        assert!(list.split_whitespace().skip(3).eq(["f+0x4", "2", "5"]));

        assert_eq!(coverage.share(&Interrupt::ALL, |_| true).fraction(), 0.75);
        let doorbells = |least| coverage.share(&[Interrupt::Doorbell], |at| at >= least);
        assert_eq!([24, 99].map(|at| doorbells(at).fraction()), [0.5, 0.0]);
    }
}
