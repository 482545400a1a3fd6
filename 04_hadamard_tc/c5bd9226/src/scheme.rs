//! Every low-bit format, with the scales and codes that each implementation must match bit for bit.

use common::{Result, ensure};

use crate::quantization::ROUNDER;
use crate::rotation::check_len;
use crate::{Code, Quantization, Rotation};

/// The magnitudes of E2M1, by their code.
const E2M1: [f32; 8] = [0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0];
/// The least scale of a tensor, 2^-100, which keeps NVFP4's reciprocals finite.
const LEAST_GLOBAL_SCALE: f32 = f32::from_bits((127 - 100) << 23);

/// What values and their scales are stored as. Of two codes in a byte, the even one is the low half.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum Format {
    /// FP8 E4M3 without infinities, scaled as in vLLM
    #[value(alias = "e4m3")]
    Fp8,
    /// Four bits of two's complement, as in QuaRot
    Int4,
    /// Eight bits of two's complement
    Int8,
    /// FP4 E2M1 with a power of two for each 32 values, by the OCP's specification
    Mxfp4,
    /// FP4 E2M1 with an E4M3 scale for each 16 values, and an f32 for the tensor
    Nvfp4,
}

impl From<Code> for Format {
    fn from(code: Code) -> Self {
        if code == Code::Fp8 { Self::Fp8 } else { Self::Int4 }
    }
}

impl Format {
    /// Codes per byte.
    pub fn per_byte(self) -> usize {
        if matches!(self, Self::Fp8 | Self::Int8) { 1 } else { 2 }
    }

    /// The values per scale, if the format lays that down.
    pub fn fixed_group(self) -> Option<usize> {
        match self {
            Self::Mxfp4 => Some(32),
            Self::Nvfp4 => Some(16),
            _ => None,
        }
    }

    /// The size of a scale: a byte, or an f32.
    pub fn scale_bytes(self) -> usize {
        if self.fixed_group().is_some() { 1 } else { size_of::<f32>() }
    }

    /// The code of `value` in a group with that [`Scale::factor`].
    #[inline(always)]
    pub(crate) fn encode(self, value: f32, factor: f32) -> u8 {
        match self {
            Self::Fp8 => Code::Fp8.encode(value / factor),
            Self::Int4 => Code::Int4.encode(value / factor),
            _ if factor.is_nan() => 0,
            Self::Int8 => ((value / factor).clamp(-128.0, 127.0) + ROUNDER).to_bits() as u8,
            Self::Mxfp4 | Self::Nvfp4 => {
                // A code counts the midpoints below it. One that is met goes to the even side.
                let magnitude = (value * factor).abs();
                let passed = |below: usize| {
                    let midpoint = (E2M1[below] + E2M1[below + 1]) / 2.0;
                    u8::from(if below % 2 == 1 {
                        magnitude >= midpoint
                    } else {
                        magnitude > midpoint
                    })
                };
                (0..7).map(passed).sum::<u8>() | u8::from(value.is_sign_negative()) << 3
            }
        }
    }

    fn decode(self, code: u8) -> f32 {
        match self {
            Self::Fp8 => Code::Fp8.decode(code),
            Self::Int4 => Code::Int4.decode(code),
            Self::Int8 => f32::from(code as i8),
            _ => E2M1[usize::from(code & 7)] * if code & 8 == 0 { 1.0 } else { -1.0 },
        }
    }
}

/// The scale of a group.
#[derive(Clone, Copy)]
pub(crate) struct Scale {
    /// What values are divided by or, for FP4, multiplied by. NaN if one of them is not finite.
    pub factor: f32,
    /// The bits that are written.
    pub stored: u32,
}

/// How rows are turned into codes and scales. A [`Quantization`] converts into one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scheme {
    /// The format.
    pub format: Format,
    /// Adjacent values that share a scale: a row, or a divisor of it.
    pub group: usize,
    /// For INT4, the part of a group's largest magnitude that maps to 7. Otherwise 1.
    pub clip: f32,
    /// For NVFP4, the scale of the whole tensor. Otherwise 1.
    pub global_scale: f32,
}

impl From<Quantization> for Scheme {
    fn from(Quantization { code, group, clip }: Quantization) -> Self {
        Self { format: code.into(), group, clip, global_scale: 1.0 }
    }
}

impl Scheme {
    /// With the format's own groups, or else a scale for each row of `width` values.
    pub fn new(format: Format, width: usize) -> Self {
        Self { format, group: format.fixed_group().unwrap_or(width), clip: 1.0, global_scale: 1.0 }
    }

    /// NVFP4's scale for a tensor whose largest finite magnitude is `peak`.
    pub fn global_scale_for(peak: f32) -> f32 {
        (peak / (448.0 * 6.0)).max(LEAST_GLOBAL_SCALE)
    }

    /// The same as a [`Quantization`], if that has its format.
    pub fn quantization(self) -> Option<Quantization> {
        let code = [Code::Fp8, Code::Int4].into_iter().find(|&code| self.format == code.into())?;
        Some(Quantization { code, group: self.group, clip: self.clip })
    }

    /// Checks that this can follow `rotation`.
    pub fn check(&self, rotation: &Rotation) -> Result<()> {
        let (width, Self { format, group, clip, global_scale }) = (rotation.width(), *self);
        if let Some(fixed) = format.fixed_group() {
            ensure!(group == fixed, "this format has groups of {fixed}, not {group}");
        }
        ensure!(width.is_multiple_of(group), "groups of {group} do not fill a row of {width}");
        ensure!(
            group.is_multiple_of(format.per_byte()),
            "INT4 packs two values to a byte, so it cannot have groups of {group}"
        );
        ensure!((0.01..=1.0).contains(&clip), "the clip must be from 0.01 to 1, not {clip}");
        ensure!(clip == 1.0 || format == Format::Int4, "only INT4 can be clipped");
        ensure!(global_scale == 1.0 || format == Format::Nvfp4, "only NVFP4 has a global scale");
        ensure!(
            (LEAST_GLOBAL_SCALE..f32::INFINITY).contains(&global_scale),
            "the global scale must be finite and at least 2^-100, not {global_scale:e}"
        );
        Ok(())
    }

    /// That of a group whose largest magnitude is `peak`.
    #[inline(always)]
    pub(crate) fn scale(&self, peak: f32) -> Scale {
        let float = |factor: f32| Scale { factor, stored: factor.to_bits() };
        match self.format {
            Format::Mxfp4 if !peak.is_finite() => Scale { factor: f32::NAN, stored: 0xff },
            Format::Nvfp4 if !peak.is_finite() => Scale { factor: f32::NAN, stored: 0x7f },
            _ if !peak.is_finite() => float(f32::from_bits(0x7fc0_0000)),
            Format::Fp8 => float((peak / 448.0).max(1.0 / (448.0 * 512.0))),
            Format::Int4 | Format::Int8 => {
                let scale =
                    peak * self.clip / if self.format == Format::Int8 { 127.0 } else { 7.0 };
                float(if scale > 0.0 { scale } else { 1.0 })
            }
            Format::Mxfp4 => {
                let stored = (peak.to_bits() >> 23).saturating_sub(2);
                Scale { factor: f32::from_bits((254 - stored) << 23), stored }
            }
            Format::Nvfp4 => {
                let code = Code::Fp8.encode((peak / 6.0 / self.global_scale).max(1.0 / 64.0));
                Scale {
                    factor: 1.0 / self.global_scale / Code::Fp8.decode(code),
                    stored: code.into(),
                }
            }
        }
    }

    /// The bytes of codes, and those of scales, for `len` values.
    pub fn output_bytes(&self, len: usize) -> (usize, usize) {
        (len / self.format.per_byte(), len / self.group * self.format.scale_bytes())
    }

    /// Checks the buffers for the codes of `len` values, and for their scales as values of `S`.
    pub(crate) fn check_outputs<S>(&self, len: usize, codes: usize, scales: usize) -> Result<()> {
        let (code_bytes, scale_bytes) = self.output_bytes(len);
        ensure!(
            [1, self.format.scale_bytes()].contains(&size_of::<S>()),
            "a scale of this format does not have {} bytes",
            size_of::<S>()
        );
        check_len("bytes of codes", codes, code_bytes)?;
        check_len("scales", scales, scale_bytes / size_of::<S>())
    }

    /// What each group's codes are multiplied by; NaN where a value was not finite.
    pub fn decode_scales(&self, scales: &[u8]) -> Vec<f32> {
        let value = |bytes: &[u8]| match (self.format, bytes[0]) {
            (Format::Mxfp4, 0xff) => f32::NAN,
            (Format::Mxfp4, exponent) => 2f64.powi(i32::from(exponent) - 127) as f32,
            (Format::Nvfp4, code) => Code::Fp8.decode(code) * self.global_scale,
            _ => bytemuck::pod_read_unaligned(bytes),
        };
        scales.chunks_exact(self.format.scale_bytes()).map(value).collect()
    }

    /// The values that `codes` and the bytes of their `scales` stand for.
    pub fn decode(&self, codes: &[u8], scales: &[u8]) -> Vec<f32> {
        let (per_byte, scales) = (self.format.per_byte(), self.decode_scales(scales));
        let value = |index: usize| {
            let code = codes[index / per_byte] >> (index % per_byte * 4);
            self.format.decode(code) * scales[index / self.group]
        };
        (0..codes.len() * per_byte).map(value).collect()
    }
}

/// Rows in any [`Format`], in host memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Encoded {
    /// The packed codes.
    pub codes: Vec<u8>,
    /// The bytes of each group's scale.
    pub scales: Vec<u8>,
}
