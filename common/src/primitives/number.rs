//! The element types of the primitives.

use std::fmt::{Debug, Display};

use cudarc::driver::{DeviceRepr, ValidAsZeroBits};

use crate::float::{Float, bf16, f16};
use crate::tensors::Dtype;

/// A type that buffers hold.
pub trait Number:
    bytemuck::Pod + DeviceRepr + ValidAsZeroBits + PartialOrd + Debug + Display + Send + Sync
{
    /// Its name in files.
    const DTYPE: Dtype;
    /// Its name in kernels.
    const DEVICE_NAME: &'static str;
    /// What it is computed in: f32 for the 16-bit floats, and otherwise itself.
    type Compute: Accumulator;
    /// What it is summed in: the same, but 64 bits for integers.
    type Wide: Accumulator + From<Self::Compute>;

    /// The value to compute with.
    fn to_compute(self) -> Self::Compute;

    /// The way back, rounding to nearest even.
    fn from_compute(value: Self::Compute) -> Self;

    /// `values` as numbers to compute with, in `buffer` if they need converting.
    fn computable<'a>(
        values: &'a [Self],
        buffer: &'a mut Vec<Self::Compute>,
    ) -> &'a [Self::Compute];

    /// The way back, into a slice of equal length.
    fn store(results: &[Self::Compute], out: &mut [Self]);

    /// The nearest `f64`.
    fn to_f64(self) -> f64;

    /// Whether it is not a number.
    #[inline(always)]
    fn is_nan(self) -> bool {
        self.partial_cmp(&self).is_none()
    }
}

/// A type to compute in. Integers wrap.
pub trait Accumulator: Number<Compute = Self> {
    /// The smallest value, which is an infinity for floats.
    const LOWEST: Self;
    /// The largest.
    const HIGHEST: Self;
    /// The relative step between floats; 0 for integers.
    const EPSILON: f64;
    /// Whether it is no integer.
    const IS_FLOAT: bool = Self::EPSILON > 0.0;

    /// `self + other`.
    fn plus(self, other: Self) -> Self;

    /// `self * other`.
    fn times(self, other: Self) -> Self;

    /// `self * factor + term`, with one rounding.
    fn multiply_add(self, factor: Self, term: Self) -> Self;

    /// As Rust's `as` converts.
    fn from_f64(value: f64) -> Self;

    /// As Rust's `as` converts.
    fn from_i128(value: i128) -> Self;
}

macro_rules! accumulator {
    ($T:ident, $dtype:ident, $name:literal, $Wide:ident, $kind:ident) => {
        impl Number for $T {
            const DTYPE: Dtype = Dtype::$dtype;
            const DEVICE_NAME: &'static str = $name;
            type Compute = Self;
            type Wide = $Wide;

            #[inline(always)]
            fn to_compute(self) -> Self {
                self
            }

            #[inline(always)]
            fn from_compute(value: Self) -> Self {
                value
            }

            #[inline(always)]
            fn computable<'a>(values: &'a [Self], _: &'a mut Vec<Self>) -> &'a [Self] {
                values
            }

            #[inline(always)]
            fn store(results: &[Self], out: &mut [Self]) {
                out.copy_from_slice(results);
            }

            #[inline(always)]
            fn to_f64(self) -> f64 {
                self as f64
            }
        }

        impl Accumulator for $T {
            $kind!();

            #[inline(always)]
            fn from_f64(value: f64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn from_i128(value: i128) -> Self {
                value as Self
            }
        }
    };
}

macro_rules! integer {
    () => {
        const LOWEST: Self = Self::MIN;
        const HIGHEST: Self = Self::MAX;
        const EPSILON: f64 = 0.0;

        #[inline(always)]
        fn plus(self, other: Self) -> Self {
            self.wrapping_add(other)
        }

        #[inline(always)]
        fn times(self, other: Self) -> Self {
            self.wrapping_mul(other)
        }

        #[inline(always)]
        fn multiply_add(self, factor: Self, term: Self) -> Self {
            self.times(factor).plus(term)
        }
    };
}

macro_rules! float {
    () => {
        const LOWEST: Self = Self::NEG_INFINITY;
        const HIGHEST: Self = Self::INFINITY;
        const EPSILON: f64 = Self::EPSILON as f64;

        #[inline(always)]
        fn plus(self, other: Self) -> Self {
            self + other
        }

        #[inline(always)]
        fn times(self, other: Self) -> Self {
            self * other
        }

        #[inline(always)]
        fn multiply_add(self, factor: Self, term: Self) -> Self {
            self.mul_add(factor, term)
        }
    };
}

macro_rules! short_float {
    ($T:ident, $dtype:ident) => {
        impl Number for $T {
            const DTYPE: Dtype = Dtype::$dtype;
            const DEVICE_NAME: &'static str = stringify!($T);
            type Compute = f32;
            type Wide = f32;

            #[inline(always)]
            fn to_compute(self) -> f32 {
                self.into()
            }

            #[inline(always)]
            fn from_compute(value: f32) -> Self {
                Float::from_f32(value)
            }

            #[inline(always)]
            fn computable<'a>(values: &'a [Self], buffer: &'a mut Vec<f32>) -> &'a [f32] {
                buffer.resize(values.len(), 0.0);
                Float::widen(values, buffer);
                buffer
            }

            #[inline(always)]
            fn store(results: &[f32], out: &mut [Self]) {
                Float::narrow(results, out);
            }

            #[inline(always)]
            fn to_f64(self) -> f64 {
                self.into()
            }
        }
    };
}

accumulator!(i32, I32, "i32", i64, integer);
accumulator!(u32, U32, "u32", u64, integer);
accumulator!(i64, I64, "i64", i64, integer);
accumulator!(u64, U64, "u64", u64, integer);
accumulator!(f32, F32, "float", f32, float);
accumulator!(f64, F64, "double", f64, float);
short_float!(f16, F16);
short_float!(bf16, BF16);
