//! The optional fields of a record.

use super::{Lines, Rank, push_field, push_number};
use crate::mapping::{Placement, Role};

impl Lines<'_> {
    #[inline(always)]
    pub(super) fn push_tags(
        &self,
        text: &mut Vec<u8>,
        own: Option<&Placement>,
        rank: Rank,
        [score, second]: [i32; 2],
    ) {
        if let Some(own) = own {
            push_field(text, b"\tNM:i:", own.edits);
            self.push_differences(text, own);
        }
        if let Some(mate) = self.mate {
            text.extend_from_slice(b"\tMC:Z:");
            self.push_cigar(text, Some(mate), false);
            if self.style.has_mate_quality {
                push_field(text, b"\tMQ:i:", mate.quality);
            }
        }
        push_field(text, b"\tAS:i:", score);
        if rank != Rank::Alternative {
            push_field(text, b"\tXS:i:", second);
        }
        if let Some(group) = self.sam.group {
            text.extend_from_slice(b"\tRG:Z:");
            text.extend_from_slice(group.id.as_bytes());
        }
        if let (Rank::Part(part), [_, ..]) = (rank, self.others) {
            self.push_other_parts(text, part);
            self.push_alternatives(text, part);
        }
        if !self.comment.is_empty() {
            text.push(b'\t');
            text.extend_from_slice(self.comment);
        }
    }

    /// `MD`.
    #[inline(always)]
    fn push_differences(&self, text: &mut Vec<u8>, own: &Placement) {
        let reference = self.sam.reference;
        text.extend_from_slice(b"\tMD:Z:");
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
        let mut start: &[u8] = b"\tSA:Z:";
        for (_, other) in parts.filter(|&(number, _)| number != part) {
            text.extend_from_slice(std::mem::take(&mut start));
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
        let mut start: &[u8] = b"\tXA:Z:";
        for other in
            self.others.iter().filter(|other| is_listed(other.role)).map(|other| &other.placement)
        {
            text.extend_from_slice(std::mem::take(&mut start));
            text.extend_from_slice(self.contig_name(other));
            push_field(text, if other.is_reverse { b",-" } else { b",+" }, other.start + 1);
            text.push(b',');
            self.push_cigar(text, Some(other), false);
            push_field(text, b",", other.edits);
            text.push(b';');
        }
    }
}
