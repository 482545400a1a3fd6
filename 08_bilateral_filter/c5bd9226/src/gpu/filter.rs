//! Launching the filtering kernels.

use common::gpu::Gpu;
use common::{Result, ensure};
use cudarc::driver::{
    CudaFunction, CudaStream, CudaView, CudaViewMut, DeviceRepr, LaunchConfig, PushKernelArg,
};

use super::{ImageArgument, Kernel, Plan, check_fits};
use crate::{Falloff, Layout, Settings};

// SAFETY: it is plain data, laid out as the kernels' struct is.
unsafe impl DeviceRepr for Falloff {}

/// Filters images of one layout, each in one launch.
#[derive(Debug)]
pub struct Filter {
    function: CudaFunction,
    config: LaunchConfig,
    layout: Layout,
    falloff: Falloff,
    adaptive: bool,
}

impl Filter {
    /// Compiles or loads the kernel. Another size or other sigmas need no new compilation.
    pub fn new(gpu: &Gpu, layout: Layout, settings: &Settings, kernel: Kernel) -> Result<Self> {
        let Plan { source, config } = Plan::new(layout, settings, kernel)?;
        let function = gpu.function_with_shared(&source, "filter", config.shared_mem_bytes)?;
        let falloff = settings.falloff(layout.depth());
        Ok(Self { function, config, layout, falloff, adaptive: settings.adaptive })
    }

    /// Queues the filtering of `image` into `out`. An adaptive filter takes each pixel's radius from
    /// `radii`, up to that of its settings.
    pub fn launch(
        &self,
        stream: &CudaStream,
        image: &CudaView<u8>,
        radii: Option<&CudaView<u8>>,
        out: &mut CudaViewMut<u8>,
    ) -> Result<()> {
        let (argument, _guard) = ImageArgument::new(self.layout, image, stream)?;
        check_fits("the output", self.layout, out, stream)?;
        ensure!(
            radii.is_some() == self.adaptive,
            "only an adaptive filter takes, and needs, radii"
        );
        let mut launch = stream.launch_builder(&self.function);
        launch.arg(&argument).arg(&self.falloff);
        match radii {
            Some(radii) => {
                check_fits("the radius map", self.layout.map(), radii, stream)?;
                launch.arg(radii)
            }
            None => launch.arg(&0u64),
        };
        // SAFETY: the arguments match `filter`; each buffer fits the layout that the kernel was
        // planned for, and it reads radii only if it is adaptive.
        unsafe { launch.arg(out).launch(self.config) }?;
        Ok(())
    }
}
