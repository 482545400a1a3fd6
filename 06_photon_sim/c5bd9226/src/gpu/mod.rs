//! The kernels, as [operators](common::gpu).

mod arguments;
mod bins;
mod bound;
mod config;

use std::ops::Range;

pub use arguments::DeviceModel;
use arguments::{Batch, ViewArgument};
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
/// Views are launched together up to so many photons, so that the wait for the last of them is a small part.
const WORTHWHILE_LAUNCH: u64 = 1 << 25;
/// The rays of a launch under a display's watchdog: some milliseconds through a CT on an H100.
const WATCHED_RAYS: usize = 1 << 21;

/// A transport kernel, compiled for one model.
pub struct TransportOp {
    model: DeviceModel,
    function: Function,
    config: LaunchConfig,
    /// The most views in one launch, if the kernel takes a list of them.
    views: Option<usize>,
}

impl TransportOp {
    /// Compiles `kernel` for `model`, or takes it from the cache.
    pub fn new(gpu: &Gpu, model: &DeviceModel, kernel: Kernel) -> Result<Self> {
        let Variant { source, entry, threads, shared_bytes, views } =
            Variant::new(&model.traits, kernel, gpu.shared_bytes());
        let function = gpu.load_with_shared(&source, entry, shared_bytes)?;
        // The blocks stay for the whole launch, so there are as many as the card holds at once.
        let blocks = gpu.multiprocessors() * function.resident_blocks(threads, shared_bytes)?;
        let config = LaunchConfig { shared_mem_bytes: shared_bytes, ..grid(blocks, 1, threads)? };
        Ok(Self { model: model.clone(), function, config, views })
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
        for piece in pieces(&photons, MAX_LAUNCH) {
            let views = Pose::sharing(&self.model.poses, piece).map(|(_, pose, own)| (pose, own));
            let mut rest = &views.filter(|(_, own)| !own.is_empty()).collect::<Vec<_>>()[..];
            while let [(_, first), ..] = rest {
                let fitting =
                    rest.partition_point(|(_, own)| own.end - first.start <= WORTHWHILE_LAUNCH);
                let together;
                (together, rest) = rest.split_at(fitting.clamp(1, self.views.unwrap_or(1)));
                self.queue_views(stream, together, tallies.view_mut())?;
            }
        }
        Ok(())
    }

    fn queue_views(
        &self,
        stream: &CudaStream,
        views: &[(&Pose, Range<u64>)],
        tallies: ViewMut<u64>,
    ) -> Result<()> {
        let photons = views[0].1.start..views[views.len() - 1].1.end;
        let mut launch = self.model.launch(Some(views[0].0));
        let batch = Batch::new(self.model.layout, launch.writes(tallies), photons);
        launch.value(&batch);
        if self.views.is_some() {
            launch.value(&ViewArgument::all(views));
        }
        // SAFETY: the arguments mirror the kernel's, which may take fewer views, and the tallies are
        // as long as the layout says.
        unsafe { launch.queue(stream, &self.function, self.config) }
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
