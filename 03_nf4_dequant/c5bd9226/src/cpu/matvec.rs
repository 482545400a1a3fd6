//! Multiplying by quantised weights, which are decoded a cache-sized span at a time.

use common::float::Float;
use common::{Result, zeroed_vec};
use rayon::prelude::*;

use super::dequantize::decode_span;
use crate::{GemmShape, MatvecShape, Quantized, QuantizedRef};

const SPAN: usize = 4096;
/// Independent sums, which let the compiler vectorise a dot product.
const LANES: usize = 16;
/// Rows of W that are decoded together, so that each span of x is used that often while it is cached.
const TILE_ROWS: usize = 8;

/// `y = x Wᵀ`, computed in f32 and rounded once.
pub fn matvec<T: Float>(
    weights: &Quantized,
    shape: MatvecShape,
    x: &[T],
    y: &mut [T],
) -> Result<()> {
    shape.check_limits(MatvecShape::MAX_BATCH)?;
    gemm(weights.borrowed(), shape, x, None, y)
}

/// `y = x Wᵀ + bias` for a batch of any size, computed in f32 and rounded once.
pub fn gemm<T: Float>(
    weights: QuantizedRef,
    shape: GemmShape,
    x: &[T],
    bias: Option<&[T]>,
    y: &mut [T],
) -> Result<()> {
    shape.check_limits(GemmShape::MAX_GEMM_BATCH)?;
    shape.check_lengths(weights.len, x.len(), bias.map(<[T]>::len), y.len())?;
    let GemmShape { rows, cols, batch } = shape;
    let (mut wide_x, mut transposed) = (zeroed_vec(x.len())?, zeroed_vec::<f32>(y.len())?);
    T::widen(x, &mut wide_x);

    let multiply_tile = |decoded: &mut Vec<f32>, (tile, sums): (usize, &mut [f32])| {
        for col in (0..cols).step_by(SPAN) {
            let width = SPAN.min(cols - col);
            let decoded = &mut decoded[..sums.len() / batch * width];
            for (row, span) in (tile * TILE_ROWS..).zip(decoded.chunks_mut(width)) {
                decode_span(weights, row * cols + col, span);
            }
            common::vectorised(
                #[inline(always)]
                || {
                    for (x_row, x) in wide_x.chunks(cols).enumerate() {
                        for (span, sums) in decoded.chunks(width).zip(sums.chunks_mut(batch)) {
                            sums[x_row] += dot(span, &x[col..][..width]);
                        }
                    }
                },
            );
        }
    };
    let tiles = transposed.par_chunks_mut(TILE_ROWS * batch).enumerate();
    tiles.for_each_init(|| vec![0.0; TILE_ROWS * SPAN.min(cols)], multiply_tile);
    y.par_chunks_mut(rows).enumerate().for_each(|(x_row, y)| {
        for (row, y) in y.iter_mut().enumerate() {
            *y = T::from_f32(
                transposed[row * batch + x_row] + bias.map_or(0.0, |bias| bias[row].into()),
            );
        }
    });
    Ok(())
}

#[inline(always)]
fn dot(a: &[f32], b: &[f32]) -> f32 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (a, b) in a.iter().zip(b) {
        sums = std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane]);
    }
    sums.into_iter().chain(a_rest.iter().zip(b_rest).map(|(a, b)| a * b)).sum()
}
