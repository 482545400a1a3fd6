//! Sorted records into BGZF on all threads, and into the index.

use common::Result;
use common::output::OutputFile;
use common::pipeline::overlap;

use super::duplicates::Duplicates;
use super::pile::{Entry, Pile};
use crate::files::bam::{BamRecord, Extent, Indexer, records};
use crate::files::sam::flags::DUPLICATE;
use crate::files::zipper::{MEMBER_BYTES, Zipper};

/// Some dozens of members, so that the last, short one costs little.
const PIECE_RECORDS: usize = 4096;

/// The part of a BAM file after its header.
pub struct SortedWriter<'a> {
    /// Where it goes.
    pub file: &'a mut OutputFile,
    /// How much that has so far.
    pub offset: u64,
    /// What hears of each record.
    pub indexer: &'a mut Indexer,
    /// What hears of their number.
    pub progress: &'a dyn Fn(u64),
}

/// The members that hold `entries`, and the records' extents from the first of those.
fn zip_piece(
    (zipper, bytes): &mut (Zipper, Vec<u8>),
    pile: &Pile,
    entries: &[Entry],
    duplicates: &Duplicates,
) -> (Vec<u8>, Vec<Extent>) {
    bytes.clear();
    for (key, record) in pile.records(entries) {
        let start = bytes.len();
        bytes.extend_from_slice(record.bytes());
        if duplicates.has(key.template()) {
            BamRecord::raise(&mut bytes[start..], DUPLICATE);
        }
    }
    let mut zipped = Vec::with_capacity(bytes.len() / 3);
    let members = zipper.zip(bytes, &mut zipped);
    let virtual_offset = |byte: usize| match byte == bytes.len() {
        true => (zipped.len() as u64) << 16,
        false => (members[byte / MEMBER_BYTES] << 16 | (byte % MEMBER_BYTES)) as u64,
    };
    let extent = |(start, record): (usize, BamRecord)| {
        Extent::of(record, virtual_offset(start)..virtual_offset(start + record.bytes().len()))
    };
    let extents = records(bytes).map(extent).collect();
    (zipped, extents)
}

impl SortedWriter<'_> {
    pub(super) fn write(
        &mut self,
        pile: &Pile,
        entries: &[Entry],
        duplicates: &Duplicates,
    ) -> Result<()> {
        let mut workers: Vec<_> =
            (0..rayon::current_num_threads()).map(|_| Default::default()).collect();
        let pieces: Vec<_> = entries.chunks(PIECE_RECORDS).collect();
        let zip = |worker: &mut _, piece: &&[Entry]| Ok(zip_piece(worker, pile, piece, duplicates));
        overlap(&mut workers, &pieces, zip, |(zipped, extents)| {
            (self.progress)(extents.len() as u64);
            let before = self.offset << 16;
            for mut extent in extents {
                extent.bytes = before + extent.bytes.start..before + extent.bytes.end;
                self.indexer.add(extent);
            }
            self.offset += zipped.len() as u64;
            self.file.write(&zipped)
        })
    }
}
