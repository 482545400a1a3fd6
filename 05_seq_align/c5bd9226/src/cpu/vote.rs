//! Finds the few places where each read is worth aligning, as `lookup.cuh` and `vote.cu` do.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::Table;
use crate::bases::Block;
use crate::ranking::{Comparison, Ranker};
use crate::reads::{Read, Reads};
use crate::seeds::{Seed, tag_of};
use crate::settings::Search;
use crate::tasks::{CandidateRange, REVERSE, Votes};

// The kernels say what these mean.
const HIT_BUDGET: usize = 1024;
const SIZE_CLASSES: usize = 10;
const FREQUENT_CLASS: usize = 4;

pub struct Voter<'a> {
    search: Search<'a>,
    table: &'a Table,
    /// A read's seeds with their offsets, and then their buckets.
    seeds: Vec<(u32, Seed)>,
    buckets: Vec<&'a [AtomicU64]>,
    diagonals: Vec<u64>,
    ranker: Ranker,
}

fn size_class(bucket: &[AtomicU64]) -> usize {
    (usize::BITS - bucket.len().leading_zeros()) as usize
}

impl<'a> Voter<'a> {
    pub fn new(search: Search<'a>, table: &'a Table) -> Self {
        let (seeds, buckets, diagonals, ranker) = Default::default();
        Self { search, table, seeds, buckets, diagonals, ranker }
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
                    let comparison = Comparison { reference: self.search.reference, reads, read };
                    self.ranker.keep_best(
                        &comparison,
                        self.search.costs,
                        &self.diagonals,
                        &mut votes.candidates,
                    );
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
            (self.table.shape.seeding, self.search.settings.both_strands.into());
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
}
