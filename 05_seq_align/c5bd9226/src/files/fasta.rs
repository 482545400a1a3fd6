//! Reading a reference, in parallel. It is FASTA, or FASTQ if it starts with `@`.

use std::fs::File;
use std::io::{Read, Seek};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

use common::input::{GZIP_MAGIC, quoted};
use common::pipeline::spans;
use common::{InFile, Result, ensure, invalid};
use memchr::{memchr_iter, memchr2, memchr2_iter, memchr3_iter};
use rayon::prelude::*;

use super::bgzf::Unzipper;
use super::records::{BYTE_ORDER_MARK, Scanner, first_word, is_comment};
use crate::bases::{Block, first_bits, no_base, set_bits, spelled};
use crate::memory::zeroed_table;
use crate::reference::Reference;

/// The text that one task scans or packs.
const PIECE_BYTES: usize = 1 << 18;

/// A contig's header, and the pieces of text that hold its bases.
struct Entry {
    header: Range<usize>,
    pieces: Vec<Range<usize>>,
}

/// Reads a file or a pipe, plain or gzip. Also gives warnings.
pub fn read(path: &Path) -> Result<(Reference, Vec<String>)> {
    let file = super::open(path)?;
    let read = || {
        // A descriptor may have been read from already.
        let (metadata, offset) = (file.metadata()?, (&file).stream_position().unwrap_or(0));
        let mut start = [0; GZIP_MAGIC.len()];
        if metadata.is_file()
            && file.read_exact_at(&mut start, offset).is_ok()
            && start != GZIP_MAGIC
        {
            return parse(&read_plain(&file, offset..metadata.len())?);
        }
        let mut text = Vec::new();
        Unzipper::new(file)
            .read_to_end(&mut text)
            .map_err(|cause| invalid!("it is damaged or cut short: {cause}"))?;
        parse(&text)
    };
    read().in_file(path)
}

/// Those `bytes` of a regular file, on all threads. A mapping would crash if the file shrank.
fn read_plain(file: &File, bytes: Range<u64>) -> Result<Vec<u8>> {
    let mut text = zeroed_table::<u8>(bytes.end.saturating_sub(bytes.start) as usize)?;
    let pieces = text.par_chunks_mut(PIECE_BYTES).enumerate();
    pieces.try_for_each(|(number, piece)| {
        file.read_exact_at(piece, bytes.start + (number * PIECE_BYTES) as u64)
    })?;
    Ok(text)
}

/// Reads text in memory.
pub fn parse(text: &[u8]) -> Result<(Reference, Vec<String>)> {
    let text = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
    let entries = if text.trim_ascii_start().starts_with(b"@") {
        fastq_entries(text)?
    } else {
        fasta_entries(text)?
    };
    let letters_in = |piece: &Range<usize>| {
        let blanks = text[piece.clone()].iter().map(|byte| u32::from(byte.is_ascii_whitespace()));
        piece.len() - blanks.fold(0, u32::wrapping_add) as usize
    };
    let counts: Vec<Vec<usize>> =
        entries.par_iter().map(|entry| entry.pieces.par_iter().map(letters_in).collect()).collect();

    let (mut contigs, mut pieces, mut warnings) = (Vec::new(), Vec::new(), Vec::new());
    for (Entry { header, pieces: own }, counts) in entries.into_iter().zip(counts) {
        let name =
            name_in(&text[header.clone()]).map_err(|cause| at_line(text, header.start, cause))?;
        match counts.iter().sum::<usize>() {
            0 => warnings.push(format!("contig {} has no bases, and is left out", quoted(&name))),
            length => {
                contigs.push((name, length as u64));
                pieces.push(own.into_iter().zip(counts));
            }
        }
    }
    let mut reference = Reference::blank(contigs)?;
    let mut placed = Vec::new();
    for (contig, pieces) in reference.contigs().iter().zip(pieces) {
        let mut end = contig.start;
        for (piece, count) in pieces.filter(|&(_, count)| count > 0) {
            placed.push((piece, end..end + count as u64));
            end += count as u64;
        }
    }
    pack_all(text, placed, &mut reference)?;
    Ok((reference, warnings))
}

fn at_line(text: &[u8], offset: usize, cause: impl std::fmt::Display) -> common::Error {
    let [feeds, returns] = [b'\n', b'\r'].map(|end| memchr_iter(end, &text[..offset]).count());
    invalid!("line {}: {cause}", feeds.max(returns) + 1)
}

fn name_in(header: &[u8]) -> Result<String> {
    let name = str::from_utf8(first_word(header)).map_err(|_| {
        invalid!("the contig's name is not UTF-8; convert the file, as with iconv -f gbk -t utf-8")
    })?;
    ensure!(!name.is_empty(), "the contig has no name");
    ensure!(!name.starts_with(['*', '=']), "SAM cannot hold a contig named {}", quoted(name));
    Ok(name.into())
}

fn in_pieces(text: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    spans(text.len(), PIECE_BYTES)
        .map(move |piece| text.start + piece.start..text.start + piece.end)
}

fn fastq_entries(text: &[u8]) -> Result<Vec<Entry>> {
    let (mut scanner, mut entries) = (Scanner::new(text, true), Vec::new());
    while let Some(spans) =
        scanner.record().map_err(|cause| invalid!("record {}: {cause}", entries.len() + 1))?
    {
        entries.push(Entry { header: spans.header, pieces: in_pieces(spans.letters).collect() });
    }
    Ok(entries)
}

/// Where the line starts whose first sign is at `marker`, if only blanks or a mark come before it.
fn line_start(text: &[u8], marker: usize) -> Option<usize> {
    let indent =
        text[..marker].iter().rev().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
    let before = &text[..marker - indent];
    let before = before.strip_suffix(BYTE_ORDER_MARK).unwrap_or(before);
    matches!(before.last(), None | Some(b'\n' | b'\r')).then_some(before.len())
}

fn fasta_entries(text: &[u8]) -> Result<Vec<Entry>> {
    let pieces: Vec<_> = in_pieces(0..text.len()).collect();
    let marked_lines = pieces.into_par_iter().flat_map_iter(|piece| {
        let markers = memchr3_iter(b'>', b';', b'#', &text[piece.clone()])
            .map(move |place| piece.start + place);
        markers.filter_map(|marker| Some((line_start(text, marker)?, marker)))
    });
    let (mut entries, mut body_start) = (Vec::<Entry>::new(), 0);
    let last = (text.len(), text.len());
    for (start, marker) in marked_lines.collect::<Vec<_>>().into_iter().chain([last]) {
        match entries.last_mut() {
            Some(entry) => entry.pieces.extend(in_pieces(body_start..start)),
            None => {
                if let Some(first) = (body_start..start).find(|&at| !text[at].is_ascii_whitespace())
                {
                    let found = super::instead_of_header(&text[first..]);
                    return Err(at_line(
                        text,
                        first,
                        format!("expected a FASTA header, with >, but {found}"),
                    ));
                }
            }
        }
        body_start =
            memchr2(b'\n', b'\r', &text[marker..]).map_or(text.len(), |length| marker + length);
        if text.get(marker).is_some_and(|&first| !is_comment(first)) {
            entries.push(Entry { header: marker + 1..body_start, pieces: Vec::new() });
        }
    }
    Ok(entries)
}

/// What a piece leaves to be done in order.
#[derive(Default)]
struct Remainder {
    /// Its bases in a block that the piece before it began.
    head: (usize, Block),
    ambiguous: Vec<(u64, u8)>,
}

/// Packs pieces of text, each into its positions.
fn pack_all(
    text: &[u8],
    pieces: Vec<(Range<usize>, Range<u64>)>,
    reference: &mut Reference,
) -> Result<()> {
    let (mut rest, mut passed, mut tasks) = (&mut reference.blocks[..], 0, Vec::new());
    for (piece, positions) in pieces {
        let [first, end] =
            [positions.start, positions.end].map(|position| position.div_ceil(32) as usize);
        let (own, after) = rest[first - passed..].split_at_mut(end - first);
        tasks.push((piece, positions, own));
        (rest, passed) = (after, end);
    }
    let pack_one = |letters: &mut _, (piece, positions, blocks): (Range<usize>, _, _)| {
        pack(&text[piece.clone()], positions, blocks, letters).map_err(|letter| (piece, letter))
    };
    let remainders: Vec<_> = tasks.into_par_iter().map_init(Vec::new, pack_one).collect();
    for remainder in remainders {
        let Remainder { head: (index, head), ambiguous } =
            remainder.map_err(|(piece, letter)| {
                let place = memchr::memchr(letter, &text[piece.clone()]).unwrap_or(0);
                at_line(text, piece.start + place, no_base(letter))
            })?;
        reference.blocks[index] = reference.blocks[index].merged(head);
        reference.ambiguous.extend(ambiguous);
    }
    Ok(())
}

/// Packs `piece` into the `blocks` that start within its `positions`, or gives a wrong letter.
fn pack(
    piece: &[u8],
    positions: Range<u64>,
    blocks: &mut [Block],
    letters: &mut Vec<u8>,
) -> Result<Remainder, u8> {
    let lead = positions.start as usize % 32;
    letters.clear();
    letters.resize(lead, b'N');
    let mut start = 0;
    for end in memchr2_iter(b'\n', b'\r', piece).chain([piece.len()]) {
        letters.extend_from_slice(&piece[start..end]);
        start = end + 1;
    }
    if letters.len() - lead != (positions.end - positions.start) as usize {
        letters.retain(|letter| !letter.is_ascii_whitespace());
    }

    let mut remainder = Remainder::default();
    remainder.head.0 = (positions.start / 32) as usize;
    let targets = (lead > 0).then_some(&mut remainder.head.1).into_iter().chain(blocks);
    for (block, offset) in targets.zip((0..letters.len()).step_by(32)) {
        *block = Block::pack_from(letters, offset);
        for bit in set_bits(!block.known & first_bits((letters.len() - offset) as u32)) {
            let place = offset + bit as usize;
            match spelled(letters[place]).ok_or(letters[place])? {
                b'N' => {}
                letter => {
                    remainder.ambiguous.push((positions.start + (place - lead) as u64, letter))
                }
            }
        }
    }
    Ok(remainder)
}
