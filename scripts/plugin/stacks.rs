// SPDX-License-Identifier: GPL-2.0

//! Follows the kernel's call stack through calls, interrupts and context switches.

use std::collections::HashMap;

use super::block::{Block, Entry, Exit};

/// The empty stack.
pub const ROOT: usize = 0;

/// A call or an interrupt in progress. Frames form a tree, so one index names a whole stack.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Frame {
    pub parent: usize,
    /// The address of the call, or of the last instruction before the interrupt.
    pub site: u64,
    interrupt: bool,
}

pub struct Stacks {
    pub frames: Vec<Frame>,
    pub top: usize,
    index: HashMap<Frame, usize>,
    /// The stacks of tasks that are switched out, by where each saved its stack pointer.
    parked: HashMap<u64, usize>,
}

impl Default for Stacks {
    fn default() -> Self {
        Self {
            frames: vec![Frame::default()],
            top: ROOT,
            index: HashMap::new(),
            parked: HashMap::new(),
        }
    }
}

impl Stacks {
    /// Follows control from the kernel instruction at `site` to `next`, and returns whether that
    /// was a call.
    pub fn follow(&mut self, site: u64, exit: Exit, next: &Block) -> bool {
        if !next.kernel {
            self.top = ROOT;
            return false;
        }
        let interrupted = next.entry != Entry::Branch;
        match exit {
            Exit::Call => self.push(site, false),
            Exit::Return if !interrupted => self.unwind(|frame| frame.site + 4 == next.address),
            Exit::InterruptReturn => self.unwind(|frame| frame.interrupt),
            _ => {}
        }
        if interrupted {
            self.push(site, true);
            return false;
        }
        // Reaching the instruction after a call ends it. That covers a conditional return, a
        // call that was not taken, and a return that an interrupt delayed.
        let top = self.frames[self.top];
        if exit != Exit::Return && !top.interrupt && top.site + 4 == next.address {
            self.top = top.parent;
            return false;
        }
        exit == Exit::Call
    }

    pub fn switch_out(&mut self, task: u64) {
        self.parked.insert(task, self.top);
    }

    pub fn switch_in(&mut self, task: u64) {
        self.top = self.parked.get(&task).copied().unwrap_or(ROOT);
    }

    fn push(&mut self, site: u64, interrupt: bool) {
        let frame = Frame {
            parent: self.top,
            site,
            interrupt,
        };
        self.top = *self.index.entry(frame).or_insert_with(|| {
            self.frames.push(frame);
            self.frames.len() - 1
        });
    }

    /// Pops up to and including the first frame that `last` accepts. A new task returns to where
    /// nobody called from, and so starts with an empty stack.
    fn unwind(&mut self, last: impl Fn(&Frame) -> bool) {
        while self.top != ROOT {
            let frame = self.frames[self.top];
            self.top = frame.parent;
            if last(&frame) {
                break;
            }
        }
    }
}
