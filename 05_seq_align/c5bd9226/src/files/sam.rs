//! Writing SAM.

use common::{Result, ensure};
use wide::u8x16;

use super::push_number;
pub use super::read_group::ReadGroup;
use super::records::Record;
use crate::bases::{are_plain, complement, spelled};
use crate::mapping::{Mapped, Outcome, Placement};
use crate::reference::Reference;

const MAX_NAME_BYTES: usize = 254;

const PAIRED: u16 = 0x1;
const PROPER: u16 = 0x2;
const UNMAPPED: u16 = 0x4;
const MATE_UNMAPPED: u16 = 0x8;
const REVERSE: u16 = 0x10;
const MATE_REVERSE: u16 = 0x20;
const FIRST: u16 = 0x40;

/// Refuses a read's name that would spoil the file.
pub fn check_name(name: &[u8]) -> Result<()> {
    ensure!(
        name.len() <= MAX_NAME_BYTES,
        "its name is longer than SAM's limit of {MAX_NAME_BYTES} bytes"
    );
    ensure!(!name.starts_with(b"@"), "its name starts with @, which SAM keeps for the header");
    Ok(())
}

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

impl Sam<'_> {
    /// The header. It leaves out the command line, so that equal jobs give equal files.
    pub fn header(&self) -> String {
        let contigs = self.reference.contigs().iter();
        let contigs: String = contigs
            .map(|contig| format!("@SQ\tSN:{}\tLN:{}\n", contig.name, contig.length))
            .collect();
        let group = self.group.map_or("", |group| &group.line);
        let (program, version) = (env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"));
        format!(
            "@HD\tVN:1.6\tSO:unsorted\n{contigs}{group}@PG\tID:{program}\tPN:{program}\tVN:{version}\n"
        )
    }

    /// Appends a line for each of the `records` that were `mapped`.
    pub fn write(&self, text: &mut Vec<u8>, records: &[Record], mapped: &Mapped) {
        for (number, (record, outcome)) in records.iter().zip(&mapped.outcomes).enumerate() {
            let own = outcome.placement.as_ref();
            let mate =
                self.is_paired.then(|| mapped.outcomes[number ^ 1].placement.as_ref()).flatten();
            text.extend_from_slice(record.name);
            push_field(text, b"\t", self.flags(number % 2, own, mate));
            // A read without a place borrows its mate's.
            self.push_position(text, own.or(mate), None);
            push_field(text, b"\t", own.map_or(0, |own| own.quality));
            text.push(b'\t');
            push_cigar(text, mapped, own);
            self.push_position(text, mate.or(own).filter(|_| self.is_paired), own.or(mate));
            let length =
                own.zip(mate).map_or(0, |(own, mate)| template_length(own, mate, number % 2));
            push_field(text, b"\t", length);
            push_sequence(text, record, own.is_some_and(|own| own.is_reverse));
            self.push_tags(text, mapped, outcome, mate);
            text.push(b'\n');
        }
    }

    fn flags(&self, side: usize, own: Option<&Placement>, mate: Option<&Placement>) -> u16 {
        let when = |holds: bool, flag: u16| if holds { flag } else { 0 };
        let of_own =
            own.map_or(UNMAPPED, |own| when(own.is_reverse, REVERSE) | when(own.is_proper, PROPER));
        let of_mate = mate.map_or(MATE_UNMAPPED, |mate| when(mate.is_reverse, MATE_REVERSE));
        of_own | when(self.is_paired, PAIRED | FIRST << side | of_mate)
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
            _ => text.extend_from_slice(self.reference.contigs()[placement.contig].name.as_bytes()),
        }
        push_field(text, b"\t", placement.start + 1);
    }

    fn push_tags(
        &self,
        text: &mut Vec<u8>,
        mapped: &Mapped,
        outcome: &Outcome,
        mate: Option<&Placement>,
    ) {
        if let Some(own) = &outcome.placement {
            push_field(text, b"\tNM:i:", own.edits);
            text.extend_from_slice(b"\tMD:Z:");
            let (origin, mut next) = (self.reference.contigs()[own.contig].start, own.start);
            for difference in mapped.differences(own) {
                push_number(text, difference.offset - next);
                text.extend((difference.deleted > 0).then_some(b'^'));
                text.push(difference.letter);
                next = difference.offset + u32::from(difference.deleted.max(1));
                text.extend(
                    (difference.offset + 1..next)
                        .map(|at| self.reference.letter(origin + u64::from(at))),
                );
            }
            push_number(text, own.end - next);
        }
        if mate.is_some() {
            text.extend_from_slice(b"\tMC:Z:");
            push_cigar(text, mapped, mate);
        }
        push_field(text, b"\tAS:i:", outcome.score);
        push_field(text, b"\tXS:i:", outcome.second);
        if let Some(group) = self.group {
            text.extend_from_slice(b"\tRG:Z:");
            text.extend_from_slice(group.id.as_bytes());
        }
    }
}

#[inline(always)]
fn push_field(text: &mut Vec<u8>, before: &[u8], number: impl Into<i64>) {
    text.extend_from_slice(before);
    push_number(text, number);
}

fn push_cigar(text: &mut Vec<u8>, mapped: &Mapped, placement: Option<&Placement>) {
    let Some(placement) = placement else { return text.push(b'*') };
    for run in mapped.cigar(placement) {
        push_number(text, run.length());
        text.push(b"MIDS"[run.operation() as usize]);
    }
}

/// From the first aligned base of a pair to its last, and negative for the right mate.
fn template_length(own: &Placement, mate: &Placement, side: usize) -> i64 {
    let length = i64::from(own.end.max(mate.end)) - i64::from(own.start.min(mate.start));
    let is_left = (own.start, own.is_reverse, side) < (mate.start, mate.is_reverse, 1 - side);
    i64::from(own.contig == mate.contig) * if is_left { length } else { -length }
}

/// Appends `bytes`, perhaps backwards, as `change` makes them 16 at a time. There must be that many.
#[inline(always)]
fn push_changed(
    text: &mut Vec<u8>,
    bytes: &[u8],
    is_reverse: bool,
    mut change: impl FnMut(u8x16) -> u8x16,
) {
    let mut sixteen_at = |offset: usize| {
        let start = if is_reverse { bytes.len() - 16 - offset } else { offset };
        let word: u128 = bytemuck::pod_read_unaligned(&bytes[start..start + 16]);
        change(bytemuck::cast(if is_reverse { word.swap_bytes() } else { word })).to_array()
    };
    let (start, last) = (text.len(), bytes.len() - 16);
    (0..last).step_by(16).for_each(|offset| text.extend_from_slice(&sixteen_at(offset)));
    // The last 16 overlap those before them.
    text.truncate(start + last);
    text.extend_from_slice(&sixteen_at(last));
}

/// Appends `letters` if they are all A, C, G or T, as nearly all reads are, and says so.
fn push_plain(text: &mut Vec<u8>, letters: &[u8], is_reverse: bool) -> bool {
    let (start, mut all_plain) = (text.len(), u8x16::splat(!0));
    push_changed(text, letters, is_reverse, |letters| {
        let upper = letters & u8x16::splat(!0x20);
        all_plain &= are_plain(upper);
        // Of the four, C and G have bit 1 set.
        let is_weak = (upper & u8x16::splat(2)).simd_eq(u8x16::ZERO);
        let flips = u8x16::splat(b'C' ^ b'G') | is_weak & u8x16::splat(b'A' ^ b'T');
        if is_reverse { upper ^ flips } else { upper }
    });
    if !all_plain.all() {
        text.truncate(start);
    }
    all_plain.all()
}

/// SEQ and QUAL, along the forward strand of the reference.
fn push_sequence(text: &mut Vec<u8>, Record { letters, qualities, .. }: &Record, is_reverse: bool) {
    text.push(b'\t');
    let any = letters.iter().map(|&letter| spelled(letter).unwrap_or(b'N'));
    match letters.len() {
        0 => text.push(b'*'),
        16.. if push_plain(text, letters, is_reverse) => {}
        _ if is_reverse => text.extend(any.rev().map(complement)),
        _ => text.extend(any),
    }
    text.push(b'\t');
    match qualities.len() {
        0 => text.push(b'*'),
        _ if !is_reverse => text.extend_from_slice(qualities),
        16.. => push_changed(text, qualities, true, |same| same),
        _ => text.extend(qualities.iter().rev()),
    }
}
