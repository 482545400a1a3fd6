//! Device memory that no longer changes, and that any number of streams read at the same time.

use std::sync::{Mutex, PoisonError};

use cudarc::driver::{CudaEvent, CudaSlice, CudaStream};

use super::view::Owner;
use super::{AsView, Gpu, Plain, View, alloc};
use crate::Result;

/// For each stream that has read a constant, an event after its last such work.
#[derive(Debug, Default)]
pub(super) struct Readers(Mutex<Vec<(usize, CudaEvent)>>);

impl Readers {
    pub fn add(&self, stream: &CudaStream) -> Result<()> {
        let (mut all, handle) =
            (self.0.lock().unwrap_or_else(PoisonError::into_inner), stream.cu_stream().addr());
        match all.iter().find(|(own, _)| *own == handle) {
            Some((_, event)) => event.record(stream)?,
            None => all.push((handle, stream.record_event(None)?)),
        }
        Ok(())
    }
}

/// An operator's table, or an index. Its readers do not wait for each other, as those of an ordinary
/// buffer on other streams would, and it is freed only after them all.
#[derive(Debug)]
pub struct Constant<T> {
    buffer: CudaSlice<T>,
    address: u64,
    readers: Readers,
}

impl<T> Constant<T> {
    /// Takes over `buffer`, after waiting for the work on its stream.
    pub fn new(buffer: CudaSlice<T>) -> Result<Self> {
        buffer.stream().synchronize()?;
        let address = buffer.view().address();
        Ok(Self { buffer, address, readers: Readers::default() })
    }

    /// A copy of a few `values`.
    pub fn upload(gpu: &Gpu, values: &[T]) -> Result<Self>
    where
        T: Plain,
    {
        let stream = gpu.setup_stream()?;
        let mut buffer = alloc(stream, values.len())?;
        if !values.is_empty() {
            stream.memcpy_htod(values, &mut buffer)?;
        }
        Self::new(buffer)
    }

    /// All of it.
    pub fn view(&self) -> View<'_, T> {
        if self.buffer.is_empty() {
            return View::empty();
        }
        View::new(
            self.address,
            self.buffer.len(),
            Some(self.buffer.ordinal()),
            Owner::Constant(self.buffer.stream(), &self.readers),
        )
    }

    /// The same as cudarc's buffer, for a copy on its own stream.
    pub fn buffer(&self) -> &CudaSlice<T> {
        &self.buffer
    }

    /// The same to change, with a copy on its own stream that comes after all readers so far.
    /// Synchronize that stream before the next reader.
    pub fn buffer_mut(&mut self) -> Result<&mut CudaSlice<T>> {
        for (_, event) in self.readers.0.get_mut().unwrap_or_else(PoisonError::into_inner).iter() {
            self.buffer.stream().wait(event)?;
        }
        Ok(&mut self.buffer)
    }

    /// Its size.
    pub fn bytes(&self) -> usize {
        self.buffer.num_bytes()
    }
}

impl<T> Drop for Constant<T> {
    fn drop(&mut self) {
        let home = self.buffer.stream();
        for (_, event) in self.readers.0.get_mut().unwrap_or_else(PoisonError::into_inner).iter() {
            home.context().record_err(home.wait(event));
        }
    }
}
