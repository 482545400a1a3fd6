//! Cutting a run of photons at the multiples of a size, wherever the run starts.

use std::ops::Range;

/// The numbers of the pieces that hold some of `photons`.
pub fn numbers(photons: &Range<u64>, size: u64) -> Range<u64> {
    if photons.is_empty() { 0..0 } else { photons.start / size..photons.end.div_ceil(size) }
}

/// Those of `photons` that are in the piece of that `number`.
pub fn piece(photons: &Range<u64>, size: u64, number: u64) -> Range<u64> {
    photons.start.max(number * size)..photons.end.min((number + 1) * size)
}

/// All the pieces, in order.
pub fn pieces(photons: &Range<u64>, size: u64) -> impl Iterator<Item = Range<u64>> {
    numbers(photons, size).map(move |number| piece(photons, size, number))
}
