//! The course's result lines, the extended table and the summary.

use std::borrow::Cow;
use std::io::Write;
use std::ops::AddAssign;

use common::report::as_cell;

use super::push_number;
use super::records::Record;
use crate::mapping::{Mapped, Outcome, Placement};
use crate::reference::Reference;

/// The first line of the extended table.
pub const EXTENDED_HEADER: &str =
    "read\tclass\tcontig\tstart\tend\tstrand\tscore\tsecond\tidentity\tcoverage\tmapq\n";

/// How much a read has in common with the reference.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// Nearly all of it.
    HighlySimilar,
    /// Enough to be placed.
    Placed,
    /// Too little.
    Unknown,
}

impl Class {
    /// Their names, in their order.
    pub const NAMES: [&str; 3] = ["highly_similar", "placed", "unknown"];
}

/// What a highly similar read must reach.
#[derive(Clone, Copy, Debug)]
pub struct Similarity {
    /// Matches over the columns of its alignment.
    pub identity: f64,
    /// Aligned bases over all its bases.
    pub coverage: f64,
}

/// The part of a read that is not clipped.
fn coverage(record: &Record, placement: &Placement) -> f64 {
    f64::from(placement.aligned) / record.letters.len() as f64
}

impl Similarity {
    /// The class of a read.
    pub fn class(self, record: &Record, outcome: &Outcome) -> Class {
        outcome.placement.as_ref().map_or(Class::Unknown, |placement| {
            let is_similar = placement.identity() >= self.identity
                && coverage(record, placement) >= self.coverage;
            if is_similar { Class::HighlySimilar } else { Class::Placed }
        })
    }
}

/// Appends `read contig start` or `read unknown_origin` for each of the `records`.
pub fn write_results(
    text: &mut Vec<u8>,
    reference: &Reference,
    records: &[Record],
    mapped: &Mapped,
) {
    for (record, outcome) in records.iter().zip(&mapped.outcomes) {
        text.extend_from_slice(record.name);
        text.push(b' ');
        if let Some(placement) = &outcome.placement {
            text.extend_from_slice(reference.contigs()[placement.contig].name.as_bytes());
            text.push(b' ');
            push_number(text, placement.start);
        } else {
            text.extend_from_slice(b"unknown_origin");
        }
        text.push(b'\n');
    }
}

/// A name as one cell that stays text in a spreadsheet.
pub(crate) fn cell(name: &[u8]) -> Cow<'_, str> {
    as_cell(String::from_utf8_lossy(name), &['\t'])
}

/// Appends a row of the extended table for each of the `records`.
pub fn write_extended(
    text: &mut Vec<u8>,
    (reference, similarity): (&Reference, Similarity),
    records: &[Record],
    mapped: &Mapped,
) {
    for (record, outcome) in
        records.iter().zip(&mapped.outcomes).filter(|(record, _)| !record.name.is_empty())
    {
        let (name, class) =
            (cell(record.name), Class::NAMES[similarity.class(record, outcome) as usize]);
        let Outcome { score, second, placement } = outcome;
        let written = match placement {
            None => writeln!(text, "{name}\t{class}\t*\t*\t*\t*\t{score}\t{second}\t*\t*\t0"),
            Some(own) => writeln!(
                text,
                "{name}\t{class}\t{}\t{}\t{}\t{}\t{score}\t{second}\t{:.4}\t{:.4}\t{}",
                cell(reference.contigs()[own.contig].name.as_bytes()),
                own.start,
                own.end,
                if own.is_reverse { '-' } else { '+' },
                own.identity(),
                coverage(record, own),
                own.quality,
            ),
        };
        written.expect("a vector takes all bytes");
    }
}

/// The number of reads on each contig and of each class.
#[derive(Clone, Debug)]
pub struct Summary {
    /// The highly similar reads of each contig, and the other placed ones.
    contigs: Vec<[u64; 2]>,
    unknown: u64,
}

impl Summary {
    /// No reads yet.
    pub fn new(reference: &Reference) -> Self {
        Self { contigs: vec![[0; 2]; reference.contigs().len()], unknown: 0 }
    }

    /// Counts a batch.
    pub fn count(&mut self, similarity: Similarity, records: &[Record], mapped: &Mapped) {
        for (record, outcome) in records.iter().zip(&mapped.outcomes) {
            match &outcome.placement {
                Some(own) => {
                    self.contigs[own.contig][similarity.class(record, outcome) as usize] += 1
                }
                // One without a name only stands for a missing mate.
                None => self.unknown += u64::from(!record.name.is_empty()),
            }
        }
    }

    /// The reads of each class.
    pub fn classes(&self) -> [u64; 3] {
        let of_class = |class: usize| self.contigs.iter().map(|counts| counts[class]).sum();
        [of_class(0), of_class(1), self.unknown]
    }

    /// A table with a row for each contig, and a last one for the reads of unknown origin.
    pub fn table(&self, reference: &Reference) -> String {
        let rows =
            reference.contigs().iter().zip(&self.contigs).map(|(contig, [similar, placed])| {
                let (name, length) = (cell(contig.name.as_bytes()), contig.length);
                format!("{name}\t{length}\t{}\t{similar}\n", similar + placed)
            });
        let rows: String = rows.collect();
        format!(
            "contig\tlength\treads\thighly_similar\n{rows}unknown_origin\t0\t{}\t0\n",
            self.unknown
        )
    }
}

impl AddAssign for Summary {
    fn add_assign(&mut self, other: Self) {
        let all = self.contigs.as_flattened_mut().iter_mut().zip(other.contigs.as_flattened());
        all.for_each(|(own, other)| *own += other);
        self.unknown += other.unknown;
    }
}
