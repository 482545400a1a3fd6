//! A frame as planes that are filtered apart. An ordinary image is one plane.

use std::ops::Range;

use common::Result;

use crate::{Recipe, cpu};

/// A part of a frame.
#[derive(Clone, Debug)]
pub struct Plane {
    /// Where it lies.
    pub bytes: Range<usize>,
    /// How to filter it.
    pub recipe: Recipe,
}

/// The size of a frame, and the parts of it that are filtered. The rest is copied.
#[derive(Clone, Debug)]
pub struct Planes {
    /// Of the whole frame.
    pub bytes: usize,
    /// In their order. They do not overlap.
    pub filtered: Vec<Plane>,
}

impl From<Recipe> for Planes {
    fn from(recipe: Recipe) -> Self {
        Self {
            bytes: recipe.layout.bytes(),
            filtered: vec![Plane { bytes: 0..recipe.layout.bytes(), recipe }],
        }
    }
}

impl Planes {
    /// The parts that are not filtered.
    pub fn copied(&self) -> impl Iterator<Item = Range<usize>> {
        let starts = [0].into_iter().chain(self.filtered.iter().map(|plane| plane.bytes.end));
        let ends = self.filtered.iter().map(|plane| plane.bytes.start).chain([self.bytes]);
        starts.zip(ends).map(|(start, end)| start..end).filter(|range| !range.is_empty())
    }

    /// The size of the largest radius map, or 0 if no plane has one.
    pub fn radius_bytes(&self) -> usize {
        self.filtered.iter().map(|plane| plane.recipe.radius_bytes()).max().unwrap_or(0)
    }

    /// Filters `frame` into `out` on the CPU, with room for [`radius_bytes`](Self::radius_bytes) in `radii`.
    pub(crate) fn filter_on_cpu(
        &self,
        frame: &[u8],
        radii: &mut [u8],
        out: &mut [u8],
    ) -> Result<()> {
        self.copied().for_each(|range| out[range.clone()].copy_from_slice(&frame[range]));
        self.filtered.iter().try_for_each(|Plane { bytes, recipe }| {
            cpu::follow(
                recipe,
                &frame[bytes.clone()],
                &[],
                &mut radii[..recipe.radius_bytes()],
                &mut out[bytes.clone()],
            )
        })
    }
}
