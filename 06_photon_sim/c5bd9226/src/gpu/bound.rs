//! The operators on cudarc's buffers.

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;

use common::Result;
use common::gpu::{AsView, Gpu};
use cudarc::driver::{CudaSlice, CudaStream};

use super::{DeviceModel, Kernel, TraceOp, TransportOp};

/// A [`TransportOp`] that borrows its model.
pub struct Transport<'a>(TransportOp, PhantomData<&'a DeviceModel>);

impl<'a> Transport<'a> {
    /// See [`TransportOp::new`].
    pub fn new(gpu: &Gpu, model: &'a DeviceModel, kernel: Kernel) -> Result<Self> {
        Ok(Self(TransportOp::new(gpu, model, kernel)?, PhantomData))
    }

    /// See [`TransportOp::queue`].
    pub fn launch(
        &self,
        stream: &Arc<CudaStream>,
        photons: Range<u64>,
        tallies: &mut CudaSlice<u64>,
    ) -> Result<()> {
        self.0.queue(stream, photons, tallies.view_mut())
    }
}

/// A [`TraceOp`] that borrows its model.
pub struct Tracer<'a>(TraceOp, PhantomData<&'a DeviceModel>);

impl<'a> Tracer<'a> {
    /// See [`TraceOp::new`].
    pub fn new(gpu: &Gpu, model: &'a DeviceModel) -> Result<Self> {
        Ok(Self(TraceOp::new(gpu, model)?, PhantomData))
    }

    /// See [`TraceOp::queue`].
    pub fn launch(
        &self,
        stream: &Arc<CudaStream>,
        samples: u32,
        image: &mut CudaSlice<f32>,
    ) -> Result<()> {
        self.0.queue(stream, samples, image.view_mut())
    }
}
