//! Reductions and dot products.

use rayon::prelude::*;

use super::CHUNK;
use crate::primitives::{Accumulator, KeyedDot, Number, Reduction, check_same_len};
use crate::{Result, vectorised};

/// Independent totals, which fill a few vector registers.
const LANES: usize = 32;

/// Combines all of `values`.
pub fn reduce<T: Number, A: Accumulator + From<T::Compute>>(
    reduction: Reduction,
    values: &[T],
) -> A {
    pairwise(reduction, &of_chunks(reduction, values))
}

/// The result for each chunk.
pub(super) fn of_chunks<T: Number, A: Accumulator + From<T::Compute>>(
    reduction: Reduction,
    values: &[T],
) -> Vec<A> {
    let of_chunk = |buffer: &mut Vec<_>, chunk: &[T]| {
        vectorised(
            #[inline(always)]
            || {
                let (values, term) = (T::computable(chunk, buffer), |a, _| A::from(a));
                // One loop for each, so that none has a branch in it.
                match reduction {
                    Reduction::Sum => fold(Reduction::Sum, values, values, term),
                    Reduction::Min => fold(Reduction::Min, values, values, term),
                    Reduction::Max => fold(Reduction::Max, values, values, term),
                }
            },
        )
    };
    values.par_chunks(CHUNK).map_init(Vec::new, of_chunk).collect()
}

/// The sum of the products of `a` and `b`, which are formed in `A`.
pub fn dot<T: Number, A: Accumulator + From<T::Compute>>(a: &[T], b: &[T]) -> Result<A> {
    check_same_len(a.len(), b.len())?;
    let of_chunk = |buffers: &mut (Vec<_>, Vec<_>), (a, b): (&[T], &[T])| {
        vectorised(
            #[inline(always)]
            || {
                let (a, b) = (T::computable(a, &mut buffers.0), T::computable(b, &mut buffers.1));
                fold(Reduction::Sum, a, b, |a, b| A::from(a).times(A::from(b)))
            },
        )
    };
    let chunks = a.par_chunks(CHUNK).zip(b.par_chunks(CHUNK));
    Ok(pairwise(Reduction::Sum, &chunks.map_init(Default::default, of_chunk).collect::<Vec<_>>()))
}

#[inline(always)]
fn fold<C: Copy, A: Accumulator>(
    reduction: Reduction,
    a: &[C],
    b: &[C],
    term: impl Fn(C, C) -> A,
) -> A {
    // The compiler may reorder integers, and vectorises their plain loop best.
    let in_lanes = if A::IS_FLOAT { a.len() / LANES * LANES } else { 0 };
    let ((a, a_rest), (b, b_rest)) = (a.split_at(in_lanes), b.split_at(in_lanes));
    let mut totals = [reduction.identity(); LANES];
    for (a, b) in a.as_chunks::<LANES>().0.iter().zip(b.as_chunks::<LANES>().0) {
        for lane in 0..LANES {
            totals[lane] = reduction.combine(totals[lane], term(a[lane], b[lane]));
        }
    }
    let mut total = reduction.identity();
    for lane_total in totals {
        total = reduction.combine(total, lane_total);
    }
    for (&a, &b) in a_rest.iter().zip(b_rest) {
        total = reduction.combine(total, term(a, b));
    }
    total
}

/// Combines by halves, so that the error of a float sum grows with the logarithm of its length.
fn pairwise<A: Accumulator>(reduction: Reduction, values: &[A]) -> A {
    match values {
        [] => reduction.identity(),
        &[only] => only,
        _ => {
            let (low, high) = values.split_at(values.len() / 2);
            reduction.combine(pairwise(reduction, low), pairwise(reduction, high))
        }
    }
}

/// The answer to `problem`.
pub fn keyed_dot(KeyedDot { len, keys: [first, second] }: KeyedDot) -> u32 {
    const STEP: usize = 1 << 16;
    let encrypt = |m: u32, key: u32| m.rotate_left(key).wrapping_add(key) ^ key;
    let sums = (0..len).into_par_iter().step_by(STEP).map(|start| {
        vectorised(
            #[inline(always)]
            || {
                let indices =
                    (0..STEP.min(len - start) as u32).map(|i| i.wrapping_add(start as u32));
                indices.fold(0, |sum, m| encrypt(m, first).multiply_add(encrypt(m, second), sum))
            },
        )
    });
    sums.reduce(|| 0, u32::wrapping_add)
}
