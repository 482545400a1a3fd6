//! The operators bound to one stream, with scratch space of their own, for cudarc's buffers.

use std::sync::{Arc, Mutex, PoisonError};

use common::Result;
use common::float::Float;
use common::gpu::{AsView, Gpu, ViewMut, alloc};
use cudarc::driver::{CudaSlice, CudaStream, CudaView, CudaViewMut};

use super::{GlobalScale, Kernel, QuantizeOp, RotateOp};
use crate::{Rotation, Scheme};

/// Scratch space, and the stream that it belongs to.
#[derive(Debug)]
struct Scratch(Mutex<CudaSlice<f32>>);

impl Scratch {
    fn new(stream: &Arc<CudaStream>, len: usize) -> Result<Self> {
        Ok(Self(Mutex::new(alloc(stream, len)?)))
    }

    fn lend(&self, queue: impl FnOnce(&CudaStream, ViewMut<f32>) -> Result<()>) -> Result<()> {
        let mut scratch = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        queue(&scratch.stream().clone(), scratch.view_mut())
    }
}

/// A [`RotateOp`] on one stream.
#[derive(Debug)]
pub struct Rotator<T>(RotateOp<T>, Scratch);

impl<T: Float> Rotator<T> {
    /// Compiles or loads the kernel, for launches on `stream`.
    pub fn new(
        gpu: &Gpu,
        stream: &Arc<CudaStream>,
        rotation: &Rotation,
        kernel: Kernel,
    ) -> Result<Self> {
        let operator = RotateOp::new(gpu, rotation, kernel)?;
        Scratch::new(stream, operator.scratch_len()).map(|scratch| Self(operator, scratch))
    }

    /// See [`RotateOp::kernel`].
    pub fn kernel(&self) -> Kernel {
        self.0.kernel()
    }

    /// See [`RotateOp::queue`].
    pub fn launch(&self, input: &CudaView<T>, out: &mut CudaViewMut<T>) -> Result<()> {
        self.1.lend(|stream, scratch| self.0.queue(stream, input.view(), out.view_mut(), scratch))
    }

    /// See [`RotateOp::queue_in_place`].
    pub fn launch_in_place(&self, rows: &mut CudaViewMut<T>) -> Result<()> {
        self.1.lend(|stream, scratch| self.0.queue_in_place(stream, rows.view_mut(), scratch))
    }
}

/// A [`QuantizeOp`] on one stream.
#[derive(Debug)]
pub struct Quantizer<T>(QuantizeOp<T>, Scratch);

impl<T: Float> Quantizer<T> {
    /// Compiles or loads the kernel, for launches on `stream`.
    pub fn new(
        gpu: &Gpu,
        stream: &Arc<CudaStream>,
        rotation: &Rotation,
        scheme: impl Into<Scheme>,
        kernel: Kernel,
    ) -> Result<Self> {
        let operator = QuantizeOp::new(gpu, rotation, scheme, kernel)?;
        Scratch::new(stream, operator.scratch_len()).map(|scratch| Self(operator, scratch))
    }

    /// See [`QuantizeOp::kernel`].
    pub fn kernel(&self) -> Kernel {
        self.0.kernel()
    }

    /// See [`QuantizeOp::queue`].
    pub fn launch(
        &self,
        input: &CudaView<T>,
        codes: &mut CudaViewMut<u8>,
        scales: &mut CudaViewMut<f32>,
    ) -> Result<()> {
        self.launch_any(input, codes, scales)
    }

    /// The same for any format, with the scales as bytes or `f32`.
    pub fn launch_any<S: bytemuck::Pod>(
        &self,
        input: &CudaView<T>,
        codes: &mut CudaViewMut<u8>,
        scales: &mut CudaViewMut<S>,
    ) -> Result<()> {
        let global = GlobalScale::Value(self.0.scheme().global_scale);
        self.1.lend(|stream, scratch| {
            self.0.queue_with(
                stream,
                global,
                input.view(),
                codes.view_mut(),
                scales.view_mut(),
                scratch,
            )
        })
    }
}
