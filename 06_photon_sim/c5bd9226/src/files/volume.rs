//! Voxel volumes from `.npy` and NIfTI files.

use std::collections::BTreeMap;
use std::path::Path;

use common::input::has_extension;
use common::tensors::{npy, to_f32};
use common::{InFile, Result, ensure, invalid};
use glam::{DAffine3, DMat3, DVec3};
use rayon::prelude::*;

use super::limits::{coordinate, length};
use super::nifti::Nifti;
use crate::model::MAX_MATERIALS;
use crate::physics::Material;
use crate::scene::{Grid, Volume, place_in};

/// The numbers of a file, and where they are.
pub(super) struct Samples {
    pub grid: Grid,
    numbers: Vec<f32>,
    scanner_affine: Option<[[f32; 4]; 3]>,
}

impl Samples {
    /// Whether `path` is of the kind that says nothing of its voxels' size.
    pub fn needs_spacing(path: &Path) -> bool {
        has_extension(path, "npy")
    }

    /// Reads an array indexed by z, y and x, and centres it on the origin.
    pub fn from_npy(path: &Path, spacing: DVec3) -> Result<Self> {
        let array = npy::open(path)?;
        let read = || {
            let &[z, y, x] = array.entry.shape.as_slice() else {
                return Err(invalid!("expected three dimensions, not {:?}", array.entry.shape));
            };
            let grid = Grid::new([x, y, z], spacing, DVec3::ZERO)?;
            let numbers = to_f32(array.entry.dtype, &array.read_all()?)?;
            Ok(Self { grid, numbers, scanner_affine: None })
        };
        read().in_file(path)
    }

    /// Reads a NIfTI file, whose scanner's space becomes the world.
    pub fn from_nifti(path: &Path) -> Result<Self> {
        let Nifti { counts, affine, numbers } = Nifti::read(path)?;
        let column = |index: usize| DVec3::from(affine.map(|row| f64::from(row[index]) / 10.0));
        let matrix = DMat3::from_cols(column(0), column(1), column(2));
        let check = || {
            let mut upright_volume = 1.0;
            for axis in 0..3 {
                upright_volume *= length(column(axis).length())?;
                coordinate(column(3)[axis])?;
            }
            ensure!(matrix.determinant().abs() > 0.01 * upright_volume, "its voxels are flat");
            Ok(())
        };
        check().map_err(|cause| invalid!("the affine is unusable: {cause}")).in_file(path)?;
        let corner = column(3) - matrix * DVec3::splat(0.5);
        let grid = Grid { counts, placement: DAffine3::from_mat3_translation(matrix, corner) };
        Ok(Self { grid, numbers, scanner_affine: Some(affine) })
    }

    /// Takes the numbers as labels of these materials, or else as Hounsfield units.
    pub fn into_volume(self, labels: Option<&BTreeMap<u32, Material>>) -> Result<Volume> {
        let mut volume = match labels {
            Some(labels) => self.labelled(labels)?,
            None => Volume::from_hounsfield(self.grid, &self.numbers)?,
        };
        volume.scanner_affine = self.scanner_affine;
        Ok(volume)
    }

    fn labelled(&self, labels: &BTreeMap<u32, Material>) -> Result<Volume> {
        let mut palette = Vec::new();
        let places: BTreeMap<_, _> = (labels.iter())
            .map(|(&label, material)| (label, place_in(&mut palette, material) as u8))
            .collect();
        ensure!(palette.len() <= MAX_MATERIALS, "a scene has at most {MAX_MATERIALS} materials");
        let place_of = |number: f32| {
            places.get(&(number as u32)).copied().filter(|_| number as u32 as f32 == number)
        };
        if let Some(stray) =
            self.numbers.par_iter().find_first(|&&number| place_of(number).is_none())
        {
            return Err(invalid!("some voxels hold {stray}, which `labels` does not list"));
        }
        let voxels = self.numbers.par_iter().map(|&number| place_of(number).unwrap_or_default());
        Volume::from_labels(self.grid, palette, voxels.collect())
    }
}
