//! The quantising of a few rows on one thread.

use common::vectorised;

use crate::{Format, Scheme};

/// Writes the codes and the scale of each group of `values`.
pub fn groups(scheme: Scheme, values: &[f32], codes: &mut [u8], scales: &mut [u8]) {
    // A constant format gives each its own vector loop.
    let fixed = |format| Scheme { format, ..scheme };
    vectorised(
        #[inline(always)]
        || match scheme.format {
            Format::Fp8 => each_group(fixed(Format::Fp8), values, codes, scales),
            Format::Int4 => each_group(fixed(Format::Int4), values, codes, scales),
            Format::Int8 => each_group(fixed(Format::Int8), values, codes, scales),
            Format::Mxfp4 => each_group(fixed(Format::Mxfp4), values, codes, scales),
            Format::Nvfp4 => each_group(fixed(Format::Nvfp4), values, codes, scales),
        },
    );
}

#[inline(always)]
fn each_group(scheme: Scheme, values: &[f32], codes: &mut [u8], scales: &mut [u8]) {
    let (format, group) = (scheme.format, scheme.format.fixed_group().unwrap_or(scheme.group));
    let outputs = codes
        .chunks_exact_mut(group / format.per_byte())
        .zip(scales.chunks_exact_mut(format.scale_bytes()));
    for (values, (codes, stored)) in values.chunks_exact(group).zip(outputs) {
        // As integers, magnitudes keep their order and NaN is on top.
        let peak = values.iter().fold(0, |peak, value| value.abs().to_bits().max(peak));
        let scale = scheme.scale(f32::from_bits(peak));
        stored.copy_from_slice(&scale.stored.to_le_bytes()[..format.scale_bytes()]);
        if format.per_byte() == 1 {
            for (byte, &value) in codes.iter_mut().zip(values) {
                *byte = format.encode(value, scale.factor);
            }
        } else {
            for (byte, &[even, odd]) in codes.iter_mut().zip(values.as_chunks().0) {
                *byte = format.encode(even, scale.factor) | format.encode(odd, scale.factor) << 4;
            }
        }
    }
}
