//! The layouts through which the tuned kernels pass a tile (see `layout.cuh`).
//!
//! The first and last layouts keep low bits in the lanes, so that a warp loads and stores whole
//! lines. In every layout the three lowest lane bits differ modulo 3, which is what keeps an exchange
//! free of bank conflicts. Among the routes that satisfy both, these measured fastest.
//!
//! A route fixes the order of the additions. That must not depend on a fused quantisation, or it
//! would give other bits than the unfused pair.

use std::ops::Range;

/// The index bits that a layout keeps in registers.
pub type Layout = u32;

/// Threads per warp.
pub const WARP: usize = 32;
/// The longest run that the routes after H_K cover.
pub const MAX_MIXED_RUN: usize = 2048;

/// A layout with the `low` lowest bits, and `others`.
fn layout(low: u32, others: Range<u32>) -> Layout {
    (0..low).chain(others).map(|bit| 1 << bit).sum()
}

/// Whole vectors of `vector_bits`, with a warp's lanes on adjacent ones.
fn natural(vector_bits: u32, register_bits: u32) -> Layout {
    layout(vector_bits, vector_bits + 5..register_bits + 5)
}

/// The route of a power of two with `bits` stages, for vectors of `vector_bits`. Up to 1024 values
/// a thread holds 32 of them, unless the tile is too `large` for that.
pub fn power_of_two(bits: u32, vector_bits: u32, large: bool) -> Vec<Layout> {
    let natural_64 = natural(vector_bits, 6);
    match (bits, vector_bits) {
        (..=10, _) => vec![if large { natural_64 } else { natural(vector_bits, 5) }],
        (_, 2) => vec![layout(2, bits - 4..bits), layout(6, 0..0), natural_64],
        (11, _) => vec![natural_64, layout(3, 5..8)],
        (12, _) => vec![natural_64, layout(3, 6..8) | 1 << 11],
        _ => vec![layout(3, bits - 3..bits), layout(2, 5..9), layout(3, 9..12)],
    }
}

/// Whole transforms of 16 in each thread, which saves the shuffles. It adds in the order of
/// [`power_of_two`], but would store values in half lines, so it is for quantising only.
pub fn sixteens() -> Layout {
    layout(4, 9..10)
}

/// The route after H_K, for runs with `bits` stages. Tensor Cores leave bits 3 to 5 done.
pub fn after_mix(bits: u32, vector_bits: u32, tensor_cores: bool) -> Vec<Layout> {
    let is_natural = bits <= 6 || vector_bits == 2;
    let last = if is_natural { natural(vector_bits, 6) } else { layout(3, 6..9) };
    if tensor_cores || bits <= 4 { vec![last] } else { vec![layout(6, 0..0), last] }
}

/// The values that a set of warps keeps to itself in every layout of `route`.
pub fn period(route: &[Layout]) -> usize {
    let of = |layout: &Layout| (2 << layout.ilog2()).max(WARP << layout.count_ones());
    route.iter().map(of).max().unwrap_or(WARP)
}

/// `padded` of `layout.cuh`.
pub fn padded(unit: usize) -> usize {
    unit + (unit >> 3) + (unit >> 6) + (unit >> 9)
}
