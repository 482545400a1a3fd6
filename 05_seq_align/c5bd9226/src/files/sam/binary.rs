//! The fields of a record as BAM has them.

use std::str::{FromStr, from_utf8};

use super::sequence::push_sequence;
use super::{Fields, Lines};
use crate::files::bam::{LETTERS, bin_of};
use crate::mapping::Placement;

/// The bin of a record with no position.
const NO_BIN: u16 = 4680;

/// The 4-bit code of each letter.
static CODES: [u8; 256] = {
    let (mut codes, mut code) = ([15; 256], 0);
    while code < LETTERS.len() {
        codes[LETTERS[code] as usize] = code as u8;
        code += 1;
    }
    codes
};

impl Lines<'_> {
    /// All before the tags, with room for the record's length.
    #[inline(always)]
    pub(super) fn push_binary(&self, bytes: &mut Vec<u8>, fields: &Fields) {
        let (name, count) = (self.record.name, fields.letters.len());
        let runs = fields.own.map_or(&[][..], |own| self.mapped.cigar(own));
        let position = |place: Option<&Placement>| {
            place.map_or([u32::MAX; 2], |own| [own.contig as u32, own.start])
        };
        let ([contig, start], [mate_contig, mate_start]) =
            (position(fields.place), position(fields.mate_place));
        let bin = fields
            .place
            .map_or(NO_BIN, |_| bin_of(start..fields.own.map_or(start + 1, |own| own.end)));
        let quality = fields.own.map_or(0, |own| own.quality);
        let words = [
            0,
            contig,
            start,
            u32::from(bin) << 16 | u32::from(quality) << 8 | (name.len() as u32 + 1),
            u32::from(fields.flags) << 16 | runs.len() as u32,
            count as u32,
            mate_contig,
            mate_start,
            fields.template_length as u32,
        ];
        bytes.extend_from_slice(words.map(u32::to_le_bytes).as_flattened());
        bytes.extend_from_slice(name);
        bytes.push(0);
        for run in runs {
            let operation = [0, 1, 2, 4 + u32::from(fields.is_hard)][run.operation() as usize];
            bytes.extend_from_slice(&(run.length() << 4 | operation).to_le_bytes());
        }
        if count > 0 {
            push_bases(bytes, fields);
        }
    }
}

/// Makes room, lets the text's code turn and spell the bases after it, and packs them from there.
#[inline(always)]
fn push_bases(bytes: &mut Vec<u8>, Fields { letters, qualities, own, .. }: &Fields) {
    let (start, count) = (bytes.len(), letters.len());
    let end = start + count.div_ceil(2) + count;
    bytes.resize(end, u8::MAX);
    push_sequence(bytes, letters, qualities, own.is_some_and(|own| own.is_reverse));
    let (encoded, text) = bytes[start..].split_at_mut(end - start);
    let (packed, scores) = encoded.split_at_mut(count.div_ceil(2));
    let code = |letter: u8| CODES[usize::from(letter)];
    let (pairs, odd) = text[1..=count].as_chunks();
    packed
        .iter_mut()
        .zip(pairs)
        .for_each(|(byte, &[first, second])| *byte = code(first) << 4 | code(second));
    odd.iter().for_each(|&last| packed[count / 2] = code(last) << 4);
    scores
        .iter_mut()
        .zip(&text[count + 2..][..qualities.len()])
        .for_each(|(score, letter)| *score = letter - b'!');
    bytes.truncate(end);
}

/// A tag's type and value, in the fewest bytes.
#[inline(always)]
pub(super) fn push_integer(bytes: &mut Vec<u8>, value: i64) {
    let (kind, width) = match value {
        0..=0xff => (b'C', 1),
        0x100..=0xffff => (b'S', 2),
        ..0 => (b'i', 4),
        _ => (b'I', 4),
    };
    bytes.push(kind);
    bytes.extend_from_slice(&value.to_le_bytes()[..width]);
}

fn parsed<T: FromStr>(text: &[u8]) -> Option<T> {
    from_utf8(text).ok()?.parse().ok()
}

/// Appends the tags that `comment` spells, if it is nothing else.
pub(super) fn push_comment(bytes: &mut Vec<u8>, comment: &[u8]) -> Option<()> {
    for field in comment.split(|&byte| byte == b'\t') {
        let &[first, second, b':', kind, b':', ref value @ ..] = field else { return None };
        bytes.extend([first, second]);
        match (kind, value) {
            (b'A', &[letter]) => bytes.extend([kind, letter]),
            (b'i', _) => push_integer(
                bytes,
                parsed(value)
                    .filter(|number| (i32::MIN.into()..=u32::MAX.into()).contains(number))?,
            ),
            (b'f', _) => bytes.extend([&[kind][..], &parsed::<f32>(value)?.to_le_bytes()].concat()),
            (b'Z' | b'H', _) if !value.contains(&0) => {
                bytes.extend([&[kind], value, b"\0"].concat())
            }
            (b'B', [of, list @ ..]) => push_array(bytes, *of, list)?,
            _ => return None,
        }
    }
    Some(())
}

/// `list` has a comma before each value.
fn push_array(bytes: &mut Vec<u8>, kind: u8, list: &[u8]) -> Option<()> {
    let values = list.split(|&byte| byte == b',').skip(1);
    bytes.extend([b'B', kind]);
    bytes.extend((values.clone().count() as u32).to_le_bytes());
    for value in values {
        match kind {
            b'c' => bytes.extend(parsed::<i8>(value)?.to_le_bytes()),
            b'C' => bytes.push(parsed(value)?),
            b's' => bytes.extend(parsed::<i16>(value)?.to_le_bytes()),
            b'S' => bytes.extend(parsed::<u16>(value)?.to_le_bytes()),
            b'i' => bytes.extend(parsed::<i32>(value)?.to_le_bytes()),
            b'I' => bytes.extend(parsed::<u32>(value)?.to_le_bytes()),
            b'f' => bytes.extend(parsed::<f32>(value)?.to_le_bytes()),
            _ => return None,
        }
    }
    (b"cCsSiIf".contains(&kind) && list.first().is_none_or(|&first| first == b',')).then_some(())
}

/// Whether BAM can hold a read's `comment`.
pub fn is_binary_comment(comment: &[u8]) -> bool {
    comment.is_empty()
        || super::are_tags(comment) && push_comment(&mut Vec::new(), comment).is_some()
}
