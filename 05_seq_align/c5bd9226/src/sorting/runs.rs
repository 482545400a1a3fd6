//! Sorted runs on disk, and their merging by all threads.
//!
//! A run is short deflated blocks, whose first keys stay in memory. Loading blocks in the order of those
//! keys gives every record below the next block's, so a merge is a series of sorts in memory.

use std::path::Path;

use common::pipeline::overlap;
use common::{Result, invalid};
use libdeflater::Decompressor;
use rayon::prelude::*;

use super::pile::{Entry, Key, Pile};
use super::spill::Spill;
use crate::files::bam::BamRecord;
use crate::files::zipper::Zipper;

const BLOCK_RECORDS: usize = 1024;
/// Larger rounds of a merge are no quicker.
const MAX_ROUND_BYTES: usize = 512 << 20;

struct Block {
    first: Key,
    offset: u64,
    deflated_bytes: usize,
    bytes: usize,
}

pub struct Runs {
    spill: Spill,
    blocks: Vec<Block>,
    count: usize,
}

/// The records of `entries`, each after its key.
fn keyed(pile: &Pile, entries: &[Entry]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for (key, record) in pile.records(entries) {
        bytes.extend_from_slice(bytemuck::bytes_of(&key));
        bytes.extend_from_slice(record.bytes());
    }
    bytes
}

/// The entries of such `bytes`.
fn entries_of(bytes: &[u8]) -> Vec<Entry> {
    let (mut entries, mut next) = (Vec::new(), 0);
    while next < bytes.len() {
        let record = next + size_of::<Key>();
        entries.push(Entry::new(bytemuck::pod_read_unaligned(&bytes[next..record]), record));
        next = record + BamRecord::at(&bytes[record..]).bytes().len();
    }
    entries
}

impl Runs {
    pub fn new(folder: &Path) -> Result<Self> {
        Ok(Self { spill: Spill::new(folder)?, blocks: Vec::new(), count: 0 })
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// Sorts `pile`, and writes it as one more run.
    pub fn add(&mut self, mut pile: Pile) -> Result<()> {
        pile.sort();
        self.count += 1;
        let mut zippers: Vec<_> =
            (0..rayon::current_num_threads()).map(|_| Zipper::default()).collect();
        let deflate = |zipper: &mut Zipper, entries: &&[Entry]| {
            let bytes = keyed(&pile, entries);
            Ok((entries[0].key, bytes.len(), zipper.deflate(&bytes).to_vec()))
        };
        overlap(
            &mut zippers,
            &pile.entries().chunks(BLOCK_RECORDS).collect::<Vec<_>>(),
            deflate,
            |(first, bytes, deflated)| {
                let offset = self.spill.append(&deflated)?;
                self.blocks.push(Block { first, offset, deflated_bytes: deflated.len(), bytes });
                Ok(())
            },
        )
    }

    fn load(&self, block: &Block) -> Result<(Vec<u8>, Vec<Entry>)> {
        let (mut deflated, mut bytes) = (vec![0; block.deflated_bytes], vec![0; block.bytes]);
        self.spill.read(block.offset, &mut deflated)?;
        let inflated = Decompressor::new().deflate_decompress(&deflated, &mut bytes);
        inflated.map_err(|cause| invalid!("a temporary file is damaged: {cause}"))?;
        let entries = entries_of(&bytes);
        Ok((bytes, entries))
    }

    /// Passes all records to `consume` in order, about `memory` bytes at a time.
    pub fn merge(
        mut self,
        memory: usize,
        mut consume: impl FnMut(&Pile, &[Entry]) -> Result<()>,
    ) -> Result<()> {
        self.blocks.sort_unstable_by_key(|block| block.first);
        let (mut rest, mut held_back) = (&self.blocks[..], Vec::new());
        while !rest.is_empty() {
            let totals = rest.iter().scan(0, |total, block| {
                *total += block.bytes;
                Some(*total - block.bytes)
            });
            let count = totals.take_while(|&before| before <= memory.min(MAX_ROUND_BYTES)).count();
            let loaded = rest[..count]
                .par_iter()
                .map(|block| self.load(block))
                .collect::<Result<Vec<_>>>()?;
            rest = &rest[count..];

            let (mut pile, earlier) = (Pile::default(), entries_of(&held_back));
            for (bytes, entries) in loaded.into_iter().chain([(held_back, earlier)]) {
                pile.add(bytes, entries.into_iter());
            }
            pile.sort();
            let ready = pile
                .entries()
                .partition_point(|entry| rest.first().is_none_or(|next| entry.key < next.first));
            consume(&pile, &pile.entries()[..ready])?;
            held_back = keyed(&pile, &pile.entries()[ready..]);
        }
        Ok(())
    }
}
