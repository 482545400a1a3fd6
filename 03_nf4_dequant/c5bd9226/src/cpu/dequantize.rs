//! Decoding: sixteen multiplications per block, then table look-ups.

use common::float::Float;
use common::{Result, ensure};
use rayon::prelude::*;

use super::TASK_LEN;
use crate::{Quantized, QuantizedRef};

/// Decodes the weights from index `first` on into `out`.
pub fn dequantize<T: Float>(tensor: &Quantized, first: usize, out: &mut [T]) -> Result<()> {
    dequantize_borrowed(tensor.borrowed(), first, out)
}

/// The same for a tensor in somebody else's memory.
pub fn dequantize_borrowed<T: Float>(
    tensor: QuantizedRef,
    first: usize,
    out: &mut [T],
) -> Result<()> {
    let (len, count) = (tensor.len, out.len());
    ensure!(first <= len && count <= len - first, "no {count} weights from {first} on, in {len}");
    let tasks = out.par_chunks_mut(TASK_LEN).enumerate();
    tasks.for_each(|(task, out)| decode_span(tensor, first + task * TASK_LEN, out));
    Ok(())
}

/// Decodes any span on this thread.
pub(super) fn decode_span<T: Float>(tensor: QuantizedRef, first: usize, out: &mut [T]) {
    let blocksize = tensor.format.blocksize();
    let decode_singly = |first: usize, out: &mut [T]| {
        for (index, out) in (first..).zip(out) {
            *out = T::from_f32(tensor.weight(index));
        }
    };
    let aligned = first.next_multiple_of(blocksize).min(first + out.len());
    let (head, rest) = out.split_at_mut(aligned - first);
    let (body, tail) = rest.split_at_mut(rest.len() / blocksize * blocksize);
    decode_singly(first, head);
    decode_singly(aligned + body.len(), tail);

    let values = tensor.format.quant_type().values();
    let codes = tensor.packed[aligned / 2..].chunks_exact(blocksize / 2);
    let blocks = (aligned / blocksize..).zip(codes).zip(body.chunks_exact_mut(blocksize));
    let mut table = [T::zeroed(); 16];
    for ((block, codes), out) in blocks {
        let scale = tensor.scale(block);
        T::narrow(&values.map(|value| value * scale), &mut table);
        look_up(&table, codes, out);
    }
}

/// Expands a multiple of 16 bytes of codes.
#[inline]
fn look_up<T: Float>(table: &[T; 16], codes: &[u8], out: &mut [T]) {
    #[cfg(target_arch = "x86_64")]
    if size_of::<T>() == 2 && is_x86_feature_detected!("ssse3") {
        use bytemuck::cast_slice_mut;
        let table = bytemuck::pod_read_unaligned(bytemuck::bytes_of(table));
        // SAFETY: the processor has SSSE3.
        return unsafe { look_up_by_shuffles(table, codes, cast_slice_mut(out)) };
    }
    for (pair, &byte) in out.as_chunks_mut().0.iter_mut().zip(codes) {
        *pair = [table[usize::from(byte >> 4)], table[usize::from(byte & 15)]];
    }
}

/// A byte shuffle is sixteen look-ups in a sixteen-byte table, so one for the low bytes and one for
/// the high bytes decode sixteen weights.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "ssse3")]
fn look_up_by_shuffles(table: [u16; 16], codes: &[u8], out: &mut [u16]) {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    let [front, back]: [__m128i; 2] = cast(table);
    let low_byte = _mm_set1_epi16(0xff);
    let lows = _mm_packus_epi16(_mm_and_si128(front, low_byte), _mm_and_si128(back, low_byte));
    let highs = _mm_packus_epi16(_mm_srli_epi16(front, 8), _mm_srli_epi16(back, 8));
    let decode = |codes: __m128i| {
        let (low, high) = (_mm_shuffle_epi8(lows, codes), _mm_shuffle_epi8(highs, codes));
        [_mm_unpacklo_epi8(low, high), _mm_unpackhi_epi8(low, high)]
    };
    let nibble = _mm_set1_epi8(15);
    for (out, &bytes) in out.as_chunks_mut::<32>().0.iter_mut().zip(codes.as_chunks::<16>().0) {
        let even = _mm_and_si128(_mm_srli_epi16(cast(bytes), 4), nibble);
        let odd = _mm_and_si128(cast(bytes), nibble);
        *out = cast([decode(_mm_unpacklo_epi8(even, odd)), decode(_mm_unpackhi_epi8(even, odd))]);
    }
}
