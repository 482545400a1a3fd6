//! The exclusive scan.

use rayon::prelude::*;

use super::CHUNK;
use super::reduce::of_chunks;
use crate::Result;
use crate::primitives::{Accumulator, Number, Reduction, check_same_len};

/// Sets each element of `out` to the sum of the `values` before its place.
pub fn exclusive_sum<T: Number, A: Accumulator + From<T::Compute>>(
    values: &[T],
    out: &mut [A],
) -> Result<()> {
    check_same_len(values.len(), out.len())?;
    let sums: Vec<A> = of_chunks(Reduction::Sum, values);
    let mut offsets = vec![A::zeroed(); sums.len()];
    if sums.len() > 1 {
        exclusive_sum::<A, A>(&sums, &mut offsets)?;
    }
    let chunks = values.par_chunks(CHUNK).zip(out.par_chunks_mut(CHUNK)).zip(offsets);
    chunks.for_each_init(Vec::new, |buffer, ((values, out), offset)| {
        // The offset is added last, so that small floats are not lost against it one by one.
        let mut sum = A::zeroed();
        for (out, &value) in out.iter_mut().zip(T::computable(values, buffer)) {
            *out = offset.plus(sum);
            sum = sum.plus(value.into());
        }
    });
    Ok(())
}
