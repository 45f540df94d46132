//! LDS banks. An instruction is served in phases, each a fixed set of lanes, and a phase takes as
//! many cycles as its fullest bank has distinct words.

use std::ops::RangeInclusive;

use super::{Family, Grade, Lanes};

pub const WORD: u64 = 4;
/// No instruction moves more for one address.
pub const WIDEST: u32 = 16;

/// How one instruction is served on one family of targets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BankRule {
    /// 32 or 64.
    pub banks: u64,
    /// For each address.
    pub bytes: u32,
    pub grade: Grade,
    /// Lane masks for a wave64. A wave32 has the first half.
    phases: &'static [u64],
    /// The cycles of a whole wave whose addresses are multiples of 4 B only, where that has been measured.
    word_aligned_cycles: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BankCost {
    /// Cycles of the worst phase.
    pub degree: u32,
    /// Cycles beyond one for each phase.
    pub extra: u32,
}

const fn consecutive<const PHASES: usize>() -> [u64; PHASES] {
    let mut masks = [0; PHASES];
    let mut phase = 0;
    while phase < PHASES {
        masks[phase] = (u64::MAX >> (64 - 64 / PHASES)) << (phase * 64 / PHASES);
        phase += 1;
    }
    masks
}

const BY_64: &[u64] = &consecutive::<1>();
const BY_32: &[u64] = &consecutive::<2>();
const BY_16: &[u64] = &consecutive::<4>();
const BY_8: &[u64] = &consecutive::<8>();
/// Lanes 0-3 with 20-23, 4-7 with 16-19, 8-11 with 28-31, and 12-15 with 24-27.
#[rustfmt::skip]
const CROSSED_8: &[u64] = &[
    0x00f0_000f, 0x000f_00f0, 0xf000_0f00, 0x0f00_f000,
    0x00f0_000f << 32, 0x000f_00f0 << 32, 0xf000_0f00 << 32, 0x0f00_f000 << 32,
];
/// Lanes 0-3, 12-15 and 20-27; then 4-11, 16-19 and 28-31.
const CROSSED_16: &[u64] = &[0x0ff0_f00f, 0xf00f_0ff0, 0x0ff0_f00f << 32, 0xf00f_0ff0 << 32];

impl BankRule {
    /// For a plain read or write of `bytes` at each address. `None` for a size that LDS does not have.
    pub fn of(family: Family, reads: bool, bytes: u32) -> Option<Self> {
        use Family::{Gfx11, Gfx12, Gfx90a, Gfx103, Gfx908, Gfx942, Gfx950};
        use Grade::{Disputed, Documented, Inferred, Measured};
        let (banks, phases) = match (family, reads, bytes) {
            (_, _, 1 | 2 | 4) => (32, BY_32),
            (Gfx950, true, 8) => (64, BY_32),
            (_, _, 8) => (32, BY_16),
            (Gfx950, true, 16) => (64, CROSSED_16),
            (Gfx12, _, 12 | 16) | (_, false, 12 | 16) => (32, BY_8),
            (_, true, 12 | 16) => (32, CROSSED_8),
            _ => return None,
        };
        let grade = match (family, reads, bytes) {
            (Gfx942, _, 2) | (Gfx11, false, 4) => Measured,
            // That lanes which share a word do not conflict has been measured on gfx942 alone.
            (Gfx908 | Gfx103, ..) | (_, _, 1 | 2) => Inferred,
            (Gfx950, true, 4) => Disputed,
            (Gfx950, true, 12) => Measured,
            (Gfx90a | Gfx942 | Gfx950 | Gfx11, _, 12) | (Gfx11, false, _) => Inferred,
            _ => Documented,
        };
        let word_aligned_cycles = ((family, reads, bytes) == (Gfx950, true, 16)).then_some(64);
        Some(Self { banks, bytes, grade, phases, word_aligned_cycles })
    }

    /// The cycles of a misaligned access, which do not depend on its banks. `None` where none are published.
    pub fn misaligned_cycles(self, lanes: &Lanes) -> Option<u32> {
        let all_bits = lanes.active().fold(0, |bits, (_, address)| bits | address);
        self.word_aligned_cycles.filter(|_| lanes.mask() == u64::MAX && all_bits % (2 * WORD) == WORD)
    }

    /// The other published model of a disputed rule.
    pub fn rival(self) -> Option<Self> {
        (self.grade == Grade::Disputed).then_some(Self { banks: 64, phases: BY_64, ..self })
    }

    /// The lanes of each phase, for a wave of `lanes`.
    pub fn phases(self, lanes: usize) -> impl Iterator<Item = u64> + Clone {
        self.phases.iter().copied().filter(move |mask| (mask.trailing_zeros() as usize) < lanes)
    }

    /// The words that a lane touches. Word `w` lies in bank `w % banks`.
    pub fn words(self, address: u64) -> RangeInclusive<u64> {
        address / WORD..=address.saturating_add(u64::from(self.bytes) - 1) / WORD
    }

    pub fn cost(self, lanes: &Lanes) -> BankCost {
        let mut cost = BankCost::default();
        for phase in self.phases(lanes.count()) {
            let cycles = u32::from(self.depths(lanes, phase).into_iter().max().unwrap_or(0)).max(1);
            cost = BankCost { degree: cost.degree.max(cycles), extra: cost.extra + cycles - 1 };
        }
        cost
    }

    /// How many distinct words the lanes of `phase` want from each bank.
    pub fn depths(self, lanes: &Lanes, phase: u64) -> [u8; 64] {
        let mut buffer = [0; 64];
        let mut count = 0;
        for (_, address) in lanes.among(phase) {
            buffer[count] = address;
            count += 1;
        }
        buffer[..count].sort_unstable();
        let mut depths = [0; 64];
        let mut unseen = 0;
        for &address in &buffer[..count] {
            let (first, last) = self.words(address).into_inner();
            for word in first.max(unseen)..last + 1 {
                depths[(word & (self.banks - 1)) as usize % 64] += 1;
            }
            unseen = last + 1;
        }
        depths
    }

    /// The lanes that share a bank with another word of their phase.
    pub fn colliding(self, lanes: &Lanes) -> u64 {
        let mut mask = 0;
        for phase in self.phases(lanes.count()) {
            let depths = self.depths(lanes, phase);
            for (lane, address) in lanes.among(phase) {
                mask |= u64::from(self.words(address).any(|word| depths[(word % self.banks) as usize] > 1)) << lane;
            }
        }
        mask
    }
}

/// What an address must be a multiple of, for an instruction of `bytes` to run at full speed.
pub fn alignment(bytes: u32) -> u32 {
    bytes.clamp(1, WIDEST).next_power_of_two()
}

/// The most LDS that one workgroup can have.
pub fn capacity(family: Family) -> u64 {
    if family == Family::Gfx950 { 160 << 10 } else { 64 << 10 }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gpu::Target;

    const ALL: u64 = u64::MAX;
    const READ: bool = true;
    const WRITE: bool = false;

    fn served(target: &str, reads: bool, bytes: u32, mask: u64, address: fn(u64) -> u64) -> (BankRule, Lanes) {
        let rule = BankRule::of(Target::parse(target).unwrap().family().unwrap(), reads, bytes).unwrap();
        (rule, Lanes::new(if target.starts_with("gfx9") { 64 } else { 32 }, mask, |lane| address(lane as u64)))
    }

    /// From the counters, timings and phase lists that `docs/addresses.md` credits.
    #[test]
    fn published_measurements_are_reproduced() {
        type Vector = (&'static str, bool, u32, u64, fn(u64) -> u64, (u32, u32));
        let vectors: [Vector; 21] = [
            ("gfx90a", READ, 4, 1, |l| 128 * l, (1, 0)),
            ("gfx90a", READ, 4, 0b11, |l| 128 * l, (2, 1)),
            ("gfx942", READ, 4, ALL, |l| 4 * l, (1, 0)),
            ("gfx942", READ, 4, ALL, |l| 128 * l, (32, 62)),
            ("gfx942", READ, 4, ALL, |_| 0, (1, 0)),
            ("gfx942", READ, 4, ALL, |l| 132 * l, (1, 0)),
            ("gfx942", READ, 8, ALL, |l| 32 * l, (4, 12)),
            ("gfx942", READ, 16, ALL, |l| 16 * l, (1, 0)),
            ("gfx942", READ, 16, ALL, |l| 128 * l, (8, 56)),
            ("gfx942", READ, 16, ALL, |l| 64 * (l % 16) + 16 * (l >> 4), (2, 8)),
            ("gfx950", READ, 16, 1 | 1 << 12, |l| 256 * l, (2, 1)),
            ("gfx950", READ, 16, 1 | 1 << 4, |l| 256 * l, (1, 0)),
            ("gfx950", READ, 16, ALL, |l| 1040 * (l % 16) + 32 * (l >> 4), (2, 4)),
            ("gfx950", READ, 16, ALL, |l| 1040 * (l % 16) + 32 * ((l % 16) >> 1) + 32 * (l >> 4), (1, 0)),
            ("gfx950", READ, 8, 0b11, |l| 128 * l, (1, 0)),
            ("gfx950", WRITE, 8, 0b11, |l| 128 * l, (2, 1)),
            ("gfx950", READ, 12, 1 | 1 << 20, |l| 256 * l, (2, 1)),
            ("gfx950", READ, 4, 0b11, |l| 128 * l, (2, 1)),
            ("gfx1100", READ, 16, 1 | 1 << 20, |l| 128 * l, (2, 1)),
            ("gfx1201", READ, 16, 1 | 1 << 20, |l| 128 * l, (1, 0)),
            ("gfx1201", READ, 4, ALL, |l| 128 * l, (32, 31)),
        ];
        for (index, (target, reads, bytes, mask, address, expected)) in vectors.into_iter().enumerate() {
            let (rule, lanes) = served(target, reads, bytes, mask, address);
            let cost = rule.cost(&lanes);
            assert_eq!((cost.degree, cost.extra), expected, "vector {}", index + 1);
            assert_eq!(rule.colliding(&lanes) != 0, expected.0 > 1, "vector {}", index + 1);
        }
    }

    #[test]
    fn the_rival_model_of_gfx950_sees_no_conflict_128_bytes_apart() {
        let (rule, lanes) = served("gfx950", READ, 4, 0b11, |l| 128 * l);
        assert_eq!(rule.rival().unwrap().cost(&lanes), BankCost { degree: 1, extra: 0 });
        assert_eq!(served("gfx942", READ, 4, 0b11, |l| 128 * l).0.rival(), None);
    }

    #[test]
    fn every_lane_is_in_exactly_one_phase() {
        for phases in [BY_64, BY_32, BY_16, BY_8, CROSSED_8, CROSSED_16] {
            assert_eq!(phases.iter().fold(0, |all, mask| all | mask), ALL);
            assert!(phases.iter().all(|mask| mask.count_ones() as usize == 64 / phases.len()));
        }
    }
}
