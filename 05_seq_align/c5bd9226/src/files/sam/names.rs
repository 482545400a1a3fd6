//! What SAM allows of the text that comes from the input files.

use common::{Result, ensure};

const MAX_NAME_BYTES: usize = 254;

/// Refuses a read's name that would spoil the file.
pub fn check_name(name: &[u8]) -> Result<()> {
    ensure!(
        name.len() <= MAX_NAME_BYTES,
        "its name is longer than SAM's limit of {MAX_NAME_BYTES} bytes"
    );
    ensure!(!name.starts_with(b"@"), "its name starts with @, which SAM keeps for the header");
    Ok(())
}

/// Whether the format allows this name for a read. Most tools take others too.
#[inline]
pub fn is_read_name(name: &[u8]) -> bool {
    name.iter().fold(true, |all, &byte| all & byte.is_ascii_graphic() & (byte != b'@'))
}

/// The same for a contig.
pub fn is_contig_name(name: &str) -> bool {
    !name.starts_with(['*', '='])
        && name.bytes().all(|byte| byte.is_ascii_graphic() && !br#"\,"'`()[]{}<>"#.contains(&byte))
}

/// Whether a read's comment is tags such as `BC:Z:ACGT`, or empty.
pub fn are_tags(comment: &[u8]) -> bool {
    let is_tag = |field: &[u8]| matches!(field, [first, second, b':', kind, b':', ..] if first.is_ascii_alphabetic() && second.is_ascii_alphanumeric() && b"AifZHB".contains(kind));
    comment.is_empty() || comment.split(|&byte| byte == b'\t').all(is_tag)
}
