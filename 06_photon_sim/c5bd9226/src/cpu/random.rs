//! Counter-based random numbers, and their distributions.
//!
//! The logarithm and the sine are polynomials in fused multiply-adds, which round alike on every
//! processor. A photon therefore has the same history on the CPU and on any GPU.

use bytemuck::{Pod, Zeroable};

const ROUNDS: usize = 7;
const MULTIPLIERS: [u64; 2] = [0xd251_1f53, 0xcd9e_8d57];
const KEY_STEPS: [u32; 2] = [0x9e37_79b9, 0xbb67_ae85];

/// Philox4x32-7 (Salmon, Moraes, Dror and Shaw, 2011), as the keys of its rounds.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Philox([[u32; 2]; ROUNDS]);

impl Philox {
    /// The generator for `seed`.
    pub fn new(seed: u64) -> Self {
        let key = [seed as u32, (seed >> 32) as u32];
        Self(std::array::from_fn(|round| {
            [0, 1].map(|half| key[half].wrapping_add(KEY_STEPS[half].wrapping_mul(round as u32)))
        }))
    }

    /// The four random words of a counter.
    #[inline(always)]
    pub fn words(&self, mut counter: [u32; 4]) -> [u32; 4] {
        for key in &self.0 {
            let first = MULTIPLIERS[0] * u64::from(counter[0]);
            let second = MULTIPLIERS[1] * u64::from(counter[2]);
            counter = [
                (second >> 32) as u32 ^ counter[1] ^ key[0],
                second as u32,
                (first >> 32) as u32 ^ counter[3] ^ key[1],
                first as u32,
            ];
        }
        counter
    }
}

/// The middle of step `value` out of 2^`bits` from 0 to 1. Up to 23 bits it is neither 0 nor 1.
#[inline(always)]
pub fn uniform(value: u32, bits: u32) -> f32 {
    let step = 1.0 / (1u64 << bits) as f32;
    (value as f32).mul_add(step, step / 2.0)
}

/// A polynomial, from its highest coefficient.
#[inline(always)]
pub(super) fn polynomial<const N: usize>(coefficients: [f32; N], x: f32) -> f32 {
    let mut sum = coefficients[0];
    for &coefficient in &coefficients[1..] {
        sum = sum.mul_add(x, coefficient);
    }
    sum
}

/// An optical depth: -ln u, to about a part in a million. It falls as `word` rises.
#[inline(always)]
pub fn exponential(word: u32) -> f32 {
    /// -ln(1 + f) / f for 1 + f between the roots of 1/2 and of 2.
    const SERIES: [f32; 7] =
        [-0.11931054, 0.18680751, -0.2049176, 0.2490829, -0.33314675, 0.50001144, -1.000001];
    let root_half = std::f32::consts::FRAC_1_SQRT_2.to_bits();
    let bits = uniform(word, 32).to_bits().wrapping_sub(root_half);
    let exponent = (bits as i32 >> 23) as f32;
    let fraction = f32::from_bits((bits & 0x7f_ffff) + root_half) - 1.0;
    exponent.mul_add(-std::f32::consts::LN_2, fraction * polynomial(SERIES, fraction))
}

/// The cosine and sine of an angle that 16 bits pick from the circle.
#[inline(always)]
pub fn azimuth(value: u32) -> (f32, f32) {
    const SINE: [f32; 5] = [1.0 / 362880.0, -1.0 / 5040.0, 1.0 / 120.0, -1.0 / 6.0, 1.0];
    const COSINE: [f32; 5] = [1.0 / 40320.0, -1.0 / 720.0, 1.0 / 24.0, -0.5, 1.0];
    let half = (uniform(value, 16) - 0.5) * std::f32::consts::PI;
    let (sine, cosine) = (half * polynomial(SINE, half * half), polynomial(COSINE, half * half));
    ((-2.0 * sine).mul_add(sine, 1.0), 2.0 * sine * cosine)
}

/// A draw from an alias table of 2^`bits` entries.
#[inline(always)]
pub fn pick(table: &[u32], bits: u32, word: u32) -> u32 {
    let (bin, mask) = (word >> (32 - bits), (1 << bits) - 1);
    let entry = table[bin as usize];
    if word << bits | mask < entry { bin } else { entry & mask }
}
