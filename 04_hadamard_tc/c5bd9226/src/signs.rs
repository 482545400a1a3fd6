//! The random signs that make a Hadamard transform a random rotation.

use common::{Result, ensure};

/// One sign for each place of a row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Signs {
    /// Sign i is negative if output i of SplitMix64 has its top bit set. Stored tensors depend on
    /// these signs, so they do not come from a library that may change its generator.
    Seeded(u64),
    /// Signs from elsewhere, for a row or for a block.
    Given {
        /// What the metadata of results calls them.
        name: String,
        /// Each is 1 or -1.
        signs: Vec<i8>,
    },
}

impl Signs {
    /// The seed, or the file that they came from.
    pub fn name(&self) -> String {
        match self {
            Self::Seeded(seed) => format!("seed {seed}"),
            Self::Given { name, .. } => name.clone(),
        }
    }

    /// The signs of a row of `width` values, which is transformed in blocks of `size`.
    pub(crate) fn for_row(&self, width: usize, size: usize) -> Result<Vec<i8>> {
        match self {
            Self::Seeded(seed) => {
                Ok((0..width as u64).map(|index| seeded_sign(*seed, index)).collect())
            }
            Self::Given { name, signs } => {
                let (len, block) = (signs.len(), format!(" and a block {size}"));
                ensure!(
                    len == width || len == size,
                    "{name} has {len} signs, but a row has {width} values{}",
                    if size == width { "" } else { &block }
                );
                ensure!(signs.iter().all(|sign| matches!(sign, 1 | -1)), "signs must be 1 or -1");
                Ok(signs.repeat(width / len))
            }
        }
    }
}

fn seeded_sign(seed: u64, index: u64) -> i8 {
    let state = seed.wrapping_add((index + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let mixed = (state ^ state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    if mixed >> 63 == 1 { -1 } else { 1 }
}
