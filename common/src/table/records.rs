//! Cutting a text into records: its lines, joined where a quoted cell spans several.

use memchr::{memchr, memchr_iter, memchr2, memchr3};
use rayon::prelude::*;

use crate::input::is_spreadsheet_error;

/// The longest record. It also bounds the search for a closing quote.
pub const MAX_RECORD_BYTES: usize = 1 << 20;
/// About so much text goes to a thread at a time.
const PIECE_BYTES: usize = 1 << 18;
/// What may stand between cells.
const SEPARATORS: [char; 7] = [',', ';', '\t', '|', ' ', '，', '；'];

/// A row, a title or a comment.
#[derive(Clone, Copy, Debug)]
pub struct Record<'a> {
    /// The line on which it starts, from 1.
    pub line: usize,
    pub text: &'a str,
}

/// The records of a text that hold more than separators.
#[derive(Clone, Copy, Debug)]
pub struct Records<'a> {
    pub rest: &'a str,
    line: usize,
}

impl<'a> Records<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { rest: text, line: 1 }
    }

    /// Those that start after `line`.
    pub fn after(mut self, line: usize) -> Self {
        while self.line <= line && self.cut().is_some() {}
        self
    }

    /// The same records, in runs that threads can read at the same time.
    pub fn pieces(mut self) -> Vec<Self> {
        if !has_byte(self.rest, b'"') {
            return self.pieces_without_quotes();
        }
        let mut pieces = Vec::new();
        while !self.rest.is_empty() {
            let start = self;
            match first_piece(self.rest) {
                Some((piece, rest)) if !piece.contains('"') => {
                    self = Self { rest, line: self.line + line_ends(piece) };
                }
                _ => {
                    while start.rest.len() - self.rest.len() < PIECE_BYTES && self.cut().is_some() {
                    }
                }
            }
            pieces.push(Self { rest: &start.rest[..start.rest.len() - self.rest.len()], ..start });
        }
        pieces
    }

    /// Every line end is then the end of a record, so all threads can count the lines.
    fn pieces_without_quotes(mut self) -> Vec<Self> {
        let mut texts = Vec::new();
        while !self.rest.is_empty() {
            let (piece, rest) = first_piece(self.rest).unwrap_or((self.rest, ""));
            texts.push(piece);
            self.rest = rest;
        }
        let counts: Vec<_> = texts.par_iter().map(|text| line_ends(text)).collect();
        let starts = counts
            .iter()
            .scan(self.line, |line, count| Some(std::mem::replace(line, *line + count)));
        texts.into_iter().zip(starts).map(|(rest, line)| Self { rest, line }).collect()
    }

    /// The next record, blank or not.
    fn cut(&mut self) -> Option<Record<'a>> {
        // Files that were joined have a byte-order mark at each seam.
        let rest = Some(self.rest).filter(|rest| !rest.is_empty())?.trim_start_matches('\u{feff}');
        let (mut end, line) = (0, self.line);
        loop {
            end = memchr3(b'\n', b'\r', b'"', &rest.as_bytes()[end..])
                .map_or(rest.len(), |at| end + at);
            if !rest[end..].starts_with('"') {
                break;
            }
            let starts_cell = end == 0 || rest[..end].ends_with(SEPARATORS);
            let cell = starts_cell.then(|| quoted_cell(&rest[end..])).flatten();
            let breaks = cell.map_or(0, line_ends);
            if breaks > 0 && has_comment(&rest[..end]) || end > MAX_RECORD_BYTES {
                end = memchr2(b'\n', b'\r', &rest.as_bytes()[end..])
                    .map_or(rest.len(), |at| end + at);
                break;
            }
            (end, self.line) = (end + cell.map_or(1, str::len), self.line + breaks);
        }
        let (text, rest) = rest.split_at(end);
        self.rest = rest.strip_prefix("\r\n").or(rest.get(1..)).unwrap_or_default();
        self.line += 1;
        Some(Record { line, text })
    }
}

impl<'a> Iterator for Records<'a> {
    type Item = Record<'a>;

    fn next(&mut self) -> Option<Record<'a>> {
        let is_filler = |c: char| c.is_whitespace() || c == '"' || SEPARATORS.contains(&c);
        std::iter::from_fn(|| self.cut()).find(|record| !record.text.chars().all(is_filler))
    }
}

/// Whether `text` has that byte anywhere.
pub fn has_byte(text: &str, byte: u8) -> bool {
    text.as_bytes().par_chunks(PIECE_BYTES).any(|piece| memchr(byte, piece).is_some())
}

/// `text`, cut after the first line feed past the size of a piece.
fn first_piece(text: &str) -> Option<(&str, &str)> {
    let end = memchr(b'\n', text.as_bytes().get(PIECE_BYTES..)?)?;
    Some(text.split_at(PIECE_BYTES + end + 1))
}

/// The quoted cell that `text` starts with, if a quote closes it where a cell can end.
pub fn quoted_cell(text: &str) -> Option<&str> {
    let near = &text.as_bytes()[..text.len().min(MAX_RECORD_BYTES)];
    let mut quotes = memchr_iter(b'"', near).skip(1);
    let mut last = quotes.next()?;
    while near.get(last + 1) == Some(&b'"') {
        last = quotes.nth(1)?;
    }
    let (cell, rest) = text.split_at(last + 1);
    let ends_cell = |c: char| c.is_whitespace() || c == '#' || SEPARATORS.contains(&c);
    rest.chars().next().is_none_or(ends_cell).then_some(cell)
}

/// Whether a comment has begun in this start of a record, so that its quotes mean nothing.
fn has_comment(start: &str) -> bool {
    let is_all_comment = start.trim_start().starts_with(['#', '%']) && !is_spreadsheet_error(start);
    is_all_comment || start.split('"').step_by(2).any(|unquoted| unquoted.contains(" # "))
}

fn line_ends(text: &str) -> usize {
    let bytes = text.as_bytes();
    let lone_returns = memchr_iter(b'\r', bytes).filter(|at| bytes.get(at + 1) != Some(&b'\n'));
    memchr_iter(b'\n', bytes).count() + lone_returns.count()
}
