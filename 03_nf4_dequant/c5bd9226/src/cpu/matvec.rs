//! Multiplying by quantised weights, which are decoded a cache-sized span at a time.

use common::Result;
use common::float::Float;
use rayon::prelude::*;

use super::dequantize::decode_span;
use crate::{MatvecShape, Quantized};

const SPAN: usize = 4096;
/// Independent sums, which let the compiler vectorise a dot product.
const LANES: usize = 16;

/// `y = x Wᵀ`, computed in f32 and rounded once.
pub fn matvec<T: Float>(
    weights: &Quantized,
    shape: MatvecShape,
    x: &[T],
    y: &mut [T],
) -> Result<()> {
    shape.check_limits()?;
    shape.check_lengths(weights.len(), x.len(), y.len())?;
    let MatvecShape { rows, cols, .. } = shape;
    let mut wide_x = vec![0.0; x.len()];
    T::widen(x, &mut wide_x);

    let multiply_row = |buffer: &mut [f32; SPAN], row: usize| {
        let mut sums = [0.0; MatvecShape::MAX_BATCH];
        for col in (0..cols).step_by(SPAN) {
            let span = &mut buffer[..SPAN.min(cols - col)];
            decode_span(weights, row * cols + col, span);
            for (sum, x) in sums.iter_mut().zip(wide_x.chunks(cols)) {
                *sum += dot(span, &x[col..][..span.len()]);
            }
        }
        sums
    };
    let sums: Vec<_> = (0..rows).into_par_iter().map_init(|| [0.0; SPAN], multiply_row).collect();
    for (index, y) in y.iter_mut().enumerate() {
        *y = T::from_f32(sums[index % rows][index / rows]);
    }
    Ok(())
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (a, b) in a.iter().zip(b) {
        sums = std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane]);
    }
    sums.into_iter().chain(a_rest.iter().zip(b_rest).map(|(a, b)| a * b)).sum()
}
