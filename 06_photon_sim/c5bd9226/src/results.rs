//! From tallies to physical quantities with their standard errors, all per source photon.

use std::ops::Range;

use common::{Result, ensure};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::model::{Beam, Model};
use crate::scene::{Detector, Dose, Patch, Rays, Signal};
use crate::tally::{BATCHES, Class, Layout, SQUARE_SHIFT, Tallies};
use crate::{cpu, mass};

/// One eV per gram, in gray.
pub const GRAY_PER_EV_G: f64 = 1.602_176_634e-16;

/// A mean per source photon.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Estimate {
    /// The mean.
    pub value: f64,
    /// Its standard error.
    pub error: f64,
}

impl Estimate {
    /// From the sum of what `photons` added, and the sum of its squares.
    fn from_sums(sum: f64, squares: f64, photons: f64) -> Self {
        let spread = (squares - sum * sum / photons).max(0.0) / (photons - 1.0).max(1.0);
        Self { value: sum / photons, error: (spread / photons).sqrt() }
    }

    /// In another unit.
    pub fn times(self, factor: f64) -> Self {
        Self { value: self.value * factor, error: self.error * factor }
    }
}

/// A material or a region.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Site {
    /// As in the scene.
    pub name: String,
    /// Which of the two it is.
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
            photons_per_mas: fluence.map(|at_1_m| at_1_m * 1e4 * Beam::solid_angle(scene)),
            flat_field: match model.layout.scatters {
                true => cpu::trace(&Model::new(&scene.emptied())?, 1),
                false => Vec::new(),
            },
            voxel_masses: volume.map_or(Vec::new(), mass::of_voxels),
        })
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
    sites.collect()
}

/// The tallies of a run with their legend.
#[derive(Debug)]
pub struct Results {
    /// What they mean.
    pub legend: Legend,
    /// The sums.
    pub tallies: Tallies,
}

impl Results {
    /// Every class of photon.
    pub const TOTAL: [Class; 4] =
        [Class::Primary, Class::Compton, Class::Rayleigh, Class::Multiple];
    /// All but the primary.
    pub const SCATTER: [Class; 3] = [Class::Compton, Class::Rayleigh, Class::Multiple];

    fn photons(&self) -> f64 {
        (self.tallies.photons.end - self.tallies.photons.start) as f64
    }

    /// The signal of `classes` summed over `pixels`. A photon adds to one pixel at most, so the
    /// sums of squares give the error exactly.
    pub fn signal(
        &self,
        classes: &[Class],
        pixels: impl Iterator<Item = usize> + Clone,
    ) -> Estimate {
        let (mut sum, mut squares) = (0, 0);
        for &class in classes {
            let image = self.tallies.image(class);
            for pixel in pixels.clone() {
                sum += u128::from(image[pixel][0]);
                squares += u128::from(image[pixel][1]) << SQUARE_SHIFT;
            }
        }
        // The square of a count is the count, which the scaled sum has lost.
        let squares = if self.legend.signal == Signal::Counts { sum } else { squares };
        Estimate::from_sums(sum as f64, squares as f64, self.photons())
            .times(self.legend.signal_unit().1)
    }

    /// The same for the whole detector.
    pub fn whole_signal(&self, classes: &[Class]) -> Estimate {
        self.signal(classes, 0..self.legend.layout.pixels)
    }

    /// The values and the errors of the image of `classes`.
    pub fn image(&self, classes: &[Class]) -> (Vec<f32>, Vec<f32>) {
        let pixels = (0..self.legend.layout.pixels)
            .into_par_iter()
            .map(|at| self.signal(classes, at..at + 1));
        pixels.map(|pixel| (pixel.value as f32, pixel.error as f32)).unzip()
    }

    /// The eV deposited in some materials, or in a region, by their places among the sites.
    pub fn deposit(&self, sites: &[usize]) -> Estimate {
        let (photons, range) = (self.photons(), &self.tallies.photons);
        let batches = (0..BATCHES).filter_map(|batch| {
            let before = |end: u64| end.saturating_sub(batch as u64).div_ceil(BATCHES as u64);
            let size = before(range.end) - before(range.start);
            let sum: f64 = sites.iter().map(|&site| self.tallies.batches(site)[batch] as f64).sum();
            (size > 0).then_some((sum, size as f64))
        });
        let batches: Vec<_> = batches.collect();
        let value = batches.iter().map(|(sum, _)| sum).sum::<f64>() / photons;
        let scatter: f64 =
            batches.iter().map(|(sum, size)| (sum - size * value).powi(2) / size).sum();
        Estimate { value, error: (scatter / (batches.len().max(2) - 1) as f64 / photons).sqrt() }
    }

    /// The same for the site of that name.
    pub fn deposit_in(&self, name: &str) -> Option<Estimate> {
        let site = self.legend.sites.iter().position(|site| site.name == name)?;
        Some(self.deposit(&[site]))
    }

    /// The dose of each voxel in Gy, and its error. That treats a photon's deposits in one voxel as
    /// independent, which is good while voxels are much smaller than a free path.
    pub fn dose(&self) -> (Vec<f32>, Vec<f32>) {
        let voxels = self.tallies.voxels().par_iter().zip(&self.legend.voxel_masses);
        let doses = voxels.map(|(&[sum, squares], &mass)| {
            let squares = squares as f64 * f64::from(1u32 << SQUARE_SHIFT);
            let per_ev = if mass > 0.0 { GRAY_PER_EV_G / f64::from(mass) } else { 0.0 };
            Estimate::from_sums(sum as f64, squares, self.photons()).times(per_ev)
        });
        doses.map(|dose| (dose.value as f32, dose.error as f32)).unzip()
    }
}
