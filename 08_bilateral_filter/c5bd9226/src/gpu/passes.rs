//! A whole recipe, whose passes stay on the card.

use common::gpu::{Gpu, View, ViewMut};
use common::{Result, ensure};
use cudarc::driver::CudaStream;

use super::{FilterOp, Kernel, RadiiOp, Step};
use crate::Recipe;

/// The scratch space of a [`RecipeOp`].
#[derive(Debug)]
pub struct Scratch<'a> {
    /// Room for [`RecipeOp::spare_bytes`], aligned like the image.
    pub spare: ViewMut<'a, u8>,
    /// If the filter is adaptive: a byte for each pixel, which gets the radius of the last pass, and one value.
    pub adaptive: Option<(ViewMut<'a, u8>, ViewMut<'a, u64>)>,
}

/// Follows a recipe on a batch of images, with one launch for each pass.
#[derive(Debug)]
pub struct RecipeOp {
    recipe: Recipe,
    images: usize,
    /// By the channel at which they start.
    filters: Vec<FilterOp>,
    chooser: Option<RadiiOp>,
}

impl RecipeOp {
    /// The most images in a batch.
    pub const MAX_IMAGES: usize = 65_535;

    /// Compiles or loads the kernels, for so many `images` that lie one after another.
    pub fn new(gpu: &Gpu, recipe: &Recipe, images: usize, kernel: Kernel) -> Result<Self> {
        recipe.check()?;
        let (Recipe { layout, settings, .. }, recipe) = (recipe, *recipe);
        let most = if settings.adaptive { 1 } else { Self::MAX_IMAGES };
        ensure!((1..=most).contains(&images), "a batch has 1 to {most} images, not {images}");
        let filter =
            |first_colour| FilterOp::of_step(gpu, Step { recipe, first_colour, images }, kernel);
        Ok(Self {
            filters: Recipe { passes: 1, ..recipe }.steps().map(filter).collect::<Result<_>>()?,
            chooser: settings.adaptive.then(|| RadiiOp::new(gpu, *layout, settings)).transpose()?,
            recipe,
            images,
        })
    }

    /// The room that it needs between its launches.
    pub fn spare_bytes(&self) -> usize {
        if self.recipe.steps().len() > 1 { self.images * self.recipe.layout.bytes() } else { 0 }
    }

    /// Queues the work from `images` to `out`. `guides` is empty if the recipe has none.
    pub fn queue(
        &self,
        stream: &CudaStream,
        images: View<u8>,
        guides: View<u8>,
        mut out: ViewMut<u8>,
        Scratch { mut spare, mut adaptive }: Scratch,
    ) -> Result<()> {
        spare.check_room(self.spare_bytes())?;
        // They take turns, so that the last step writes `out`.
        let (mut from, mut to) = (spare.slice_mut(0..self.spare_bytes()), out.view_mut());
        if self.recipe.steps().len().is_multiple_of(2) {
            std::mem::swap(&mut from, &mut to);
        }
        for (step, first_colour) in self.recipe.steps().enumerate() {
            let image = if step == 0 { images.view() } else { from.view() };
            if let Some((chooser, (radii, noise))) = self.chooser.as_ref().zip(adaptive.as_mut()) {
                chooser.queue(stream, image.view(), radii.view_mut(), noise.view_mut())?;
            }
            let radii = adaptive.as_ref().map(|(radii, _)| radii.view());
            self.filters[first_colour].queue_guided(
                stream,
                image,
                guides.view(),
                radii,
                to.view_mut(),
            )?;
            std::mem::swap(&mut from, &mut to);
        }
        Ok(())
    }
}
