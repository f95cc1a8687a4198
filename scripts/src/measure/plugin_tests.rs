// SPDX-License-Identifier: GPL-2.0

//! Tests the parts of `scripts/plugin` that need no QEMU, through the output that the lab reads.

#[path = "../../plugin/block.rs"]
mod block;
#[path = "../../plugin/stacks.rs"]
mod stacks;
#[path = "../../plugin/window.rs"]
mod window;

use block::{Block, Insn, START_MARKER, STOP_MARKER};

const USER: u64 = 0x1000_0000;
const KERNEL: u64 = 0xc000_0000_0010_0000;
const DATA_FAULT: u64 = 0xc000_0000_0000_4300;
const DECREMENTER: u64 = 0xc000_0000_0000_4900;
const TICK: u64 = KERNEL + 0x9000;

const NOP: u64 = 0x6000_0000;
const BL: u64 = 0x4800_0101;
const BLR: u64 = 0x4e80_0020;
const RFID: u64 = 0x4c00_0024;
const SAVE_STACK: u64 = 0xf823_0000;

/// A guest that has just passed the start marker.
struct Trace {
    window: window::Window,
    started: usize,
}

fn block(address: u64, words: &[u64]) -> &'static Block {
    let insn = |(&word, address)| Insn { address, word };
    let insns = words.iter().zip((address..).step_by(4)).map(insn);
    Box::leak(Box::new(Block::new(insns.collect()).unwrap()))
}

impl Trace {
    fn new() -> Self {
        Self {
            window: window::Window::open(block(USER, &[START_MARKER]), Some(TICK), true),
            started: 1,
        }
    }

    fn run(&mut self, address: u64, words: &[u64]) {
        self.window.advance(self.started, block(address, words));
        self.started = words.len();
    }

    fn switch(&mut self, from: u64, to: u64) {
        let stacks = &mut self.window.profile.as_mut().unwrap().stacks;
        stacks.switch_out(from);
        stacks.switch_in(to);
    }

    fn stop(mut self) -> super::Window {
        self.run(USER, &[STOP_MARKER]);
        let mut windows = super::Window::parse_all(&self.window.to_json()).unwrap();
        let window = windows.remove(0);
        let detail = window.detail().unwrap();
        let by_address: u64 = detail.sites.iter().map(|site| site.executed).sum();
        let by_stack: u64 = detail.blocks.iter().map(|block| block.2).sum();
        assert_eq!([by_address, by_stack], [window.kernel; 2]);
        window
    }
}

/// The call sites on the stack when `address` ran, innermost first, and how often it was called.
fn stack_at(window: &super::Window, address: u64) -> (Vec<u64>, u64) {
    let detail = window.detail().unwrap();
    let site = detail.sites.iter().find(|s| s.address == address).unwrap();
    let block = detail.blocks.iter().find(|b| b.1 == address).unwrap();
    (detail.stack(block.0), site.called)
}

#[test]
fn a_faulting_instruction_counts_once() {
    let mut trace = Trace::new();
    trace.run(USER + 4, &[NOP; 5]);
    trace.started = 3;
    trace.run(DATA_FAULT, &[NOP, RFID]);
    trace.run(USER + 12, &[NOP; 3]);
    let window = trace.stop();
    assert_eq!((window.user, window.kernel), (1 + 5, 2));
}

#[test]
fn the_tick_handler_is_counted_apart_with_all_it_calls() {
    let mut trace = Trace::new();
    trace.run(DECREMENTER, &[NOP, BL]);
    trace.run(TICK, &[NOP, BL]);
    trace.run(KERNEL, &[BLR]);
    trace.run(TICK + 8, &[BLR]);
    trace.run(DECREMENTER + 8, &[RFID]);
    let window = trace.stop();
    assert_eq!((window.kernel, window.tick), (3, 4));
    assert_eq!(stack_at(&window, DECREMENTER + 8), (vec![], 0));
}

#[test]
fn a_stack_survives_an_interrupted_return_and_an_untaken_call() {
    let mut trace = Trace::new();
    trace.run(KERNEL, &[BL]);
    trace.run(KERNEL + 0x100, &[BL]);
    trace.run(KERNEL + 0x104, &[BLR]);
    trace.run(DECREMENTER, &[RFID]);
    trace.run(KERNEL + 4, &[NOP]);
    let window = trace.stop();
    assert_eq!(stack_at(&window, KERNEL + 0x100), (vec![KERNEL], 1));
    assert_eq!(stack_at(&window, KERNEL + 0x104), (vec![KERNEL], 0));
    assert_eq!(stack_at(&window, DECREMENTER).0, [KERNEL + 0x104, KERNEL]);
    assert_eq!(stack_at(&window, KERNEL + 4), (vec![], 0));
}

#[test]
fn each_task_keeps_its_own_stack() {
    let mut trace = Trace::new();
    trace.run(KERNEL, &[BL]);
    trace.run(KERNEL + 0x100, &[SAVE_STACK]);
    assert!(block(KERNEL, &[SAVE_STACK]).insns[0].moves_saved_stack_pointer());
    trace.switch(1, 2);
    trace.run(KERNEL + 0x200, &[NOP]);
    trace.switch(2, 1);
    trace.run(KERNEL + 0x300, &[NOP]);
    let window = trace.stop();
    assert!(stack_at(&window, KERNEL + 0x200).0.is_empty());
    assert_eq!(stack_at(&window, KERNEL + 0x300).0, [KERNEL]);
}
