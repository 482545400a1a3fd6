//! BAM: its header, its records as bytes, its index, and reads that come in it unaligned. The
//! records themselves are encoded beside their text, in [`sam`](super::sam).

mod index;
mod record;
mod unaligned;

pub use index::{Extent, Indexer, bin_of};
pub use record::{BamRecord, records};
pub(super) use unaligned::AsFastq;
pub use unaligned::read_group_lines;

use crate::reference::Reference;

const MAGIC: &[u8; 4] = b"BAM\x01";
/// The letter of each 4-bit code.
pub(super) const LETTERS: &[u8; 16] = b"=ACMGRSVTWYHKDBN";

/// What comes before the records, with SAM's header `text`.
pub fn header(text: &str, reference: &Reference) -> Vec<u8> {
    let number = |value: usize| (value as u32).to_le_bytes();
    let mut bytes =
        [&MAGIC[..], &number(text.len()), text.as_bytes(), &number(reference.contigs().len())]
            .concat();
    for contig in reference.contigs() {
        bytes.extend(
            [
                &number(contig.name.len() + 1)[..],
                contig.name.as_bytes(),
                b"\0",
                &number(contig.length as usize),
            ]
            .concat(),
        );
    }
    bytes
}
