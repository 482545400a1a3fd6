//! The kernels, as [operators](common::gpu).

mod arguments;
mod bound;
mod config;

use std::ops::Range;

use arguments::Batch;
pub use arguments::DeviceModel;
pub use bound::{Tracer, Transport};
use common::gpu::{Function, Gpu, ViewMut, grid};
use common::pipeline::spans;
use common::{Result, ensure};
use config::TRACE_THREADS;
pub use config::{Kernel, Traits, Variant, trace_source};
use cudarc::driver::{CudaStream, LaunchConfig};

use crate::model::Pose;
use crate::pieces::pieces;

/// The most photons in one launch, which counts them in 32 bits with room to stride past the end.
const MAX_LAUNCH: u64 = 1 << 30;
/// The rays of a launch under a display's watchdog: some milliseconds through a CT on an H100.
const WATCHED_RAYS: usize = 1 << 21;

/// A transport kernel, compiled for one model.
pub struct TransportOp {
    model: DeviceModel,
    function: Function,
    config: LaunchConfig,
}

impl TransportOp {
    /// Compiles `kernel` for `model`, or takes it from the cache.
    pub fn new(gpu: &Gpu, model: &DeviceModel, kernel: Kernel) -> Result<Self> {
        let Variant { source, entry, threads, shared_bytes } =
            Variant::new(&model.traits, kernel, gpu.shared_bytes());
        let function = gpu.load_with_shared(&source, entry, shared_bytes)?;
        // The blocks stay for the whole launch, so there are as many as the card holds at once.
        let blocks = gpu.multiprocessors() * function.resident_blocks(threads, shared_bytes)?;
        let config = LaunchConfig { shared_mem_bytes: shared_bytes, ..grid(blocks, 1, threads)? };
        Ok(Self { model: model.clone(), function, config })
    }

    /// Queues `photons`, to be added to `tallies`, which have the model's layout.
    pub fn queue(
        &self,
        stream: &CudaStream,
        photons: Range<u64>,
        mut tallies: ViewMut<u64>,
    ) -> Result<()> {
        let layout = self.model.layout;
        ensure!(tallies.len() == layout.words(), "the tallies are another model's");
        // Stopping at multiples of the limit keeps a launch within one high word.
        let views =
            pieces(&photons, MAX_LAUNCH).flat_map(|piece| Pose::sharing(&self.model.poses, piece));
        for (_, pose, piece) in views.filter(|(.., piece)| !piece.is_empty()) {
            let mut launch = self.model.launch(Some(pose));
            let batch = Batch::new(layout, launch.writes(tallies.view_mut()), piece);
            // SAFETY: the arguments mirror the kernel's, and the tallies are as long as the layout says.
            unsafe { launch.value(&batch).queue(stream, &self.function, self.config) }?;
        }
        Ok(())
    }
}

/// The ray-tracing kernel, compiled for one model.
pub struct TraceOp {
    model: DeviceModel,
    function: Function,
    rays_per_launch: usize,
}

impl TraceOp {
    /// Compiles it for `model`, or takes it from the cache.
    pub fn new(gpu: &Gpu, model: &DeviceModel) -> Result<Self> {
        let rays_per_launch = if gpu.has_watchdog() { WATCHED_RAYS } else { usize::MAX };
        Ok(Self {
            model: model.clone(),
            function: gpu.load(&trace_source(&model.traits), "trace")?,
            rays_per_launch,
        })
    }

    /// Queues the tracing of `samples` rays a side into each pixel of `image`.
    pub fn queue(&self, stream: &CudaStream, samples: u32, mut image: ViewMut<f32>) -> Result<()> {
        ensure!(image.len() == self.model.layout.pixels, "the image is another detector's");
        let fitting = self.rays_per_launch / (samples as usize).pow(2).max(1);
        for pixels in spans(
            image.len(),
            fitting.clamp(1, image.len()).next_multiple_of(TRACE_THREADS as usize),
        ) {
            let (mut launch, config) = (
                self.model.launch(None),
                grid(pixels.len(), TRACE_THREADS as usize, TRACE_THREADS)?,
            );
            launch.value(&samples).value(&(pixels.start as u32)).output(image.view_mut());
            // SAFETY: the arguments mirror the kernel's, and the image has a value for each pixel.
            unsafe { launch.queue(stream, &self.function, config) }?;
        }
        Ok(())
    }
}
