//! Reads that come as BAM, with mates next to each other.

use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;

use common::input::{open, quoted, unzipped};
use common::{InFile, Result, ensure};

use super::{BamRecord, LETTERS, MAGIC};
use crate::bases::complement;
use crate::files::sam::flags::{FIRST, PAIRED, REVERSE, SECONDARY, SUPPLEMENTARY};
use crate::files::stream::MAX_RECORD_BYTES;

/// The tags that are about a read's molecule, and so hold for any alignment: barcodes and their qualities.
const KEPT_TAGS: [&[u8; 2]; 9] = [b"BC", b"QT", b"RX", b"QX", b"OX", b"BZ", b"MI", b"BX", b"CB"];
/// The text that is made at a time.
const PIECE_BYTES: usize = 128 << 10;

fn number(source: &mut impl Read) -> io::Result<u64> {
    let mut bytes = [0; 4];
    source.read_exact(&mut bytes).map(|()| u32::from_le_bytes(bytes).into())
}

/// Reads all that comes before the records, and gives the header's text.
fn read_header(source: &mut impl Read) -> Result<String> {
    let (mut magic, mut text) = ([0; 4], Vec::new());
    ensure!(
        source.read_exact(&mut magic).is_ok() && magic == *MAGIC,
        "it is not BAM, despite its name"
    );
    let bytes = number(source)?;
    source.take(bytes).read_to_end(&mut text)?;
    for _ in 0..number(source)? {
        let name_bytes = number(source)?;
        io::copy(&mut source.take(name_bytes), &mut io::sink())?;
        number(source)?;
    }
    Ok(String::from_utf8_lossy(&text).into())
}

/// The `@RG` lines of the file at `path`.
pub fn read_group_lines(path: &Path) -> Result<Vec<String>> {
    let mut source = unzipped(open(path)?).in_file(path)?;
    let text = read_header(&mut source).in_file(path)?;
    Ok(text.lines().filter(|line| line.starts_with("@RG\t")).map(String::from).collect())
}

/// The primary records of a BAM, as the text of FASTQ with tags in the comments.
pub struct AsFastq {
    source: BufReader<Box<dyn Read + Send>>,
    keeps_groups: bool,
    text: Cursor<Vec<u8>>,
}

impl AsFastq {
    /// Starts on the unzipped `bytes` of a file.
    pub fn new(bytes: Box<dyn Read + Send>, keeps_groups: bool) -> Result<Self> {
        let mut source = BufReader::with_capacity(PIECE_BYTES, bytes);
        read_header(&mut source)?;
        Ok(Self { source, keeps_groups, text: Cursor::default() })
    }

    /// Reads the next primary record into `bytes`, if there is one.
    fn next_primary<'a>(&mut self, bytes: &'a mut Vec<u8>) -> io::Result<Option<BamRecord<'a>>> {
        let damaged = || io::Error::other("a BAM record is damaged");
        while !self.source.fill_buf()?.is_empty() {
            let length = number(&mut self.source)? as usize;
            if length > MAX_RECORD_BYTES {
                return Err(damaged());
            }
            bytes.resize(4 + length, 0);
            self.source.read_exact(&mut bytes[4..])?;
            if !BamRecord::checked(bytes).ok_or_else(damaged)?.has(SECONDARY | SUPPLEMENTARY) {
                return Ok(BamRecord::checked(bytes));
            }
        }
        Ok(None)
    }

    /// Appends the next read or pair, and says whether there was one.
    fn push_template(&mut self, [own, other]: &mut [Vec<u8>; 2]) -> io::Result<bool> {
        let Some(record) = self.next_primary(own)? else { return Ok(false) };
        if !record.has(PAIRED) {
            return self.push(record).map(|()| true);
        }
        let is_mate =
            |mate: &BamRecord| mate.name() == record.name() && mate.has(FIRST) != record.has(FIRST);
        let mate = self.next_primary(other)?.filter(is_mate).ok_or_else(|| {
            let name = quoted(&String::from_utf8_lossy(record.name()));
            io::Error::other(format!(
                "the mate of {name} is not next to it; group them with samtools collate"
            ))
        })?;
        let pair = if record.has(FIRST) { [record, mate] } else { [mate, record] };
        pair.into_iter().try_for_each(|read| self.push(read)).map(|()| true)
    }

    fn push(&mut self, record: BamRecord) -> io::Result<()> {
        let (text, qualities) = (self.text.get_mut(), record.qualities());
        let has_qualities = qualities.first() != Some(&u8::MAX);
        let start = text.len();
        text.push(if has_qualities { b'@' } else { b'>' });
        text.extend_from_slice(record.name());
        for (tag, value) in record.text_tags() {
            if KEPT_TAGS.contains(&&tag) || self.keeps_groups && tag == *b"RG" {
                [&b"\t"[..], &tag, b":Z:", value]
                    .into_iter()
                    .for_each(|part| text.extend_from_slice(part));
            }
        }
        if memchr::memchr2(b'\n', b'\r', &text[start..]).is_some() {
            return Err(io::Error::other("a name or a tag holds a line's end"));
        }
        text.push(b'\n');

        let first = text.len();
        text.extend(
            record
                .packed_bases()
                .iter()
                .flat_map(|&byte| [byte >> 4, byte & 15].map(|code| LETTERS[usize::from(code)])),
        );
        text.truncate(first + qualities.len());
        if record.has(REVERSE) {
            text[first..].reverse();
            text[first..].iter_mut().for_each(|letter| *letter = complement(*letter));
        }
        if has_qualities {
            text.extend_from_slice(b"\n+\n");
            let first = text.len();
            text.extend(qualities.iter().map(|quality| quality.saturating_add(b'!')));
            if record.has(REVERSE) {
                text[first..].reverse();
            }
        }
        text.push(b'\n');
        Ok(())
    }
}

impl Read for AsFastq {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.text.fill_buf()?.is_empty() {
            self.text.set_position(0);
            self.text.get_mut().clear();
            let mut records = Default::default();
            while self.text.get_ref().len() < PIECE_BYTES && self.push_template(&mut records)? {}
        }
        self.text.read(buffer)
    }
}
