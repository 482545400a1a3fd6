//! The sums that a simulation collects. All are integers, so their order cannot change them.

use std::ops::Range;

use common::{Result, ensure, zeroed_vec};
use serde::{Deserialize, Serialize};

/// Deposits in a material or region are kept in this many batches, by photon number, whose spread
/// gives their error.
pub const BATCHES: usize = 1024;

/// The low bits that are dropped from a square, so that sums of squares fit.
pub const SQUARE_SHIFT: u32 = 16;

/// What a detected photon has been through.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// Nothing.
    Primary,
    /// One Compton scattering.
    Compton,
    /// One Rayleigh scattering.
    Rayleigh,
    /// More than one scattering, or fluorescence.
    Multiple,
}

impl Class {
    /// Each with its name, in the order of their images.
    pub const ALL: [(Self, &str); 4] = [
        (Self::Primary, "primary"),
        (Self::Compton, "compton"),
        (Self::Rayleigh, "rayleigh"),
        (Self::Multiple, "multiple"),
    ];
}

/// A sum over the whole run.
#[derive(Clone, Copy, Debug)]
pub enum Total {
    /// Photons started.
    Photons,
    /// Their energy in eV. This and the next two are 0 in the absorption model.
    Emitted,
    /// The energy that stayed in matter.
    Deposited,
    /// The energy that left the scene or met the detector.
    Escaped,
    /// Photons given up after a million events, whose energy counts as escaped.
    Abandoned,
}

/// The words before the first batch.
pub const TOTALS: usize = 8;

/// An energy as it is tallied.
#[inline(always)]
pub fn electronvolts(kev: f32) -> u32 {
    kev.mul_add(1000.0, 0.5) as u32
}

/// A square as it is tallied.
#[inline(always)]
pub fn scaled_square(value: u32) -> u64 {
    (u64::from(value).pow(2) + (1 << (SQUARE_SHIFT - 1))) >> SQUARE_SHIFT
}

/// The order of the sums in one array: totals, batches, pixels, voxels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layout {
    /// Whether a pixel has a sum and a sum of squares in each class's image, or one count.
    pub scatters: bool,
    /// The pixels of the detector.
    pub pixels: usize,
    /// The materials, the regions and the organs, each with its batches.
    pub sites: usize,
    /// The voxels, each with a sum and a sum of squares.
    pub voxels: usize,
}

impl Layout {
    /// Where the images start.
    pub fn images(&self) -> usize {
        TOTALS + self.sites * BATCHES
    }

    /// Where the voxels start.
    pub fn dose(&self) -> usize {
        self.images() + self.pixels * if self.scatters { 2 * Class::ALL.len() } else { 1 }
    }

    /// The length of the array.
    pub fn words(&self) -> usize {
        self.dose() + 2 * self.voxels
    }
}

/// The sums of a range of photons.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tallies {
    /// Where each is.
    pub layout: Layout,
    /// The numbers of the photons.
    pub photons: Range<u64>,
    /// The array.
    pub words: Vec<u64>,
}

impl Tallies {
    /// Zeros, to which `photons` are to be added.
    pub fn new(layout: Layout, photons: Range<u64>) -> Result<Self> {
        Ok(Self { layout, photons, words: zeroed_vec(layout.words())? })
    }

    /// Adds the sums of the photons that follow these.
    pub fn append(&mut self, next: &Self) -> Result<()> {
        ensure!(self.layout == next.layout, "the tallies are of different scenes");
        ensure!(self.photons.end == next.photons.start, "the ranges of photons do not join");
        self.photons.end = next.photons.end;
        for (sum, &more) in self.words.iter_mut().zip(&next.words) {
            *sum = sum.wrapping_add(more);
        }
        Ok(())
    }

    /// One of the totals.
    pub fn total(&self, total: Total) -> u64 {
        self.words[total as usize]
    }

    /// The batches of a material or region.
    pub fn batches(&self, site: usize) -> &[u64] {
        &self.words[TOTALS + site * BATCHES..][..BATCHES]
    }

    /// The count of each pixel in the absorption model.
    pub fn counts(&self) -> &[u64] {
        assert!(!self.layout.scatters, "full physics keeps an image for each class");
        &self.words[self.layout.images()..self.layout.dose()]
    }

    /// The sum and the scaled sum of squares of each pixel under full physics.
    pub fn image(&self, class: Class) -> &[[u64; 2]] {
        let images = self.words[self.layout.images()..self.layout.dose()].as_chunks().0;
        &images[class as usize * self.layout.pixels..][..self.layout.pixels]
    }

    /// The same for each voxel.
    pub fn voxels(&self) -> &[[u64; 2]] {
        self.words[self.layout.dose()..].as_chunks().0
    }
}

/// The signal of each pixel in some consecutive views of a scan, with all classes together.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Projections {
    /// Which views.
    pub views: Range<usize>,
    /// By view and pixel.
    pub sums: Vec<u64>,
}

impl Projections {
    /// The most pixels in all views together.
    pub const MAX_VALUES: usize = 1 << 31;

    /// Zeros.
    pub fn new(views: Range<usize>, pixels: usize) -> Result<Self> {
        let count = views.len().saturating_mul(pixels);
        ensure!(
            count <= Self::MAX_VALUES,
            "projections have {} pixels at most in all",
            Self::MAX_VALUES
        );
        Ok(Self { views, sums: zeroed_vec(count)? })
    }

    /// Notes the signal of all views up to its own number `index`, from each `word` of the images.
    pub(crate) fn note_so_far(
        &mut self,
        index: usize,
        layout: Layout,
        word: impl Fn(usize) -> u64,
    ) {
        for (pixel, sum) in
            self.sums[index * layout.pixels..][..layout.pixels].iter_mut().enumerate()
        {
            *sum =
                (0..Class::ALL.len()).map(|class| word(2 * (class * layout.pixels + pixel))).sum();
        }
    }

    /// From such running sums to each view's own.
    pub(crate) fn each_alone(mut self, layout: Layout) -> Self {
        for at in (layout.pixels..self.sums.len()).rev() {
            self.sums[at] -= self.sums[at - layout.pixels];
        }
        self
    }

    /// Adds those of some of its views.
    pub fn add(&mut self, part: &Self, pixels: usize) {
        let first = (part.views.start - self.views.start) * pixels;
        for (sum, &more) in self.sums[first..].iter_mut().zip(&part.sums) {
            *sum = sum.wrapping_add(more);
        }
    }
}
