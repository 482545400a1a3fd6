//! Reading input files, with their names in every error.

use std::fs::{self, File};
use std::io::{self, BufReader, Cursor, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::Path;

use bytemuck::Pod;
use encoding_rs::{Encoding, UTF_8};
use flate2::bufread::MultiGzDecoder;
use rayon::prelude::*;

use crate::output::ledger;
use crate::{InFile, Result, descriptor, ensure, invalid, zeroed_vec};

// Files are read and written as they lie in memory.
const _: () = assert!(cfg!(target_endian = "little"));

/// Whether the name of `path` ends in `.extension`, in any case.
pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case(extension))
}

/// Opens a file or a pipe; `-` is standard input.
pub fn open(path: &Path) -> Result<File> {
    ledger::protect(path);
    let own = descriptor::named_by(path, libc::STDIN_FILENO).map(descriptor::duplicate);
    own.unwrap_or_else(|| File::open(path)).in_file(path)
}

/// The length of a regular file. Pipes are refused: their length cannot be checked against a header.
pub fn file_len(path: &Path) -> Result<u64> {
    let metadata = fs::metadata(path).in_file(path)?;
    if !metadata.is_file() {
        return Err(invalid!("not a regular file")).in_file(path);
    }
    Ok(metadata.len())
}

/// `count` little-endian values from byte `offset` on. Threads may read one file at the same time.
pub fn read_at<T: Pod>(path: &Path, offset: u64, count: usize) -> Result<Vec<T>> {
    let read = || -> Result<Vec<T>> {
        let mut values = zeroed_vec(count)?;
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start(offset))?;
        file.read_exact(bytemuck::cast_slice_mut(&mut values))?;
        Ok(values)
    };
    read().in_file(path)
}

/// As `read_exact` on a regular file, with each thread reading `piece_bytes` at a time.
pub fn read_on_all_threads(
    file: &mut File,
    buffer: &mut [u8],
    piece_bytes: usize,
) -> io::Result<()> {
    let (start, shared) = (file.stream_position()?, &*file);
    buffer.par_chunks_mut(piece_bytes).enumerate().try_for_each(|(index, piece)| {
        shared.read_exact_at(piece, start + (index * piece_bytes) as u64)
    })?;
    file.seek_relative(buffer.len() as i64)
}

/// The first bytes of a gzip file.
pub const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// The bytes of `source`, with all its members unzipped if it starts as gzip does.
pub fn unzipped(mut source: impl Read + Send + 'static) -> io::Result<Box<dyn Read + Send>> {
    let mut start = Vec::new();
    source.by_ref().take(GZIP_MAGIC.len() as u64).read_to_end(&mut start)?;
    let is_zipped = start == GZIP_MAGIC;
    let whole = Cursor::new(start).chain(source);
    Ok(match is_zipped {
        true => Box::new(MultiGzDecoder::new(BufReader::with_capacity(1 << 17, whole))),
        false => Box::new(whole),
    })
}

/// Opens a file or pipe, unzipping it if its name ends in `.gz`. A binary format needs the name,
/// since its first bytes may be anything.
pub fn open_by_name(path: &Path) -> Result<Box<dyn Read + Send>> {
    let file = BufReader::new(open(path)?);
    if has_extension(path, "gz") { unzipped(file).in_file(path) } else { Ok(Box::new(file)) }
}

/// The text of a file or pipe of at most `max_bytes`.
pub fn read_text(path: &Path, max_bytes: u64) -> Result<String> {
    text_from(open(path)?, max_bytes).in_file(path)
}

/// The same for any reader.
pub fn text_from(reader: impl Read, max_bytes: u64) -> Result<String> {
    decode(reader, max_bytes, UTF_8)
}

/// The same in `encoding`, unless a byte-order mark gives another. Bytes that do not decode become
/// U+FFFD, which [`check_decoded`] refuses where it would matter.
pub(crate) fn decode(
    reader: impl Read,
    max_bytes: u64,
    encoding: &'static Encoding,
) -> Result<String> {
    Ok(encoding.decode(&text_bytes(Vec::new(), reader, max_bytes)?).0.into_owned())
}

/// The first `bytes` and the `rest` of a text file, unless that is too long or evidently no text.
fn text_bytes(mut bytes: Vec<u8>, rest: impl Read, max_bytes: u64) -> Result<Vec<u8>> {
    rest.take(max_bytes + 1 - bytes.len() as u64).read_to_end(&mut bytes)?;
    if let Some(format) = other_format(&bytes) {
        return Err(invalid!("this is not text, but {format}"));
    }
    ensure!(bytes.len() as u64 <= max_bytes, "larger than the limit of {max_bytes} bytes");
    Ok(bytes)
}

/// The same for a whole `file`. All threads read as many whole pieces as its length promises.
pub(crate) fn text_bytes_of(mut file: File, max_bytes: u64) -> Result<Vec<u8>> {
    const PIECE_BYTES: usize = 4 << 20;
    let (len, start) = (file.metadata()?.len(), file.stream_position().unwrap_or(0));
    let ahead = len.saturating_sub(start).min(max_bytes) as usize;
    let mut bytes = zeroed_vec::<u8>(ahead)?;
    bytes.truncate(ahead - ahead % PIECE_BYTES);
    if !bytes.is_empty() {
        read_on_all_threads(&mut file, &mut bytes, PIECE_BYTES)?;
    }
    text_bytes(bytes, file, max_bytes)
}

/// What a file that starts with `bytes` is, and what to do with it, if it is of a well-known binary format.
pub fn other_format(bytes: &[u8]) -> Option<&'static str> {
    const FORMATS: [(&[u8], &str); 14] = [
        (b"PK\x03\x04", "an .xlsx workbook or another zip archive; save it as CSV, or unpack it"),
        (b"\xd0\xcf\x11\xe0", "an .xls workbook or another Office file; save it as CSV"),
        (&GZIP_MAGIC, "gzip data; unpack it with gunzip"),
        (b"\x28\xb5\x2f\xfd", "zstd data; unpack it with unzstd"),
        (b"BZh91AY", "bzip2 data; unpack it with bunzip2"),
        (b"\xfd7zXZ", "xz data; unpack it with unxz"),
        (b"PAR1\x15", "a Parquet table; save it as CSV"),
        (b"\x93NUMPY", "a NumPy array; where one is taken, its name must end in .npy"),
        (b"\x89HDF", "an HDF5 file"),
        (b"%PDF-", "a PDF document"),
        (b"\x89PNG", "a PNG picture"),
        (b"\xff\xd8\xff", "a JPEG picture"),
        (b"BAM\x01", "BAM; convert it with samtools fastq"),
        (b"CRAM\x03", "CRAM; convert it with samtools fastq"),
    ];
    FORMATS.iter().find(|(magic, _)| bytes.starts_with(magic)).map(|(_, format)| *format)
}

/// Refuses a piece of a file in which bytes were lost in decoding: two names could have become one.
pub fn check_decoded(text: &str) -> Result<()> {
    ensure!(
        text.is_ascii() || !text.contains(char::REPLACEMENT_CHARACTER),
        "{} has bytes that do not decode; give the file's encoding, such as --encoding gbk, or save it as UTF-8",
        quoted(text)
    );
    ensure!(
        !text.contains('\0'),
        "{} has zero bytes; if it is UTF-16, give --encoding utf-16le",
        quoted(text)
    );
    Ok(())
}

/// The lines of a text, whichever system ended them, with their numbers from 1.
pub fn numbered_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(text.lines().flat_map(|line| line.split('\r')))
}

/// Those of a table that hold more than a `#` comment, less that.
pub fn data_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let lines = numbered_lines(text).map(|(number, line)| (number, without_comment(line)));
    lines.filter(|(_, line)| !line.is_empty())
}

fn without_comment(line: &str) -> &str {
    let comment = line.find('#').filter(|&at| !is_spreadsheet_error(&line[at..]));
    line[..comment.unwrap_or(line.len())].trim()
}

/// Whether `text` starts with a value like `#N/A`. That is no comment: dropping it would shift or
/// lose data unnoticed.
pub(crate) fn is_spreadsheet_error(text: &str) -> bool {
    const ERRORS: [&str; 7] = ["N/A", "DIV/0!", "VALUE!", "REF!", "NAME?", "NUM!", "NULL!"];
    text.strip_prefix('#').is_some_and(|rest| ERRORS.iter().any(|error| rest.starts_with(error)))
}

/// The start of a word from a file, quoted for a message.
pub fn quoted(word: &str) -> String {
    format!("{:?}", word.chars().take(40).collect::<String>())
}
