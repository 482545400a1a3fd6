//! Parsing the lines of a large text on all threads.

use std::fmt::Display;

use common::input::{numbered_lines, quoted};
use common::pipeline::joined;
use common::{Error, Result, invalid};
use rayon::prelude::*;

const PIECE_BYTES: usize = 1 << 18;
const ENDS: [char; 2] = ['\n', '\r'];

/// The lines of `text` that are not blank, trimmed.
pub fn of(text: &str) -> impl Iterator<Item = &str> {
    let mut start = 0;
    let ends = memchr::memchr2_iter(b'\n', b'\r', text.as_bytes()).chain([text.len()]);
    // A leading tab stays, as it marks an empty cell.
    ends.map(move |end| &text[std::mem::replace(&mut start, end + 1)..end])
        .map(|line| line.trim_end().trim_start_matches(' '))
        .filter(|line| !line.is_empty())
}

/// What comes after `line`, which is a part of `text`.
pub fn after<'a>(text: &'a str, line: &str) -> &'a str {
    &text[start_of(text, line) + line.len()..]
}

fn start_of(text: &str, part: &str) -> usize {
    part.as_ptr().addr() - text.as_ptr().addr()
}

/// An error about `line`, which is a part of `text`. Lines are only counted for this.
pub fn blame(text: &str, line: &str, cause: impl Display) -> Error {
    let through_line = &text[..start_of(text, line) + line.len()];
    invalid!("line {}: {cause}", numbered_lines(through_line).count())
}

/// What `parse` makes of each line of `body`, a part of `text`, in order. The first error wins.
pub fn parse_all<'a, T: Send>(
    text: &str,
    mut body: &'a str,
    parse: impl Fn(&'a str) -> Result<Option<T>> + Sync,
) -> Result<Vec<T>> {
    let mut pieces = Vec::new();
    while !body.is_empty() {
        let end = body.bytes().skip(PIECE_BYTES).position(|byte| ENDS.contains(&byte.into()));
        let (piece, rest) = body.split_at(end.map_or(body.len(), |end| PIECE_BYTES + end));
        pieces.push(piece);
        body = rest;
    }
    let parsed = pieces.into_par_iter().map(|piece| {
        let values =
            of(piece).filter_map(|line| parse(line).map_err(|cause| (line, cause)).transpose());
        values.collect::<Result<Vec<T>, _>>()
    });
    let pieces: Result<Vec<_>, _> = parsed.collect::<Vec<_>>().into_iter().collect();
    let pieces = pieces.map_err(|(line, cause)| blame(text, line, cause))?;
    Ok(joined(pieces))
}

/// A whole number.
pub fn whole(word: &str) -> Result<u64> {
    word.parse().map_err(|_| invalid!("expected a whole number, found {}", quoted(word)))
}

/// The node of a file that numbers `count` of them from 1.
pub fn node_from_one(word: &str, count: u64) -> Result<u32> {
    let node = whole(word)?.checked_sub(1).filter(|&node| node < count);
    node.map(|node| node as u32).ok_or_else(|| invalid!("node {word} is not among 1 to {count}"))
}

/// The first `N` words of a line, and how many it has.
pub fn words<const N: usize>(line: &str) -> ([&str; N], usize) {
    let mut all = line.split_ascii_whitespace();
    let first = [(); N].map(|()| all.next().unwrap_or_default());
    (first, first.iter().filter(|word| !word.is_empty()).count() + all.count())
}
