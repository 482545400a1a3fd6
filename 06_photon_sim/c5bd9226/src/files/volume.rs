//! Voxel volumes from `.npy` and NIfTI files, and from DICOM folders.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use common::input::has_extension;
use common::tensors::{npy, to_f32};
use common::{InFile, Result, ensure, invalid};
use glam::{DAffine3, DMat3, DVec3};
use rayon::prelude::*;

use super::dicom;
use super::limits::{coordinate, length};
use super::nifti::Nifti;
use crate::model::MAX_MATERIALS;
use crate::physics::Material;
use crate::scene::{Calibration, Grid, Organs, Volume, place_in};

/// What the numbers of a volume stand for.
pub(super) enum Meaning {
    Labels(BTreeMap<u32, Material>),
    /// By the user's own calibration, or the usual one.
    Hounsfield(Option<Calibration>),
}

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

    /// Reads a NIfTI file or a `series` in a DICOM folder. The scanner's space becomes the world.
    pub fn from_scanner(path: &Path, series: Option<i64>) -> Result<Self> {
        let Nifti { counts, affine, numbers } =
            if path.is_dir() { dicom::read(path, series)? } else { Nifti::read(path)? };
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

    /// Whether they could be CT numbers that were saved without their intercept.
    pub fn lack_negatives(&self) -> bool {
        self.numbers.par_iter().all(|&number| number >= 0.0)
    }

    /// The volume that the numbers stand for.
    pub fn into_volume(self, meaning: &Meaning) -> Result<Volume> {
        let mut volume = match meaning {
            Meaning::Labels(labels) => self.labelled(labels)?,
            Meaning::Hounsfield(None) => Volume::from_hounsfield(self.grid, &self.numbers)?,
            Meaning::Hounsfield(Some(own)) => own.volume(self.grid, &self.numbers)?,
        };
        volume.scanner_affine = self.scanner_affine;
        Ok(volume)
    }

    /// Takes the numbers for the labels of organs, at the centres of the voxels of `body`. Label 0
    /// is no organ, and one that `names` lacks is called by its number.
    pub fn into_organs(mut self, body: &Self, names: &BTreeMap<u32, String>) -> Result<Organs> {
        if self.scanner_affine.is_none() || body.scanner_affine.is_none() {
            let (own, theirs) = (self.grid.counts, body.grid.counts);
            ensure!(
                own == theirs,
                "it has {own:?} voxels along x, y and z, but the volume {theirs:?}"
            );
            self.grid = body.grid;
        }
        if let Some(stray) =
            self.numbers.par_iter().find_first(|&&number| number as u32 as f32 != number)
        {
            return Err(invalid!("some voxels hold {stray}, which is no label"));
        }
        let ([columns, rows, _], counts) = (body.grid.counts, self.grid.counts);
        let to_own = self.grid.placement.inverse() * body.grid.placement;
        let labels = (0..body.grid.voxel_count()).into_par_iter().map(|voxel| {
            let indices = [voxel % columns, voxel / columns % rows, voxel / columns / rows];
            let own = to_own.transform_point3(DVec3::from(indices.map(|index| index as f64)) + 0.5);
            let is_inside = (0..3).all(|axis| (0.0..counts[axis] as f64).contains(&own[axis]));
            let [x, y, z] = own.to_array().map(|index| index as usize);
            if is_inside { self.numbers[(z * counts[1] + y) * counts[0] + x] as u32 } else { 0 }
        });
        let labels: Vec<_> = labels.collect();
        let runs = labels.chunk_by(|a, b| a == b).map(|run| run[0]).filter(|&label| label > 0);
        let found = Vec::from_iter(runs.collect::<BTreeSet<_>>());
        ensure!(!found.is_empty(), "none of its organs lies in the volume");
        ensure!(
            found.len() <= Organs::MAX,
            "it has {} organs; the limit is {}",
            found.len(),
            Organs::MAX
        );
        let name = |label: &u32| names.get(label).cloned().unwrap_or_else(|| label.to_string());
        // Labels of one name are one organ, such as a left and a right kidney.
        let mut names = Vec::new();
        let places = found.iter().map(name).map(|name| {
            let known = names.iter().position(|known| *known == name);
            names.extend(known.is_none().then_some(name));
            known.map_or(names.len(), |place| place + 1) as u8
        });
        let places: Vec<_> = places.collect();
        let place = |label| found.binary_search(label).map_or(0, |index| places[index]);
        Ok(Organs { labels: labels.par_iter().map(place).collect(), names })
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
