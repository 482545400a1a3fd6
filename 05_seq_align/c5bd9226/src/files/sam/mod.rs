//! Writing SAM, and the same records as BAM.

mod binary;
pub(crate) mod flags;
mod header;
mod names;
mod sequence;
mod tags;

pub use binary::is_binary_comment;
use flags::{
    FIRST, MATE_REVERSE, MATE_UNMAPPED, PAIRED, PROPER, REVERSE, SECONDARY, SUPPLEMENTARY, UNMAPPED,
};
pub use header::{check_contig_lines, header_lines};
pub use names::{are_tags, check_name, is_contig_name, is_read_name};
use sequence::push_sequence;

use super::push_number;
pub use super::read_group::ReadGroup;
use super::records::Record;
use crate::mapping::{Mapped, Operation, Other, Placement, Role};
use crate::reference::Reference;

/// In the place of a mate, for a read among pairs that has none.
pub const NO_MATE: Record = Record { name: b"", letters: b"", qualities: b"" };

/// Formats the header and the records of one file.
#[derive(Clone, Copy, Debug)]
pub struct Sam<'a> {
    /// What the reads were placed on.
    pub reference: &'a Reference,
    /// The group of all reads.
    pub group: Option<&'a ReadGroup>,
    /// Whether each read is followed by its mate.
    pub is_paired: bool,
}

/// What bwa mem's flags change in a file.
#[derive(Clone, Debug, Default)]
pub struct Style {
    /// Lines for the header, from [`header_lines`].
    pub header_lines: Vec<String>,
    /// For `@PG`.
    pub command_line: Option<String>,
    /// Whether the records are sorted by their places.
    pub is_sorted: bool,
    /// Whether records have `MQ`.
    pub has_mate_quality: bool,
    /// Whether a read's other records keep its clipped bases.
    pub clips_softly: bool,
    /// Whether the other parts of a split read are flagged as secondary.
    pub marks_parts_secondary: bool,
    /// Whether near-equal places are records, and not entries of `XA`.
    pub writes_alternatives: bool,
    /// Whether a read's comment follows the tags.
    pub copies_comments: bool,
}

/// A read, and what all its records have in common.
struct Lines<'a> {
    sam: &'a Sam<'a>,
    style: &'a Style,
    mapped: &'a Mapped,
    record: &'a Record<'a>,
    comment: &'a [u8],
    primary: Option<&'a Placement>,
    others: &'a [Other],
    /// Which of a pair it is, if it has a mate.
    side: Option<usize>,
    mate: Option<&'a Placement>,
}

/// The fields that every record has, but for the name.
struct Fields<'a> {
    flags: u16,
    /// Its alignment, the one whose position it takes, and that of its mate.
    own: Option<&'a Placement>,
    place: Option<&'a Placement>,
    mate_place: Option<&'a Placement>,
    is_hard: bool,
    template_length: i64,
    /// As they were read.
    letters: &'a [u8],
    qualities: &'a [u8],
}

/// Which of a read's records one is.
#[derive(Clone, Copy, PartialEq)]
enum Rank {
    /// Of the primary part (0), or of the nth supplementary one.
    Part(u8),
    Alternative,
}

impl Sam<'_> {
    /// Appends the lines of the `records` that were `mapped`.
    pub fn write(&self, text: &mut Vec<u8>, records: &[Record], mapped: &Mapped) {
        self.write_in::<false>(&Style::default(), text, (records, &[]), mapped);
    }

    /// The same in that `style`, with the records' comments if it copies them, and as BAM if `BINARY`.
    pub fn write_in<const BINARY: bool>(
        &self,
        style: &Style,
        text: &mut Vec<u8>,
        (records, comments): (&[Record], &[&[u8]]),
        mapped: &Mapped,
    ) {
        let is_read = |number: usize| !records[number].name.is_empty();
        for (number, outcome) in
            mapped.outcomes.iter().enumerate().filter(|&(number, _)| is_read(number))
        {
            let side = (self.is_paired && is_read(number ^ 1)).then_some(number % 2);
            let lines = Lines {
                sam: self,
                style,
                mapped,
                record: &records[number],
                comment: comments.get(number).unwrap_or(&&[][..]),
                primary: outcome.placement.as_ref(),
                others: mapped.others(number),
                side,
                mate: side.and_then(|_| mapped.outcomes[number ^ 1].placement.as_ref()),
            };
            lines.push::<BINARY>(
                text,
                lines.primary,
                Rank::Part(0),
                [outcome.score, outcome.second],
            );
            for (part, Other { role, score, second, placement }) in (1..).zip(lines.others) {
                let rank =
                    if *role == Role::Supplementary { Rank::Part(part) } else { Rank::Alternative };
                if rank != Rank::Alternative || style.writes_alternatives {
                    lines.push::<BINARY>(text, Some(placement), rank, [*score, *second]);
                }
            }
        }
    }
}

impl Lines<'_> {
    #[inline(always)]
    fn push<const BINARY: bool>(
        &self,
        text: &mut Vec<u8>,
        own: Option<&Placement>,
        rank: Rank,
        scores: [i32; 2],
    ) {
        let (start, fields) = (text.len(), self.fields(own, rank));
        if BINARY {
            self.push_binary(text, &fields)
        } else {
            self.push_text(text, &fields)
        }
        self.push_tags::<BINARY>(text, own, rank, scores);
        if BINARY {
            let length = (text.len() - start - 4) as u32;
            text[start..start + 4].copy_from_slice(&length.to_le_bytes());
        } else {
            text.push(b'\n');
        }
    }

    #[inline(always)]
    fn fields<'a>(&'a self, own: Option<&'a Placement>, rank: Rank) -> Fields<'a> {
        let (mate, is_hard) = (self.mate, rank != Rank::Part(0) && !self.style.clips_softly);
        let Record { mut letters, mut qualities, .. } = *self.record;
        if rank == Rank::Alternative {
            (letters, qualities) = (b"", b"");
        } else if let Some(own) = own.filter(|_| is_hard) {
            let runs = self.mapped.cigar(own);
            let first = runs[if own.is_reverse { runs.len() - 1 } else { 0 }];
            let start =
                if first.operation() == Operation::Clip { first.length() as usize } else { 0 };
            let kept = start..start + own.aligned as usize;
            (letters, qualities) =
                (&letters[kept.clone()], qualities.get(kept).unwrap_or_default());
        }
        Fields {
            flags: self.flags(own, rank),
            own,
            // A read without a place borrows its mate's.
            place: own.or(mate),
            mate_place: self.side.and(mate.or(self.primary)),
            is_hard,
            template_length: own
                .zip(mate)
                .zip(self.side)
                .map_or(0, |((own, mate), side)| template_length(own, mate, side)),
            letters,
            qualities,
        }
    }

    #[inline(always)]
    fn push_text(&self, text: &mut Vec<u8>, fields: &Fields) {
        let own = fields.own;
        text.extend_from_slice(self.record.name);
        push_field(text, b"\t", fields.flags);
        self.push_position(text, fields.place, None);
        push_field(text, b"\t", own.map_or(0, |own| own.quality));
        text.push(b'\t');
        self.push_cigar(text, own, fields.is_hard);
        self.push_position(text, fields.mate_place, fields.place);
        push_field(text, b"\t", fields.template_length);
        push_sequence(
            text,
            fields.letters,
            fields.qualities,
            own.is_some_and(|own| own.is_reverse),
        );
    }

    #[inline(always)]
    fn flags(&self, own: Option<&Placement>, rank: Rank) -> u16 {
        let when = |holds: bool, flag: u16| if holds { flag } else { 0 };
        let of_own = own.map_or(UNMAPPED, |own| when(own.is_reverse, REVERSE));
        let of_mate = self.mate.map_or(MATE_UNMAPPED, |mate| when(mate.is_reverse, MATE_REVERSE));
        let proper = when(self.primary.is_some_and(|primary| primary.is_proper), PROPER);
        let of_rank = match rank {
            Rank::Part(0) => 0,
            Rank::Part(_) if !self.style.marks_parts_secondary => SUPPLEMENTARY,
            _ => SECONDARY,
        };
        of_own | of_rank | self.side.map_or(0, |side| PAIRED | FIRST << side | of_mate | proper)
    }

    fn contig_name(&self, placement: &Placement) -> &[u8] {
        self.sam.reference.contigs()[placement.contig].name.as_bytes()
    }

    /// The contig and position of `placement`, with `=` for the contig of `beside`.
    fn push_position(
        &self,
        text: &mut Vec<u8>,
        placement: Option<&Placement>,
        beside: Option<&Placement>,
    ) {
        let Some(placement) = placement else { return text.extend_from_slice(b"\t*\t0") };
        text.push(b'\t');
        match beside {
            Some(beside) if beside.contig == placement.contig => text.push(b'='),
            _ => text.extend_from_slice(self.contig_name(placement)),
        }
        push_field(text, b"\t", placement.start + 1);
    }

    #[inline(always)]
    fn push_cigar(&self, text: &mut Vec<u8>, placement: Option<&Placement>, is_hard: bool) {
        let Some(placement) = placement else { return text.push(b'*') };
        for run in self.mapped.cigar(placement) {
            push_number(text, run.length());
            text.push(if is_hard { b"MIDH" } else { b"MIDS" }[run.operation() as usize]);
        }
    }
}

#[inline(always)]
fn push_field(text: &mut Vec<u8>, before: &[u8], number: impl Into<i64>) {
    text.extend_from_slice(before);
    push_number(text, number);
}

/// From the first aligned base of a pair to its last, and negative for the right mate.
fn template_length(own: &Placement, mate: &Placement, side: usize) -> i64 {
    let length = i64::from(own.end.max(mate.end)) - i64::from(own.start.min(mate.start));
    let is_left = (own.start, own.is_reverse, side) < (mate.start, mate.is_reverse, 1 - side);
    i64::from(own.contig == mate.contig) * if is_left { length } else { -length }
}
