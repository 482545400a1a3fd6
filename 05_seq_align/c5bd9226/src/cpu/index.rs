//! The index on the CPU, built as `index.cu` builds it.

use std::hint::black_box;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use common::Result;
use rayon::prelude::*;

use crate::memory::zeroed_table;
use crate::reference::Reference;
use crate::seeds::{BUCKET_LIMIT, EMPTY, Seed, Shape, mix};

/// The seeds that are hashed before any is filed, so that their cache misses overlap.
const RUN: usize = 1 << 10;

#[derive(Debug)]
pub struct Table {
    pub shape: Shape,
    offsets: Vec<u32>,
    entries: Vec<AtomicU64>,
}

/// Calls `file` in parallel with each seed of the reference and its slot.
fn each_seed(reference: &Reference, shape: Shape, file: impl Fn(u32, Seed) + Sync) {
    (0..shape.slots).into_par_iter().step_by(RUN).for_each_init(Vec::new, |seeds, first| {
        seeds.extend((first..shape.slots).take(RUN).filter_map(|slot| {
            let position = u64::from(slot) * u64::from(shape.seeding.stride);
            Some((slot, shape.seed(reference.at(position))?))
        }));
        seeds.drain(..).for_each(|(slot, seed)| file(slot, seed));
    });
}

impl Table {
    pub fn new(reference: &Reference, shape: Shape) -> Result<Self> {
        let mut counts = zeroed_table::<AtomicU32>(shape.buckets as usize)?;
        each_seed(reference, shape, |_, seed| {
            counts[seed.bucket as usize].fetch_add(1, Relaxed);
        });
        let mut offsets = zeroed_table::<u32>(counts.len() + 1)?;
        let mut total = 0;
        for (count, end) in counts.iter_mut().zip(&mut offsets[1..]) {
            total += BUCKET_LIMIT.min(*count.get_mut());
            *end = total;
        }

        // One more, for an empty last bucket to point at.
        let mut entries = zeroed_table::<AtomicU64>(total as usize + 1)?;
        entries.par_iter_mut().for_each(|entry| *entry.get_mut() = EMPTY);
        let table = Self { shape, offsets, entries };
        each_seed(reference, shape, |slot, seed| {
            let (bucket, entry) = (table.bucket(seed), u64::from(seed.tag) << 32 | u64::from(slot));
            if bucket.len() < BUCKET_LIMIT as usize {
                let place = counts[seed.bucket as usize].fetch_sub(1, Relaxed) - 1;
                bucket[place as usize].store(entry, Relaxed);
            } else {
                let hash = mix(slot.into());
                bucket[hash as usize % bucket.len()].fetch_min(hash >> 56 << 56 | entry, Relaxed);
            }
        });
        Ok(table)
    }

    /// Brings the buckets of `seeds` into the cache. With no branch between them, the misses overlap.
    #[inline(always)]
    pub fn fetch(&self, seeds: impl Iterator<Item = Seed> + Clone) {
        let first = |seed: Seed| self.offsets[seed.bucket as usize];
        black_box(seeds.clone().map(first).fold(0, u32::wrapping_add));
        let entries = seeds.map(|seed| self.entries[first(seed) as usize].load(Relaxed));
        black_box(entries.fold(0, u64::wrapping_add));
    }

    /// The entries that `seed` may be among.
    #[inline(always)]
    pub fn bucket(&self, seed: Seed) -> &[AtomicU64] {
        let bucket = seed.bucket as usize;
        &self.entries[self.offsets[bucket] as usize..self.offsets[bucket + 1] as usize]
    }
}
