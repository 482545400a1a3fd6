//! Page-locked host memory, which the card reaches directly and asynchronously.

use std::sync::Arc;

use bytemuck::Pod;
use cudarc::driver::{
    CudaEvent, CudaStream, CudaView, CudaViewMut, DeviceRepr, PinnedHostSlice, result,
};

use super::AsView;
use super::launch::in_order;
use crate::Result;

/// A pinned buffer tied to one stream. The host gets at it only once its copies are over.
#[derive(Debug)]
pub struct Pinned {
    stream: Arc<CudaStream>,
    memory: PinnedHostSlice<u8>,
    /// Recorded after each copy to or from `memory`.
    copied: CudaEvent,
}

impl Pinned {
    /// That many zero bytes.
    pub fn new(stream: &Arc<CudaStream>, bytes: usize) -> Result<Self> {
        let context = stream.context();
        // Flags of 0, because cudarc's default is write-combined memory, which is slow to read.
        // SAFETY: the memory is zeroed through its pointer before any slice of it is made.
        let memory = unsafe {
            let mut memory = context.alloc_pinned_with_flags::<u8>(bytes, 0)?;
            memory.as_mut_ptr()?.write_bytes(0, bytes);
            memory
        };
        Ok(Self { stream: stream.clone(), memory, copied: context.new_event(None)? })
    }

    /// The first `len` elements, after waiting for the last copy.
    pub fn settled<T: Pod>(&mut self, len: usize) -> Result<&mut [T]> {
        self.copied.synchronize()?;
        Ok(bytemuck::cast_slice_mut(&mut self.memory.as_mut_slice()?[..len * size_of::<T>()]))
    }

    /// Queues a copy of the first elements that fills `target`.
    pub fn upload<T: Pod + DeviceRepr>(&mut self, target: &mut CudaViewMut<T>) -> Result<()> {
        let (stream, target) = (self.stream.clone(), target.view_mut());
        let (address, values) = (target.address(), self.settled::<T>(target.len())?);
        in_order(&stream, &[target.0.loan], || {
            // SAFETY: both sides are that long, and `copied` keeps the host's side until the copy is over.
            Ok(unsafe { result::memcpy_htod_async(address, values, stream.cu_stream()) }?)
        })?;
        Ok(self.copied.record(&stream)?)
    }

    /// Queues a copy of `source` into the first elements.
    pub fn download<T: Pod + DeviceRepr>(&mut self, source: &CudaView<T>) -> Result<()> {
        let (stream, source) = (self.stream.clone(), source.view());
        let (address, values) = (source.address(), self.settled::<T>(source.len())?);
        in_order(&stream, &[source.loan], || {
            // SAFETY: both sides are that long, and `copied` keeps the host's side until the copy is over.
            Ok(unsafe { result::memcpy_dtoh_async(values, address, stream.cu_stream()) }?)
        })?;
        Ok(self.copied.record(&stream)?)
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        let _ = self.copied.synchronize();
    }
}
