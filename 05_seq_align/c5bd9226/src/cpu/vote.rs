//! Finds the few places where each read is worth aligning, as `lookup.cuh` and `vote.cu` do.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::Table;
use crate::bases::{Block, first_bits, set_bits};
use crate::mismatches::Mismatches;
use crate::reads::{Read, Reads};
use crate::reference::Reference;
use crate::scoring::{Scoring, UNKNOWN_SCORE};
use crate::seeds::{Seed, mix, tag_of};
use crate::settings::Settings;
use crate::tasks::{Candidate, CandidateRange, MAX_CANDIDATES, REVERSE, Votes};

// The kernels say what these mean.
const HIT_BUDGET: usize = 1024;
const SIZE_CLASSES: usize = 10;
const FREQUENT_CLASS: usize = 4;
const JOIN: u64 = 64;
const REACH: u64 = 4000;
const RUNNER_UP_VOTES: u32 = 12;
const LOT_BITS: u32 = 12;

pub struct Voter<'a> {
    reference: &'a Reference,
    settings: Settings,
    table: &'a Table,
    /// A read's seeds with their offsets, and then their buckets.
    seeds: Vec<(u32, Seed)>,
    buckets: Vec<&'a [AtomicU64]>,
    diagonals: Vec<u64>,
    /// The votes, tie_break and diagonals of each cluster.
    clusters: Vec<(u32, u64, Range<usize>)>,
}

fn size_class(bucket: &[AtomicU64]) -> usize {
    (usize::BITS - bucket.len().leading_zeros()) as usize
}

impl<'a> Voter<'a> {
    pub fn new(reference: &'a Reference, settings: Settings, table: &'a Table) -> Self {
        let (seeds, buckets, diagonals, clusters) = Default::default();
        Self { reference, settings, table, seeds, buckets, diagonals, clusters }
    }

    pub fn vote(&mut self, reads: &Reads, votes: &mut Votes) {
        votes.ranges.clear();
        votes.candidates.clear();
        common::vectorised(
            #[inline(always)]
            || {
                for &read in reads.all() {
                    self.find_buckets(reads, read);
                    let (skipped, first) = (self.list_diagonals(read), votes.candidates.len());
                    let comparison = Comparison { reference: self.reference, reads, read };
                    self.elect(&comparison, &mut votes.candidates);
                    let count = (votes.candidates.len() - first) as u16;
                    votes.ranges.push(CandidateRange { first: first as u32, count, skipped });
                }
            },
        );
    }

    #[inline(always)]
    fn find_buckets(&mut self, reads: &Reads, read: Read) {
        self.seeds.clear();
        for first in (0..read.length).step_by(32) {
            // Reversing bits is slow here, so it is done once for 32 seeds.
            let forward = &reads.blocks()[(read.start + first) as usize / 32..][..2];
            let backward = [forward[1], forward[0], forward[0]].map(Block::reverse_complement);
            for step in 0..32.min(read.length - first) {
                let block = Block::at(forward, step.into());
                let other = Block::at(&backward, (32 - step).into());
                if let Some(seed) = self.table.shape.seed_of_strands(block, other) {
                    self.seeds.push((first + step, seed));
                }
            }
        }
        self.table.fetch(self.seeds.iter().map(|&(_, seed)| seed));
        self.buckets.clear();
        self.buckets.extend(self.seeds.iter().map(|&(_, seed)| self.table.bucket(seed)));
    }

    /// Lists the distinct diagonals of the rarest seeds in order, and counts the frequent ones left.
    #[inline(always)]
    fn list_diagonals(&mut self, read: Read) -> u16 {
        let mut loads = [0; SIZE_CLASSES];
        self.buckets.iter().for_each(|bucket| loads[size_class(bucket)] += bucket.len());
        let (mut last_class, mut room) = (0, HIT_BUDGET);
        while last_class < SIZE_CLASSES && loads[last_class] <= room {
            room -= loads[last_class];
            last_class += 1;
        }

        let (seeding, most_difference) =
            (self.table.shape.seeding, self.settings.both_strands.into());
        let (mut used, mut skipped) = (0, 0);
        self.diagonals.clear();
        for (&(offset, seed), bucket) in self.seeds.iter().zip(&self.buckets) {
            let class = size_class(bucket);
            used += if class == last_class { bucket.len() } else { 0 };
            if class > last_class || class == last_class && used > room {
                skipped += u16::from(class >= FREQUENT_CLASS);
                continue;
            }
            for entry in bucket.iter().map(|entry| entry.load(Relaxed)) {
                let difference = tag_of(entry) ^ seed.tag;
                if difference > most_difference {
                    continue;
                }
                let position = u64::from(entry as u32) * u64::from(seeding.stride);
                let diagonal = match difference {
                    0 => position - u64::from(offset),
                    _ => REVERSE | (position - u64::from(read.length - seeding.length - offset)),
                };
                if self.diagonals.last() != Some(&diagonal) {
                    self.diagonals.push(diagonal);
                }
            }
        }
        self.diagonals.sort_unstable();
        self.diagonals.dedup();
        skipped
    }

    /// Appends the candidates of the best clusters.
    #[inline(always)]
    fn elect(&mut self, comparison: &Comparison, candidates: &mut Vec<Candidate>) {
        let salt = comparison.reads.salt(comparison.read);
        let mut first = 0;
        self.clusters.clear();
        for cluster in self.diagonals.chunk_by(|a, b| b - a <= JOIN) {
            let tie_break = mix(salt ^ cluster[0]) >> (64 - LOT_BITS);
            self.clusters.push((
                comparison.votes(cluster)[0],
                tie_break,
                first..first + cluster.len(),
            ));
            first += cluster.len();
        }
        self.clusters.sort_unstable_by_key(|(votes, tie_break, places)| {
            Reverse((*votes, *tie_break, places.start))
        });
        for (rank, (votes, _, places)) in self.clusters.iter().enumerate().take(MAX_CANDIDATES) {
            let is_close =
                2 * votes >= self.clusters[0].0 || rank == 1 && *votes >= RUNNER_UP_VOTES;
            if *votes == 0 || !is_close {
                break;
            }
            let cluster = &self.diagonals[places.clone()];
            candidates.push(comparison.candidate(self.settings.scoring, cluster));
        }
    }
}

/// One read against the reference, on any diagonal.
struct Comparison<'a> {
    reference: &'a Reference,
    reads: &'a Reads,
    read: Read,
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

    /// The bases of the read that start 8 matches on a diagonal of `cluster`, and on more than one.
    #[inline(always)]
    fn votes(&self, cluster: &[u64]) -> [u32; 2] {
        let (mut all, mut shared) = (0, 0);
        for offset in (0..self.read.length).step_by(25) {
            let (mut once, mut twice) = (0, 0);
            for &diagonal in cluster {
                let run = self.matches(diagonal, offset);
                let starts = [1, 2, 4].into_iter().fold(run, |run, shift| run & run >> shift);
                twice |= once & starts;
                once |= starts;
            }
            all += once.count_ones();
            shared += twice.count_ones();
        }
        [all, shared]
    }

    #[inline(always)]
    fn whole_score(&self, scoring: Scoring, diagonal: u64) -> i32 {
        let (mut same, mut known) = (0, 0);
        for offset in (0..self.read.length).step_by(32) {
            let (own, other) = self.blocks(diagonal, offset);
            same += own.matches(other).count_ones() as i32;
            known += (own.known & other.known).count_ones() as i32;
        }
        same * scoring.matched - (known - same) * scoring.mismatch
            + (self.read.length as i32 - known) * UNKNOWN_SCORE
    }

    #[inline(always)]
    fn mismatches(&self, diagonal: u64) -> Option<Mismatches> {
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
    fn is_final(&self, scoring: Scoring, diagonal: u64, whole: i32) -> bool {
        let length = self.read.length;
        let loss = scoring.perfect(length) - whole;
        if loss == 0 {
            return true;
        }
        let clean = ((loss - 1) / scoring.matched) as u32;
        let is_clean = |offset| !self.matches(diagonal, offset) & first_bits(clean) == 0;
        loss <= scoring.gap() && clean <= length.min(32) && is_clean(0) && is_clean(length - clean)
    }

    #[inline(always)]
    fn candidate(&self, scoring: Scoring, cluster: &[u64]) -> Candidate {
        let (mut main, mut whole, mut rival) = (cluster[0], 0, 0);
        for &diagonal in cluster {
            let score = self.whole_score(scoring, diagonal);
            rival = rival.max(score.min(whole));
            if score > whole {
                (main, whole) = (diagonal, score);
            }
        }
        let [votes, shared] = if cluster.len() == 1 { [!0, 0] } else { self.votes(cluster) };
        Candidate {
            unshared: votes - shared,
            diagonal: main,
            mismatches: self.mismatches(main).unwrap_or_default(),
            whole: whole as i16,
            rival: rival as i16,
            before: (main - cluster[0]).min(REACH) as u16,
            after: (cluster[cluster.len() - 1] - main).min(REACH) as u16,
            is_final: (cluster.len() == 1 && whole > 0 && self.is_final(scoring, main, whole))
                .into(),
        }
    }
}
