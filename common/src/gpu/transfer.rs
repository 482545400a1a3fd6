//! Copies between host and device through pinned memory.

use std::sync::Arc;

use bytemuck::Pod;
use cudarc::driver::{CudaSlice, CudaStream, CudaView, CudaViewMut, DeviceRepr, ValidAsZeroBits};
use rayon::prelude::*;

use super::{Gpu, Pinned, alloc};
use crate::Result;

/// A stream with two pinned buffers. Data moves in pieces, and the host fills or drains one buffer
/// while the other crosses the bus. That is several times faster than a pageable copy, without the
/// cost of pinning all the data.
#[derive(Debug)]
pub struct Transfer {
    stream: Arc<CudaStream>,
    stages: [Pinned; 2],
    piece_bytes: usize,
    /// Whether all threads copy to and from the pinned buffers.
    is_parallel: bool,
}

impl Transfer {
    /// The size of every piece but the last.
    pub const PIECE_BYTES: usize = 4 << 20;

    /// Makes a new stream and its buffers.
    pub fn new(gpu: &Gpu) -> Result<Self> {
        Self::with_piece_bytes(gpu, Self::PIECE_BYTES)
    }

    /// The same with smaller pieces, for one of many workers: pinning is slow.
    pub fn with_piece_bytes(gpu: &Gpu, piece_bytes: usize) -> Result<Self> {
        let stream = gpu.new_stream()?;
        let stage = || Pinned::new(&stream, piece_bytes);
        Ok(Self { stages: [stage()?, stage()?], stream, piece_bytes, is_parallel: false })
    }

    /// The same with all threads copying on the host, where they have nothing else to do. One alone
    /// cannot keep up with the bus.
    pub fn on_all_threads(self) -> Self {
        Self { is_parallel: true, ..self }
    }

    /// The stream on which the copies are ordered.
    pub fn stream(&self) -> &Arc<CudaStream> {
        &self.stream
    }

    /// Queues a copy of `values` into a new device buffer.
    pub fn upload<T>(&mut self, values: &[T]) -> Result<CudaSlice<T>>
    where
        T: Pod + DeviceRepr + ValidAsZeroBits,
    {
        let mut buffer = alloc(&self.stream, values.len())?;
        self.upload_into(values, &mut buffer.as_view_mut()).map(|()| buffer)
    }

    /// Queues a copy of `values` into the start of `buffer`.
    pub fn upload_into<T: Pod + DeviceRepr>(
        &mut self,
        values: &[T],
        buffer: &mut CudaViewMut<T>,
    ) -> Result<()> {
        let piece_len = self.piece_bytes / size_of::<T>();
        for (index, piece) in values.chunks(piece_len).enumerate() {
            self.stages.swap(0, 1);
            let stage = &mut self.stages[0];
            copy(piece, stage.settled(piece.len())?, self.is_parallel);
            let start = index * piece_len;
            stage.upload(&mut buffer.slice_mut(start..start + piece.len()))?;
        }
        Ok(())
    }

    /// Passes `buffer` to `consume` piece by piece, after the work already on the stream.
    pub fn download_with<T: Pod + DeviceRepr>(
        &mut self,
        buffer: &CudaSlice<T>,
        consume: impl FnMut(&[T]) -> Result<()>,
    ) -> Result<()> {
        self.download_pieces(&buffer.as_view(), consume)
    }

    /// Fills `values` from the start of `buffer`, after the work already on the stream.
    pub fn download_into<T: Pod + DeviceRepr>(
        &mut self,
        buffer: &CudaView<T>,
        mut values: &mut [T],
    ) -> Result<()> {
        let is_parallel = self.is_parallel;
        self.download_pieces(&buffer.slice(..values.len()), |piece| {
            copy(
                piece,
                values.split_off_mut(..piece.len()).expect("the lengths agree"),
                is_parallel,
            );
            Ok(())
        })
    }

    fn download_pieces<T: Pod + DeviceRepr>(
        &mut self,
        buffer: &CudaView<T>,
        mut consume: impl FnMut(&[T]) -> Result<()>,
    ) -> Result<()> {
        let piece_len = self.piece_bytes / size_of::<T>();
        let mut in_flight = None;
        for start in (0..buffer.len()).step_by(piece_len) {
            let piece = buffer.slice(start..buffer.len().min(start + piece_len));
            self.stages.swap(0, 1);
            let [current, previous] = &mut self.stages;
            current.download(&piece)?;
            if let Some(len) = in_flight.replace(piece.len()) {
                consume(previous.settled(len)?)?;
            }
        }
        in_flight.map_or(Ok(()), |len| consume(self.stages[0].settled(len)?))
    }

    /// The content of `buffer`, after the work already on the stream.
    pub fn download<T: Pod + DeviceRepr>(&mut self, buffer: &CudaSlice<T>) -> Result<Vec<T>> {
        let mut values = Vec::with_capacity(buffer.len());
        self.download_with(buffer, |piece| {
            values.extend_from_slice(piece);
            Ok(())
        })?;
        Ok(values)
    }
}

fn copy<T: Pod>(from: &[T], to: &mut [T], is_parallel: bool) {
    const PART_BYTES: usize = 1 << 19;
    let (from, to) = (bytemuck::cast_slice::<_, u8>(from), bytemuck::cast_slice_mut(to));
    if !is_parallel || from.len() <= PART_BYTES {
        return to.copy_from_slice(from);
    }
    to.par_chunks_mut(PART_BYTES)
        .zip(from.par_chunks(PART_BYTES))
        .for_each(|(to, from)| to.copy_from_slice(from));
}
