//! The rule that gives each pixel its own radius: wide where there is only noise, narrow on detail.
//!
//! - *Noise* is the image's mean absolute response to the mask `[1 -2 1]` times its transpose, summed
//!   over the colours. The mask gives zero on ramps and on upright and level edges.
//! - *Detail* is how much the 3x3 sum of brightness around a pixel differs from the eight such sums
//!   two pixels away. Summing first keeps most of the noise out of it.
//! - Detail is capped in proportion to `sigma_color`, because the filter keeps stronger edges anyway.
//!
//! The radius is the full one times noise over detail. All of it is integer arithmetic, with the
//! default border, so the CPU and the GPU give the same map.

use crate::{Depth, Settings};

/// The rule's constants for one job.
#[derive(Clone, Copy, Debug)]
pub struct Rule {
    /// The largest radius.
    pub radius: u32,
    /// The cap on detail.
    pub most_detail: u32,
}

impl Rule {
    /// Twice the factor that puts noise on the scale of detail. With it, the radius starts to shrink
    /// where detail is half the difference that noise makes between two pixels.
    pub const NOISE_HALVES: u64 = 17;
    /// The cap over `sigma_color`: 0.7 for each of the 8 x 9 pixels that detail adds up.
    const DETAIL_PER_SIGMA: f64 = 50.0;

    /// The rule for samples of that depth.
    pub fn new(settings: &Settings, depth: Depth) -> Self {
        let most_detail = Self::DETAIL_PER_SIGMA * settings.sigma_color.get() * depth.scale();
        Self { radius: settings.radius.get() as u32, most_detail: most_detail as u32 }
    }

    /// The noise level, from the sum of the mask's responses over all `pixels`.
    pub fn noise(responses: u64, pixels: usize) -> u32 {
        (Self::NOISE_HALVES * responses / (2 * pixels as u64)) as u32
    }

    /// A pixel's radius.
    #[inline]
    pub fn radius_for(self, noise: u32, detail: u32) -> u8 {
        (self.radius * noise / detail.min(self.most_detail).max(1)).clamp(1, self.radius) as u8
    }
}
