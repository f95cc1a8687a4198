// SPDX-License-Identifier: GPL-2.0

//! Counts the instructions that retire between a start marker and a stop marker.

use std::collections::{BTreeMap, HashMap};

use super::block::{Block, Entry, Exit};
use super::stacks::Stacks;

/// How many instructions of which block ran, on which stack, and whether it was called.
#[derive(PartialEq, Eq, Hash)]
struct Run {
    block: *const Block,
    retired: usize,
    frame: usize,
    called: bool,
}

/// Kernel instructions by stack and address.
#[derive(Default)]
pub struct Profile {
    pub stacks: Stacks,
    runs: HashMap<Run, (&'static Block, u64)>,
    /// The stack on entry to the current block, and whether a call led there.
    frame: usize,
    called: bool,
}

pub struct Window {
    pub kernel: u64,
    pub user: u64,
    /// Instructions in the tick handler, which are in neither of the above.
    pub tick: u64,
    pub profile: Option<Profile>,
    current: &'static Block,
    tick_handler: Option<u64>,
    /// While the tick handler runs, the address it will return to.
    tick_return: Option<u64>,
    last_call: u64,
}

impl Window {
    pub fn open(marker: &'static Block, tick_handler: Option<u64>, profile: bool) -> Self {
        Self {
            kernel: 0,
            user: 0,
            tick: 0,
            profile: profile.then(Profile::default),
            current: marker,
            tick_handler,
            tick_return: None,
            last_call: 0,
        }
    }

    /// Accounts for the current block, of which `started` instructions began, and moves to `next`.
    ///
    /// A block is counted only once the next is known, because only then is it clear whether its
    /// last instruction completed or faulted.
    pub fn advance(&mut self, started: usize, next: &'static Block) {
        let block = std::mem::replace(&mut self.current, next);
        let retired = started - usize::from(next.entry == Entry::Fault);
        let site = block.insns[started - 1].address;
        let exit = if retired == block.insns.len() {
            block.exit
        } else {
            Exit::Branch
        };

        if let Some(address) = self.tick_return {
            self.tick += retired as u64;
            if next.address != address {
                return;
            }
            self.tick_return = None;
        } else if block.kernel {
            self.kernel += retired as u64;
            if let Some(profile) = &mut self.profile {
                profile.record(block, retired);
            }
        } else {
            self.user += retired as u64;
        }

        if exit == Exit::Call {
            self.last_call = site;
        }
        if Some(next.address) == self.tick_handler {
            self.tick_return = Some(self.last_call + 4);
        }
        if let Some(profile) = &mut self.profile {
            profile.called = block.kernel && profile.stacks.follow(site, exit, next);
            profile.frame = profile.stacks.top;
        }
    }

    /// One line of JSON, which `scripts/src/measure/counter.rs` reads.
    pub fn to_json(&self) -> String {
        let (frames, sites) = self
            .profile
            .as_ref()
            .map(Profile::lists)
            .unwrap_or_default();
        format!(
            r#"{{"kernel":{},"user":{},"tick":{},"frames":{frames:?},"sites":{sites:?}}}"#,
            self.kernel, self.user, self.tick
        )
    }
}

impl Profile {
    fn record(&mut self, block: &'static Block, retired: usize) {
        let run = Run {
            block,
            retired,
            frame: self.frame,
            called: self.called,
        };
        self.runs.entry(run).or_insert((block, 0)).1 += 1;
    }

    /// `[parent, site]` for each frame, and `[frame, address, word, executed, called]` for each
    /// instruction on each stack.
    fn lists(&self) -> (Vec<[u64; 2]>, Vec<[u64; 5]>) {
        let mut sites = BTreeMap::<_, (u64, u64)>::new();
        for (run, (block, count)) in &self.runs {
            for (i, insn) in block.insns[..run.retired].iter().enumerate() {
                let key = (run.frame as u64, insn.address, insn.word);
                let (executed, called) = sites.entry(key).or_default();
                *executed += count;
                *called += count * u64::from(i == 0 && run.called);
            }
        }
        let frames = self.stacks.frames.iter();
        (
            frames.map(|f| [f.parent as u64, f.site]).collect(),
            sites
                .into_iter()
                .map(|((frame, address, word), (n, called))| [frame, address, word, n, called])
                .collect(),
        )
    }
}
