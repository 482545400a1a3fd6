//! Checking a batch's alignments, against another device's or against their definition.

use super::{Mapped, Operation, Placement};
use crate::reads::{Read, Reads};
use crate::reference::Reference;
use crate::scoring::{Costs, Scoring};

impl Mapped {
    /// The first read that fared otherwise in `other`, which is of the same batch.
    pub fn first_difference(&self, other: &Self) -> Option<usize> {
        (0..self.outcomes.len()).find(|&read| {
            let is_traced_alike = |(_, placement)| self.cigar(placement) == other.cigar(placement);
            self.outcomes[read] != other.outcomes[read]
                || self.others(read) != other.others(read)
                || !self.placements(read).all(is_traced_alike)
        })
    }

    /// All of a read's alignments, with their scores.
    fn placements(&self, read: usize) -> impl Iterator<Item = (i32, &Placement)> {
        let (outcome, others) = (&self.outcomes[read], self.others(read).iter());
        let primary = outcome.placement.iter().map(|placement| (outcome.score, placement));
        primary.chain(others.map(|other| (other.score, &other.placement)))
    }

    /// The first read whose alignment, scored base by base, is not what its score says. It may be
    /// lower by the clipping cost of each end that it reaches.
    pub fn first_misscored(
        &self,
        reference: &Reference,
        reads: &Reads,
        scoring: Scoring,
    ) -> Option<usize> {
        self.first_misscored_by(reference, reads, scoring.into())
    }

    pub(super) fn first_misscored_by(
        &self,
        reference: &Reference,
        reads: &Reads,
        costs: Costs,
    ) -> Option<usize> {
        reads.all().iter().enumerate().position(|(number, &read)| {
            self.placements(number).any(|(score, placement)| {
                let earned = self.rescore(reference, (reads, read), placement, costs);
                !(costs.least_unclipped(score)..=score).contains(&earned)
            })
        })
    }

    fn rescore(
        &self,
        reference: &Reference,
        (reads, read): (&Reads, Read),
        placement: &Placement,
        costs: Costs,
    ) -> i32 {
        let mut position = reference.contigs()[placement.contig].start + u64::from(placement.start);
        let (mut row, mut score) = (0, 0);
        for run in self.cigar(placement) {
            let pair = |step: u32| {
                let own = reads.at(read, placement.is_reverse, row + step).code(0);
                costs.pair(own, reference.code(position + u64::from(step)))
            };
            let (gain, rows, columns) = match run.operation() {
                Operation::Match => ((0..run.length()).map(pair).sum(), run.length(), run.length()),
                Operation::Insertion => {
                    (-costs.insertion.cost(run.length() as i32), run.length(), 0)
                }
                Operation::Deletion => (-costs.deletion.cost(run.length() as i32), 0, run.length()),
                Operation::Clip => (0, run.length(), 0),
            };
            (score, row, position) = (score + gain, row + rows, position + u64::from(columns));
        }
        score
    }
}
