//! The quantising of a few rows on one thread.

use common::vectorised;

use crate::{Code, Quantization};

/// Writes the codes and the scale of each group of `values`.
pub fn groups(quantization: Quantization, values: &[f32], codes: &mut [u8], scales: &mut [f32]) {
    let (group, code) = (quantization.group, quantization.code);
    let outputs = codes.chunks_mut(group / code.per_byte()).zip(scales);
    vectorised(
        #[inline(always)]
        || {
            for (values, (codes, stored)) in values.chunks(group).zip(outputs) {
                // As integers, magnitudes keep their order and NaN is on top.
                let peak = values.iter().fold(0, |peak, value| value.abs().to_bits().max(peak));
                let scale = quantization.scale(f32::from_bits(peak));
                *stored = scale;
                if code == Code::Fp8 {
                    for (byte, value) in codes.iter_mut().zip(values) {
                        *byte = Code::Fp8.encode(value / scale);
                    }
                } else {
                    for (byte, [even, odd]) in codes.iter_mut().zip(values.as_chunks().0) {
                        *byte =
                            Code::Int4.encode(even / scale) | Code::Int4.encode(odd / scale) << 4;
                    }
                }
            }
        },
    );
}
