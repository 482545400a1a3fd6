//! From tallies to physical quantities with their standard errors, all per source photon.

mod legend;
mod scan;

pub use legend::{Block, Legend, Site};
use rayon::prelude::*;
pub use scan::{Additions, Orbit, Projection};

use crate::scene::Signal;
use crate::tally::{BATCHES, Class, SQUARE_SHIFT, Tallies};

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
