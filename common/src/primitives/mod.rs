//! Reductions, dot products, scans and element-wise formulas, on the [`cpu`] and the [`gpu`].
//!
//! A reduction or scan of `T` gives an [`Accumulator`] `A`. That is usually [`Number::Wide`]: 64 bits
//! for integers and f32 for the 16-bit floats. With `u32` for both, sums wrap at 32 bits.
//!
//! ```
//! use common::primitives::{Reduction, cpu};
//!
//! let values = [u32::MAX, 2, 3];
//! assert_eq!(cpu::reduce::<u32, u64>(Reduction::Sum, &values), 4_294_967_300);
//! assert_eq!(cpu::reduce::<u32, u32>(Reduction::Sum, &values), 4);
//! ```

mod broadcast;
pub mod cpu;
pub mod gpu;
mod map;
mod number;

pub use map::{Formula, Map, Operand};
pub use number::{Accumulator, Number};

use crate::{Result, ensure};

/// A way to combine values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Reduction {
    /// The sum
    Sum,
    /// The smallest value, or NaN if there is one
    Min,
    /// The largest value, or NaN if there is one
    Max,
}

impl Reduction {
    /// The result for no values.
    pub fn identity<A: Accumulator>(self) -> A {
        match self {
            Self::Sum => A::zeroed(),
            Self::Min => A::HIGHEST,
            Self::Max => A::LOWEST,
        }
    }

    /// The result for two.
    #[inline(always)]
    pub fn combine<A: Accumulator>(self, a: A, b: A) -> A {
        match self {
            Self::Sum => a.plus(b),
            Self::Min if b < a || b.is_nan() => b,
            Self::Max if b > a || b.is_nan() => b,
            Self::Min | Self::Max => a,
        }
    }
}

/// The dot product of two generated vectors, in wrapping `u32`. Element m of a vector is
/// `(m.rotate_left(key) + key) ^ key`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KeyedDot {
    len: usize,
    keys: [u32; 2],
}

impl KeyedDot {
    /// Vectors of `len` elements, at most 2^32, with a key for each.
    pub fn new(len: u64, keys: [u32; 2]) -> Result<Self> {
        ensure!(len <= 1 << 32, "N is {len}, past the limit of 2^32");
        Ok(Self { len: len as usize, keys })
    }

    /// The answer by a plain loop, to check the fast paths with.
    pub fn by_definition(self) -> u32 {
        let element = |m: usize, key: u32| (m as u32).rotate_left(key).wrapping_add(key) ^ key;
        let products =
            (0..self.len).map(|m| element(m, self.keys[0]).wrapping_mul(element(m, self.keys[1])));
        products.fold(0, u32::wrapping_add)
    }
}

fn check_same_len(first: usize, second: usize) -> Result<()> {
    ensure!(first == second, "the lengths differ: {first} and {second}");
    Ok(())
}
