//! Local bounds on attenuation, for Woodcock tracking through voxels.
//!
//! The volume is cut into coarse cells. For each cell and each octant of directions, one byte says
//! which of eight majorants holds ahead, and for how many cells. Air is then crossed in a stride or
//! two, and metal slows only the photons that pass close to it.

use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;

use super::{Affine, Energies, Tables};
use crate::scene::{Volume, Voxels};

const LEVELS: usize = 8;
const MAX_REACH: u8 = 31;
/// The free path in vacuum: longer than any reach, and still finite when multiplied.
const LONGEST_PATH: f32 = 1e20;
/// Scattered photons are softer than the source's, by about this factor.
const SOFTENING: f64 = 0.8;

/// From points to voxels and cells.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Lattice {
    /// From the world to indices.
    pub to_voxels: Affine,
    /// The voxels along each index.
    pub counts: [u32; 3],
    /// The cells along each index.
    pub cell_counts: [u32; 3],
    /// A voxel's index times this has its cell's in the high word.
    pub cell_multipliers: [u32; 3],
    /// The reciprocal of a cell's width in voxels.
    pub cells_per_voxel: [f32; 3],
}

/// The bounds.
#[derive(Debug)]
pub struct Majorants {
    /// By cell and octant: a level above [`Self::REACH_BITS`] bits of reach. From anywhere in the
    /// cell, the level holds until a photon has moved that many cell widths along some index.
    pub map: Vec<u8>,
    /// By level and node: the reciprocal of the majorant.
    pub free_paths: Vec<f32>,
}

impl Majorants {
    /// The usual number of cells, whose map fits in shared memory.
    pub const CELLS: usize = 7000;
    /// The bits of a map entry that hold the reach.
    pub const REACH_BITS: u32 = 5;
}

/// The cells of a volume.
struct Cells {
    widths: [usize; 3],
    counts: [usize; 3],
    /// The mean width in cm.
    width: f32,
}

impl Cells {
    /// At most `limit` cells that are nearly cubes, and at least two voxels wide.
    fn new(volume: &Volume, limit: usize) -> Self {
        let grid = volume.grid();
        let spacing = [0, 1, 2].map(|axis| grid.placement.matrix3.col(axis).length());
        let mut widths = [2; 3];
        loop {
            let counts = [0, 1, 2].map(|axis| grid.counts[axis].div_ceil(widths[axis]));
            let length = |axis: &usize| widths[*axis] as f64 * spacing[*axis];
            let narrowest = (0..3)
                .filter(|&axis| counts[axis] > 1)
                .min_by(|a, b| length(a).total_cmp(&length(b)));
            match narrowest.filter(|_| counts.iter().product::<usize>() > limit) {
                Some(axis) => widths[axis] += 1,
                None => {
                    let width = ([0, 1, 2].iter().map(length).sum::<f64>() / 3.0) as f32;
                    return Self { widths, counts, width };
                }
            }
        }
    }

    fn len(&self) -> usize {
        self.counts.iter().product()
    }

    fn position(&self, cell: usize) -> [usize; 3] {
        let [columns, rows, _] = self.counts;
        [cell % columns, cell / columns % rows, cell / columns / rows]
    }

    /// The highest of `ranks` over the stored values in each cell, and which values occur.
    fn survey(&self, volume: &Volume, ranks: &[f32]) -> (Vec<f32>, Vec<bool>) {
        let [columns, rows, slices] = volume.grid().counts;
        let layers = (0..self.counts[2]).into_par_iter().map(|layer| {
            let mut highest = vec![0f32; self.counts[0] * self.counts[1]];
            let mut occurs = vec![false; ranks.len()];
            let first = layer * self.widths[2];
            for row in first * rows..slices.min(first + self.widths[2]) * rows {
                let cells = &mut highest[row % rows / self.widths[1] * self.counts[0]..];
                for (cell, start) in cells.iter_mut().zip((0..columns).step_by(self.widths[0])) {
                    for column in start..columns.min(start + self.widths[0]) {
                        let value = volume.voxels().value(row * columns + column);
                        occurs[value] = true;
                        if ranks[value] > *cell {
                            *cell = ranks[value];
                        }
                    }
                }
            }
            (highest, occurs)
        });
        let (highest, occurs): (Vec<_>, Vec<_>) = layers.unzip();
        let anywhere = (0..ranks.len()).map(|value| occurs.iter().any(|layer| layer[value]));
        (highest.concat(), anywhere.collect())
    }

    /// For each cell, the side of the largest cube of `clear` cells that starts there and grows
    /// into `octant`, whose bits are set for the indices that fall. Outside the volume is clear.
    fn clear_cubes(&self, octant: usize, clear: impl Fn(usize) -> bool) -> Vec<u8> {
        let [columns, rows, _] = self.counts;
        let falls = |axis: usize| octant >> axis & 1 == 1;
        // The cell that is `steps` from the octant's far corner.
        let cell_at = |steps: [usize; 3]| {
            let [x, y, z] = [0, 1, 2].map(|axis| match falls(axis) {
                true => steps[axis],
                false => self.counts[axis] - 1 - steps[axis],
            });
            (z * rows + y) * columns + x
        };
        let mut sides = vec![0; self.len()];
        for steps in (0..self.len()).map(|order| self.position(order)) {
            if !clear(cell_at(steps)) {
                continue;
            }
            let ahead = (1..8).filter_map(|moves: usize| {
                let [x, y, z] = [0, 1, 2].map(|axis| steps[axis].checked_sub(moves >> axis & 1));
                Some(sides[cell_at([x?, y?, z?])])
            });
            sides[cell_at(steps)] = 1 + ahead.fold(MAX_REACH, u8::min);
        }
        sides
    }
}

/// At most [`LEVELS`] rising attenuations, the last of which covers every cell. Neighbours are
/// merged where that adds the fewest virtual collisions.
fn choose_levels(highest: &[f32]) -> Vec<f32> {
    let mut sorted = highest.to_vec();
    sorted.sort_by(f32::total_cmp);
    let nearly_equal = |a: &f32, b: &f32| a.to_bits() >> 19 == b.to_bits() >> 19;
    let groups = sorted.chunk_by(nearly_equal);
    let mut levels: Vec<_> = groups.map(|group| (group[group.len() - 1], group.len())).collect();
    while levels.len() > LEVELS {
        let cost = |&low: &usize| (levels[low + 1].0 - levels[low].0) * levels[low].1 as f32;
        let cheapest = (0..levels.len() - 1).min_by(|a, b| cost(a).total_cmp(&cost(b)));
        let low = cheapest.expect("there are several levels");
        levels[low + 1].1 += levels[low].1;
        levels.remove(low);
    }
    levels.into_iter().map(|(level, _)| level).collect()
}

/// For each cell and octant, the level and reach with the longest mean step.
fn map(cells: &Cells, highest: &[f32], levels: &[f32]) -> Vec<u8> {
    let octants = (0..8).into_par_iter().map(|octant| {
        let mut best = vec![(-1.0, 0); cells.len()];
        for (level, &mu) in (0u8..).zip(levels) {
            let sides = cells.clear_cubes(octant, |cell| highest[cell] <= mu);
            for (best, side) in best.iter_mut().zip(sides).filter(|(_, side)| *side > 1) {
                let (reach, mu) = (side - 1, mu.max(1.0 / LONGEST_PATH));
                let step = -(-mu * f32::from(reach) * cells.width).exp_m1() / mu;
                if step > best.0 {
                    *best = (step, level << Majorants::REACH_BITS | reach);
                }
            }
        }
        best
    });
    let octants: Vec<_> = octants.collect();
    (0..cells.len()).flat_map(|cell| octants.iter().map(move |best| best[cell].1)).collect()
}

/// The lattice and majorants of `volume`, tuned for a source of `mean_energy`.
pub(super) fn build(
    volume: &Volume,
    cell_limit: usize,
    energies: &Energies,
    tables: &Tables,
    mean_energy: f64,
) -> (Lattice, Majorants) {
    let (voxels, nodes) = (volume.voxels(), energies.nodes as usize);
    let attenuation = |material: usize, node: usize| tables.attenuation[material * nodes + node];
    let typical = (energies.node((SOFTENING * mean_energy) as f32) as usize).min(nodes - 1);
    let values = match voxels {
        Voxels::Labels(_) => volume.palette().len(),
        Voxels::Graded(_) => volume.palette().len() << Voxels::DENSITY_BITS,
    };
    let contents = (0..values).map(|value| voxels.decode(value));
    let ranks: Vec<_> =
        contents.map(|(material, density)| density * attenuation(material, typical)).collect();

    let cells = Cells::new(volume, cell_limit);
    let (highest, occurs) = cells.survey(volume, &ranks);
    let levels = choose_levels(&highest);
    // The order of materials changes with energy, so a level bounds each that it covers.
    let free_paths = levels.iter().flat_map(|&level| {
        let mut densest = vec![0f32; volume.palette().len()];
        for value in (0..values).filter(|&value| occurs[value] && ranks[value] <= level) {
            let (material, density) = voxels.decode(value);
            densest[material] = densest[material].max(density);
        }
        (0..nodes).map(move |node| {
            let each = densest.iter().enumerate();
            let bounds = each.map(|(material, density)| density * attenuation(material, node));
            (1.0 / bounds.fold(0.0, f32::max)).min(LONGEST_PATH)
        })
    });
    let lattice = Lattice {
        to_voxels: volume.grid().placement.inverse().into(),
        counts: volume.grid().counts.map(|count| count as u32),
        cell_counts: cells.counts.map(|count| count as u32),
        cell_multipliers: cells.widths.map(|width| (1u64 << 32).div_ceil(width as u64) as u32),
        cells_per_voxel: cells.widths.map(|width| 1.0 / width as f32),
    };
    let majorants =
        Majorants { map: map(&cells, &highest, &levels), free_paths: free_paths.collect() };
    (lattice, majorants)
}
