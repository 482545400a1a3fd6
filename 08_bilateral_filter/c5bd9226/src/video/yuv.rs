//! The planes of a YUV frame, and how each is filtered.

use common::{Result, ensure};

use crate::{Depth, Layout, Plane, Planes, Radius, Recipe, Settings, Sigma};

/// A plane of a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum PlaneName {
    /// Luma
    Y,
    /// Blue chroma
    U,
    /// Red chroma
    V,
}

/// What follows the luma.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Chroma {
    /// Nothing.
    None,
    /// U and then V, with one sample for so many columns and rows.
    Planar([usize; 2]),
    /// U, V and alpha, all at full size.
    WithAlpha,
    /// Pairs of U and V for each two columns and rows, as in NV12.
    Interleaved,
}

/// A kind of YUV frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Yuv {
    /// Its width and height.
    pub size: [usize; 2],
    /// Its other planes.
    pub chroma: Chroma,
    /// From 8 to 16. More than 8 are the low bits of two bytes.
    pub bits: u32,
}

impl Yuv {
    /// The layout of its first plane.
    pub fn luma(self) -> Result<Layout> {
        self.layout([1, 1], 1)
    }

    fn layout(self, steps: [usize; 2], channels: usize) -> Result<Layout> {
        let depth = if self.bits > 8 { Depth::Sixteen } else { Depth::Eight };
        Layout::new(
            self.size[0].div_ceil(steps[0]),
            self.size[1].div_ceil(steps[1]),
            channels,
            depth,
        )
    }

    /// The largest value of a sample.
    pub fn white(self) -> f64 {
        f64::from((1 << self.bits) - 1)
    }

    /// Its planes, of which the `chosen` are filtered as the `luma` is. For subsampled chroma, the
    /// radius and the spatial sigma shrink by the root of the pixels that share a sample.
    pub fn planes(self, luma: &Recipe, chosen: &[PlaneName]) -> Result<Planes> {
        use PlaneName::{U, V, Y};
        let full = [1, 1];
        let others: &[(&[PlaneName], _)] = match self.chroma {
            Chroma::None => &[],
            Chroma::Planar(steps) => &[(&[U], steps), (&[V], steps)],
            Chroma::WithAlpha => &[(&[U], full), (&[V], full), (&[], full)],
            Chroma::Interleaved => &[(&[U, V], [2, 2])],
        };
        let mut planes = Planes { bytes: 0, filtered: Vec::new() };
        for &(names, steps) in [(&[Y][..], full)].iter().chain(others) {
            let (layout, start) = (self.layout(steps, names.len().max(1))?, planes.bytes);
            planes.bytes += layout.bytes();
            let count = names.iter().filter(|name| chosen.contains(name)).count();
            if count == 0 {
                continue;
            }
            ensure!(count == names.len(), "nv12 has u and v together; choose both or neither");
            let shrink = ((steps[0] * steps[1]) as f64).sqrt();
            let settings = Settings {
                radius: Radius::new(
                    (luma.settings.radius.get() as f64 / shrink).round().max(1.0) as usize
                )?,
                sigma_spatial: Sigma::new(luma.settings.sigma_spatial.get() / shrink)?,
                ..luma.settings
            };
            let recipe = Recipe { layout, settings, is_two_planes: count == 2, ..*luma };
            recipe.check()?;
            planes.filtered.push(Plane { bytes: start..planes.bytes, recipe });
        }
        ensure!(!planes.filtered.is_empty(), "the video has none of the chosen planes");
        Ok(planes)
    }
}
