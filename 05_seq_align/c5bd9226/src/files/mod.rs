//! The formats: references and reads in, SAM and tables out.

pub mod alts;
pub mod bam;
mod bgzf;
pub mod fasta;
mod gzip;
pub mod lanes;
mod read_group;
pub mod records;
pub mod sam;
pub mod source;
mod stream;
pub mod tables;
pub mod zipper;

use common::input::{open, other_format};

/// What to say of `found`, where a header should start.
fn instead_of_header(found: &[u8]) -> String {
    let is_utf16 = found.iter().take(4).any(|&byte| byte == 0);
    match other_format(found) {
        Some(format) => format!("this is {format}"),
        None if is_utf16 => "this looks like UTF-16, as PowerShell's > writes; convert it with iconv -f utf-16 -t utf-8".into(),
        None => format!("found \"{}\"", found[..found.len().min(30)].escape_ascii()),
    }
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
