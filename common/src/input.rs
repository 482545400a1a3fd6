//! Reading input files, with their names in every error.

use std::fs::{self, File};
use std::io::{self, BufReader, Cursor, Read, Seek, SeekFrom};
use std::path::Path;

use bytemuck::Pod;
use flate2::bufread::MultiGzDecoder;

use crate::{InFile, Result, ensure, invalid, zeroed_vec};

// Files are read and written as they lie in memory.
const _: () = assert!(cfg!(target_endian = "little"));

/// Whether the name of `path` ends in `.extension`, in any case.
pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case(extension))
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
    let file = BufReader::new(File::open(path).in_file(path)?);
    if has_extension(path, "gz") { unzipped(file).in_file(path) } else { Ok(Box::new(file)) }
}

/// The text of a file or pipe of at most `max_bytes`.
pub fn read_text(path: &Path, max_bytes: u64) -> Result<String> {
    text_from(File::open(path).in_file(path)?, max_bytes).in_file(path)
}

/// The same for any reader.
pub fn text_from(reader: impl Read, max_bytes: u64) -> Result<String> {
    let mut bytes = Vec::new();
    reader.take(max_bytes + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= max_bytes, "larger than the limit of {max_bytes} bytes");
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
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

/// A spreadsheet's error value is no comment: dropping it would shift or lose data unnoticed.
fn without_comment(line: &str) -> &str {
    const ERRORS: [&str; 7] = ["N/A", "DIV/0!", "VALUE!", "REF!", "NAME?", "NUM!", "NULL!"];
    match line.split_once('#') {
        Some((data, rest)) if !ERRORS.iter().any(|error| rest.starts_with(error)) => data.trim(),
        _ => line.trim(),
    }
}

/// The start of a word from a file, quoted for a message.
pub fn quoted(word: &str) -> String {
    format!("{:?}", word.chars().take(40).collect::<String>())
}
