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

    /// The totals and then the profile, as two lines of JSON for `scripts/src/measure/sample.rs`.
    pub fn to_json(&self) -> String {
        let (kernel, user, tick) = (self.kernel, self.user, self.tick);
        let profile = self.profile.as_ref().map_or("{}".into(), Profile::to_json);
        format!("{{\"kernel\":{kernel},\"user\":{user},\"tick\":{tick}}}\n{profile}\n")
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

    fn to_json(&self) -> String {
        let mut sites = BTreeMap::new();
        let mut blocks = BTreeMap::new();
        for (run, (block, count)) in &self.runs {
            let empty = [run.frame as u64, block.address, 0];
            let entry = blocks.entry((run.frame, block.address)).or_insert(empty);
            entry[2] += count * run.retired as u64;
            for (i, insn) in block.insns[..run.retired].iter().enumerate() {
                let empty = [insn.address, insn.word, 0, 0];
                let entry = sites.entry((insn.address, insn.word)).or_insert(empty);
                entry[2] += count;
                entry[3] += count * u64::from(i == 0 && run.called);
            }
        }
        let frames = self.stacks.frames.iter();
        format!(
            r#"{{"sites":{:?},"blocks":{:?},"frames":{:?}}}"#,
            Vec::from_iter(sites.values()),
            Vec::from_iter(blocks.values()),
            Vec::from_iter(frames.map(|frame| [frame.parent as u64, frame.site]))
        )
    }
}
