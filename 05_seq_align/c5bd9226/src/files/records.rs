//! Finding the records in a piece of FASTQ or FASTA text.

use std::ops::Range;

use common::{Result, ensure, invalid};
use memchr::memchr2;

pub(super) const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// Whether a line that starts so is a comment.
pub(super) fn is_comment(first: u8) -> bool {
    matches!(first, b';' | b'#')
}

/// The first word of a header line that has lost its marker.
pub(super) fn first_word(header: &[u8]) -> &[u8] {
    let header = header.trim_ascii_start();
    &header[..header.iter().position(|&byte| byte <= b' ').unwrap_or(header.len())]
}

/// One read as its file has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Record<'a> {
    /// The first word of its header, without a last `/1` or `/2`.
    pub name: &'a [u8],
    /// Its bases.
    pub letters: &'a [u8],
    /// One for each base, or none if it came from FASTA.
    pub qualities: &'a [u8],
}

/// Where the parts of a record are.
#[derive(Clone, Debug)]
pub(super) struct Spans {
    pub header: Range<usize>,
    pub letters: Range<usize>,
    /// `None` for FASTA, whose letters may span lines.
    qualities: Option<Range<usize>>,
}

/// Goes through a text record by record.
pub(super) struct Scanner<'a> {
    text: &'a [u8],
    /// Whether no more text follows.
    is_whole: bool,
    next: usize,
    /// The end of the last record.
    pub done: usize,
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a [u8], is_whole: bool) -> Self {
        Self { text, is_whole, next: 0, done: 0 }
    }

    /// The next line without its end and its last blanks, if all of it is here.
    #[inline]
    fn line(&mut self) -> Option<Range<usize>> {
        let (start, rest) = (self.next, &self.text[self.next..]);
        let (length, ending) = match memchr2(b'\n', b'\r', rest) {
            Some(length) if rest[length] == b'\n' => (length, 1),
            Some(length) if length + 1 < rest.len() => {
                (length, 1 + usize::from(rest[length + 1] == b'\n'))
            }
            // A last \r may be half of a line's end.
            found if self.is_whole && !rest.is_empty() => {
                found.map_or((rest.len(), 0), |length| (length, 1))
            }
            _ => return None,
        };
        self.next += length + ending;
        Some(start..start + rest[..length].trim_ascii_end().len())
    }

    /// The next record, if all of it is here.
    #[inline]
    pub fn record(&mut self) -> Result<Option<Spans>> {
        while let Some(line) = self.line() {
            let text = &self.text[line.clone()];
            let text = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text).trim_ascii_start();
            let header = line.end + 1 - text.len()..line.end;
            let spans = match text.first() {
                Some(b'@') => self.fastq(header)?,
                Some(b'>') => self.fasta(header),
                Some(&first) if !is_comment(first) => {
                    let found = super::instead_of_header(text);
                    return Err(invalid!(
                        "expected a FASTQ or FASTA header, with @ or >, but {found}"
                    ));
                }
                _ => {
                    self.done = self.next;
                    continue;
                }
            };
            self.done = if spans.is_some() { self.next } else { self.done };
            return Ok(spans);
        }
        Ok(None)
    }

    #[inline]
    fn fastq(&mut self, header: Range<usize>) -> Result<Option<Spans>> {
        let (Some(letters), Some(plus)) = (self.line(), self.line()) else {
            ensure!(!self.is_whole, "the file ends in the middle of it");
            return Ok(None);
        };
        ensure!(
            self.text[plus].starts_with(b"+"),
            "its third line does not start with +; a FASTQ record must have four lines"
        );
        let qualities = match self.line() {
            Some(qualities) => qualities,
            None if self.is_whole => self.next..self.next,
            None => return Ok(None),
        };
        let (bases, count) = (letters.len(), qualities.len());
        ensure!(bases == count, "it has {bases} bases but {count} qualities");
        // A fold has no early exit, so it is vectorised.
        let are_printable = self.text[qualities.clone()]
            .iter()
            .fold(true, |all, byte| all & byte.is_ascii_graphic());
        ensure!(are_printable, "its qualities are not all from ! to ~");
        Ok(Some(Spans { header, letters, qualities: Some(qualities) }))
    }

    fn fasta(&mut self, header: Range<usize>) -> Option<Spans> {
        let start = self.next;
        loop {
            let rest = &self.text[self.next..];
            let rest = rest.strip_prefix(BYTE_ORDER_MARK).unwrap_or(rest);
            let is_over = matches!(rest.first(), Some(b'>' | b'@'));
            if is_over || self.line().is_none() {
                let spans = Spans { header, letters: start..self.next, qualities: None };
                return (is_over || self.is_whole).then_some(spans);
            }
        }
    }
}

/// Text, and the whole records in it.
#[derive(Debug, Default)]
pub(super) struct Chunk {
    pub text: Vec<u8>,
    pub records: Vec<Spans>,
}

impl Chunk {
    /// Finds the records, or those before a faulty one. Gives the length of what they take.
    pub fn parse(&mut self, is_whole: bool) -> Result<usize> {
        let mut scanner = Scanner::new(&self.text, is_whole);
        self.records.clear();
        let scanned = std::iter::from_fn(|| scanner.record().transpose())
            .try_for_each(|spans| spans.map(|spans| self.records.push(spans)));
        let done = scanner.done;
        for spans in self.records.iter_mut().filter(|spans| spans.qualities.is_none()) {
            spans.letters.end =
                spans.letters.start + unwrap_lines(&mut self.text[spans.letters.clone()]);
        }
        scanned.map(|()| done)
    }

    #[inline]
    pub fn record(&self, number: usize) -> Record<'_> {
        let Spans { header, letters, qualities } = self.records[number].clone();
        let name = match first_word(&self.text[header]) {
            [name @ .., b'/', b'1' | b'2'] => name,
            name => name,
        };
        Record {
            name: if name.is_empty() { b"*" } else { name },
            letters: &self.text[letters],
            qualities: &self.text[qualities.unwrap_or_default()],
        }
    }

    /// What follows the name in a record's header.
    pub fn comment(&self, number: usize) -> &[u8] {
        let header = self.text[self.records[number].header.clone()].trim_ascii();
        header[first_word(header).len()..].trim_ascii_start()
    }
}

/// Moves the letters of these lines to their start, and counts them.
fn unwrap_lines(lines: &mut [u8]) -> usize {
    let (mut count, mut start) = (0, 0);
    while start < lines.len() {
        let end =
            memchr2(b'\n', b'\r', &lines[start..]).map_or(lines.len(), |length| start + length);
        for place in (start..end).take(if is_comment(lines[start]) { 0 } else { usize::MAX }) {
            lines[count] = lines[place];
            count += usize::from(!lines[place].is_ascii_whitespace());
        }
        start = end + 1;
    }
    count
}
