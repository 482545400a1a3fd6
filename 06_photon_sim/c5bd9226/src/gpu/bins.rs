//! A copy of a CT volume in one byte a voxel, of which twice as much stays in the cache.
//!
//! The byte names a narrow range of densities of one material. That nearly always settles whether a
//! collision is real, and if not the kernel reads the voxel itself, so no result changes.

use rayon::prelude::*;

use crate::scene::Voxels;

/// As many as a byte can name.
const BINS: usize = 256;
const MATERIALS: usize = 1 << (u16::BITS - Voxels::DENSITY_BITS);

/// The bins of some graded voxels.
#[derive(Debug, Default)]
pub struct Bins {
    /// The lowest and the highest stored number of each.
    pub ranges: Vec<[u16; 2]>,
    /// The bin of each voxel.
    pub of_voxels: Vec<u8>,
}

impl Bins {
    /// Bins that are narrow where `voxels` are many, so that few collisions are left in doubt.
    pub fn new(voxels: &[u16]) -> Self {
        let parts = voxels.par_chunks(1 << 20).map(|part| {
            let mut counts = vec![0u32; 1 << u16::BITS];
            part.iter().for_each(|&value| counts[usize::from(value)] += 1);
            counts
        });
        let counts = parts
            .reduce_with(|a, b| a.iter().zip(b).map(|(a, b)| a + b).collect())
            .unwrap_or_default();
        // The doubt is a bin's width times its voxels, and is least with equal sums of these roots.
        let weights: Vec<_> = counts.iter().map(|&count| u64::from(count).isqrt()).collect();
        // The last bin of each material may be part full.
        let per_bin = weights.iter().sum::<u64>().div_ceil((BINS - MATERIALS) as u64);
        let (mut ranges, mut of_values, mut filled) =
            (Vec::<[u16; 2]>::new(), vec![0; counts.len()], 0);
        for (value, &weight) in (0..=u16::MAX).zip(&weights).filter(|(_, weight)| **weight > 0) {
            match ranges.last_mut() {
                Some([low, high])
                    if filled < per_bin && (*low ^ value) >> Voxels::DENSITY_BITS == 0 =>
                {
                    (*high, filled) = (value, filled + weight)
                }
                _ => {
                    ranges.push([value; 2]);
                    filled = weight;
                }
            }
            of_values[usize::from(value)] = (ranges.len() - 1) as u8;
        }
        ranges.resize(BINS, [0; 2]);
        Self {
            ranges,
            of_voxels: voxels
                .par_iter()
                .with_min_len(1 << 16)
                .map(|&value| of_values[usize::from(value)])
                .collect(),
        }
    }
}
