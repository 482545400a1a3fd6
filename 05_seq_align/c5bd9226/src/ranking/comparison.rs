//! One read against the reference, on any diagonal, as `comparison.cuh` has it.

use std::ops::Range;

use crate::bases::{Block, first_bits, set_bits};
use crate::mismatches::Mismatches;
use crate::reads::{Read, Reads};
use crate::reference::Reference;
use crate::scoring::{Costs, UNKNOWN_SCORE};
use crate::tasks::REVERSE;

/// Each word of matches tells of this many starts of 8.
const STARTS: usize = 25;

pub struct Comparison<'a> {
    pub reference: &'a Reference,
    pub reads: &'a Reads,
    pub read: Read,
}

/// Where a read matches on a diagonal.
#[derive(Clone, Copy)]
pub(super) struct Cover {
    /// The bases that start 8 matches.
    pub votes: u32,
    /// Which of 32 equal parts of the read, from its 5' end, hold the middle of those matches.
    pub parts: u32,
}

#[inline(always)]
fn starts_of_eight(matches: u32) -> u32 {
    [1, 2, 4].into_iter().fold(matches, |run, shift| run & run >> shift)
}

impl Comparison<'_> {
    /// The bases of the read and of the reference from `offset` on.
    #[inline(always)]
    fn blocks(&self, diagonal: u64, offset: u32) -> (Block, Block) {
        let own = self.reads.at(self.read, diagonal & REVERSE != 0, offset);
        (own, self.reference.at((diagonal & !REVERSE) + u64::from(offset)))
    }

    #[inline(always)]
    fn matches(&self, diagonal: u64, offset: u32) -> u32 {
        let (own, other) = self.blocks(diagonal, offset);
        own.matches(other)
    }

    #[inline(always)]
    pub(super) fn cover(&self, diagonal: u64) -> Cover {
        let (scale, mut votes, mut parts) = ((32 << 16) / self.read.length, 0, 0);
        for offset in (0..self.read.length).step_by(STARTS) {
            let starts = starts_of_eight(self.matches(diagonal, offset));
            votes += starts.count_ones();
            let mut edges = set_bits(starts ^ starts << 1);
            while let (Some(start), Some(end)) = (edges.next(), edges.next()) {
                let [first, last] =
                    [start + 4, end + 3].map(|middle| ((offset + middle) * scale) >> 16);
                parts |= first_bits(last + 1) & !first_bits(first);
            }
        }
        Cover { votes, parts: if diagonal & REVERSE != 0 { parts.reverse_bits() } else { parts } }
    }

    /// Lists those of a strand's `positions` that have `least` votes, with no seeds: 32 at a time.
    #[inline(always)]
    pub fn scan(
        &self,
        positions: Range<u64>,
        is_reverse: bool,
        least: u32,
        diagonals: &mut Vec<u64>,
    ) {
        for first in positions.clone().step_by(32) {
            let mut votes = [0; 32];
            for offset in (0..self.read.length).step_by(STARTS) {
                let own = self.reads.at(self.read, is_reverse, offset);
                let [near, far] =
                    [0, 32].map(|step| self.reference.at(first + u64::from(offset) + step));
                for (shift, votes) in (0..32u32).zip(&mut votes) {
                    let join = |near: u32, far: u32| near >> shift | far << 1 << (31 - shift);
                    let other = Block {
                        low: join(near.low, far.low),
                        high: join(near.high, far.high),
                        known: join(near.known, far.known),
                    };
                    *votes += starts_of_eight(own.matches(other)).count_ones();
                }
            }
            let strong = (first..positions.end).zip(votes).filter(|&(_, votes)| votes >= least);
            diagonals.extend(
                strong.map(|(position, _)| position | if is_reverse { REVERSE } else { 0 }),
            );
        }
    }

    #[inline(always)]
    pub(super) fn whole_score(&self, costs: Costs, diagonal: u64) -> i32 {
        let (mut same, mut known) = (0, 0);
        for offset in (0..self.read.length).step_by(32) {
            let (own, other) = self.blocks(diagonal, offset);
            same += own.matches(other).count_ones() as i32;
            known += (own.known & other.known).count_ones() as i32;
        }
        same * costs.matched - (known - same) * costs.mismatch
            + (self.read.length as i32 - known) * UNKNOWN_SCORE
    }

    #[inline(always)]
    pub(super) fn mismatches(&self, diagonal: u64) -> Option<Mismatches> {
        let mut list = Mismatches::EMPTY;
        for offset in (0..self.read.length).step_by(32) {
            let (own, other) = self.blocks(diagonal, offset);
            for bit in set_bits(!own.matches(other) & first_bits(self.read.length - offset)) {
                list = list.with(offset + bit, other.code(bit))?;
            }
        }
        Some(list)
    }

    /// Whether a gap costs more than the diagonal loses, and its ends are too clean to cut off.
    pub(super) fn is_final(&self, costs: Costs, diagonal: u64, whole: i32) -> bool {
        let length = self.read.length;
        let loss = costs.perfect(length) - whole;
        if loss == 0 {
            return true;
        }
        let clean = ((loss - 1) / costs.matched) as u32;
        let is_clean = |offset| !self.matches(diagonal, offset) & first_bits(clean) == 0;
        loss <= costs.gap() && clean <= length.min(32) && is_clean(0) && is_clean(length - clean)
    }
}
