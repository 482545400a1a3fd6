//! FP8 and INT4 with f32 scales, the two formats of the course. [`Scheme`] has them all.

use common::Result;

use crate::{Rotation, Scheme};

/// What a value is stored as. It stands for its code's value times its group's scale.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Code {
    /// FP8 E4M3 without infinities, scaled as in vLLM
    #[value(alias = "e4m3")]
    Fp8,
    /// Four bits of two's complement, the even element in the low half of a byte, as in QuaRot
    Int4,
}

const FP8_MAX: f32 = 448.0;
const FP8_NAN: u8 = 0x7f;
/// Adding this rounds a small f32 to an integer, ties to even, and leaves that in the low bits.
pub(crate) const ROUNDER: f32 = (3 << 22) as f32;

impl Code {
    /// Codes per byte.
    pub fn per_byte(self) -> usize {
        if self == Self::Fp8 { 1 } else { 2 }
    }

    /// The nearest code to `value`, ties to even, saturating. INT4 has no NaN and gives 0.
    #[inline(always)]
    pub fn encode(self, value: f32) -> u8 {
        let integer = |value: f32| (value + ROUNDER).to_bits() as u8;
        if self == Self::Int4 {
            return if value.is_nan() { 0 } else { integer(value.clamp(-8.0, 7.0)) & 15 };
        }
        let magnitude = value.abs().min(FP8_MAX);
        let rebiased = magnitude.to_bits().wrapping_sub((127 - 7) << 23);
        let normal = (rebiased.wrapping_add(0x7ffff + (rebiased >> 20 & 1)) >> 20) as u8;
        // Below 2^-6 the code counts units of 2^-9.
        let code = if magnitude < 1.0 / 64.0 { integer(magnitude * 512.0) } else { normal };
        if value.is_nan() { FP8_NAN } else { code | (value.to_bits() >> 24) as u8 & 0x80 }
    }

    /// The value of a code.
    pub fn decode(self, code: u8) -> f32 {
        if self == Self::Int4 {
            return f32::from((code << 4) as i8 >> 4);
        }
        let magnitude = match code & 0x7f {
            FP8_NAN => f32::NAN,
            units @ ..8 => f32::from(units) / 512.0,
            normal => f32::from_bits((u32::from(normal) << 20) + ((127 - 7) << 23)),
        };
        if code & 0x80 == 0 { magnitude } else { -magnitude }
    }
}

/// How rows are turned into codes and scales.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Quantization {
    /// The format.
    pub code: Code,
    /// Adjacent values that share a scale: a row, or a divisor of it.
    pub group: usize,
    /// For INT4, the part of a group's largest magnitude that maps to 7. Otherwise 1.
    pub clip: f32,
}

impl Quantization {
    /// A scale for each `group` values, with no clipping.
    pub fn new(code: Code, group: usize) -> Self {
        Self { code, group, clip: 1.0 }
    }

    /// Checks that this can follow `rotation`.
    pub fn check(&self, rotation: &Rotation) -> Result<()> {
        Scheme::from(*self).check(rotation)
    }

    /// The scale of a group whose largest magnitude is `peak`: positive, or NaN if `peak` is not
    /// finite, so that a broken group cannot pass for a sound one.
    pub fn scale(&self, peak: f32) -> f32 {
        Scheme::from(*self).scale(peak).factor
    }

    /// The bytes of codes, and the number of scales, for `len` values.
    pub fn output_lens(&self, len: usize) -> (usize, usize) {
        (len / self.code.per_byte(), len / self.group)
    }

    /// The values that `quantized` stands for.
    pub fn decode(&self, quantized: &Quantized) -> Vec<f32> {
        Scheme::from(*self).decode(&quantized.codes, bytemuck::cast_slice(&quantized.scales))
    }
}

/// Quantised rows in host memory. Two are equal if their bits are, NaN scales included.
#[derive(Clone, Debug)]
pub struct Quantized {
    /// The packed codes.
    pub codes: Vec<u8>,
    /// One for each group.
    pub scales: Vec<f32>,
}

impl PartialEq for Quantized {
    fn eq(&self, other: &Self) -> bool {
        let bits = bytemuck::cast_slice::<f32, u32>;
        self.codes == other.codes && bits(&self.scales) == bits(&other.scales)
    }
}
