//! Buffers that grow with the batches, and the copies to and from them.

use std::sync::Arc;

use bytemuck::Pod;
use common::Result;
use common::gpu::{Pinned, alloc};
use cudarc::driver::{CudaSlice, CudaStream, CudaView, CudaViewMut, DeviceRepr, ValidAsZeroBits};

/// Pinning is slow, so a worker pins little and does it once.
const STAGE_BYTES: usize = 1 << 20;

/// What can be copied.
pub(super) trait Plain: Pod + DeviceRepr + ValidAsZeroBits {}
impl<T: Pod + DeviceRepr + ValidAsZeroBits> Plain for T {}

/// Device memory that is used again for each batch.
pub(super) struct Buffer<T> {
    memory: CudaSlice<T>,
    len: usize,
}

impl<T: Plain> Buffer<T> {
    pub fn new(stream: &Arc<CudaStream>) -> Result<Self> {
        Ok(Self { memory: alloc(stream, 1)?, len: 0 })
    }

    /// Makes it `len` values of unspecified content.
    pub fn resize(&mut self, len: usize) -> Result<CudaViewMut<'_, T>> {
        if len > self.memory.len() {
            self.memory = alloc(self.memory.stream(), len + len / 4)?;
        }
        self.len = len;
        Ok(self.memory.slice_mut(..len))
    }

    pub fn view(&self) -> CudaView<'_, T> {
        self.memory.slice(..self.len)
    }

    pub fn bytes(&self) -> usize {
        self.memory.num_bytes()
    }
}

/// The pinned memory that one stream's copies pass through.
pub(super) struct Link(Pinned);

impl Link {
    pub fn new(stream: &Arc<CudaStream>) -> Result<Self> {
        Ok(Self(Pinned::new(stream, STAGE_BYTES)?))
    }

    /// Queues a copy that makes `buffer` hold `values`.
    pub fn upload<T: Plain>(&mut self, values: &[T], buffer: &mut Buffer<T>) -> Result<()> {
        let (mut target, step) = (buffer.resize(values.len())?, STAGE_BYTES / size_of::<T>());
        for (start, piece) in (0..).step_by(step).zip(values.chunks(step)) {
            self.0.settled(piece.len())?.copy_from_slice(piece);
            self.0.upload(&mut target.slice_mut(start..start + piece.len()))?;
        }
        Ok(())
    }

    /// Fills `values` from the start of `buffer`, after the work on the stream.
    pub fn download<T: Plain>(&mut self, buffer: &Buffer<T>, values: &mut [T]) -> Result<()> {
        let step = STAGE_BYTES / size_of::<T>();
        for (start, piece) in (0..).step_by(step).zip(values.chunks_mut(step)) {
            self.0.download(&buffer.view().slice(start..start + piece.len()))?;
            piece.copy_from_slice(self.0.settled(piece.len())?);
        }
        Ok(())
    }
}
