//! The plain loop that sums are checked against.

use common::primitives::Accumulator;
use common::{Error, Result};

/// A running sum, one term at a time.
#[derive(Clone, Copy, Debug)]
pub struct PlainSum<A> {
    /// The answer for integers.
    wrapped: A,
    /// The answer for floats, and for integers an estimate that does not wrap.
    sum: f64,
    magnitude: f64,
    terms: usize,
}

impl<A: Accumulator> Default for PlainSum<A> {
    fn default() -> Self {
        Self { wrapped: A::zeroed(), sum: 0.0, magnitude: 0.0, terms: 0 }
    }
}

impl<A: Accumulator> PlainSum<A> {
    /// The sum with the term `a * b` added.
    #[inline]
    pub fn plus(self, a: A, b: A) -> Self {
        let term = a.to_f64() * b.to_f64();
        Self {
            wrapped: self.wrapped.plus(a.times(b)),
            sum: self.sum + term,
            magnitude: self.magnitude + term.abs(),
            terms: self.terms + 1,
        }
    }

    /// Whether an integer sum has left the range of 64 bits.
    pub fn has_wrapped(self) -> bool {
        !A::IS_FLOAT && (self.sum - self.wrapped.to_f64()).abs() > 2f64.powi(63)
    }

    /// Fails unless `actual` is this sum. A float may be off by `roundings` steps of the sum of the
    /// magnitudes, besides the error of this loop.
    #[inline]
    pub fn check(self, actual: A, roundings: f64) -> Result<()> {
        let value = actual.to_f64();
        let is_right = if !A::IS_FLOAT {
            actual == self.wrapped
        } else if value.is_finite() {
            let share = roundings * A::EPSILON + self.terms as f64 * f64::EPSILON;
            (value - self.sum).abs() <= share * self.magnitude && self.sum.is_finite()
        } else {
            !A::from_f64(self.magnitude).to_f64().is_finite()
        };
        if is_right {
            return Ok(());
        }
        let expected = if A::IS_FLOAT { self.sum.to_string() } else { self.wrapped.to_string() };
        Err(Error::Mismatch(format!("{} terms give {actual}, expected {expected}", self.terms)))
    }
}
