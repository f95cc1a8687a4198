// SPDX-License-Identifier: GPL-2.0

//! What the scan looks for.

use std::collections::HashSet;

use super::{binary::Text, insn::Insn};

const R13: usize = 13;

/// `mflr r0; mtctr r12; bctrl`, which follows the load of a thunk's address.
const THUNK_CALL: [Insn; 3] = [Insn(0x7c08_02a6), Insn(0x7d89_03a6), Insn(0x4e80_0421)];

const THUNKS: [&str; 4] = [
    "preempt_schedule_thunk",
    "preempt_schedule_notrace_thunk",
    "irq_unmask_thunk",
    "rcu_read_unlock_thunk",
];

/// What was looked at, and what was wrong.
#[derive(Default)]
pub struct Violations {
    pub accesses: usize,
    pub copies: usize,
    pub thunk_calls: usize,
    pub faults: Vec<String>,
}

impl Violations {
    /// `words` are the offsets of the count and the flag in the PACA.
    pub fn scan(&mut self, text: &Text, words: [i64; 2]) {
        let touches = |at: i64, width| words.iter().any(|&w| at < w + 4 && w < at + width);
        let thunks = text.symbols.iter();
        let thunks = thunks.filter(|(_, name)| THUNKS.contains(&name.as_str()));
        let thunks = Vec::from_iter(thunks.map(|(&index, _)| index));

        let mut copies = Vec::new();
        for (index, insn) in text.insns.iter().enumerate() {
            if let Some((to, R13, offset)) = insn.copy().filter(|copy| copy.0 != R13) {
                copies.push((index + 1, to, offset));
            } else if let Some(access) = insn.access().filter(|_| insn.ra() == R13) {
                let (name, at) = (access.name, access.displacement);
                if matches!(name, "lwz" | "stw") && words.contains(&at) {
                    self.accesses += 1;
                } else if text.insns[index + 1..].starts_with(&THUNK_CALL) {
                    self.thunk_calls += 1;
                } else if touches(at, access.width) {
                    let what = format!("{name} {at}(r13) has the wrong width");
                    self.fault(text, index, &what);
                }
            } else if insn.flow().call && target(text, index).is_some_and(|to| thunks.contains(&to))
            {
                let what = "a thunk is called by name, which may need a stub";
                self.fault(text, index, what);
            }
        }
        self.copies += copies.len();
        self.follow(text, copies, touches);
    }

    /// Follows each copy of r13, as (instruction, register, offset), down every path.
    fn follow(
        &mut self,
        text: &Text,
        mut work: Vec<(usize, usize, i64)>,
        touches: impl Fn(i64, i64) -> bool,
    ) {
        let mut seen = HashSet::new();
        while let Some(copy @ (index, register, offset)) = work.pop() {
            // A pointer that a loop walks on has left the PACA by this offset.
            let inside = (-0x8000..0x8000).contains(&offset) && register != R13;
            let Some(&insn) = text
                .insns
                .get(index)
                .filter(|_| inside && seen.insert(copy))
            else {
                continue;
            };
            // As a base, r0 means zero.
            if let Some(access) = insn
                .access()
                .filter(|_| register != 0 && insn.ra() == register)
            {
                let at = offset + access.displacement;
                if touches(at, access.width) {
                    let what = format!("{} through r{register}, a copy of r13", access.name);
                    self.fault(text, index, &what);
                }
                // This walks a buffer in the PACA, as memcpy() does, for a length that is unknown.
                if access.update {
                    continue;
                }
            }
            if let Some((to, _, added)) = insn.copy().filter(|copy| copy.1 == register) {
                work.push((index + 1, to, offset + added));
            }
            if insn.overwrites() == Some(register) {
                continue;
            }
            let flow = insn.flow();
            let is_argument = (3..=10).contains(&register);
            if !flow.call || is_argument {
                work.extend(target(text, index).map(|to| (to, register, offset)));
            }
            let to_thunk = text.insns[..=index].ends_with(&THUNK_CALL);
            if flow.falls_through && (!flow.call || register > R13 || to_thunk) {
                work.push((index + 1, register, offset));
            }
        }
    }

    fn fault(&mut self, text: &Text, index: usize, what: &str) {
        self.faults.push(format!("{}: {what}", text.place(index)));
    }
}

fn target(text: &Text, index: usize) -> Option<usize> {
    index.checked_add_signed(text.insns[index].flow().target? as isize / 4)
}

#[cfg(test)]
mod tests {
    use super::*;

    const MR_R3_R13: u32 = 0x7da3_6b78;
    const MR_R30_R3: u32 = 0x7c7e_1b78;
    const LI_R3_0: u32 = 0x3860_0000;
    const BEQ_PLUS_12: u32 = 0x4182_000c;
    const BCTRL: u32 = 0x4e80_0421;
    const BLR: u32 = 0x4e80_0020;

    /// Makes a D-form instruction with r4 as its other operand.
    fn d_form(opcode: u32, displacement: u32, base: u32) -> u32 {
        opcode << 26 | 4 << 21 | base << 16 | displacement
    }

    fn lwz(displacement: u32, base: u32) -> u32 {
        d_form(32, displacement, base)
    }

    /// Scans with the count at 0x100, and a thunk as the last instruction.
    fn faults(code: &[u32]) -> Vec<String> {
        let text = Text {
            insns: code.iter().chain(&[BLR]).copied().map(Insn).collect(),
            symbols: [(0, "f".into()), (code.len(), THUNKS[0].into())].into(),
        };
        let mut findings = Violations::default();
        findings.scan(&text, [0x100, 0x104]);
        findings.faults
    }

    #[test]
    fn only_a_word_access_may_overlap_the_words() {
        let (std, lbz) = (|at| d_form(62, at, 13), |at| d_form(34, at, 13));
        assert!(faults(&[lwz(0x100, 13), lwz(0x104, 13), std(0xf8), lbz(0x108)]).is_empty());
        assert_eq!(
            faults(&[std(0x100), std(0xfc), lbz(0x107), lwz(0x102, 13)]).len(),
            4
        );
    }

    #[test]
    fn a_copy_is_followed_through_moves_offsets_branches_and_calls() {
        let found = faults(&[MR_R3_R13, lwz(0x100, 3)]);
        assert_eq!(found, ["f+0x4: lwz through r3, a copy of r13"]);
        assert_eq!(faults(&[d_form(14, 0xf0, 13), lwz(0x14, 4)]).len(), 1);
        assert_eq!(
            faults(&[MR_R3_R13, BEQ_PLUS_12, LI_R3_0, BLR, lwz(0x100, 3)]).len(),
            1
        );
        assert_eq!(
            faults(&[MR_R3_R13, MR_R30_R3, BCTRL, lwz(0x104, 30)]).len(),
            1
        );
        let call = THUNK_CALL.map(|insn| insn.0);
        let code = [&[MR_R3_R13], &call[..], &[lwz(0x104, 3)]].concat();
        assert_eq!(faults(&code).len(), 1);
    }

    #[test]
    fn a_copy_ends_when_it_is_overwritten() {
        for end in [LI_R3_0, BCTRL, BLR] {
            assert!(faults(&[MR_R3_R13, end, lwz(0x100, 3)]).is_empty());
        }
    }

    #[test]
    fn a_thunk_is_not_called_by_name() {
        assert_eq!(faults(&[0x4800_0005]).len(), 1);
        // One thunk may hand over to another.
        assert!(faults(&[0x4800_0004]).is_empty());
    }
}
