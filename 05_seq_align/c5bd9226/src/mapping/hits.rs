//! The places where each read of a batch aligns, with their scores.

use std::cmp::Reverse;
use std::ops::Range;

use bytemuck::Zeroable;
use common::Result;
use smallvec::SmallVec;

use crate::mismatches::Mismatches;
use crate::reads::{Read, Reads};
use crate::reference::Reference;
use crate::seeds::mix;
use crate::tasks::{Best, Engine, REVERSE, Task, Votes};

/// How far a window reaches past its seeds: as far as a gap in an end too short for a seed pays.
pub const MARGIN: u64 = 20;

/// The best local alignment of a strand of a read in a window.
#[derive(Clone, Debug, Default)]
pub struct Hit {
    pub contig: usize,
    pub window: Range<u64>,
    pub is_reverse: bool,
    pub score: i32,
    /// The position after its last base.
    pub end: u64,
    /// Where the read's seeds say that it starts.
    pub diagonal: Option<u64>,
    /// Whether it is the whole read on that diagonal.
    pub is_ungapped: bool,
    /// If it is, perhaps where they differ.
    pub mismatches: Mismatches,
    /// The score of another place in the window, as in a tandem repeat.
    pub rival: i32,
    /// The votes that tell the diagonals of its window apart, if it had several.
    pub unshared: Option<u16>,
}

impl Hit {
    /// One that is still to be scored.
    pub fn in_window(contig: usize, window: Range<u64>, is_reverse: bool) -> Self {
        Self { contig, window, is_reverse, ..Self::default() }
    }

    /// About where the read's first base lies, which is an end of the fragment.
    pub fn outer_end(&self, read: Read) -> u64 {
        match self.diagonal {
            _ if self.is_reverse => self.end,
            Some(diagonal) => diagonal,
            None => self.end - u64::from(read.length),
        }
    }
}

/// What is known of one read.
#[derive(Debug, Default)]
pub struct Found {
    /// Best first, once ranked. Most reads have one, which then costs no cache miss.
    pub hits: SmallVec<[Hit; 1]>,
    /// Its seeds that were too frequent to look at.
    pub skipped: u16,
}

impl Found {
    /// Sorts the hits, with ties broken by the read's salt, and drops those found twice.
    fn rank(&mut self, reads: &Reads, read: Read) {
        let place = |hit: &Hit| 2 * hit.end + u64::from(hit.is_reverse);
        self.hits.retain(|hit| hit.score > 0);
        if self.hits.len() > 1 {
            let salt = reads.salt(read);
            self.hits.sort_by_key(|hit| (place(hit), Reverse(hit.score)));
            self.hits.dedup_by_key(|hit| place(hit));
            self.hits.sort_unstable_by_key(|hit| (Reverse(hit.score), mix(salt ^ place(hit))));
        }
    }
}

/// The hits of a batch, and those that wait for their scores.
#[derive(Debug, Default)]
pub struct Hits {
    /// One for each read.
    pub found: Vec<Found>,
    tasks: Vec<Task>,
    /// The read and the hit of each slot.
    owners: Vec<(usize, usize)>,
    bests: Vec<Best>,
    /// The cells computed so far.
    pub cells: u64,
}

impl Hits {
    /// Starts a batch of `count` reads.
    pub fn reset(&mut self, count: usize) {
        self.found.clear();
        self.found.resize_with(count, Found::default);
    }

    /// The number of hits that wait.
    pub fn waiting(&self) -> usize {
        self.tasks.len()
    }

    /// Gives read `number` a hit that waits for its score, unless there is nothing to align.
    pub fn queue(&mut self, number: usize, read: Read, hit: Hit) {
        if hit.window.is_empty() || read.length == 0 {
            return;
        }
        let hits = &mut self.found[number].hits;
        self.tasks.push(Task::new(read, hit.is_reverse, hit.window.clone(), self.owners.len()));
        self.owners.push((number, hits.len()));
        hits.push(hit);
    }

    /// Makes a hit of each candidate.
    pub fn add_candidates(&mut self, reference: &Reference, reads: &Reads, votes: &Votes) {
        for (number, (&read, range)) in reads.all().iter().zip(&votes.ranges).enumerate() {
            self.found[number].skipped = range.skipped;
            for candidate in &votes.candidates[range.first as usize..][..range.count.into()] {
                let diagonal = candidate.diagonal & !REVERSE;
                let (contig, end) =
                    (reference.contig_near(diagonal), diagonal + u64::from(read.length));
                let window = diagonal - u64::from(candidate.before) - MARGIN
                    ..end + u64::from(candidate.after) + MARGIN;
                let hit = Hit {
                    contig,
                    window: reference.contigs()[contig].cut(window),
                    is_reverse: candidate.diagonal & REVERSE != 0,
                    score: candidate.whole.into(),
                    end,
                    diagonal: Some(diagonal),
                    is_ungapped: true,
                    mismatches: candidate.mismatches,
                    rival: candidate.rival.into(),
                    unshared: candidate.unshared.try_into().ok(),
                };
                match candidate.is_final {
                    0 => self.queue(number, read, hit),
                    _ => self.found[number].hits.push(hit),
                }
            }
        }
    }

    /// Scores the hits that wait.
    pub fn score(&mut self, engine: &mut dyn Engine, reads: &Reads) -> Result<()> {
        if self.tasks.is_empty() {
            return Ok(());
        }
        self.bests.resize(self.tasks.len(), Best::zeroed());
        engine.score(reads, &mut self.tasks, &mut self.bests)?;
        self.cells += self.tasks.drain(..).map(|task| task.cells()).sum::<u64>();
        for ((number, place), best) in self.owners.drain(..).zip(&self.bests) {
            let hit = &mut self.found[number].hits[place];
            if best.score() > hit.score {
                hit.score = best.score();
                hit.end = hit.window.start + u64::from(best.column()) + 1;
                (hit.is_ungapped, hit.mismatches) = (false, Mismatches::default());
            }
        }
        Ok(())
    }

    /// Ranks the hits of the reads with these `numbers`.
    pub fn rank(&mut self, reads: &Reads, numbers: Range<usize>) {
        for (found, &read) in self.found[numbers.clone()].iter_mut().zip(&reads.all()[numbers]) {
            found.rank(reads, read);
        }
    }
}
