//! Seeded sample data.

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use rand_distr::StandardNormal;
use rayon::prelude::*;

use crate::float::Float;
use crate::{Result, zeroed_vec};

/// Values per generator. Being fixed, it makes the result independent of the thread count.
const CHUNK: usize = 1 << 16;

/// `len` values from the standard normal distribution.
pub fn normal<T: Float>(len: usize, seed: u64) -> Result<Vec<T>> {
    let mut values = zeroed_vec(len)?;
    values.par_chunks_mut(CHUNK).enumerate().for_each(|(index, chunk)| {
        let mut rng = StdRng::from_seed(bytemuck::cast([seed, index as u64, 0, 0]));
        chunk.fill_with(|| T::from_f32(rng.sample(StandardNormal)));
    });
    Ok(values)
}
