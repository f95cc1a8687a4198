// SPDX-License-Identifier: GPL-2.0

//! What the scan and the model need to know of an instruction, beyond what the plugin does.

pub use crate::measure::Insn;

/// A load or store at a register plus a displacement.
pub struct Access {
    pub name: &'static str,
    pub width: i64,
    pub displacement: i64,
    pub store: bool,
    /// Whether it writes the address back to the base register.
    pub update: bool,
}

/// Where control can go next.
pub struct Flow {
    /// The displacement of a relative branch.
    pub target: Option<i64>,
    pub call: bool,
    pub falls_through: bool,
}

impl Insn {
    pub fn rt(self) -> usize {
        self.bits(6, 10) as usize
    }

    pub fn ra(self) -> usize {
        self.bits(11, 15) as usize
    }

    pub fn rb(self) -> usize {
        self.bits(16, 20) as usize
    }

    pub fn immediate(self) -> i64 {
        i64::from(self.0 as i16)
    }

    pub fn access(self) -> Option<Access> {
        let (name, width) = match (self.opcode(), self.0 & 3) {
            (32, _) => ("lwz", 4),
            (33, _) => ("lwzu", 4),
            (34, _) => ("lbz", 1),
            (35, _) => ("lbzu", 1),
            (36, _) => ("stw", 4),
            (37, _) => ("stwu", 4),
            (38, _) => ("stb", 1),
            (39, _) => ("stbu", 1),
            (40, _) => ("lhz", 2),
            (41, _) => ("lhzu", 2),
            (42, _) => ("lha", 2),
            (43, _) => ("lhau", 2),
            (44, _) => ("sth", 2),
            (45, _) => ("sthu", 2),
            (56, _) => ("lq", 16),
            (58, 0) => ("ld", 8),
            (58, 1) => ("ldu", 8),
            (58, 2) => ("lwa", 4),
            (62, 0) => ("std", 8),
            (62, 1) => ("stdu", 8),
            (62, 2) => ("stq", 16),
            _ => return None,
        };
        let low_bits = if self.opcode() >= 56 { 3 } else { 0 };
        Some(Access {
            name,
            width,
            displacement: self.immediate() & !low_bits,
            store: name.starts_with("st"),
            update: name.ends_with('u'),
        })
    }

    /// For `mr` and `addi`, returns the destination, the source and what is added.
    pub fn copy(self) -> Option<(usize, usize, i64)> {
        match self.opcode() {
            14 if self.ra() != 0 => Some((self.rt(), self.ra(), self.immediate())),
            24 if self.immediate() == 0 => Some((self.ra(), self.rt(), 0)),
            31 if self.extended() == 444 && self.rt() == self.rb() => {
                Some((self.ra(), self.rt(), 0))
            }
            _ => None,
        }
    }

    /// Returns the register that is certain to be overwritten.
    ///
    /// An instruction that is not listed keeps a copy alive, which errs towards a false alarm.
    pub fn overwrites(self) -> Option<usize> {
        const TO_RT: [u32; 31] = [
            8, 9, 10, 11, 19, 20, 21, 23, 40, 73, 75, 83, 84, 87, 104, 136, 138, 202, 233, 235,
            266, 279, 339, 341, 343, 457, 459, 489, 491, 532, 534,
        ];
        const TO_RA: [u32; 22] = [
            24, 26, 27, 28, 58, 60, 124, 284, 316, 412, 444, 476, 536, 539, 792, 794, 824, 826,
            827, 922, 954, 986,
        ];
        match self.opcode() {
            7 | 8 | 12..=15 => Some(self.rt()),
            20 | 21 | 23..=30 => Some(self.ra()),
            31 if TO_RT.contains(&self.extended()) => Some(self.rt()),
            31 if TO_RA.contains(&self.extended()) => Some(self.ra()),
            _ => self.access().filter(|a| !a.store).map(|_| self.rt()),
        }
    }

    pub fn flow(self) -> Flow {
        let target = match (self.opcode(), self.extended()) {
            (16, _) => Some(self.immediate() & !3),
            (18, _) => Some(i64::from((self.0 << 6) as i32 >> 6) & !3),
            (19, 16 | 528) => None,
            _ => {
                return Flow {
                    target: None,
                    call: false,
                    falls_through: true,
                }
            }
        };
        Flow {
            target: target.filter(|_| self.0 & 2 == 0),
            call: self.last_bit(),
            falls_through: !self.is_unconditional() || self.last_bit(),
        }
    }
}
