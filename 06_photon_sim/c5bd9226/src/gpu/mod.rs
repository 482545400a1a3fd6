//! The kernels, each behind one safe function that queues it on the caller's stream.

mod arguments;
mod variant;

use std::ops::Range;
use std::sync::Arc;

pub use arguments::DeviceModel;
use arguments::Launch;
use common::gpu::{Gpu, grid};
use common::{Result, ensure};
use cudarc::driver::{CudaFunction, CudaSlice, CudaStream, LaunchConfig, PushKernelArg};
pub use variant::{Kernel, Traits, Variant, trace_source};

use crate::pieces::pieces;

/// The most photons in one launch, which counts them in 32 bits with room to stride past the end.
const MAX_LAUNCH: u64 = 1 << 30;

/// A transport kernel, compiled for one model.
pub struct Transport<'a> {
    model: &'a DeviceModel,
    function: CudaFunction,
    config: LaunchConfig,
}

impl<'a> Transport<'a> {
    /// Compiles `kernel` for `model`, or takes it from the cache.
    pub fn new(gpu: &Gpu, model: &'a DeviceModel, kernel: Kernel) -> Result<Self> {
        let Variant { source, entry, threads, shared_bytes } =
            Variant::new(&model.traits, kernel, gpu.shared_bytes());
        let function = gpu.function_with_shared(&source, entry, shared_bytes)?;
        // The blocks stay for the whole launch, so there are as many as the card holds at once.
        let per_multiprocessor = function.occupancy_max_active_blocks_per_multiprocessor(
            threads,
            shared_bytes as usize,
            None,
        )?;
        let blocks = gpu.multiprocessors() * per_multiprocessor as usize;
        let config = LaunchConfig { shared_mem_bytes: shared_bytes, ..grid(blocks, 1, threads)? };
        Ok(Self { model, function, config })
    }

    /// Queues `photons`, to be added to `tallies`, which have the model's layout.
    pub fn launch(
        &self,
        stream: &Arc<CudaStream>,
        photons: Range<u64>,
        tallies: &mut CudaSlice<u64>,
    ) -> Result<()> {
        let layout = self.model.layout;
        ensure!(tallies.len() == layout.words(), "the tallies are another model's");
        // Stopping at multiples of the limit keeps a launch within one high word.
        for piece in pieces(&photons, MAX_LAUNCH) {
            let launch = Launch::new(stream, layout, tallies, piece);
            let mut builder = stream.launch_builder(&self.function);
            builder.arg(&self.model.arguments).arg(&launch);
            // SAFETY: the arguments mirror the kernel's, the model owns the tables that they point
            // to, and the tallies are as long as its layout says.
            unsafe { builder.launch(self.config) }?;
        }
        Ok(())
    }
}

/// The ray-tracing kernel, compiled for one model.
pub struct Tracer<'a> {
    model: &'a DeviceModel,
    function: CudaFunction,
}

impl<'a> Tracer<'a> {
    /// Compiles it for `model`, or takes it from the cache.
    pub fn new(gpu: &Gpu, model: &'a DeviceModel) -> Result<Self> {
        Ok(Self { model, function: gpu.function(&trace_source(&model.traits), "trace")? })
    }

    /// Queues the tracing of `samples` rays a side into each pixel of `image`.
    pub fn launch(
        &self,
        stream: &Arc<CudaStream>,
        samples: u32,
        image: &mut CudaSlice<f32>,
    ) -> Result<()> {
        ensure!(image.len() == self.model.layout.pixels, "the image is another detector's");
        let threads = variant::TRACE_THREADS;
        let config = grid(image.len(), threads as usize, threads)?;
        let mut builder = stream.launch_builder(&self.function);
        builder.arg(&self.model.arguments).arg(&samples).arg(image);
        // SAFETY: the arguments mirror the kernel's, and the image has a value for each pixel.
        unsafe { builder.launch(config) }?;
        Ok(())
    }
}
