//! Where reads were placed, and how they differ from the reference there.

use std::ops::Range;

use super::hits::Hit;
use crate::bases::{LETTERS, first_bits, set_bits};
use crate::cigar::{Operation, Run};
use crate::reads::{Read, Reads};
use crate::reference::Reference;
use crate::tasks::HEADER_WORDS;

/// Bases of a contig that a read does not have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Difference {
    /// The offset of the first.
    pub offset: u32,
    /// Its letter.
    pub letter: u8,
    /// How many are deleted, or 0 for a mismatch.
    pub deleted: u16,
}

/// A read's place.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Placement {
    /// The number of its contig.
    pub contig: usize,
    /// The offset there of the first aligned base.
    pub start: u32,
    /// The offset after the last.
    pub end: u32,
    /// Whether it is the read's reverse complement that aligns.
    pub is_reverse: bool,
    /// The Phred-scaled odds that the place is wrong, from 0 to 60.
    pub quality: u8,
    /// Whether it faces its mate at a likely distance.
    pub is_proper: bool,
    /// The bases of the read that are not clipped.
    pub aligned: u32,
    /// Those that equal the reference's.
    pub matches: u32,
    /// The mismatched, inserted and deleted bases.
    pub edits: u32,
    cigar: Range<usize>,
    differences: Range<usize>,
}

impl Placement {
    /// The matches over the columns of the alignment.
    pub fn identity(&self) -> f64 {
        f64::from(self.matches) / f64::from(self.matches + self.edits)
    }
}

/// What became of a read.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Outcome {
    /// Its local score at its place, or else the best that was found.
    pub score: i32,
    /// The best that was found elsewhere.
    pub second: i32,
    /// Its place, if it has one.
    pub placement: Option<Placement>,
}

/// What another alignment is to a read's primary one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The place of another part of the read, or a better place on an ALT contig.
    Supplementary,
    /// A near-equal place for the same part as the primary one (0), or as the nth supplementary one.
    Alternative(u8),
}

/// One of a read's alignments beside its primary one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Other {
    /// What it is.
    pub role: Role,
    /// Its local score.
    pub score: i32,
    /// The best that was found elsewhere for that part of the read.
    pub second: i32,
    /// Its place.
    pub placement: Placement,
}

/// What became of a batch.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Mapped {
    /// One for each read.
    pub outcomes: Vec<Outcome>,
    others: Vec<Other>,
    /// Where each read's end among them.
    ends_of_others: Vec<u32>,
    runs: Vec<Run>,
    differences: Vec<Difference>,
}

impl Mapped {
    /// The alignment, along the forward strand of the reference.
    pub fn cigar(&self, placement: &Placement) -> &[Run] {
        &self.runs[placement.cigar.clone()]
    }

    /// Its mismatches and deletions, in that direction.
    pub fn differences(&self, placement: &Placement) -> &[Difference] {
        &self.differences[placement.differences.clone()]
    }

    /// The other alignments of read `number`, the supplementary ones first.
    pub fn others(&self, number: usize) -> &[Other] {
        let start = number.checked_sub(1).map_or(0, |before| self.ends_of_others[before]);
        &self.others[start as usize..self.ends_of_others[number] as usize]
    }

    /// Gives the next read one more.
    pub(super) fn push_other(&mut self, other: Other) {
        self.others.push(other);
    }

    /// Ends that read.
    pub(super) fn push(&mut self, outcome: Outcome) {
        self.outcomes.push(outcome);
        self.ends_of_others.push(self.others.len() as u32);
    }

    pub(super) fn clear(&mut self) {
        self.others.clear();
        self.ends_of_others.clear();
        self.outcomes.clear();
        self.runs.clear();
        self.differences.clear();
    }

    /// Spells out a `hit` of a whole read, if the engine has listed its mismatches.
    #[inline]
    pub(super) fn place_listed(
        &mut self,
        reference: &Reference,
        Read { length, .. }: Read,
        hit: &Hit,
    ) -> Option<Placement> {
        let mismatches = hit.mismatches.listed()?;
        let end = (hit.end - reference.contigs()[hit.contig].start) as u32;
        let (start, edits) = (end - length, mismatches.len() as u32);
        let (first_run, first_difference) = (self.runs.len(), self.differences.len());
        self.runs.push(Run::new(Operation::Match, length));
        self.differences.extend(mismatches.map(|(offset, code)| Difference {
            offset: start + offset,
            letter: LETTERS[usize::from(code)],
            deleted: 0,
        }));
        Some(Placement {
            contig: hit.contig,
            start,
            end,
            is_reverse: hit.is_reverse,
            aligned: length,
            matches: length - edits,
            edits,
            cigar: first_run..self.runs.len(),
            differences: first_difference..self.differences.len(),
            ..Default::default()
        })
    }

    /// Spells out an engine's `path` of `read` through the window that starts at `window`.
    pub(super) fn place(
        &mut self,
        reference: &Reference,
        (reads, read, is_reverse): (&Reads, Read, bool),
        (contig, window): (usize, u64),
        path: &[u32],
    ) -> Placement {
        let cigar = self.add_cigar(read.length, path);
        let origin = reference.contigs()[contig].start;
        let start = (window - origin) as u32 + path[0];
        let difference = |offset: u32, deleted| Difference {
            offset,
            letter: reference.letter(origin + u64::from(offset)),
            deleted,
        };
        let (first_difference, mut row) = (self.differences.len(), 0);
        let mut placement =
            Placement { contig, start, end: start, is_reverse, ..Default::default() };
        for run in &self.runs[cigar.clone()] {
            let (length, offset, before) = (run.length(), placement.end, self.differences.len());
            match run.operation() {
                Operation::Match => {
                    for step in (0..length).step_by(32) {
                        let own = reads.at(read, is_reverse, row + step);
                        let same = own.matches(reference.at(origin + u64::from(offset + step)));
                        for bit in set_bits(!same & first_bits(length - step)) {
                            self.differences.push(difference(offset + step + bit, 0));
                        }
                    }
                    let mismatches = (self.differences.len() - before) as u32;
                    placement.matches += length - mismatches;
                    placement.edits += mismatches;
                    placement.aligned += length;
                    placement.end += length;
                }
                Operation::Insertion => {
                    placement.edits += length;
                    placement.aligned += length;
                }
                Operation::Deletion => {
                    self.differences.push(difference(offset, length as u16));
                    placement.edits += length;
                    placement.end += length;
                    continue;
                }
                Operation::Clip => {}
            }
            row += length;
        }
        Placement { cigar, differences: first_difference..self.differences.len(), ..placement }
    }

    fn add_cigar(&mut self, length: u32, path: &[u32]) -> Range<usize> {
        let (first_row, mut end_row) = (path[1], path[2]);
        let mut runs = &path[HEADER_WORDS..][..path[3] as usize];
        // Where clipping costs more than a gap, a path may end in an insertion. It is a clip.
        while let [last, rest @ ..] = runs
            && Run(*last).operation() != Operation::Match
        {
            end_row -= if Run(*last).operation() == Operation::Insertion {
                Run(*last).length()
            } else {
                0
            };
            runs = rest;
        }
        let [left, right] =
            [first_row, length - end_row].map(|clipped| Run::new(Operation::Clip, clipped));
        let all = [left].into_iter().chain(runs.iter().rev().copied().map(Run)).chain([right]);
        let start = self.runs.len();
        for run in all.filter(|run| run.length() > 0) {
            match self.runs[start..].last_mut() {
                // A gap that costs nothing to open comes a base at a time.
                Some(last) if last.operation() == run.operation() => {
                    *last = Run::new(run.operation(), last.length() + run.length());
                }
                _ => self.runs.push(run),
            }
        }
        start..self.runs.len()
    }
}
