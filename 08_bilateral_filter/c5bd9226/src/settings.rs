//! The filter's parameters, each checked when it is made.

use std::f64::consts::LOG2_E;
use std::str::FromStr;

use common::{Error, Result, ensure, invalid, parse};

use crate::Depth;

/// What lies beyond the edges of an image.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Border {
    /// cb|abc|ba
    #[default]
    #[value(alias = "reflect_101")]
    Reflect101,
    /// aa|abc|cc
    Replicate,
    /// ba|abc|cb
    Reflect,
    /// bc|abc|ab
    Wrap,
    /// 00|abc|00
    Constant,
}

impl Border {
    /// The coordinate that stands for `at` on a side of length `size`, or `None` for black.
    #[inline]
    pub fn index(self, at: isize, size: usize) -> Option<usize> {
        if (0..size as isize).contains(&at) {
            return Some(at as usize);
        }
        // A window may be many times the size of the image, so one reflection is not enough.
        let fold = |period: usize, last: usize| {
            let phase = at.rem_euclid(period.max(1) as isize) as usize;
            if phase < size { phase } else { last - phase }
        };
        match self {
            Self::Reflect101 => Some(fold(2 * size - 2, 2 * size - 2)),
            Self::Replicate => Some(if at < 0 { 0 } else { size - 1 }),
            Self::Reflect => Some(fold(2 * size, 2 * size - 1)),
            Self::Wrap => Some(fold(size, size)),
            Self::Constant => None,
        }
    }
}

/// The radius of the disc of neighbours.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Radius(u8);

impl Radius {
    /// The largest radius.
    pub const MAX: usize = 128;

    /// A radius from 1 to [`MAX`](Self::MAX).
    pub fn new(radius: usize) -> Result<Self> {
        ensure!((1..=Self::MAX).contains(&radius), "the radius must be from 1 to {}", Self::MAX);
        Ok(Self(radius as u8))
    }

    /// That of OpenCV's `d`, or `None` if `d` is not positive and leaves it to the sigma.
    pub(crate) fn of_diameter(diameter: i64) -> Result<Option<Self>> {
        (diameter > 0).then(|| Self::new((diameter as usize / 2).max(1))).transpose()
    }

    /// The radius that OpenCV picks for a spatial sigma.
    pub fn automatic(spatial: Sigma) -> Result<Self> {
        let radius = (1.5 * spatial.0).round_ties_even().max(1.0);
        Self::new(radius as usize).map_err(|limit| {
            invalid!("sigma_spatial = {:?} calls for a radius of {radius:?}; {limit}", spatial.0)
        })
    }

    /// In pixels.
    pub fn get(self) -> usize {
        self.0.into()
    }

    /// How far the disc reaches along one axis, at `offset` along the other.
    pub fn reach(self, offset: isize) -> usize {
        (self.get().pow(2) - offset.unsigned_abs().pow(2)).isqrt()
    }

    /// The number of pixels in the disc.
    pub fn taps(self) -> usize {
        let radius = self.get() as isize;
        (-radius..=radius).map(|offset| 2 * self.reach(offset) + 1).sum()
    }
}

/// The standard deviation of a Gaussian. Zero is its limit, which leaves an image as it is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sigma(f64);

impl Sigma {
    /// A finite sigma that is not negative.
    pub fn new(sigma: f64) -> Result<Self> {
        ensure!(sigma.is_finite() && sigma >= 0.0, "a sigma must be finite and not negative");
        Ok(Self(sigma.abs()))
    }

    /// Its value.
    pub fn get(self) -> f64 {
        self.0
    }
}

impl FromStr for Sigma {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::new(parse::finite(text)?)
    }
}

/// How to filter. The default is the course's sample.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Settings {
    /// The radius, or the largest one if `adaptive`.
    pub radius: Radius,
    /// In pixels.
    pub sigma_spatial: Sigma,
    /// On the 0-255 scale, whatever the depth.
    pub sigma_color: Sigma,
    /// What lies beyond the edges.
    pub border: Border,
    /// Whether each pixel gets [its own radius](crate::adaptive).
    pub adaptive: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            radius: Radius(5),
            sigma_spatial: Sigma(3.0),
            sigma_color: Sigma(30.0),
            border: Border::default(),
            adaptive: false,
        }
    }
}

/// Both Gaussians as one power of two: 2^-(spatial * distance^2 + (colour * difference)^2).
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Falloff {
    /// Per squared pixel.
    pub spatial: f32,
    /// Per step of a sample.
    pub colour: f32,
}

impl Settings {
    /// The weights for samples of that depth.
    pub fn falloff(&self, depth: Depth) -> Falloff {
        // At the cap, one step away already weighs nothing; without it, the centre gets 0 * infinity.
        let per_step = |sigma: f64| ((LOG2_E / 2.0).sqrt() / sigma).min(16.0);
        Falloff {
            spatial: per_step(self.sigma_spatial.0).powi(2) as f32,
            colour: per_step(self.sigma_color.0 * depth.scale()) as f32,
        }
    }
}
