//! Records in memory, left where they were encoded.

use rayon::prelude::*;

use crate::files::bam::BamRecord;
use crate::files::sam::flags::REVERSE;

/// A template, which is a read or a pair, has under 2^10 records.
const RECORD_BITS: u32 = 10;

/// The order of samtools: by contig, position and strand, and then as they came. No two are equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Key {
    place: u64,
    arrival: u64,
}

impl Key {
    /// That of record `number` of a `template`.
    pub fn of(record: BamRecord, template: u64, number: u64) -> Self {
        let position =
            u64::from(record.start().wrapping_add(1)) << 1 | u64::from(record.has(REVERSE));
        Self {
            place: u64::from(record.contig()) << 32 | position,
            arrival: template << RECORD_BITS | number,
        }
    }

    pub fn template(self) -> u64 {
        self.arrival >> RECORD_BITS
    }
}

/// A record's key, and where it lies.
#[derive(Clone, Copy, Debug)]
pub struct Entry {
    pub key: Key,
    batch: u32,
    offset: u32,
}

impl Entry {
    pub fn new(key: Key, offset: usize) -> Self {
        Self { key, batch: 0, offset: offset.try_into().expect("a batch is far smaller") }
    }

    /// The same in a job that had so many `templates` before its batch.
    pub fn after(mut self, templates: u64) -> Self {
        self.key.arrival += templates << RECORD_BITS;
        self
    }
}

#[derive(Default)]
pub struct Pile {
    batches: Vec<Vec<u8>>,
    entries: Vec<Entry>,
    record_bytes: usize,
}

impl Pile {
    pub fn add(&mut self, records: Vec<u8>, entries: impl Iterator<Item = Entry>) {
        let batch = self.batches.len() as u32;
        self.entries.extend(entries.map(|entry| Entry { batch, ..entry }));
        self.record_bytes += records.len();
        self.batches.push(records);
    }

    /// The memory that it fills.
    pub fn bytes(&self) -> usize {
        self.record_bytes + size_of_val(self.entries())
    }

    pub fn sort(&mut self) {
        self.entries.par_sort_unstable_by_key(|entry| entry.key);
    }

    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The records of some `entries`. Their first bytes are fetched together, so the misses overlap.
    pub fn records<'a>(
        &'a self,
        entries: &'a [Entry],
    ) -> impl Iterator<Item = (Key, BamRecord<'a>)> {
        let start = |entry: &Entry| &self.batches[entry.batch as usize][entry.offset as usize..];
        entries.chunks(32).flat_map(move |some| {
            let lines = some.iter().flat_map(|entry| start(entry).iter().step_by(128).take(3));
            std::hint::black_box(lines.fold(0, |all, byte| all ^ byte));
            some.iter().map(move |entry| (entry.key, BamRecord::at(start(entry))))
        })
    }
}
