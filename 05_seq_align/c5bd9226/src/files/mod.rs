//! The formats: references and reads in, SAM and tables out.

mod bgzf;
pub mod fasta;
mod read_group;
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

/// Appends a number in decimal. Most have three digits at most, and need no call.
#[inline(always)]
fn push_number(text: &mut Vec<u8>, number: impl Into<i64>) {
    let number = number.into();
    let digit = |scale: i64| b'0' + (number / scale % 10) as u8;
    match number {
        0..10 => text.push(digit(1)),
        10..100 => text.extend_from_slice(&[digit(10), digit(1)]),
        100..1000 => text.extend_from_slice(&[digit(100), digit(10), digit(1)]),
        _ => text.extend_from_slice(itoa::Buffer::new().format(number).as_bytes()),
    }
}
