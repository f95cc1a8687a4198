// SPDX-License-Identifier: GPL-2.0

//! Tells loads and stores from other powerpc instructions. Cache operations are neither.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Access {
    Load,
    Store,
}

/// Extended opcodes under primary opcode 31: indexed, reserving, byte-reversed, string,
/// cache-inhibited, floating-point and vector forms.
const INDEXED_LOADS: &[u64] = &[
    7, 12, 13, 20, 21, 23, 39, 45, 52, 53, 55, 71, 76, 77, 84, 87, 103, 109, 116, 119, 268, 269,
    276, 279, 301, 311, 332, 333, 341, 343, 359, 364, 373, 375, 524, 532, 533, 534, 535, 567, 582,
    588, 597, 599, 614, 631, 780, 781, 789, 790, 791, 812, 813, 821, 844, 853, 855, 876, 885, 887,
];
const INDEXED_STORES: &[u64] = &[
    135, 140, 141, 149, 150, 151, 167, 173, 181, 182, 183, 199, 205, 214, 215, 231, 237, 247, 396,
    397, 407, 429, 439, 461, 487, 652, 660, 661, 662, 663, 694, 695, 710, 716, 725, 726, 727, 742,
    759, 908, 909, 917, 918, 919, 940, 941, 949, 972, 981, 983, 1004, 1013,
];

/// `word` has the instruction's prefix, if any, in its upper half.
pub fn access(word: u64) -> Option<Access> {
    let (prefix, opcode, extended) = (word >> 32, (word >> 26) & 0x3f, (word >> 1) & 0x3ff);
    let eight_byte_form = prefix >> 24 == 0x04;
    match opcode {
        41..=43 | 50 | 51 | 56..=58 if eight_byte_form => Some(Access::Load),
        46 | 47 | 54 | 55 | 60..=62 if eight_byte_form => Some(Access::Store),
        32..=35 | 40..=43 | 46 | 48..=51 | 56..=58 => Some(Access::Load),
        36..=39 | 44 | 45 | 47 | 52..=55 | 62 => Some(Access::Store),
        // lxvp and stxvp; lxv and the stores that share its opcode.
        6 if word & 0xf == 0 => Some(Access::Load),
        61 if word & 7 == 1 => Some(Access::Load),
        6 | 61 => Some(Access::Store),
        31 if INDEXED_LOADS.contains(&extended) => Some(Access::Load),
        31 if INDEXED_STORES.contains(&extended) => Some(Access::Store),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn known_encodings() {
        // ld r8,0(r4); lwz r3,0(r13); ldarx r3,0,r4; lxv vs0,0(r3); pld r3,0(r4)
        for word in [
            0xe904_0000,
            0x806d_0000,
            0x7c60_20a8,
            0xf403_0001,
            0x0400_0000_e464_0000,
        ] {
            assert_eq!(access(word), Some(Access::Load), "{word:x}");
        }
        // std r1,0(r3); stb r3,0(r13); stdcx. r3,0,r4; stxv vs0,0(r3); pstd r3,0(r4)
        for word in [
            0xf823_0000,
            0x986d_0000,
            0x7c60_21ad,
            0xf403_0005,
            0x0400_0000_f464_0000,
        ] {
            assert_eq!(access(word), Some(Access::Store), "{word:x}");
        }
        // nop; mflr r0; add r3,r3,r4; dcbz 0,r3; blr
        for word in [
            0x6000_0000,
            0x7c08_02a6,
            0x7c63_2214,
            0x7c00_1fec,
            0x4e80_0020,
        ] {
            assert_eq!(access(word), None, "{word:x}");
        }
    }
}
