//! The formats: references and reads in, SAM and tables out.

pub mod fasta;
pub mod records;
pub mod sam;
pub mod source;
mod stream;
pub mod tables;

use std::fs::File;
use std::path::Path;

use common::{InFile, Result};

/// Opens a file or a pipe; `-` is standard input.
fn open(path: &Path) -> Result<File> {
    File::open(if path == Path::new("-") { Path::new("/dev/stdin") } else { path }).in_file(path)
}

/// Appends a number in decimal.
#[inline]
fn push_number(text: &mut Vec<u8>, number: impl itoa::Integer) {
    text.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
}
