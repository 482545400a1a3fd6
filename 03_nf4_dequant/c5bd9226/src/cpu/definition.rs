//! Checking a quantised tensor against the definition of its format, by plain search in f64.

use common::float::Float;
use common::{Error, Result};
use rayon::prelude::*;

use crate::{GROUP_BLOCKS, Nested, Quantized};

/// By how much of its range a code may miss being the nearest: scaling in f32 rounds, and
/// bitsandbytes' thresholds between FP4 values have few digits.
const SLACK: f64 = 1e-5;

/// Fails unless each block of `tensor` has the largest magnitude of its `values` for a scale, and
/// each weight and nested scale has the nearest code.
pub fn check_quantized<T: Float>(values: &[T], tensor: &Quantized) -> Result<()> {
    let (blocksize, table) = (tensor.format().blocksize(), tensor.format().quant_type().values());
    let scales = values.par_chunks(blocksize).enumerate().map(|(block, weights)| {
        let weights = weights.iter().map(|&weight| f64::from(weight.into()));
        let absmax = largest_magnitude(weights.clone());
        for (index, weight) in (block * blocksize..).zip(weights) {
            let code = tensor.packed()[index / 2] >> if index % 2 == 0 { 4 } else { 0 } & 15;
            expect(is_nearest(table, code, weight, absmax), "the code of weight", index)?;
        }
        Ok(absmax)
    });
    let scales = scales.collect::<Result<Vec<_>>>()?;
    let Some(nested) = tensor.nested() else {
        let mut stored = tensor.absmax().iter().zip(&scales).enumerate();
        return stored.try_for_each(|(block, (&own, &exact))| {
            expect(f64::from(own) == exact, "the scale of block", block)
        });
    };
    check_nested(&scales, tensor.absmax(), nested)
}

fn check_nested(scales: &[f64], group_scales: &[f32], nested: &Nested) -> Result<()> {
    let (mean, offset) =
        (scales.iter().sum::<f64>() / scales.len().max(1) as f64, f64::from(nested.offset));
    // The terms of a tiny mean underflow.
    let is_mean =
        (offset - mean).abs() <= SLACK * mean + scales.len() as f64 * f64::from(f32::from_bits(1));
    expect(is_mean, "the offset of block", 0)?;
    for (group, (scales, &stored)) in scales.chunks(GROUP_BLOCKS).zip(group_scales).enumerate() {
        let centred = scales.iter().map(|scale| f64::from((scale - offset) as f32));
        let absmax = largest_magnitude(centred.clone());
        expect(f64::from(stored) == absmax, "the scale of group", group)?;
        for (block, scale) in (group * GROUP_BLOCKS..).zip(centred) {
            expect(
                is_nearest(&nested.table, nested.codes[block], scale, absmax),
                "the scale of block",
                block,
            )?;
        }
    }
    Ok(())
}

fn largest_magnitude(values: impl Iterator<Item = f64>) -> f64 {
    values.map(f64::abs).fold(0.0, f64::max)
}

/// Whether no entry of `table` is nearer to `value / absmax` than `code`. Subnormal blocks count as zeros.
fn is_nearest(table: &[f32], code: u8, value: f64, absmax: f64) -> bool {
    let unit = if absmax >= f64::from(f32::MIN_POSITIVE) { value / absmax } else { 0.0 };
    let distance = |entry: &f32| (f64::from(*entry) - unit).abs();
    distance(&table[usize::from(code)])
        <= table.iter().map(distance).fold(f64::INFINITY, f64::min) + SLACK
}

fn expect(holds: bool, what: &str, index: usize) -> Result<()> {
    if holds {
        Ok(())
    } else {
        Err(Error::Mismatch(format!("{what} {index} is not what the format defines")))
    }
}
