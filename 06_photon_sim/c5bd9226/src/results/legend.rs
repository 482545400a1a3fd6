//! What a run's tallies stand for.

use std::ops::Range;

use common::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::{Additions, GRAY_PER_EV_G};
use crate::model::{Beam, Model};
use crate::scene::{Detector, Dose, Patch, Rays, Scan, Scene, Signal};
use crate::tally::Layout;
use crate::{cpu, mass};

/// A material, a region or an organ.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Site {
    /// As in the scene.
    pub name: String,
    /// Whether it is one of the last two.
    pub is_region: bool,
    /// Its grams, unless it has no end.
    pub mass: Option<f64>,
}

/// A block of pixels.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Block {
    /// As in the scene.
    pub name: String,
    /// Its columns and its rows.
    pub ranges: [Range<usize>; 2],
}

impl Block {
    /// The pixels whose centres `patch` holds, of which there must be some.
    pub fn of_patch(patch: &Patch, detector: &Detector) -> Result<Self> {
        let low = (patch.area.centre + (detector.size - patch.area.size) / 2.0) / detector.pitch();
        let high = low + patch.area.size / detector.pitch();
        let ranges = [0, 1].map(|axis| {
            let edge = |place: f64| (place.round() as usize).min(detector.pixels[axis]);
            edge(low[axis])..edge(high[axis])
        });
        ensure!(!ranges.iter().any(Range::is_empty), "the patch holds the centre of no pixel");
        Ok(Self { name: patch.name.clone(), ranges })
    }

    /// The numbers of its pixels on a detector with that many `columns`.
    pub fn pixels(&self, columns: usize) -> impl Iterator<Item = usize> + Clone {
        let [xs, ys] = self.ranges.clone();
        ys.flat_map(move |y| xs.clone().map(move |x| y * columns + x))
    }
}

/// All that it takes to read a run's tallies without its scene.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Legend {
    /// The photons of the whole run.
    pub photons: u64,
    /// Its seed.
    pub seed: u64,
    /// Where each tally is.
    pub layout: Layout,
    /// The detector's columns and rows.
    pub pixels: [usize; 2],
    /// The area of a pixel in cm2.
    pub pixel_area: f64,
    /// What it measures.
    pub signal: Signal,
    /// In the order of their batches.
    pub sites: Vec<Site>,
    /// The scene's patches.
    pub patches: Vec<Block>,
    /// The voxels along each index, if their dose is tallied.
    pub voxel_counts: Option<[usize; 3]>,
    /// The rows of the affine of the NIfTI file that they came from, in mm.
    pub scanner_affine: Option<[[f32; 4]; 3]>,
    /// The photons that a tube sends into the field per mAs.
    pub photons_per_mas: Option<f64>,
    /// What organs and scans add.
    #[serde(default, skip_serializing_if = "Additions::are_empty")]
    pub additions: Additions,
    /// The expected signal of each pixel with nothing in the beam, under full physics.
    #[serde(skip)]
    pub flat_field: Vec<f32>,
    /// The grams of each voxel whose dose is tallied.
    #[serde(skip)]
    pub voxel_masses: Vec<f32>,
}

impl Legend {
    /// That of `model`.
    pub fn new(model: &Model) -> Result<Self> {
        let flat_field = match model.layout.scatters {
            true => cpu::trace(&Model::new(&model.scene().emptied())?, 1),
            false => Vec::new(),
        };
        Ok(Self { flat_field, ..Self::without_flat_field(model)? })
    }

    /// That of a scene's traced images, which need no masses.
    pub(crate) fn of_images(scene: &Scene) -> Result<Self> {
        let empty = Model::new(&scene.emptied())?;
        Ok(Self { flat_field: cpu::trace(&empty, 1), ..Self::without_flat_field(&empty)? })
    }

    /// One for all but the [`attenuation`](Self::attenuation).
    pub(crate) fn without_flat_field(model: &Model) -> Result<Self> {
        let (scene, detector) = (model.scene(), &model.scene().detector);
        let volume = model.volume().filter(|_| scene.dose == Dose::Voxel);
        let patches = scene.patches.iter().map(|patch| Block::of_patch(patch, detector));
        let fluence = model.spectrum.fluence().filter(|_| scene.source.rays == Rays::Point);
        Ok(Self {
            photons: scene.photons,
            seed: scene.seed,
            layout: model.layout,
            pixels: detector.pixels,
            pixel_area: detector.pitch().element_product(),
            signal: detector.signal,
            sites: if scene.dose == Dose::None { Vec::new() } else { sites(model) },
            patches: patches.collect::<Result<_>>()?,
            voxel_counts: volume.map(|volume| volume.grid().counts),
            scanner_affine: volume.and_then(|volume| volume.scanner_affine),
            photons_per_mas: fluence.map(|at_1_m| {
                at_1_m * 1e4 * Beam::solid_angle(scene) * model.fittings.transmission
            }),
            additions: Additions {
                organs: model.organs().map_or(0, |organs| organs.names.len()),
                total_mas: scene
                    .scanner
                    .scan
                    .as_ref()
                    .filter(|_| model.is_scan)
                    .and_then(Scan::total_mas),
                orbit: None,
            },
            flat_field: Vec::new(),
            voxel_masses: volume.map_or(Vec::new(), mass::of_voxels),
        })
    }

    /// The mGy of the whole scan for each Gy a photon, if its mAs are known.
    pub fn milligray_scale(&self) -> Option<f64> {
        Some(1e3 * self.photons_per_mas? * self.additions.total_mas?)
    }

    /// The unit of the images, and how many of it one unit of the tallies is.
    pub fn signal_unit(&self) -> (&'static str, f64) {
        match self.signal {
            Signal::Energy => ("eV", 1.0),
            Signal::Counts => ("photons", 1.0),
            Signal::Kerma => ("Gy", GRAY_PER_EV_G / self.pixel_area),
        }
    }

    /// The expected image of [`engine::trace`](crate::engine::trace) in that unit.
    pub fn in_signal_unit(&self, traced: &[f32]) -> Vec<f32> {
        traced.iter().map(|&value| (f64::from(value) * self.signal_unit().1) as f32).collect()
    }

    /// -ln(I / I0) of an image in that unit: infinite where it is 0, NaN outside the field.
    pub fn attenuation(&self, image: &[f32]) -> Vec<f32> {
        let pixels = image.iter().zip(self.in_signal_unit(&self.flat_field));
        pixels
            .map(|(&value, flat)| if flat > 0.0 { (flat / value).ln() } else { f32::NAN })
            .collect()
    }
}

fn sites(model: &Model) -> Vec<Site> {
    let materials = model.materials.iter().map(|material| (&material.name, false));
    let names = materials.chain(model.scene.regions.iter().map(|region| (&region.name, true)));
    let sites = names.zip(mass::of_sites(model)).map(|((name, is_region), mass)| Site {
        name: name.clone(),
        is_region,
        mass: mass.is_finite().then_some(mass),
    });
    let organs = model.volume().zip(model.organs()).into_iter().flat_map(|(volume, organs)| {
        let masses = organs.names.iter().zip(mass::of_organs(volume, organs));
        masses.map(|(name, mass)| Site { name: name.clone(), is_region: true, mass: Some(mass) })
    });
    sites.chain(organs).collect()
}
