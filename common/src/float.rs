//! The floating-point element types, as a run-time choice and as a trait.

use std::fmt;

use cudarc::driver::{DeviceRepr, ValidAsZeroBits};
use half::slice::HalfFloatSliceExt;
pub use half::{bf16, f16};

/// An element type chosen at run time. [`with_float!`](crate::with_float) turns it into a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum FloatType {
    /// bfloat16
    #[value(alias = "bfloat16")]
    Bf16,
    /// IEEE half precision
    #[value(aliases = ["f16", "float16", "half"])]
    Fp16,
    /// IEEE single precision
    #[value(aliases = ["f32", "float32"])]
    Fp32,
}

impl FloatType {
    /// Every type.
    pub const ALL: [Self; 3] = [Self::Bf16, Self::Fp16, Self::Fp32];

    /// Bytes per element.
    pub fn size(self) -> usize {
        crate::with_float!(self, T => size_of::<T>())
    }

    /// PyTorch's name for it.
    pub fn torch_name(self) -> &'static str {
        match self {
            Self::Bf16 => "bfloat16",
            Self::Fp16 => "float16",
            Self::Fp32 => "float32",
        }
    }

    /// The type's name in `prelude.cuh`.
    pub fn device_name(self) -> &'static str {
        match self {
            Self::Bf16 => "bf16",
            Self::Fp16 => "f16",
            Self::Fp32 => "float",
        }
    }
}

impl fmt::Display for FloatType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&crate::cli::value_name(self))
    }
}

/// An element type that works on the host and the device.
pub trait Float:
    bytemuck::Pod + DeviceRepr + ValidAsZeroBits + Into<f32> + fmt::Debug + Send + Sync
{
    /// The run-time name of this type.
    const TYPE: FloatType;

    /// Rounds to nearest, ties to even.
    fn from_f32(value: f32) -> Self;

    /// Rounds a slice into one of equal length, with vector instructions where there are any.
    fn narrow(wide: &[f32], out: &mut [Self]);

    /// Widens a slice into one of equal length.
    fn widen(values: &[Self], out: &mut [f32]);
}

impl Float for f32 {
    const TYPE: FloatType = FloatType::Fp32;

    #[inline]
    fn from_f32(value: f32) -> Self {
        value
    }

    #[inline]
    fn narrow(wide: &[f32], out: &mut [Self]) {
        out.copy_from_slice(wide);
    }

    #[inline]
    fn widen(values: &[Self], out: &mut [f32]) {
        out.copy_from_slice(values);
    }
}

impl Float for f16 {
    const TYPE: FloatType = FloatType::Fp16;

    #[inline]
    fn from_f32(value: f32) -> Self {
        Self::from_f32(value)
    }

    #[inline]
    fn narrow(wide: &[f32], out: &mut [Self]) {
        out.convert_from_f32_slice(wide);
    }

    #[inline]
    fn widen(values: &[Self], out: &mut [f32]) {
        values.convert_to_f32_slice(out);
    }
}

// `half` branches on every bf16 element, which keeps loops from being vectorised.
impl Float for bf16 {
    const TYPE: FloatType = FloatType::Bf16;

    #[inline]
    fn from_f32(value: f32) -> Self {
        let bits = value.to_bits();
        let rounded = bits.wrapping_add(0x7fff + (bits >> 16 & 1)) >> 16;
        Self::from_bits(if value.is_nan() { 0x7fff } else { rounded as u16 })
    }

    #[inline]
    fn narrow(wide: &[f32], out: &mut [Self]) {
        for (out, &value) in out.iter_mut().zip(wide) {
            *out = Float::from_f32(value);
        }
    }

    #[inline]
    fn widen(values: &[Self], out: &mut [f32]) {
        for (out, value) in out.iter_mut().zip(values) {
            *out = f32::from_bits(u32::from(value.to_bits()) << 16);
        }
    }
}

/// Evaluates an expression with a type name bound to the [`Float`] that a [`FloatType`] names:
/// `with_float!(dtype, T => decode::<T>(&weights))`.
#[macro_export]
macro_rules! with_float {
    ($dtype:expr, $T:ident => $body:expr) => {
        match $dtype {
            $crate::float::FloatType::Bf16 => {
                type $T = $crate::float::bf16;
                $body
            }
            $crate::float::FloatType::Fp16 => {
                type $T = $crate::float::f16;
                $body
            }
            $crate::float::FloatType::Fp32 => {
                type $T = f32;
                $body
            }
        }
    };
}
