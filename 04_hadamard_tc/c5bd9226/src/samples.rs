//! Sample rows with the outliers that language models have.

use common::float::Float;
use common::{Result, random};

/// One channel in this many is an outlier.
const CHANNELS_PER_OUTLIER: usize = 512;

/// `len` normal values in rows of `width`, of which a few channels, the same in every row, are
/// `gain` times as large.
pub fn with_outliers<T: Float>(len: usize, width: usize, gain: f32, seed: u64) -> Result<Vec<T>> {
    let mut values = random::normal::<T>(len, seed)?;
    let draws = random::normal::<f32>(width.min(len), !seed)?;
    let mut channels: Vec<usize> = (0..draws.len()).collect();
    channels.sort_by(|&a, &b| draws[a].total_cmp(&draws[b]));
    channels.truncate(width.div_ceil(CHANNELS_PER_OUTLIER));
    for row in values.chunks_exact_mut(width.max(1)) {
        channels.iter().for_each(|&channel| row[channel] = T::from_f32(row[channel].into() * gain));
    }
    Ok(values)
}
