//! Voxel phantoms.

use common::{Result, ensure, zeroed_vec};
use glam::{DAffine3, DVec3};
use rayon::prelude::*;

use super::{Part, Shape, Solid};
use crate::physics::Material;

/// Where the voxels of a volume are.
#[derive(Clone, Copy, Debug)]
pub struct Grid {
    /// Their number along each index. The first runs fastest in memory.
    pub counts: [usize; 3],
    /// From indices to the world. Voxel (0, 0, 0) fills the cube from 0 to 1.
    pub placement: DAffine3,
}

impl Grid {
    /// The most voxels in all.
    pub const MAX_VOXELS: usize = 1 << 30;
    /// The most along one index.
    pub const MAX_COUNT: usize = 1 << 14;

    /// A grid along the axes, with voxels `spacing` apart.
    pub fn new(counts: [usize; 3], spacing: DVec3, centre: DVec3) -> Result<Self> {
        Self::check_counts(counts)?;
        Ok(Self { counts, placement: DAffine3::from_scale(spacing) }.centred_on(centre))
    }

    /// Refuses a grid that is empty or too large.
    pub fn check_counts(counts: [usize; 3]) -> Result<()> {
        ensure!(
            counts.iter().all(|count| (1..=Self::MAX_COUNT).contains(count))
                && counts.iter().product::<usize>() <= Self::MAX_VOXELS,
            "a volume has 1 to {} voxels a side and at most {} in all, not {counts:?}",
            Self::MAX_COUNT,
            Self::MAX_VOXELS
        );
        Ok(())
    }

    /// The number of voxels.
    pub fn voxel_count(&self) -> usize {
        self.counts.iter().product()
    }

    /// The volume of one, in cm3.
    pub fn voxel_volume(&self) -> f64 {
        self.placement.matrix3.determinant().abs()
    }

    /// The box that they fill.
    pub fn bounds(&self) -> Solid {
        let counts = DVec3::from(self.counts.map(|count| count as f64));
        let in_indices = Solid::new(Shape::Box, counts / 2.0, counts);
        Solid { placement: self.placement * in_indices.placement, ..in_indices }
    }

    /// The grid moved so that its middle is at `centre`.
    pub fn centred_on(mut self, centre: DVec3) -> Self {
        self.placement.translation += centre - self.bounds().placement.translation;
        self
    }
}

/// What each voxel holds.
#[derive(Debug)]
pub enum Voxels {
    /// A place in the palette.
    Labels(Vec<u8>),
    /// A place in the top four bits, and the density as a multiple of [`Self::DENSITY_STEP`].
    Graded(Vec<u16>),
}

impl Voxels {
    /// The bits of a graded voxel that hold its density.
    pub const DENSITY_BITS: u32 = 12;
    /// Their unit, as a share of the material's own density.
    pub const DENSITY_STEP: f32 = 1.0 / 1024.0;

    /// The stored number of voxel `index`.
    #[inline(always)]
    pub fn value(&self, index: usize) -> usize {
        match self {
            Self::Labels(labels) => labels[index].into(),
            Self::Graded(values) => values[index].into(),
        }
    }

    /// The place in the palette and the relative density that a stored number stands for.
    #[inline(always)]
    pub fn decode(&self, value: usize) -> (usize, f32) {
        match self {
            Self::Labels(_) => (value, 1.0),
            Self::Graded(_) => {
                let steps = value % (1 << Self::DENSITY_BITS);
                (value >> Self::DENSITY_BITS, steps as f32 * Self::DENSITY_STEP)
            }
        }
    }

    /// The same for voxel `index`.
    #[inline(always)]
    pub fn content(&self, index: usize) -> (usize, f32) {
        self.decode(self.value(index))
    }

    /// The numbers as they lie in memory.
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Labels(labels) => labels,
            Self::Graded(values) => bytemuck::cast_slice(values),
        }
    }
}

/// Sets of voxels whose dose is tallied, whatever they are made of.
#[derive(Debug)]
pub struct Organs {
    /// What the results call each.
    pub names: Vec<String>,
    /// For each voxel, its organ's place among the names plus 1, or 0.
    pub labels: Vec<u8>,
}

impl Organs {
    /// The most organs.
    pub const MAX: usize = u8::MAX as usize;
}

/// A grid of voxels, each of one material.
#[derive(Debug)]
pub struct Volume {
    pub(super) grid: Grid,
    pub(super) palette: Vec<Material>,
    pub(super) voxels: Voxels,
    pub(super) organs: Option<Organs>,
    /// The affine of the NIfTI file that it came from, which a map of its dose is given too.
    pub scanner_affine: Option<[[f32; 4]; 3]>,
}

impl Volume {
    /// A volume whose `labels` are places in `palette`.
    pub fn from_labels(grid: Grid, palette: Vec<Material>, labels: Vec<u8>) -> Result<Self> {
        Grid::check_counts(grid.counts)?;
        ensure!(labels.len() == grid.voxel_count(), "the labels do not fill the grid");
        let highest = labels.iter().copied().max().unwrap_or_default();
        ensure!(usize::from(highest) < palette.len(), "label {highest} has no material");
        Ok(Self {
            grid,
            palette,
            voxels: Voxels::Labels(labels),
            organs: None,
            scanner_affine: None,
        })
    }

    /// Gives each voxel the material of the last part that holds its centre, or else `background`.
    pub fn from_parts(grid: Grid, background: &Material, parts: &[Part]) -> Result<Self> {
        let mut palette = vec![background.clone()];
        let mut labels = zeroed_vec::<u8>(grid.voxel_count())?;
        let [columns, rows, _] = grid.counts;
        for Part { solid, material, .. } in parts {
            let label = place_in(&mut palette, material);
            ensure!(label <= u8::MAX.into(), "too many materials for one volume");
            let to_unit = solid.placement.inverse() * grid.placement;
            let in_indices = Solid { placement: to_unit.inverse(), ..*solid };
            let [xs, ys, zs] = DVec3::AXES.map(|axis| {
                let (low, high) = in_indices.extent(axis);
                low as usize..high.ceil() as usize
            });
            labels.par_chunks_mut(columns).enumerate().for_each(|(row, labels)| {
                let (y, z) = (row % rows, row / rows);
                if !ys.contains(&y) || !zs.contains(&z) {
                    return;
                }
                for (x, voxel) in labels.iter_mut().enumerate().take(xs.end).skip(xs.start) {
                    let centre = DVec3::new(x as f64, y as f64, z as f64) + 0.5;
                    if solid.holds_unit(to_unit.transform_point3(centre)) {
                        *voxel = label as u8;
                    }
                }
            });
        }
        Self::from_labels(grid, palette, labels)
    }

    /// The same with `organs`.
    pub fn with_organs(self, organs: Organs) -> Result<Self> {
        ensure!(organs.labels.len() == self.grid.voxel_count(), "the organs do not fill the grid");
        let highest = organs.labels.iter().copied().max().unwrap_or_default();
        ensure!(usize::from(highest) <= organs.names.len(), "organ {highest} has no name");
        ensure!(organs.names.len() <= Organs::MAX, "there may be {} organs", Organs::MAX);
        Ok(Self { organs: Some(organs), ..self })
    }

    /// Its organs, if it has any.
    pub fn organs(&self) -> Option<&Organs> {
        self.organs.as_ref()
    }

    /// Where its voxels are.
    pub fn grid(&self) -> &Grid {
        &self.grid
    }

    /// Its materials.
    pub fn palette(&self) -> &[Material] {
        &self.palette
    }

    /// What its voxels hold.
    pub fn voxels(&self) -> &Voxels {
        &self.voxels
    }
}

/// The place of the material of that name in `materials`, to which it is added if new.
pub(crate) fn place_in(materials: &mut Vec<Material>, material: &Material) -> usize {
    materials.iter().position(|known| known.name == material.name).unwrap_or_else(|| {
        materials.push(material.clone());
        materials.len() - 1
    })
}
