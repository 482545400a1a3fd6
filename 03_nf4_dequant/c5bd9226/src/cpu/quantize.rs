//! Quantising, by the rules of bitsandbytes.

use common::float::Float;
use common::{Result, invalid, zeroed_vec};
use rayon::prelude::*;

use super::TASK_LEN;
use crate::codebook::{midpoint, scale_table};
use crate::{Format, GROUP_BLOCKS, Nested, QuantType, Quantized};

/// The order in which the scales are summed, here and in `nest.cu`: tiles, each in strided lanes
/// that are then added pairwise.
pub(crate) const SUM_TILE: usize = 4096;
pub(crate) const SUM_LANES: usize = 256;

/// Quantises `values`, which must be finite.
pub fn quantize<T: Float>(values: &[T], format: Format) -> Result<Quantized> {
    let (len, blocksize) = (values.len(), format.blocksize());
    let mut packed = zeroed_vec(len.div_ceil(2))?;
    let mut absmax = zeroed_vec(format.blocks(len))?;
    let outputs =
        packed.par_chunks_mut(TASK_LEN / 2).zip(absmax.par_chunks_mut(TASK_LEN / blocksize));
    values.par_chunks(TASK_LEN).zip(outputs).for_each(|(values, (packed, absmax))| {
        let (mut wide, mut codes) = (vec![0.0; blocksize], vec![0; blocksize]);
        let blocks = values.chunks(blocksize).zip(packed.chunks_mut(blocksize / 2)).zip(absmax);
        for ((values, packed), absmax) in blocks {
            // Padding with zeros also gives an odd tensor its filler, the code of zero.
            let (present, padding) = wide.split_at_mut(values.len());
            T::widen(values, present);
            padding.fill(0.0);
            *absmax = encode_block(format.quant_type(), &wide, &mut codes);
            for (byte, [first, second]) in packed.iter_mut().zip(codes.as_chunks().0) {
                *byte = first << 4 | second;
            }
        }
    });
    let (absmax, nested) = if format.nested() { nest(&absmax) } else { (absmax, None) };
    Quantized::new(format, len, packed, absmax, nested)
        .or_else(|error| check_finite(values).and(Err(error)))
}

/// Names the first weight that is NaN or infinite. Such a weight makes a scale so too, so this need
/// only run after [`Quantized::new`] has refused.
pub(crate) fn check_finite<T: Float>(values: &[T]) -> Result<()> {
    let position = values.par_iter().position_first(|&value| !Into::<f32>::into(value).is_finite());
    position.map_or(Ok(()), |index| {
        Err(invalid!("weight {index} is {:?}, which cannot be quantised", values[index]))
    })
}

/// Writes one code per weight and returns the absmax.
fn encode_block(quant_type: QuantType, weights: &[f32], codes: &mut [u8]) -> f32 {
    let absmax = largest_magnitude(weights.iter().copied());
    let factor = unit_factor(absmax);
    for (code, weight) in codes.iter_mut().zip(weights) {
        *code = quant_type.encode(weight * factor);
    }
    absmax
}

/// Compares bits, which keeps a NaN that `f32::max` would drop.
fn largest_magnitude(values: impl Iterator<Item = f32>) -> f32 {
    let bits = values.map(|value| value.abs().to_bits() as i32);
    f32::from_bits(bits.fold(0, i32::max) as u32)
}

/// The factor that brings values into [-1, 1]. It is 0 where 1 / absmax could be infinite, so that
/// such values take the code of zero.
fn unit_factor(absmax: f32) -> f32 {
    if absmax >= f32::MIN_POSITIVE { 1.0 / absmax } else { 0.0 }
}

/// Quantises the exact block scales, giving the group scales and the second level.
fn nest(exact: &[f32]) -> (Vec<f32>, Option<Nested>) {
    let table = scale_table();
    let midpoints: Vec<f32> = table.windows(2).map(midpoint).collect();
    let offset = ordered_sum(exact, mean_factor(exact.len()));
    let mut codes = vec![0; exact.len()];
    let groups = exact.par_chunks(GROUP_BLOCKS).zip(codes.par_chunks_mut(GROUP_BLOCKS));
    let absmax = groups.map(|(exact, codes)| {
        let centred = exact.iter().map(|scale| scale - offset);
        let absmax = largest_magnitude(centred.clone());
        let factor = unit_factor(absmax);
        for (code, scale) in codes.iter_mut().zip(centred) {
            *code = midpoints.partition_point(|&midpoint| midpoint < scale * factor) as u8;
        }
        absmax
    });
    (absmax.collect(), Some(Nested { codes, table, offset }))
}

/// What each of `count` terms is multiplied by to sum to their mean, which cannot overflow.
pub(crate) fn mean_factor(count: usize) -> f32 {
    1.0 / count.max(1) as f32
}

fn ordered_sum(values: &[f32], factor: f32) -> f32 {
    if values.len() > SUM_TILE {
        let sums = values.par_chunks(SUM_TILE).map(|tile| ordered_sum(tile, factor));
        return ordered_sum(&sums.collect::<Vec<_>>(), 1.0);
    }
    let mut lanes = [0.0; SUM_LANES];
    for (index, value) in values.iter().enumerate() {
        lanes[index % SUM_LANES] += value * factor;
    }
    for half in (0..SUM_LANES.ilog2()).rev().map(|power| 1 << power) {
        for lane in 0..half {
            lanes[lane] += lanes[lane + half];
        }
    }
    lanes[0]
}
