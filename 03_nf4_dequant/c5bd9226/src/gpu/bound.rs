//! The operators on cudarc's buffers and a [`DeviceTensor`], with scratch space of their own.

use std::sync::Arc;

use common::float::Float;
use common::gpu::{AsView, Gpu, alloc};
use common::{Result, ensure};
use cudarc::driver::{CudaSlice, CudaStream, CudaView, CudaViewMut};

use super::{DequantizeOp, DeviceTensor, Kernel, MatvecOp, QuantizeOp};
use crate::Format;

/// Another name of [`DequantizeOp`].
pub type Dequantizer<T> = DequantizeOp<T>;
/// Another name of [`MatvecOp`].
pub type Matvec<T> = MatvecOp<T>;

impl<T: Float> DequantizeOp<T> {
    /// See [`queue`](Self::queue).
    pub fn launch(
        &self,
        stream: &CudaStream,
        tensor: &DeviceTensor,
        out: &mut CudaViewMut<T>,
    ) -> Result<()> {
        self.queue(stream, tensor.view(), out.view_mut())
    }
}

impl<T: Float> MatvecOp<T> {
    /// See [`queue`](Self::queue).
    pub fn launch(
        &self,
        stream: &CudaStream,
        weights: &DeviceTensor,
        x: &CudaView<T>,
        y: &mut CudaViewMut<T>,
    ) -> Result<()> {
        self.queue(stream, weights.view(), x.view(), y.view_mut())
    }
}

/// A [`QuantizeOp`] for tensors of one length.
#[derive(Debug)]
pub struct Quantizer<T> {
    operator: QuantizeOp<T>,
    len: usize,
    scratch: CudaSlice<f32>,
}

impl<T: Float> Quantizer<T> {
    /// Compiles or loads the kernels, and allocates their scratch space on `stream`.
    pub fn new(
        gpu: &Gpu,
        stream: &Arc<CudaStream>,
        format: Format,
        len: usize,
        kernel: Kernel,
    ) -> Result<Self> {
        let operator = QuantizeOp::new(gpu, format, kernel)?;
        Ok(Self { scratch: alloc(stream, operator.scratch_len(len))?, operator, len })
    }

    /// See [`QuantizeOp::queue`].
    pub fn launch(
        &mut self,
        stream: &CudaStream,
        values: &CudaView<T>,
        out: &mut DeviceTensor,
    ) -> Result<()> {
        let (len, found) = (self.len, values.len());
        ensure!(
            found == len && out.len() == len,
            "the quantiser is for {len} weights, but got {found} and room for {}",
            out.len()
        );
        self.operator.queue(stream, values.view(), out.view_mut(), self.scratch.view_mut())
    }
}
