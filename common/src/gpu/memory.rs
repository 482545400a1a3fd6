//! Allocating device memory.

use std::sync::Arc;

use cudarc::driver::sys::CUresult;
use cudarc::driver::{
    CudaSlice, CudaStream, CudaView, CudaViewMut, DeviceRepr, DriverError, ValidAsZeroBits,
};

use crate::{Error, Result};

/// What a buffer can hold: values of which any bits are valid.
pub trait Plain: DeviceRepr + ValidAsZeroBits + bytemuck::Pod {}
impl<T: DeviceRepr + ValidAsZeroBits + bytemuck::Pod> Plain for T {}

/// A device buffer of unspecified content. One that does not fit is refused with the sizes.
pub fn alloc<T: DeviceRepr + ValidAsZeroBits + bytemuck::Pod>(
    stream: &Arc<CudaStream>,
    len: usize,
) -> Result<CudaSlice<T>> {
    let needed = len.saturating_mul(size_of::<T>());
    let too_large = || Ok(Error::DeviceMemory { needed, free: stream.context().mem_get_info()?.0 });
    if needed > isize::MAX as usize {
        return too_large().and_then(Err);
    }
    // SAFETY: any bits are a valid `T`.
    match unsafe { stream.alloc(len) } {
        Err(DriverError(CUresult::CUDA_ERROR_OUT_OF_MEMORY)) => too_large().and_then(Err),
        allocated => Ok(allocated?),
    }
}

/// A buffer that is used again for each batch, and grows with them.
#[derive(Debug)]
pub struct Reusable<T> {
    memory: CudaSlice<T>,
    len: usize,
}

impl<T: Plain> Reusable<T> {
    /// An empty one.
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

    /// Its values.
    pub fn values(&self) -> CudaView<'_, T> {
        self.memory.slice(..self.len)
    }

    /// The memory that it holds.
    pub fn bytes(&self) -> usize {
        self.memory.num_bytes()
    }
}
