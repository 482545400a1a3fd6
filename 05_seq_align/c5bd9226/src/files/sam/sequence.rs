//! A record's bases and qualities, along the forward strand of the reference.

use wide::u8x16;

use crate::bases::{are_plain, complement, spelled};

/// Appends `bytes`, perhaps backwards, as `change` makes them 16 at a time. There must be that many.
#[inline(always)]
fn push_changed(
    text: &mut Vec<u8>,
    bytes: &[u8],
    is_reverse: bool,
    mut change: impl FnMut(u8x16) -> u8x16,
) {
    let mut sixteen_at = |offset: usize| {
        let start = if is_reverse { bytes.len() - 16 - offset } else { offset };
        let word: u128 = bytemuck::pod_read_unaligned(&bytes[start..start + 16]);
        change(bytemuck::cast(if is_reverse { word.swap_bytes() } else { word })).to_array()
    };
    let (start, last) = (text.len(), bytes.len() - 16);
    (0..last).step_by(16).for_each(|offset| text.extend_from_slice(&sixteen_at(offset)));
    // The last 16 overlap those before them.
    text.truncate(start + last);
    text.extend_from_slice(&sixteen_at(last));
}

/// Appends `letters` if they are all A, C, G or T, as nearly all reads are, and says so.
fn push_plain(text: &mut Vec<u8>, letters: &[u8], is_reverse: bool) -> bool {
    let (start, mut all_plain) = (text.len(), u8x16::splat(!0));
    push_changed(text, letters, is_reverse, |letters| {
        let upper = letters & u8x16::splat(!0x20);
        all_plain &= are_plain(upper);
        // Of the four, C and G have bit 1 set.
        let is_weak = (upper & u8x16::splat(2)).simd_eq(u8x16::ZERO);
        let flips = u8x16::splat(b'C' ^ b'G') | is_weak & u8x16::splat(b'A' ^ b'T');
        if is_reverse { upper ^ flips } else { upper }
    });
    if !all_plain.all() {
        text.truncate(start);
    }
    all_plain.all()
}

/// SEQ and QUAL.
pub fn push_sequence(text: &mut Vec<u8>, letters: &[u8], qualities: &[u8], is_reverse: bool) {
    text.push(b'\t');
    let any = letters.iter().map(|&letter| spelled(letter).unwrap_or(b'N'));
    match letters.len() {
        0 => text.push(b'*'),
        16.. if push_plain(text, letters, is_reverse) => {}
        _ if is_reverse => text.extend(any.rev().map(complement)),
        _ => text.extend(any),
    }
    text.push(b'\t');
    match qualities.len() {
        0 => text.push(b'*'),
        _ if !is_reverse => text.extend_from_slice(qualities),
        16.. => push_changed(text, qualities, true, |same| same),
        _ => text.extend(qualities.iter().rev()),
    }
}
