//! Element-wise formulas of three operands, with PyTorch's semantics.

use super::broadcast::{Placement, common_shape};
use super::{Accumulator, Number, Reduction};
use crate::{Result, ensure};

/// What is computed from the operands a, b and c, in the type `C` and with NaN propagating.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Formula<C> {
    /// `a + factor * b * c`, as `fma(factor * b, c, a)`. Integers wrap.
    Addcmul {
        /// PyTorch's `value`.
        factor: C,
    },
    /// `min(max(a, b), c)`, which is `c` wherever `b > c`.
    Clip,
    /// From `a` at `c` = 0 to `b` at `c` = 1, exact at both. Floats only.
    Lerp,
}

impl<C: Accumulator> Formula<C> {
    /// The value at one place.
    #[inline(always)]
    pub fn apply(self, a: C, b: C, c: C) -> C {
        match self {
            Self::Addcmul { factor } => factor.times(b).multiply_add(c, a),
            Self::Clip => Reduction::Min.combine(Reduction::Max.combine(a, b), c),
            Self::Lerp => {
                let minus_one = C::from_f64(-1.0);
                let from_start = c < C::from_f64(0.5) && c > C::from_f64(-0.5);
                let (weight, end) = if from_start { (c, a) } else { (c.plus(minus_one), b) };
                weight.multiply_add(b.plus(a.times(minus_one)), end)
            }
        }
    }
}

/// An operand: one number, or an array that `A` describes.
#[derive(Clone, Copy, Debug)]
pub enum Operand<C, A> {
    /// The same at every place, and not rounded to the arrays' type.
    Scalar(C),
    /// An array in row-major order.
    Array(A),
}

/// A formula whose operands' shapes have been checked.
#[derive(Clone, Debug)]
pub struct Map<T: Number> {
    pub(super) formula: Formula<T::Compute>,
    pub(super) operands: [Operand<T::Compute, Placement>; 3],
    shape: Vec<usize>,
}

impl<T: Number> Map<T> {
    /// From each operand's value or shape.
    pub fn new(
        formula: Formula<T::Compute>,
        operands: [Operand<T::Compute, &[usize]>; 3],
    ) -> Result<Self> {
        let is_float = T::Compute::IS_FLOAT;
        ensure!(is_float || formula != Formula::Lerp, "lerp needs floats, not {}", T::DTYPE);
        let shapes = operands.map(|operand| match operand {
            Operand::Scalar(_) => &[][..],
            Operand::Array(shape) => shape,
        });
        let shape = common_shape(&shapes)?;
        let operands = operands.map(|operand| match operand {
            Operand::Scalar(value) => Operand::Scalar(value),
            Operand::Array(own) => Operand::Array(Placement::new(own, &shape)),
        });
        Ok(Self { formula, operands, shape })
    }

    /// The shape of the output.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// Its number of elements.
    pub fn output_len(&self) -> usize {
        self.shape.iter().product()
    }

    /// Element `index` of the output, by the definition. `arrays` are those of the operands that are
    /// no scalars, in order; it panics if they are too few or too short.
    pub fn element(&self, arrays: &[&[T]], index: usize) -> T {
        let mut arrays = arrays.iter();
        let [a, b, c] = self.operands.each_ref().map(|operand| match operand {
            Operand::Scalar(value) => *value,
            Operand::Array(placement) => {
                arrays.next().expect("an array is missing")[placement.offset(index)].to_compute()
            }
        });
        T::from_compute(self.formula.apply(a, b, c))
    }

    /// Checks the lengths of the arrays, and of the output.
    pub(super) fn check_lens(&self, arrays: &[usize], output: usize) -> Result<()> {
        let lens = self.operands.iter().filter_map(|operand| match operand {
            Operand::Scalar(_) => None,
            Operand::Array(placement) => Some(placement.len),
        });
        let lens: Vec<_> = lens.collect();
        ensure!(arrays == lens, "the arrays have {arrays:?} elements, but their shapes {lens:?}");
        super::check_same_len(output, self.output_len())
    }
}
