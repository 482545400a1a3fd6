//! Launching the filtering kernels.

use common::gpu::{Function, Gpu, Launch, View, ViewMut};
use common::{Result, ensure};
use cudarc::driver::{CudaStream, LaunchConfig};

use super::{Config, ImageArgument, Kernel, check_fits};
use crate::{Falloff, Layout, Settings};

/// The taps of a launch under a display's watchdog: 25 ms of the portable kernel on an H100.
const WATCHED_TAPS: u64 = 1 << 34;

/// Filters images of one layout.
#[derive(Debug)]
pub struct FilterOp {
    function: Function,
    config: LaunchConfig,
    layout: Layout,
    falloff: Falloff,
    adaptive: bool,
    /// Of the whole image.
    taps: u64,
    launches: u64,
}

impl FilterOp {
    /// Compiles or loads the kernel. Another size or other sigmas need no new compilation.
    pub fn new(gpu: &Gpu, layout: Layout, settings: &Settings, kernel: Kernel) -> Result<Self> {
        let Config { source, config } = Config::new(layout, settings, kernel)?;
        let operator = Self {
            function: gpu.load_with_shared(&source, "filter", config.shared_mem_bytes)?,
            config,
            layout,
            falloff: settings.falloff(layout.depth()),
            adaptive: settings.adaptive,
            taps: (layout.pixels() * settings.radius.taps()) as u64,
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
        mut out: ViewMut<u8>,
    ) -> Result<()> {
        check_fits("the output", self.layout, &out)?;
        ensure!(
            radii.is_some() == self.adaptive,
            "only an adaptive filter takes, and needs, radii"
        );
        radii
            .as_ref()
            .map_or(Ok(()), |radii| check_fits("the radius map", self.layout.map(), radii))?;
        let (radii, blocks) = (radii.unwrap_or(View::empty()), self.config.grid_dim.0);
        let step = u64::from(blocks).div_ceil(self.launches) as u32;
        for first_block in (0..blocks).step_by(step as usize) {
            let mut launch = Launch::new();
            let image = ImageArgument {
                first_block,
                ..ImageArgument::new(self.layout, image.view(), &mut launch)?
            };
            launch.value(&image).value(&self.falloff).input(radii.view()).output(out.view_mut());
            let config =
                LaunchConfig { grid_dim: (step.min(blocks - first_block), 1, 1), ..self.config };
            // SAFETY: the arguments match `filter`; each buffer fits the layout that the kernel was
            // planned for, and it reads radii only if it is adaptive.
            unsafe { launch.queue(stream, &self.function, config) }?;
        }
        Ok(())
    }
}
