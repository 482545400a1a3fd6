//! Comparing a result with its reference. NaN never passes.

use std::sync::atomic::{AtomicU64, Ordering};

use rayon::prelude::*;

use crate::float::Float;
use crate::{Error, Result};

/// Elements per parallel task.
const CHUNK: usize = 1 << 12;

static COMPARED: AtomicU64 = AtomicU64::new(0);

/// Counts `results` that have been set against a reference, for the log of `--verify`.
pub fn count_compared(results: usize) {
    COMPARED.fetch_add(results as u64, Ordering::Relaxed);
}

/// How many that makes in this process.
pub fn compared() -> u64 {
    COMPARED.load(Ordering::Relaxed)
}

/// Fails, naming the first difference, unless the slices hold the same bits and no NaN.
/// `first` is the index of their first element in the whole result.
pub fn check_identical<T: Float>(actual: &[T], expected: &[T], first: usize) -> Result<()> {
    if actual.len() != expected.len() {
        let message = format!("{} values, expected {}", actual.len(), expected.len());
        return Err(Error::Mismatch(message));
    }
    count_compared(actual.len());
    let differs = |(a, e): (&T, &T)| {
        bytemuck::bytes_of(a) != bytemuck::bytes_of(e) || Into::<f32>::into(*a).is_nan()
    };
    let chunks = actual.par_chunks(CHUNK).zip(expected.par_chunks(CHUNK)).enumerate();
    let position = chunks.find_map_first(|(chunk, (a, e))| {
        a.iter().zip(e).position(differs).map(|index| chunk * CHUNK + index)
    });
    position.map_or(Ok(()), |i| {
        let (index, actual, expected) = (first + i, actual[i], expected[i]);
        Err(Error::Mismatch(format!("value {index} is {actual:?}, expected {expected:?}")))
    })
}

/// Running error statistics. A NaN on either side makes every measure NaN.
#[derive(Clone, Copy, Debug)]
pub struct Difference {
    count: usize,
    sum: f64,
    max: f64,
    squares: f64,
    reference_squares: f64,
    reference_min: f64,
    reference_max: f64,
}

impl Default for Difference {
    fn default() -> Self {
        Self {
            count: 0,
            sum: 0.0,
            max: 0.0,
            squares: 0.0,
            reference_squares: 0.0,
            reference_min: f64::INFINITY,
            reference_max: f64::NEG_INFINITY,
        }
    }
}

impl Difference {
    /// The error of `actual` against `reference`, which must be as long.
    pub fn between<A: Float, R: Float>(actual: &[A], reference: &[R]) -> Self {
        assert_eq!(actual.len(), reference.len(), "compared slices differ in length");
        let chunks = actual.par_chunks(CHUNK).zip(reference.par_chunks(CHUNK));
        let parts: Vec<Self> = chunks.map(|(a, r)| Self::of_chunk(a, r)).collect();
        parts.into_iter().fold(Self::default(), Self::merge)
    }

    fn of_chunk<A: Float, R: Float>(actual: &[A], reference: &[R]) -> Self {
        let (mut wide_actual, mut wide_reference) = ([0.0; CHUNK], [0.0; CHUNK]);
        A::widen(actual, &mut wide_actual[..actual.len()]);
        R::widen(reference, &mut wide_reference[..actual.len()]);
        let pairs = wide_actual.iter().zip(&wide_reference).take(actual.len());
        pairs.map(|(&a, &r)| Self::of_pair(a.into(), r.into())).fold(Self::default(), Self::merge)
    }

    #[inline]
    fn of_pair(actual: f64, reference: f64) -> Self {
        let error = (actual - reference).abs();
        Self {
            count: 1,
            sum: error,
            max: error,
            squares: error * error,
            reference_squares: reference * reference,
            reference_min: reference,
            reference_max: reference,
        }
    }

    /// The statistics of both parts together.
    #[inline]
    pub fn merge(self, other: Self) -> Self {
        Self {
            count: self.count + other.count,
            sum: self.sum + other.sum,
            max: self.max.max(other.max),
            squares: self.squares + other.squares,
            reference_squares: self.reference_squares + other.reference_squares,
            reference_min: self.reference_min.min(other.reference_min),
            reference_max: self.reference_max.max(other.reference_max),
        }
    }

    /// The mean absolute error.
    pub fn mean_abs(&self) -> f64 {
        ratio(self.sum, self.count as f64)
    }

    /// The mean absolute error over the reference's range, max - min.
    pub fn mean_abs_over_range(&self) -> f64 {
        ratio(self.mean_abs(), self.reference_max - self.reference_min)
    }

    /// The largest absolute error.
    pub fn max_abs(&self) -> f64 {
        // `f64::max` drops a NaN; the sum keeps it.
        if self.sum.is_nan() { f64::NAN } else { self.max }
    }

    /// The Euclidean norm of the error over that of the reference.
    pub fn relative_norm(&self) -> f64 {
        ratio(self.squares, self.reference_squares).sqrt()
    }
}

/// No error is no error, whatever it is measured against.
fn ratio(error: f64, scale: f64) -> f64 {
    if error == 0.0 { 0.0 } else { error / scale }
}
