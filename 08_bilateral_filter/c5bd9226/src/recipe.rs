//! All that decides the result of filtering an image.

use std::f64::consts::LOG2_E;

use common::{Result, ensure};

use crate::{Falloff, Layout, Settings, View};

/// A float that is not smaller than this in magnitude is a gap, as NaN is. That takes in the
/// -3.4e38 by which many programs mark one.
pub const FLOAT_LIMIT: f32 = 1e30;

/// Which pixels are gaps, beyond those that have no [usable float](FLOAT_LIMIT) in the image or its
/// guide. A gap weighs nothing, and stays as it is.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Gaps {
    /// Those whose colours all have this value.
    pub no_data: Option<f32>,
    /// Those whose alpha is 0.
    pub transparent: bool,
}

/// How to filter images of one layout.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Recipe {
    /// Of the image.
    pub layout: Layout,
    /// `sigma_color` is about the guide if there is one, and for floats in their own units.
    pub settings: Settings,
    /// That of an image of the same size, whose differences give the weights instead.
    pub guide: Option<Layout>,
    /// The pixels that take no part.
    pub gaps: Gaps,
    /// How many times to filter.
    pub passes: usize,
    /// Whether two channels are two planes, like NV12's chroma, instead of grey and alpha.
    pub is_two_planes: bool,
}

impl Recipe {
    /// The most passes.
    pub const MAX_PASSES: usize = 1000;

    /// One pass of the plain filter.
    pub fn new(layout: Layout, settings: &Settings) -> Self {
        Self {
            layout,
            settings: *settings,
            guide: None,
            gaps: Gaps::default(),
            passes: 1,
            is_two_planes: false,
        }
    }

    /// Refuses what does not go together.
    pub fn check(&self) -> Result<()> {
        let layout = self.layout;
        if let Some(guide) = self.guide {
            ensure!(guide.map() == layout.map(), "the guide is {guide}, but the image is {layout}");
        }
        ensure!(
            (1..=Self::MAX_PASSES).contains(&self.passes),
            "there must be 1 to {} passes",
            Self::MAX_PASSES
        );
        if let Some(value) = self.gaps.no_data.filter(|_| !layout.is_float()) {
            let fits =
                value.fract() == 0.0 && (0.0..=255.0 * layout.scale()).contains(&value.into());
            ensure!(fits, "no sample of {layout} can have the no-data value {value}");
        }
        ensure!(
            !self.is_two_planes || layout.channels() == 2 && !self.has_gaps(),
            "two planes are two channels with no gaps"
        );
        ensure!(
            !self.settings.adaptive
                || self.guide.is_none() && !self.has_gaps() && !self.is_two_planes,
            "the adaptive radius is for integer images with no guide and no gaps, and not for nv12"
        );
        Ok(())
    }

    /// Checks that an image's bytes, and a guide's if it has one, are those of so many `images`.
    pub(crate) fn check_lens(&self, images: usize, image: usize, guide: usize) -> Result<()> {
        let expected = (images * self.layout.bytes(), images * self.guide.map_or(0, Layout::bytes));
        ensure!(
            (image, guide) == expected,
            "the image and its guide have {:?} bytes, but need {expected:?}",
            (image, guide)
        );
        Ok(())
    }

    /// The layout whose differences give the weights.
    pub fn keys(&self) -> Layout {
        self.guide.unwrap_or(self.layout)
    }

    /// Whether the image has alpha, and that makes gaps.
    pub(crate) fn skips_clear(&self) -> bool {
        self.gaps.transparent && self.layout.channels() > self.layout.colours()
    }

    /// Whether any pixel could be a gap.
    pub fn has_gaps(&self) -> bool {
        self.layout.is_float()
            || self.keys().is_float()
            || self.gaps.no_data.is_some()
            || self.skips_clear()
    }

    /// Whether that pixel is a gap, counted along the rows. `None` is a black one of the border.
    #[inline]
    pub(crate) fn is_gap(&self, image: View, guide: Option<View>, pixel: Option<usize>) -> bool {
        let Some(pixel) = pixel else {
            return self.skips_clear() || self.gaps.no_data == Some(0.0);
        };
        let channels = self.layout.channels();
        let is_unusable = |view: View| {
            let first = pixel * view.layout().channels();
            !(first..first + view.layout().colours())
                .all(|index| view.level(index).abs() < FLOAT_LIMIT)
        };
        let is_no_data = |value| {
            (0..self.layout.colours()).all(|colour| image.level(pixel * channels + colour) == value)
        };
        is_unusable(image)
            || guide.is_some_and(is_unusable)
            || self.gaps.no_data.is_some_and(is_no_data)
            || self.skips_clear() && image.level((pixel + 1) * channels - 1) == 0.0
    }

    /// For each run over the image, the channel at which its colours start.
    pub(crate) fn steps(&self) -> impl ExactSizeIterator<Item = usize> + use<> {
        let planes = 1 + usize::from(self.is_two_planes);
        (0..self.passes * planes).map(move |step| step % planes)
    }

    /// The size of its radius map, which only an adaptive filter has.
    pub fn radius_bytes(&self) -> usize {
        if self.settings.adaptive { self.layout.pixels() } else { 0 }
    }

    /// The weights.
    pub fn falloff(&self) -> Falloff {
        let falloff = self.settings.falloff(self.keys().depth());
        let colour = match self.keys().is_float() {
            true => ((LOG2_E / 2.0).sqrt() / self.settings.sigma_color.get()).min(f32::MAX.into())
                as f32,
            false => falloff.colour,
        };
        // Under this floor, a gap would no longer be too far away to count.
        Falloff { colour: colour.max(1.0 / FLOAT_LIMIT), ..falloff }
    }
}
