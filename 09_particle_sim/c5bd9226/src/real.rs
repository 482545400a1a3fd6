//! The two precisions.

use std::fmt::Debug;

use bytemuck::Pod;
use common::tensors::Dtype;
use cudarc::driver::{DeviceRepr, ValidAsZeroBits};

/// `f32` or `f64`.
pub trait Real:
    num_traits::Float + Pod + DeviceRepr + ValidAsZeroBits + Default + Debug + Send + Sync
{
    /// The unsigned integer of the same size.
    type Word: Pod + Default + Debug + PartialEq + Send + Sync + From<u32> + Into<u64>;
    /// Whether this is `f32`.
    const IS_SINGLE: bool = size_of::<Self>() == 4;
    /// The name in kernels.
    const DEVICE_NAME: &str = if Self::IS_SINGLE { "float" } else { "double" };
    /// The name in files.
    const DTYPE: Dtype = if Self::IS_SINGLE { Dtype::F32 } else { Dtype::F64 };

    /// `value`, rounded.
    fn of(value: f64) -> Self;
    /// The same value as an `f64`.
    fn wide(self) -> f64;
}

impl Real for f32 {
    type Word = u32;

    #[inline(always)]
    fn of(value: f64) -> Self {
        value as f32
    }

    #[inline(always)]
    fn wide(self) -> f64 {
        self.into()
    }
}

impl Real for f64 {
    type Word = u64;

    #[inline(always)]
    fn of(value: f64) -> Self {
        value
    }

    #[inline(always)]
    fn wide(self) -> f64 {
        self
    }
}

/// Lets a `repr(C)` struct of `Real`s and integers, `$bytes` in all, be copied to and from a card.
macro_rules! plain_data {
    ($name:ident, $reals:literal reals + $bytes:literal bytes) => {
        const _: () = assert!(size_of::<$name<f32>>() == 4 * $reals + $bytes);
        const _: () = assert!(size_of::<$name<f64>>() == 8 * $reals + $bytes);
        // SAFETY: the fields are numbers, for which any bits are valid.
        unsafe impl<R: Real> bytemuck::Zeroable for $name<R> {}
        // SAFETY: as above, and the sizes asserted leave no room for padding.
        unsafe impl<R: Real> bytemuck::Pod for $name<R> {}
        // SAFETY: as above.
        unsafe impl<R: Real> cudarc::driver::ValidAsZeroBits for $name<R> {}
        // SAFETY: the kernels declare the same fields in the same order.
        unsafe impl<R: Real> cudarc::driver::DeviceRepr for $name<R> {}
    };
}
pub(crate) use plain_data;
