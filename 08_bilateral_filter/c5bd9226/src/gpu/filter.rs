//! Launching the filtering kernels.

use common::gpu::{Function, Gpu, Launch, View, ViewMut};
use common::{Result, ensure};
use cudarc::driver::{CudaStream, LaunchConfig};

use super::{Config, ImageArgument, Kernel, Step, check_aligned, check_fits};
use crate::{Falloff, Layout, Recipe, Settings};

/// The taps of a launch under a display's watchdog: 25 ms of the portable kernel on an H100.
const WATCHED_TAPS: u64 = 1 << 34;

/// Filters images of one layout.
#[derive(Debug)]
pub struct FilterOp {
    function: Function,
    config: LaunchConfig,
    step: Step,
    falloff: Falloff,
    /// Of the whole image.
    taps: u64,
    launches: u64,
}

impl FilterOp {
    /// Compiles or loads the kernel. Another size or other sigmas need no new compilation.
    pub fn new(gpu: &Gpu, layout: Layout, settings: &Settings, kernel: Kernel) -> Result<Self> {
        Self::of_step(gpu, Step::first(Recipe::new(layout, settings)), kernel)
    }

    pub(super) fn of_step(gpu: &Gpu, step: Step, kernel: Kernel) -> Result<Self> {
        let (Config { source, config }, recipe) = (Config::of_step(step, kernel)?, step.recipe);
        let operator = Self {
            function: gpu.load_with_shared(&source, "filter", config.shared_mem_bytes)?,
            config,
            step,
            falloff: recipe.falloff(),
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
            launch.value(&image).value(&self.falloff).input(radii.view()).output(out.view_mut());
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
