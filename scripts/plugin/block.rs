// SPDX-License-Identifier: GPL-2.0

//! A run of little-endian powerpc instructions, and what its address and last branch mean.

/// `rlwimi r0,r0,0,11,23` and `rlwimi r0,r0,0,11,24`, no-ops that no compiler emits.
/// `scripts/guest/workload.c` puts each at the start of a block.
pub const START_MARKER: u64 = 0x5000_02ee;
pub const STOP_MARKER: u64 = 0x5000_02f0;

const KERNEL_BASE: u64 = 0xc000_0000_0000_0000;
/// Real-mode interrupt entry runs below this address, which user space cannot map.
const REAL_MODE_END: u64 = 0x1_0000;
/// Where the vectors are when interrupts are taken with translation on.
const VIRTUAL_VECTORS: u64 = KERNEL_BASE + 0x4000;

#[derive(Clone, Copy, Debug)]
pub struct Insn {
    pub address: u64,
    /// The instruction, with its prefix, if any, in the upper half.
    pub word: u64,
}

impl Insn {
    /// Whether this is `std r1,KSP(r3)` or `ld r8,KSP(r4)`, by which `_switch` changes stacks.
    pub fn moves_saved_stack_pointer(&self) -> bool {
        matches!(self.word, 0xf823_0000 | 0xe904_0000)
    }
}

/// How control reaches a block.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Entry {
    Branch,
    /// An interrupt between two instructions.
    Interrupt,
    /// An interrupt that stopped an instruction from completing.
    Fault,
    StartMarker,
    StopMarker,
}

/// How control leaves a block that runs to its end.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Exit {
    Branch,
    /// A branch that sets the link register; it may be conditional.
    Call,
    /// An unconditional `blr`.
    Return,
    InterruptReturn,
}

#[derive(Debug)]
pub struct Block {
    pub address: u64,
    pub kernel: bool,
    pub entry: Entry,
    pub exit: Exit,
    pub insns: Vec<Insn>,
}

impl Block {
    /// Returns `None` if there are no instructions.
    pub fn new(insns: Vec<Insn>) -> Option<Self> {
        let (first, last) = (*insns.first()?, *insns.last()?);
        let kernel = !(REAL_MODE_END..KERNEL_BASE).contains(&first.address);
        let entry = match first.word {
            _ if kernel => vector(first.address),
            START_MARKER => Entry::StartMarker,
            STOP_MARKER => Entry::StopMarker,
            _ => Entry::Branch,
        };
        Some(Self {
            address: first.address,
            kernel,
            entry,
            exit: exit(last.word),
            insns,
        })
    }
}

fn vector(address: u64) -> Entry {
    match address.checked_sub(VIRTUAL_VECTORS).unwrap_or(address) {
        // Data storage and segment, alignment, program, and the four "unavailable" interrupts.
        0x300 | 0x380 | 0x600 | 0x700 | 0x800 | 0xf20 | 0xf40 | 0xf60 => Entry::Fault,
        // Reset, machine check, instruction storage and segment, external, decrementer,
        // doorbell and performance monitor.
        0x100 | 0x200 | 0x400 | 0x480 | 0x500 | 0x900 | 0xa00 | 0xf00 => Entry::Interrupt,
        _ => Entry::Branch,
    }
}

fn exit(word: u64) -> Exit {
    const BLR: u64 = 0x4e80_0020;
    let (opcode, extended, link) = (word >> 26, (word >> 1) & 0x3ff, word & 1 == 1);
    match (opcode, extended) {
        _ if word == BLR => Exit::Return,
        // bc, b, bclr, bcctr, bctar
        (16 | 18, _) | (19, 16 | 528 | 560) if link => Exit::Call,
        // rfid, rfscv, hrfid
        (19, 18 | 82 | 274) => Exit::InterruptReturn,
        _ => Exit::Branch,
    }
}
