//! What an alignment gains and loses.

use bytemuck::{Pod, Zeroable};
use common::{Result, ensure};

use crate::bases::UNKNOWN;

/// The score of a pair with an unknown base.
pub(crate) const UNKNOWN_SCORE: i32 = -1;

/// A scheme for local alignment. A gap of k bases costs `gap_open + k * gap_extend`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Scoring {
    /// The gain of two equal bases.
    pub matched: i32,
    /// The cost of two different ones.
    pub mismatch: i32,
    /// The cost of a gap, beyond that of its bases.
    pub gap_open: i32,
    /// The cost of each base of a gap.
    pub gap_extend: i32,
    /// What clipping an end of the read must gain. It shapes the alignment, but not the score.
    pub clip: i32,
}

impl Scoring {
    /// The course's.
    pub const COURSE: Self = Self { matched: 2, mismatch: 1, gap_open: 0, gap_extend: 1, clip: 0 };
    /// That of bwa mem.
    pub const AFFINE: Self = Self { matched: 1, mismatch: 4, gap_open: 6, gap_extend: 1, clip: 5 };

    /// Refuses a scheme whose scores would not fit 16 bits, or whose gains would not fit 8.
    pub fn check(self) -> Result<()> {
        let limits = [
            ("a match", self.matched, 1..=10),
            ("a mismatch", self.mismatch, 1..=60),
            ("opening a gap", self.gap_open, 0..=60),
            ("extending a gap", self.gap_extend, 1..=30),
            ("clipping", self.clip, 0..=20),
        ];
        for (what, value, range) in limits {
            let (least, most) = (range.start(), range.end());
            ensure!(range.contains(&value), "{what} must count {least} to {most}, not {value}");
        }
        Ok(())
    }

    /// The cost of a gap of one base.
    pub(crate) fn gap(self) -> i32 {
        self.gap_open + self.gap_extend
    }

    /// The score of a read of `length` bases that all match.
    pub fn perfect(self, length: u32) -> i32 {
        self.matched * length as i32
    }

    /// The score of a pair of codes.
    pub(crate) fn pair(self, a: u8, b: u8) -> i32 {
        match (a, b) {
            (UNKNOWN, _) | (_, UNKNOWN) => UNKNOWN_SCORE,
            _ if a == b => self.matched,
            _ => -self.mismatch,
        }
    }

    /// The most bases of the reference that an alignment of at least `score` can span.
    pub(crate) fn longest_span(self, length: u32, score: i32) -> u64 {
        let deleted = (self.perfect(length) - score - self.gap_open).max(0) / self.gap_extend;
        u64::from(length) + deleted as u64
    }
}
