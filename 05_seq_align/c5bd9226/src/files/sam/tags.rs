//! The optional fields of a record, as text or, if `BINARY`, as BAM has them.

use super::binary::{push_comment, push_integer};
use super::{Lines, Rank, push_field, push_number};
use crate::mapping::{Placement, Role};

#[inline(always)]
fn number_tag<const BINARY: bool>(
    text: &mut Vec<u8>,
    &[first, second]: &[u8; 2],
    value: impl Into<i64>,
) {
    if BINARY {
        text.extend_from_slice(&[first, second]);
        push_integer(text, value.into());
    } else {
        push_field(text, &[b'\t', first, second, b':', b'i', b':'], value);
    }
}

/// A tag whose text `write` appends. If it appends none, there is no tag.
#[inline(always)]
fn text_tag<const BINARY: bool>(
    text: &mut Vec<u8>,
    &[first, second]: &[u8; 2],
    write: impl FnOnce(&mut Vec<u8>),
) {
    let start = text.len();
    if BINARY {
        text.extend_from_slice(&[first, second, b'Z'])
    } else {
        text.extend_from_slice(&[b'\t', first, second, b':', b'Z', b':'])
    }
    let value = text.len();
    write(text);
    if text.len() == value { text.truncate(start) } else { text.extend(BINARY.then_some(0)) }
}

impl Lines<'_> {
    #[inline(always)]
    pub(super) fn push_tags<const BINARY: bool>(
        &self,
        text: &mut Vec<u8>,
        own: Option<&Placement>,
        rank: Rank,
        [score, second]: [i32; 2],
    ) {
        if let Some(own) = own {
            number_tag::<BINARY>(text, b"NM", own.edits);
            text_tag::<BINARY>(text, b"MD", |text| self.push_differences(text, own));
        }
        if let Some(mate) = self.mate {
            text_tag::<BINARY>(text, b"MC", |text| self.push_cigar(text, Some(mate), false));
            if self.style.has_mate_quality {
                number_tag::<BINARY>(text, b"MQ", mate.quality);
            }
        }
        number_tag::<BINARY>(text, b"AS", score);
        if rank != Rank::Alternative {
            number_tag::<BINARY>(text, b"XS", second);
        }
        if let Some(group) = self.sam.group {
            text_tag::<BINARY>(text, b"RG", |text| text.extend_from_slice(group.id.as_bytes()));
        }
        if let (Rank::Part(part), [_, ..]) = (rank, self.others) {
            text_tag::<BINARY>(text, b"SA", |text| self.push_other_parts(text, part));
            text_tag::<BINARY>(text, b"XA", |text| self.push_alternatives(text, part));
        }
        if BINARY && !self.comment.is_empty() {
            push_comment(text, self.comment).expect("comments are checked before they are encoded");
        } else if !self.comment.is_empty() {
            text.push(b'\t');
            text.extend_from_slice(self.comment);
        }
    }

    /// `MD`.
    #[inline(always)]
    fn push_differences(&self, text: &mut Vec<u8>, own: &Placement) {
        let reference = self.sam.reference;
        let (origin, mut next) = (reference.contigs()[own.contig].start, own.start);
        for difference in self.mapped.differences(own) {
            push_number(text, difference.offset - next);
            text.extend((difference.deleted > 0).then_some(b'^'));
            text.push(difference.letter);
            next = difference.offset + u32::from(difference.deleted.max(1));
            text.extend(
                (difference.offset + 1..next).map(|at| reference.letter(origin + u64::from(at))),
            );
        }
        push_number(text, own.end - next);
    }

    /// `SA`: all parts but this one, the primary first.
    fn push_other_parts(&self, text: &mut Vec<u8>, part: u8) {
        let supplementary = self.others.iter().filter(|other| other.role == Role::Supplementary);
        let parts =
            (0..).zip(self.primary.into_iter().chain(supplementary.map(|other| &other.placement)));
        for (_, other) in parts.filter(|&(number, _)| number != part) {
            text.extend_from_slice(self.contig_name(other));
            push_field(text, b",", other.start + 1);
            text.extend_from_slice(if other.is_reverse { b",-," } else { b",+," });
            self.push_cigar(text, Some(other), false);
            push_field(text, b",", other.quality);
            push_field(text, b",", other.edits);
            text.push(b';');
        }
    }

    /// `XA`.
    fn push_alternatives(&self, text: &mut Vec<u8>, part: u8) {
        let is_listed = |role| role == Role::Alternative(part) && !self.style.writes_alternatives;
        for other in
            self.others.iter().filter(|other| is_listed(other.role)).map(|other| &other.placement)
        {
            text.extend_from_slice(self.contig_name(other));
            push_field(text, if other.is_reverse { b",-" } else { b",+" }, other.start + 1);
            text.push(b',');
            self.push_cigar(text, Some(other), false);
            push_field(text, b",", other.edits);
            text.push(b';');
        }
    }
}
