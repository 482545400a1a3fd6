//! Element-wise formulas.

use rayon::prelude::*;

use super::CHUNK;
use crate::primitives::broadcast::Placement;
use crate::primitives::{Accumulator, Formula, Map, Number, Operand};
use crate::{Result, vectorised};

/// Evaluates `map` into `out`. `arrays` are those of its operands that are no scalars, in order.
pub fn map<T: Number>(map: &Map<T>, arrays: &[&[T]], out: &mut [T]) -> Result<()> {
    map.check_lens(&Vec::from_iter(arrays.iter().map(|array| array.len())), out.len())?;
    let buffers = || (<[Buffers<T>; 3]>::default(), Vec::new());
    out.par_chunks_mut(CHUNK).enumerate().for_each_init(
        buffers,
        |(buffers, results), (index, out)| {
            let (mut arrays, mut buffers) = (arrays.iter(), buffers.iter_mut());
            let [a, b, c] = map.operands.each_ref().map(|operand| {
                let buffers = buffers.next().expect("there are three");
                match operand {
                    Operand::Scalar(value) => buffers.repeat(*value, out.len()),
                    Operand::Array(placement) => {
                        let array = arrays.next().expect("the count was checked");
                        buffers.gather(placement, array, index * CHUNK, out.len())
                    }
                }
            });
            results.resize(out.len(), a[0]);
            vectorised(
                #[inline(always)]
                || {
                    // One loop for each, so that none has a branch in it.
                    match map.formula {
                        Formula::Addcmul { factor } => {
                            apply(Formula::Addcmul { factor }, [a, b, c], results)
                        }
                        Formula::Clip => apply(Formula::Clip, [a, b, c], results),
                        Formula::Lerp => apply(Formula::Lerp, [a, b, c], results),
                    }
                    T::store(results, out);
                },
            );
        },
    );
    Ok(())
}

#[inline(always)]
fn apply<C: Accumulator>(formula: Formula<C>, [a, b, c]: [&[C]; 3], results: &mut [C]) {
    for (result, ((&a, &b), &c)) in results.iter_mut().zip(a.iter().zip(b).zip(c)) {
        *result = formula.apply(a, b, c);
    }
}

/// Room for one operand's values in a chunk.
struct Buffers<T: Number> {
    stored: Vec<T>,
    computable: Vec<T::Compute>,
}

impl<T: Number> Default for Buffers<T> {
    fn default() -> Self {
        Self { stored: Vec::new(), computable: Vec::new() }
    }
}

impl<T: Number> Buffers<T> {
    fn repeat(&mut self, value: T::Compute, len: usize) -> &[T::Compute] {
        self.computable.resize(len, value);
        &self.computable
    }

    /// The values for `len` elements of the output from `start` on.
    fn gather<'a>(
        &'a mut self,
        placement: &Placement,
        array: &'a [T],
        start: usize,
        len: usize,
    ) -> &'a [T::Compute] {
        let (are_adjacent, run) = placement.runs();
        if are_adjacent && run.is_none() {
            return T::computable(&array[start..start + len], &mut self.computable);
        }
        self.stored.clear();
        while self.stored.len() < len {
            let (index, missing) = (start + self.stored.len(), len - self.stored.len());
            let count = run.map_or(missing, |run| missing.min(run - index % run));
            let values = &array[placement.offset(index)..];
            if are_adjacent {
                self.stored.extend_from_slice(&values[..count]);
            } else {
                self.stored.extend(std::iter::repeat_n(values[0], count));
            }
        }
        T::computable(&self.stored, &mut self.computable)
    }
}
