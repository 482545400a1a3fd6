//! Launching the kernels of the [adaptive](crate::adaptive) rule.

use std::sync::Arc;

use common::gpu::{Gpu, KernelSource, alloc};
use common::{Result, kernel_file};
use cudarc::driver::{CudaFunction, CudaSlice, CudaStream, CudaView, CudaViewMut, PushKernelArg};

use super::plan::tile_grid;
use super::{ImageArgument, check_fits, specialise};
use crate::adaptive::Rule;
use crate::{Border, Layout, Settings};

const THREADS: usize = 256;
const TILE: [usize; 2] = [64, 32];

/// Chooses each pixel's radius in images of one layout.
#[derive(Debug)]
pub struct RadiusChooser {
    measure_noise: CudaFunction,
    choose_radii: CudaFunction,
    layout: Layout,
    rule: Rule,
    responses: CudaSlice<u64>,
}

impl RadiusChooser {
    /// The variant of its kernels for a job.
    pub fn source(layout: Layout, settings: &Settings) -> KernelSource {
        let settings = Settings { border: Border::default(), ..*settings };
        specialise(kernel_file!("radii.cu"), layout, &settings)
            .define("THREADS", THREADS)
            .define("TILE_COLS", TILE[0])
            .define("TILE_ROWS", TILE[1])
            .define("NOISE_HALVES", Rule::NOISE_HALVES)
    }

    /// Compiles or loads the kernels, for use on `stream`.
    pub fn new(
        gpu: &Gpu,
        stream: &Arc<CudaStream>,
        layout: Layout,
        settings: &Settings,
    ) -> Result<Self> {
        let source = Self::source(layout, settings);
        Ok(Self {
            measure_noise: gpu.function(&source, "measure_noise")?,
            choose_radii: gpu.function(&source, "choose_radii")?,
            layout,
            rule: Rule::new(settings, layout.depth()),
            responses: alloc(stream, 1)?,
        })
    }

    /// Queues the filling of `radii` for `image`.
    pub fn launch(&mut self, image: &CudaView<u8>, radii: &mut CudaViewMut<u8>) -> Result<()> {
        let stream = self.responses.stream().clone();
        let (argument, _guard) = ImageArgument::new(self.layout, image, &stream)?;
        check_fits("the radius map", self.layout.map(), radii, &stream)?;
        let config = tile_grid(self.layout, TILE, THREADS)?;
        stream.memset_zeros(&mut self.responses)?;

        let mut launch = stream.launch_builder(&self.measure_noise);
        launch.arg(&argument).arg(&mut self.responses);
        // SAFETY: the arguments match `measure_noise`, and the image fits its layout.
        unsafe { launch.launch(config) }?;

        let mut launch = stream.launch_builder(&self.choose_radii);
        launch.arg(&argument).arg(&self.responses).arg(&self.rule.most_detail).arg(radii);
        // SAFETY: the arguments match `choose_radii`, and the map has a byte for each pixel.
        unsafe { launch.launch(config) }?;
        Ok(())
    }
}
