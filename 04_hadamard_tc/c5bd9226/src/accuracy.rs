//! The transform as it is defined, in f64, and the judging of results against it.

use common::float::{Float, FloatType};
use common::{Error, Result};
use rayon::prelude::*;

use crate::Rotation;

/// The transform of whole rows, by the definition and in f64.
pub fn exact<T: Float>(rotation: &Rotation, rows: &[T]) -> Vec<f64> {
    let mut values: Vec<f64> = rows.iter().map(|&value| f64::from(value.into())).collect();
    let flip = |values: &mut [f64], signs: Option<&[i8]>| {
        let signs = signs.unwrap_or_default().iter().cycle();
        values.iter_mut().zip(signs).for_each(|(value, &sign)| *value *= f64::from(sign));
    };
    flip(&mut values, rotation.signs_before());
    let (matrix, run) = (rotation.matrix(), rotation.run());
    for stride in (0..run.ilog2()).map(|bit| 1 << bit) {
        for pairs in values.chunks_exact_mut(2 * stride) {
            let (low, high) = pairs.split_at_mut(stride);
            low.iter_mut().zip(high).for_each(|(a, b)| (*a, *b) = (*a + *b, *a - *b));
        }
    }
    let mut results = vec![0.0; values.len()];
    for (index, sums) in results.chunks_mut(run).enumerate() {
        let (row, first) = (index % matrix.order(), index / matrix.order() * rotation.size());
        for (column, source) in values[first..][..rotation.size()].chunks(run).enumerate() {
            let weight = f64::from(matrix.entry(row, column)) * f64::from(rotation.scale());
            sums.iter_mut().zip(source).for_each(|(sum, value)| *sum += weight * value);
        }
    }
    flip(&mut results, rotation.signs_after());
    results
}

/// The largest relative L2 error that a transform may have: one rounding for a 16-bit type, and for
/// fp32 what its additions can gather.
pub fn tolerance(dtype: FloatType) -> f64 {
    match dtype {
        FloatType::Bf16 => 2f64.powi(-8),
        FloatType::Fp16 => 2f64.powi(-11),
        FloatType::Fp32 => 2f64.powi(-20),
    }
}

/// The smallest step of a type. Subnormal results are only as good as half of it.
fn finest_step(dtype: FloatType) -> f64 {
    match dtype {
        FloatType::Bf16 => 2f64.powi(-133),
        FloatType::Fp16 => 2f64.powi(-24),
        FloatType::Fp32 => 2f64.powi(-149),
    }
}

/// How far results are from the exact ones, over the transforms whose results fit their type.
#[derive(Clone, Copy, Debug, Default)]
pub struct Accuracy {
    /// The largest absolute error.
    pub max_error: f64,
    /// The largest relative L2 error of one transform.
    pub relative_error: f64,
}

impl Accuracy {
    /// The worse of each figure.
    pub fn merge(self, other: Self) -> Self {
        Self {
            max_error: self.max_error.max(other.max_error),
            relative_error: self.relative_error.max(other.relative_error),
        }
    }

    /// Fails unless each transform in `output` is within [`tolerance`] of the exact one of `input`.
    /// Where that is not finite in `T`, the result must not be either.
    pub fn check<T: Float>(rotation: &Rotation, input: &[T], output: &[T]) -> Result<Self> {
        assert_eq!(input.len(), output.len(), "compared slices differ in length");
        common::baseline::count_compared(output.len());
        let (size, task) = (rotation.size(), 4096usize.next_multiple_of(rotation.width()));
        let tasks = input.par_chunks(task).zip(output.par_chunks(task));
        let parts = tasks.map(|(input, output)| {
            let expected = exact(rotation, input);
            let mut transforms = output.chunks(size).zip(expected.chunks(size));
            transforms.try_fold(Self::default(), |worst, (actual, expected)| {
                Ok(worst.merge(Self::of_transform(actual, expected)?))
            })
        });
        parts.try_reduce(Self::default, |a, b| Ok(a.merge(b)))
    }

    fn of_transform<T: Float>(actual: &[T], expected: &[f64]) -> Result<Self> {
        let (mut max_error, mut error_squares, mut squares) = (0f64, 0.0, 0.0);
        for (&actual, expected) in actual.iter().zip(expected) {
            let error = (f64::from(actual.into()) - expected).abs();
            max_error = max_error.max(error);
            error_squares += error * error;
            squares += expected * expected;
        }
        let (error, norm) = (f64::sqrt(error_squares), f64::sqrt(squares));
        let overflows = |&value: &f64| !T::from_f32(value as f32).into().is_finite();
        if actual.iter().any(|&value| !value.into().is_finite()) && expected.iter().any(overflows) {
            return Ok(Self::default());
        }
        let subnormal_slack = finest_step(T::TYPE) / 2.0 * (actual.len() as f64).sqrt();
        if error.is_finite() && error <= tolerance(T::TYPE) * norm + subnormal_slack {
            let relative_error = if error == 0.0 { 0.0 } else { error / norm };
            return Ok(Self { max_error, relative_error });
        }
        Err(Error::Mismatch(format!(
            "a transform has a relative error of {:.2e}; {} allows {:.2e}",
            error / norm,
            T::TYPE,
            tolerance(T::TYPE)
        )))
    }
}
