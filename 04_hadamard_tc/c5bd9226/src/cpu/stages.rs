//! The steps of the transform, on vectors of whatever width `S` has.

use bytemuck::{cast_slice, cast_slice_mut};
use pulp::Simd;

use crate::Matrix;

/// The stages of strides below both `run` and the vector width.
#[inline(always)]
pub fn within_vectors<S: Simd>(simd: S, vectors: &mut [S::f32s], run: usize) {
    for vector in vectors {
        let mut x = *vector;
        x = lane_stage::<S, 1>(simd, x, run);
        x = lane_stage::<S, 2>(simd, x, run);
        x = lane_stage::<S, 4>(simd, x, run);
        *vector = lane_stage::<S, 8>(simd, x, run);
    }
}

/// With a constant stride, the loop over the lanes becomes one shuffle.
#[inline(always)]
fn lane_stage<S: Simd, const STRIDE: usize>(simd: S, x: S::f32s, run: usize) -> S::f32s {
    if STRIDE >= run.min(S::F32_LANES) {
        return x;
    }
    let (mut partners, mut signs) = ([x], [x]);
    for lane in 0..S::F32_LANES {
        cast_slice_mut(&mut partners)[lane] = cast_slice::<_, f32>(&[x])[lane ^ STRIDE];
        cast_slice_mut(&mut signs)[lane] = if lane & STRIDE == 0 { 1f32 } else { -1f32 };
    }
    simd.mul_add_e_f32s(signs[0], x, partners[0])
}

/// The stages between the `run` vectors of each run, two at a time to halve the trips to memory.
#[inline(always)]
pub fn between_vectors<S: Simd>(simd: S, vectors: &mut [S::f32s], run: usize) {
    let mut stride = 1;
    while 4 * stride <= run {
        for block in vectors.chunks_exact_mut(4 * stride) {
            let (low, high) = block.split_at_mut(2 * stride);
            let ((a, b), (c, d)) = (low.split_at_mut(stride), high.split_at_mut(stride));
            for ((a, b), (c, d)) in a.iter_mut().zip(b).zip(c.iter_mut().zip(d)) {
                let (low, high) = (butterfly(simd, *a, *b), butterfly(simd, *c, *d));
                (*a, *c) = butterfly(simd, low.0, high.0);
                (*b, *d) = butterfly(simd, low.1, high.1);
            }
        }
        stride *= 4;
    }
    if 2 * stride <= run {
        for block in vectors.chunks_exact_mut(2 * stride) {
            let (low, high) = block.split_at_mut(stride);
            for (a, b) in low.iter_mut().zip(high) {
                (*a, *b) = butterfly(simd, *a, *b);
            }
        }
    }
}

#[inline(always)]
fn butterfly<S: Simd>(simd: S, a: S::f32s, b: S::f32s) -> (S::f32s, S::f32s) {
    (simd.add_f32s(a, b), simd.sub_f32s(a, b))
}

/// Multiplies the runs of each transform, `run` vectors long, by `matrix`.
///
/// Four runs have only sixteen signed sums. With those at hand, a result costs K / 4 additions.
#[inline(always)]
pub fn mix<S: Simd>(simd: S, matrix: &Matrix, vectors: &mut [S::f32s], run: usize) {
    let order = matrix.order();
    let zero = simd.splat_f32s(0.0);
    let mut tables = vec![[zero; 16]; order / 4];
    for transform in vectors.chunks_exact_mut(order * run) {
        for column in 0..run {
            for (quad, table) in tables.iter_mut().enumerate() {
                let at = |i: usize| (4 * quad + i) * run + column;
                let low = signed_sums(simd, transform[at(0)], transform[at(1)]);
                let high = signed_sums(simd, transform[at(2)], transform[at(3)]);
                for (bits, sum) in table.iter_mut().enumerate() {
                    *sum = simd.add_f32s(low[bits % 4], high[bits / 4]);
                }
            }
            for (row, quads) in matrix.quads().chunks_exact(order / 4).enumerate() {
                let mut sum = zero;
                for (table, &bits) in tables.iter().zip(quads) {
                    sum = simd.add_f32s(sum, table[usize::from(bits % 16)]);
                }
                transform[row * run + column] = sum;
            }
        }
    }
}

/// a + b, with `a` negated if bit 0 of the index is set and `b` if bit 1 is.
#[inline(always)]
fn signed_sums<S: Simd>(simd: S, a: S::f32s, b: S::f32s) -> [S::f32s; 4] {
    let (sum, difference) = butterfly(simd, a, b);
    [sum, simd.neg_f32s(difference), difference, simd.neg_f32s(sum)]
}
