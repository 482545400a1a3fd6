//! How far one image is from another.

use common::{Error, Result, ensure};
use rayon::prelude::*;

use crate::{Depth, FLOAT_LIMIT, View};

/// The most that a float result may be off, as a part of the image's largest magnitude.
pub const FLOAT_TOLERANCE: f64 = 1e-5;

/// Fails unless the order of f32 sums explains how two results differ.
pub fn check_rounding_only(image: View, reference: View) -> Result<()> {
    if !image.layout().is_float() {
        return Deviation::between(image, reference)?.check_rounding_only();
    }
    let FloatDeviation { max, peak, .. } = FloatDeviation::between(image, reference)?;
    common::baseline::count_compared(image.bytes().len() / size_of::<f32>());
    if max <= FLOAT_TOLERANCE * peak {
        return Ok(());
    }
    Err(Error::Mismatch(format!("the largest error is {max:.2e}, among values up to {peak:.2e}")))
}

/// The differences between two float images. One that only one of them has NaN for is infinite.
#[derive(Clone, Copy, Debug)]
pub struct FloatDeviation {
    /// The mean absolute difference.
    pub mean: f64,
    /// The largest.
    pub max: f64,
    /// The largest magnitude in the reference, outside its gaps.
    pub peak: f64,
}

impl FloatDeviation {
    /// Compares two images of one layout.
    pub fn between(image: View, reference: View) -> Result<Self> {
        let (layout, other) = (image.layout(), reference.layout());
        ensure!(layout == other, "the reference is {other}, but the image is {layout}");
        let samples = layout.pixels() * layout.channels();
        let of_sample = |index| {
            let (own, expected) = (image.level(index), reference.level(index));
            let is_same = own == expected || own.is_nan() && expected.is_nan();
            // `min` turns NaN into its other argument.
            let error =
                if is_same { 0.0 } else { f64::from(own - expected).abs().min(f64::INFINITY) };
            (
                error,
                error,
                if expected.abs() < FLOAT_LIMIT { f64::from(expected.abs()) } else { 0.0 },
            )
        };
        let (sum, max, peak) = (0..samples)
            .into_par_iter()
            .map(of_sample)
            .reduce(|| (0.0, 0.0, 0.0), |a, b| (a.0 + b.0, a.1.max(b.1), a.2.max(b.2)));
        Ok(Self { mean: sum / samples as f64, max, peak })
    }
}

/// The differences between the samples of two integer images.
#[derive(Clone, Copy, Debug)]
pub struct Deviation {
    /// The number of samples.
    pub samples: usize,
    /// The sum of the absolute differences.
    pub sum: u64,
    /// The largest of them.
    pub max: u16,
    squares: u128,
    depth: Depth,
}

impl Deviation {
    /// Compares two images of one layout.
    pub fn between(image: View, reference: View) -> Result<Self> {
        let (layout, other) = (image.layout(), reference.layout());
        ensure!(layout == other, "the reference is {other}, but the image is {layout}");
        ensure!(!layout.is_float(), "{layout} has no whole steps to count");
        let samples = layout.pixels() * layout.channels();
        let (sum, max, squares) = (0..samples)
            .into_par_iter()
            .map(|index| image.nth_sample(index).abs_diff(reference.nth_sample(index)))
            .map(|error| (u64::from(error), error, u128::from(error).pow(2)))
            .reduce(|| (0, 0, 0), |a, b| (a.0 + b.0, a.1.max(b.1), a.2 + b.2));
        Ok(Self { samples, sum, max, squares, depth: layout.depth() })
    }

    /// The mean absolute error, on the 0-255 scale.
    pub fn mean(&self) -> f64 {
        self.sum as f64 / self.samples as f64 / self.depth.scale()
    }

    /// The peak signal-to-noise ratio in decibels; infinite for equal images.
    pub fn psnr(&self) -> f64 {
        let peak = 255.0 * self.depth.scale();
        10.0 * (peak * peak * self.samples as f64 / self.squares as f64).log10()
    }

    /// Fails unless the order of f32 sums explains the differences: none above one step, and a mean
    /// of at most 1e-3. In a small image a single pixel may round the other way.
    pub fn check_rounding_only(&self) -> Result<()> {
        common::baseline::count_compared(self.samples);
        if self.max <= 1 && (self.mean() <= 1e-3 || self.sum <= 3) {
            return Ok(());
        }
        let (max, mean) = (self.max, self.mean());
        Err(Error::Mismatch(format!("the largest error is {max} and the mean error {mean:.2e}")))
    }
}
