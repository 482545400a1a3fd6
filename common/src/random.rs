//! Seeded sample data.

use bytemuck::Zeroable;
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
    draw(len, seed, |rng| T::from_f32(rng.sample(StandardNormal)))
}

/// `len` integers from 0 to 9.
pub fn digits<T: Zeroable + From<u8> + Send>(len: usize, seed: u64) -> Result<Vec<T>> {
    draw(len, seed, |rng| rng.random_range(0..10u8).into())
}

fn draw<T: Zeroable + Send>(
    len: usize,
    seed: u64,
    one: impl Fn(&mut StdRng) -> T + Sync,
) -> Result<Vec<T>> {
    let mut values = zeroed_vec(len)?;
    values.par_chunks_mut(CHUNK).enumerate().for_each(|(index, chunk)| {
        let mut rng = StdRng::from_seed(bytemuck::cast([seed, index as u64, 0, 0]));
        chunk.fill_with(|| one(&mut rng));
    });
    Ok(values)
}
