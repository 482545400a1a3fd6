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

    /// The score of a read of `length` bases that all match.
    pub fn perfect(self, length: u32) -> i32 {
        self.matched * length as i32
    }
}

/// A gap of k bases costs `open + k * extend`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Gap {
    /// The cost beyond that of its bases.
    pub open: i32,
    /// The cost of each base.
    pub extend: i32,
}

impl Gap {
    pub(crate) fn cost(self, bases: i32) -> i32 {
        self.open + bases * self.extend
    }
}

/// A [`Scoring`] in which the two kinds of gap, and the two ends, may differ: `scoring.cuh`'s.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Costs {
    pub matched: i32,
    pub mismatch: i32,
    pub deletion: Gap,
    pub insertion: Gap,
    pub clip_5: i32,
    pub clip_3: i32,
}

impl From<Scoring> for Costs {
    fn from(Scoring { matched, mismatch, gap_open, gap_extend, clip }: Scoring) -> Self {
        let gap = Gap { open: gap_open, extend: gap_extend };
        Self { matched, mismatch, deletion: gap, insertion: gap, clip_5: clip, clip_3: clip }
    }
}

impl Costs {
    pub fn check(self) -> Result<()> {
        let Self { matched, mismatch, .. } = self;
        let check = |gap: Gap, clip| {
            Scoring { matched, mismatch, gap_open: gap.open, gap_extend: gap.extend, clip }.check()
        };
        check(self.deletion, self.clip_5).and(check(self.insertion, self.clip_3))
    }

    /// The least cost of a gap.
    pub fn gap(self) -> i32 {
        self.deletion.cost(1).min(self.insertion.cost(1))
    }

    /// Whether the two kinds of gap start at different costs.
    pub fn has_uneven_gaps(self) -> bool {
        self.deletion.cost(1) != self.insertion.cost(1)
    }

    /// What clipping must gain at the first and at the last row of a strand's matrix.
    pub fn clips(self, is_reverse: bool) -> [i32; 2] {
        if is_reverse { [self.clip_3, self.clip_5] } else { [self.clip_5, self.clip_3] }
    }

    /// The least that a path may score and still be chosen, for reaching both ends, over one of `score`.
    pub fn least_unclipped(self, score: i32) -> i32 {
        score - self.clip_5 - self.clip_3
    }

    pub fn perfect(self, length: u32) -> i32 {
        self.matched * length as i32
    }

    /// The score of a pair of codes.
    pub fn pair(self, a: u8, b: u8) -> i32 {
        match (a, b) {
            (UNKNOWN, _) | (_, UNKNOWN) => UNKNOWN_SCORE,
            _ if a == b => self.matched,
            _ => -self.mismatch,
        }
    }

    /// The most bases of the reference that an alignment of at least `score` can span.
    pub fn longest_span(self, length: u32, score: i32) -> u64 {
        let deleted =
            (self.perfect(length) - score - self.deletion.open).max(0) / self.deletion.extend;
        u64::from(length) + deleted as u64
    }
}
