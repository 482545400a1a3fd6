//! The operators on cudarc's buffers, with scratch space of their own.

use std::sync::Arc;

use common::Result;
use common::gpu::{AsView, Gpu, KernelSource, alloc};
use cudarc::driver::{CudaSlice, CudaStream, CudaView, CudaViewMut};

use super::{FilterOp, RadiiOp};
use crate::{Layout, Settings};

/// Another name of [`FilterOp`].
pub type Filter = FilterOp;

impl FilterOp {
    /// See [`queue`](Self::queue).
    pub fn launch(
        &self,
        stream: &CudaStream,
        image: &CudaView<u8>,
        radii: Option<&CudaView<u8>>,
        out: &mut CudaViewMut<u8>,
    ) -> Result<()> {
        self.queue(stream, image.view(), radii.map(AsView::view), out.view_mut())
    }
}

/// A [`RadiiOp`] on one stream.
#[derive(Debug)]
pub struct RadiusChooser(RadiiOp, CudaSlice<u64>);

impl RadiusChooser {
    /// The variant of its kernels for a job.
    pub fn source(layout: Layout, settings: &Settings) -> KernelSource {
        RadiiOp::source(layout, settings)
    }

    /// Compiles or loads the kernels, for use on `stream`.
    pub fn new(
        gpu: &Gpu,
        stream: &Arc<CudaStream>,
        layout: Layout,
        settings: &Settings,
    ) -> Result<Self> {
        Ok(Self(RadiiOp::new(gpu, layout, settings)?, alloc(stream, 1)?))
    }

    /// See [`RadiiOp::queue`].
    pub fn launch(&mut self, image: &CudaView<u8>, radii: &mut CudaViewMut<u8>) -> Result<()> {
        self.0.queue(&self.1.stream().clone(), image.view(), radii.view_mut(), self.1.view_mut())
    }
}
