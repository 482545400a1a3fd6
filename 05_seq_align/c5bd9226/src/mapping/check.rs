//! Checking a batch's alignments, against another device's or against their definition.

use super::{Mapped, Operation, Placement};
use crate::reads::{Read, Reads};
use crate::reference::Reference;
use crate::scoring::Scoring;

impl Mapped {
    /// The first read that fared otherwise in `other`, which is of the same batch.
    pub fn first_difference(&self, other: &Self) -> Option<usize> {
        self.outcomes.iter().zip(&other.outcomes).position(|(own, others)| {
            let is_traced_alike = |placement| self.cigar(placement) == other.cigar(placement);
            own != others || !own.placement.as_ref().is_none_or(is_traced_alike)
        })
    }

    /// The first read whose alignment, scored base by base, is not what its score says. It may be
    /// lower by the clipping cost of each end that it reaches.
    pub fn first_misscored(
        &self,
        reference: &Reference,
        reads: &Reads,
        scoring: Scoring,
    ) -> Option<usize> {
        self.outcomes.iter().zip(reads.all()).position(|(outcome, &read)| {
            outcome.placement.as_ref().is_some_and(|placement| {
                let earned = self.rescore(reference, (reads, read), placement, scoring);
                !(outcome.score - 2 * scoring.clip..=outcome.score).contains(&earned)
            })
        })
    }

    fn rescore(
        &self,
        reference: &Reference,
        (reads, read): (&Reads, Read),
        placement: &Placement,
        scoring: Scoring,
    ) -> i32 {
        let mut position = reference.contigs()[placement.contig].start + u64::from(placement.start);
        let (mut row, mut score) = (0, 0);
        for run in self.cigar(placement) {
            let pair = |step: u32| {
                let own = reads.at(read, placement.is_reverse, row + step).code(0);
                scoring.pair(own, reference.code(position + u64::from(step)))
            };
            let gap = -scoring.gap_open - run.length() as i32 * scoring.gap_extend;
            let (gain, rows, columns) = match run.operation() {
                Operation::Match => ((0..run.length()).map(pair).sum(), run.length(), run.length()),
                Operation::Insertion => (gap, run.length(), 0),
                Operation::Deletion => (gap, 0, run.length()),
                Operation::Clip => (0, run.length(), 0),
            };
            (score, row, position) = (score + gain, row + rows, position + u64::from(columns));
        }
        score
    }
}
