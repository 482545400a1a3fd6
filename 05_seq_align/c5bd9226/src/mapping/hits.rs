//! The places where each read of a batch aligns, with their scores.

use std::cmp::Reverse;
use std::ops::Range;

use bytemuck::Zeroable;
use common::Result;
use smallvec::SmallVec;

use crate::mismatches::Mismatches;
use crate::ranking::is_other_part;
use crate::reads::{Read, Reads};
use crate::reference::Reference;
use crate::seeds::mix;
use crate::tasks::{Best, Candidate, Engine, MAX_CANDIDATES, REVERSE, Task, Votes};

/// How far a window reaches past its seeds: as far as a gap in an end too short for a seed pays.
pub const MARGIN: u64 = 20;

/// The most hits of a read that are compared with each other.
const MAX_RANKED: usize = 200;

/// The best local alignment of a strand of a read in a window.
#[derive(Clone, Debug, Default)]
pub struct Hit {
    pub contig: usize,
    pub window: Range<u64>,
    pub is_reverse: bool,
    /// The bases at the read's 5' and 3' end that are left out of its matrix.
    pub left_out: [u16; 2],
    pub score: i32,
    /// The position after its last base.
    pub end: u64,
    /// Where the read's seeds say that it starts.
    pub diagonal: Option<u64>,
    /// Whether it is the whole read on that diagonal.
    pub is_ungapped: bool,
    /// If it is, perhaps where they differ.
    pub mismatches: Mismatches,
    /// The score of the whole read there.
    whole: i16,
    /// That of a neighbour in a tandem repeat, whose window this alignment also won.
    pub rival: i16,
    /// How much more than its mate's best hit a partner would add to it.
    pub support: f32,
    /// Hits of one part of the read are rivals. Those of other parts are not.
    pub part: u8,
    /// The number of its path, once it is traced.
    pub path: Option<u32>,
}

/// The part of the hits on ALT contigs, while the read has a place on the others.
pub const ALT_PART: u8 = u8::MAX;

impl Hit {
    /// One that is still to be scored.
    pub fn in_window(contig: usize, window: Range<u64>, is_reverse: bool) -> Self {
        Self { contig, window, is_reverse, ..Self::default() }
    }

    /// That of `candidate`, with the score of its diagonal.
    #[inline(always)]
    fn of(reference: &Reference, read: Read, candidate: &Candidate) -> Self {
        let diagonal = candidate.diagonal & !REVERSE;
        let (contig, end) = (reference.contig_near(diagonal), diagonal + u64::from(read.length));
        let window = diagonal.saturating_sub(u64::from(candidate.before) + MARGIN)
            ..end + u64::from(candidate.after) + MARGIN;
        Self {
            score: candidate.whole,
            end,
            diagonal: Some(diagonal),
            is_ungapped: true,
            mismatches: candidate.mismatches,
            whole: candidate.whole as i16,
            ..Self::in_window(
                contig,
                reference.contigs()[contig].cut(window),
                candidate.diagonal & REVERSE != 0,
            )
        }
    }

    /// Leaves out the end of the read on which `best` has its matches, if its window holds those.
    /// They would otherwise win, and hide the part that lies beyond a deletion or in a duplication.
    fn avoid(&mut self, read: Read, own: &Candidate, best: &Candidate) {
        if own.diagonal.abs_diff(best.diagonal) < u64::from(read.length) + MARGIN
            && is_other_part(own.parts, best.parts)
        {
            let (end, parts) = if own.parts > best.parts {
                (0, own.parts.trailing_zeros())
            } else {
                (1, own.parts.leading_zeros())
            };
            self.left_out[end] = (parts * read.length / 32).saturating_sub(MARGIN as u32) as u16;
        }
    }

    /// The bases of `read` that its matrix has.
    #[inline(always)]
    pub fn aligned_part(&self, read: Read) -> Read {
        let [head, tail] = self.left_out.map(u32::from);
        Read { start: read.start + head, length: read.length - head - tail }
    }

    /// Whether it is only the alignment of `better` again, perhaps cut off by the end of its window.
    fn repeats(&self, better: &Self, read: Read) -> bool {
        let is_cut_off = !self.is_ungapped
            && self.end + MARGIN / 2 > self.window.end
            && (self.end..self.end + u64::from(read.length)).contains(&better.end);
        self.is_reverse == better.is_reverse
            && (self.end == better.end || is_cut_off && self.score < better.score)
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
    /// Whether it may have good places that are not among these.
    pub is_crowded: bool,
    /// How many of the hits were there when they were last ranked.
    ranked: u16,
}

impl Found {
    /// Sorts the hits, with ties broken by the read's salt, and drops those found twice.
    fn rank(&mut self, reads: &Reads, number: usize) {
        self.hits.retain(|hit| hit.score > 0);
        if self.hits.len() > 1 {
            let (read, salt) = (reads.all()[number], reads.salt_with_name(number));
            let hash = |hit: &Hit| mix(salt ^ (2 * hit.end + u64::from(hit.is_reverse)));
            self.hits.sort_by_key(|hit| (Reverse(hit.score), hash(hit), Reverse(hit.whole)));
            // A search without seeds has a hit for each window of the reference.
            self.hits.truncate(MAX_RANKED);
            let mut kept = 1;
            for next in 1..self.hits.len() {
                let (better, rest) = self.hits.split_at_mut(next);
                match better[..kept].iter_mut().find(|better| rest[0].repeats(better, read)) {
                    Some(better) if better.diagonal != rest[0].diagonal => {
                        better.rival = better.rival.max(rest[0].whole)
                    }
                    Some(_) => {}
                    None => {
                        self.hits.swap(kept, next);
                        kept += 1;
                    }
                }
            }
            self.hits.truncate(kept);
        }
        self.ranked = self.hits.len() as u16;
    }

    /// Forgets all ranked hits but the first `count`.
    pub fn keep_best(&mut self, count: usize) {
        self.hits.truncate(count);
        self.hits.shrink_to_fit();
        self.ranked = self.hits.len() as u16;
    }

    /// Moves its hits on ALT contigs to the end, as a part of their own, if another reaches `least`.
    pub fn set_alts_aside(&mut self, reference: &Reference, least: i32) {
        if self.hits.iter().any(|hit| hit.score >= least && !reference.is_alt(hit.contig)) {
            self.hits
                .iter_mut()
                .filter(|hit| reference.is_alt(hit.contig))
                .for_each(|hit| hit.part = ALT_PART);
            self.hits.sort_by_key(|hit| hit.part);
        }
    }

    /// The other hits of the same part of the read as hit `number`.
    pub fn rivals(&self, number: usize) -> impl Iterator<Item = usize> + Clone {
        (0..self.hits.len()).filter(move |&other| {
            other != number && self.hits[other].part == self.hits[number].part
        })
    }

    /// The numbers of the hits that have come since it was ranked.
    pub fn unranked(&self) -> Range<usize> {
        self.ranked.into()..self.hits.len()
    }

    /// The hits that may become its place.
    pub fn eligible(&self) -> &[Hit] {
        let ranked = &self.hits[..self.ranked.into()];
        &ranked[..ranked.partition_point(|hit| hit.part != ALT_PART)]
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
        self.tasks.push(Task::new(
            hit.aligned_part(read),
            hit.is_reverse,
            hit.window.clone(),
            self.owners.len(),
        ));
        self.owners.push((number, hits.len()));
        hits.push(hit);
    }

    /// Makes a hit of each candidate.
    pub fn add_candidates(&mut self, reference: &Reference, reads: &Reads, votes: &Votes) {
        for (number, (&read, range)) in reads.all().iter().zip(&votes.ranges).enumerate() {
            let found = &mut self.found[number];
            found.skipped = range.skipped;
            found.is_crowded = usize::from(range.count) == MAX_CANDIDATES;
            self.add(
                reference,
                number,
                read,
                &votes.candidates[range.first as usize..][..range.count.into()],
            );
        }
    }

    /// The same for those of read `number`.
    #[inline(always)]
    pub fn add(
        &mut self,
        reference: &Reference,
        number: usize,
        read: Read,
        candidates: &[Candidate],
    ) {
        self.found[number].hits.reserve(candidates.len());
        for candidate in candidates {
            let mut hit = Hit::of(reference, read, candidate);
            hit.avoid(read, candidate, &candidates[0]);
            match candidate.is_final {
                0 => self.queue(number, read, hit),
                _ => self.found[number].hits.push(hit),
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
    pub fn rank(&mut self, reads: &Reads, numbers: impl Iterator<Item = usize>) {
        numbers.for_each(|number| self.found[number].rank(reads, number));
    }
}
