//! What the 4-bit codes and the 8-bit scale codes stand for.

use std::fmt;

/// The meaning of the sixteen codes.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum, serde::Deserialize, serde::Serialize,
)]
#[serde(rename_all = "lowercase")]
pub enum QuantType {
    /// NormalFloat: quantiles of the normal distribution
    Nf4,
    /// A 4-bit float with a sign bit
    Fp4,
}

#[rustfmt::skip]
const NF4_VALUES: [f32; 16] = [
    -1.0, -0.696_192_8, -0.525_073_05, -0.394_917_5,
    -0.284_441_38, -0.184_773_43, -0.091_050_036, 0.0,
    0.079_580_3, 0.160_930_2, 0.246_112_3, 0.337_915_24,
    0.440_709_83, 0.562_617, 0.722_956_84, 1.0,
];

#[rustfmt::skip]
const FP4_VALUES: [f32; 16] = [
    0.0, 1.0 / 192.0, 2.0 / 3.0, 1.0, 1.0 / 3.0, 0.5, 1.0 / 6.0, 0.25,
    -0.0, -1.0 / 192.0, -2.0 / 3.0, -1.0, -1.0 / 3.0, -0.5, -1.0 / 6.0, -0.25,
];

/// The boundaries between FP4 magnitudes, with the digits that bitsandbytes uses.
const FP4_THRESHOLDS: [f32; 7] =
    [0.002_604_17, 0.085_937_5, 0.208_333_33, 0.291_666_67, 0.416_666_7, 0.583_333, 0.833_333_3];
const FP4_CODES_BY_RANK: [u8; 8] = [0, 1, 6, 7, 4, 5, 2, 3];

impl QuantType {
    /// The value of each code.
    pub fn values(self) -> &'static [f32; 16] {
        match self {
            Self::Nf4 => &NF4_VALUES,
            Self::Fp4 => &FP4_VALUES,
        }
    }

    /// The code nearest to `unit`, a weight divided by its block's absmax.
    #[inline]
    pub fn encode(self, unit: f32) -> u8 {
        match self {
            Self::Nf4 => rank(NF4_VALUES.windows(2).map(midpoint), unit) as u8,
            Self::Fp4 => {
                let rank = rank(FP4_THRESHOLDS.into_iter(), unit.abs());
                FP4_CODES_BY_RANK[rank as usize] | if unit < 0.0 { 8 } else { 0 }
            }
        }
    }
}

impl fmt::Display for QuantType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&common::cli::value_name(self))
    }
}

/// Counting, unlike searching, has no branches and so is vectorised.
#[inline]
fn rank(thresholds: impl Iterator<Item = f32>, value: f32) -> u32 {
    thresholds.map(|threshold| u32::from(threshold < value)).sum()
}

/// The boundary between two neighbouring table entries.
#[inline]
pub(crate) fn midpoint(pair: &[f32]) -> f32 {
    (pair[0] + pair[1]) / 2.0
}

/// bitsandbytes' rising table for nested scales: 0, 1, and for each of seven decades the centres of
/// 1, 2, ... 64 equal steps from 0.1 to 1, with both signs.
pub fn scale_table() -> [f32; 256] {
    const DECADES: [f32; 7] = [1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1, 1.0];
    let mut table = vec![0.0, 1.0];
    for (exponent, decade) in DECADES.into_iter().enumerate() {
        let steps = 1u8 << exponent;
        let step = (1.0 - 0.1) / f32::from(steps);
        // Stepping from the nearer end with one rounding gives the bits of `torch.linspace`.
        let edge = |i: u8| match i < steps.div_ceil(2) {
            true => step.mul_add(f32::from(i), 0.1),
            false => (-step).mul_add(f32::from(steps - i), 1.0),
        };
        let centres = (0..steps).map(|i| decade * midpoint(&[edge(i), edge(i + 1)]));
        table.extend(centres.flat_map(|centre| [centre, -centre]));
    }
    table.sort_by(f32::total_cmp);
    std::array::from_fn(|entry| table[entry])
}
