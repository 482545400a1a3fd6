//! Launching the filtering kernels.

use std::num::NonZeroU16;

use common::gpu::{Arch, Function, Gpu, Launch, View, ViewMut};
use common::{Result, ensure};
use cudarc::driver::{CudaStream, LaunchConfig};

use super::config::tile_grid;
use super::{Config, ImageArgument, Kernel, PairsConfig, Step, check_aligned, check_fits};
use crate::{Falloff, Layout, Recipe, Settings};

/// The taps of a launch under a display's watchdog: 25 ms of the portable kernel on an H100.
const WATCHED_TAPS: u64 = 1 << 34;
/// In shorter bands, starting them costs more than sharing weights saves.
const FEWEST_BAND_ROWS: usize = 24;

/// Filters images of one layout.
#[derive(Debug)]
pub struct FilterOp {
    function: Function,
    config: LaunchConfig,
    step: Step,
    falloff: Falloff,
    /// The height of a band, for the kernel that shares weights.
    band_rows: Option<i32>,
    /// Of the whole image.
    taps: u64,
    launches: u64,
}

impl FilterOp {
    /// Compiles or loads the kernel. Another size or other sigmas need no new compilation.
    pub fn new(gpu: &Gpu, layout: Layout, settings: &Settings, kernel: Kernel) -> Result<Self> {
        Self::of_step(gpu, Step::first(Recipe::new(layout, settings)), kernel)
    }

    /// The same with the kernel that shares weights, in bands of so many `rows`. [`new`](Self::new)
    /// chooses that for large images; this is for any size. `None` if the recipe has no such kernel.
    pub fn in_bands(gpu: &Gpu, recipe: &Recipe, rows: NonZeroU16) -> Option<Result<Self>> {
        let pairs = PairsConfig::of_recipe(recipe)?;
        Some(Self::of_pairs(gpu, Step::first(*recipe), pairs, rows.get().into()))
    }

    pub(super) fn of_step(gpu: &Gpu, step: Step, kernel: Kernel) -> Result<Self> {
        // It trades many resident warps for fewer instructions, which is only known to pay on Hopper.
        let is_ready = kernel == Kernel::Tuned && gpu.target().arch() == Arch(90);
        if let Some(pairs) = PairsConfig::of_step(step).filter(|_| is_ready) {
            let (layout, warps) = (step.recipe.layout, pairs.resident * gpu.multiprocessors());
            let (across, area) =
                (layout.width().div_ceil(pairs.band_cols), pairs.band_cols * FEWEST_BAND_ROWS);
            if layout.pixels() >= warps * area
                && layout.width() >= 8 * pairs.band_cols
                && across <= warps
            {
                // All bands of an image are under way at once, and end together.
                return Self::of_pairs(gpu, step, pairs, layout.height().div_ceil(warps / across));
            }
        }
        Self::load(gpu, step, Config::of_step(step, kernel)?, None)
    }

    fn of_pairs(gpu: &Gpu, step: Step, pairs: PairsConfig, rows: usize) -> Result<Self> {
        let mut config = tile_grid(step.recipe.layout, [pairs.band_cols, rows], 32)?;
        config.grid_dim.1 = step.images as u32;
        Self::load(gpu, step, Config { source: pairs.source, config }, Some(rows as i32))
    }

    fn load(
        gpu: &Gpu,
        step: Step,
        Config { source, config }: Config,
        band_rows: Option<i32>,
    ) -> Result<Self> {
        let recipe = step.recipe;
        let operator = Self {
            function: gpu.load_with_shared(&source, "filter", config.shared_mem_bytes)?,
            config,
            step,
            falloff: recipe.falloff(),
            band_rows,
            taps: (step.images * recipe.layout.pixels() * recipe.settings.radius.taps()) as u64,
            launches: 1,
        };
        Ok(if gpu.has_watchdog() { operator.in_launches_of(WATCHED_TAPS) } else { operator })
    }

    /// The same with about so many `taps`, pixels times their neighbours, in each launch.
    pub fn in_launches_of(self, taps: u64) -> Self {
        Self { launches: self.taps.div_ceil(taps.max(1)), ..self }
    }

    /// Queues the filtering of `image` into `out`. An adaptive filter takes each pixel's radius from
    /// `radii`, up to that of its settings.
    pub fn queue(
        &self,
        stream: &CudaStream,
        image: View<u8>,
        radii: Option<View<u8>>,
        out: ViewMut<u8>,
    ) -> Result<()> {
        let layout = self.step.recipe.layout;
        check_fits("the output", layout, &out)?;
        check_fits("the image", layout, &image)?;
        self.queue_guided(stream, image, View::empty(), radii, out)
    }

    pub(super) fn queue_guided(
        &self,
        stream: &CudaStream,
        image: View<u8>,
        guide: View<u8>,
        radii: Option<View<u8>>,
        mut out: ViewMut<u8>,
    ) -> Result<()> {
        let Recipe { layout, settings, .. } = self.step.recipe;
        check_aligned("the output", layout, &out)?;
        ensure!(
            out.len() == image.len(),
            "the output has {} bytes, but the image {}",
            out.len(),
            image.len()
        );
        ensure!(
            radii.is_some() == settings.adaptive,
            "only an adaptive filter takes, and needs, radii"
        );
        radii.as_ref().map_or(Ok(()), |radii| check_fits("the radius map", layout.map(), radii))?;
        let (radii, blocks) = (radii.unwrap_or(View::empty()), self.config.grid_dim.0);
        let step = u64::from(blocks).div_ceil(self.launches) as u32;
        for first_block in (0..blocks).step_by(step as usize) {
            let mut launch = Launch::new();
            let image = ImageArgument {
                first_block,
                ..ImageArgument::new(self.step, image.view(), guide.view(), &mut launch)?
            };
            launch.value(&image).value(&self.falloff);
            match &self.band_rows {
                Some(rows) => launch.value(rows),
                None => launch.input(radii.view()),
            };
            launch.output(out.view_mut());
            let config = LaunchConfig {
                grid_dim: (step.min(blocks - first_block), self.config.grid_dim.1, 1),
                ..self.config
            };
            // SAFETY: the arguments match `filter`; each buffer fits the layout that the kernel was
            // planned for, and it reads radii only if it is adaptive.
            unsafe { launch.queue(stream, &self.function, config) }?;
        }
        Ok(())
    }
}
