//! The bounds that all input files share.

use common::{Result, ensure};

/// The largest text file.
pub const MAX_BYTES: u64 = 4 << 20;

/// Single precision resolves 10 micrometres at the longest length, and 0.1 at a metre.
const LONGEST: f64 = 1e4;
const SHORTEST: f64 = 1e-4;

/// Checks a coordinate.
pub fn coordinate(value: f64) -> Result<f64> {
    ensure!(value.abs() <= LONGEST, "{value} is beyond the limit of {LONGEST} cm");
    Ok(value)
}

/// Checks a size.
pub fn length(value: f64) -> Result<f64> {
    let is_usable = (SHORTEST..=LONGEST).contains(&value);
    ensure!(is_usable, "a size must be from {SHORTEST} to {LONGEST} cm, not {value}");
    Ok(value)
}
