//! A group of particles on the GPU.

use common::Result;
use common::gpu::{Gpu, Transfer, alloc};
use common::timing::{Timing, time_gpu, time_once};
use cudarc::driver::CudaSlice;

use super::Quantity;
use crate::crossing::{Crossing, check_count};
use crate::gpu::{Buffers, CrossingBuffer, Kernel, Tracker, Workload};
use crate::model::Model;
use crate::real::Real;
use crate::span::Span;
use crate::state::State;
use crate::vector::Vec3;

/// A tracker with the buffers of one tile.
pub struct Card<R: Real, S> {
    transfer: Transfer,
    tracker: Tracker<R, S>,
    watches: bool,
    memory: Memory<R, S>,
}

struct Memory<R: Real, S> {
    before: CudaSlice<State<R>>,
    after: CudaSlice<State<R>>,
    positions: CudaSlice<Vec3<S>>,
    velocities: Option<CudaSlice<Vec3<S>>>,
    crossings: CrossingBuffer<R>,
}

impl<R: Real, S> Memory<R, S> {
    fn buffers(&mut self) -> Buffers<'_, R, S> {
        Buffers {
            before: self.before.as_view(),
            after: self.after.as_view_mut(),
            positions: self.positions.as_view_mut(),
            velocities: self.velocities.as_mut().map(CudaSlice::as_view_mut),
            crossings: &mut self.crossings,
        }
    }
}

impl<R: Real, S: Real> Card<R, S> {
    pub fn new(gpu: &Gpu, model: &Model<R>, kernel: Kernel, workload: Workload) -> Result<Self> {
        let transfer = Transfer::new(gpu)?;
        let (stream, watches) = (transfer.stream(), model.watches());
        let memory = Memory {
            before: alloc(stream, 1)?,
            after: alloc(stream, 1)?,
            positions: alloc(stream, 1)?,
            velocities: workload.velocities.then(|| alloc(stream, 1)).transpose()?,
            crossings: CrossingBuffer::new(
                stream,
                if watches { 4 * workload.particles } else { 0 },
            )?,
        };
        let tracker = Tracker::new(gpu, stream, model, kernel, workload)?;
        Ok(Self { transfer, tracker, watches, memory })
    }

    pub fn load(&mut self, states: &[State<R>]) -> Result<()> {
        self.memory.before = self.transfer.upload(states)?;
        self.memory.after = alloc(self.transfer.stream(), states.len())?;
        Ok(())
    }

    /// Makes room for `len` records, which are NaN if they are to be checked.
    pub fn begin_tile(&mut self, len: usize, poison: bool) -> Result<()> {
        for records in [&mut self.memory.positions].into_iter().chain(&mut self.memory.velocities) {
            if records.len() != len {
                *records = alloc(self.transfer.stream(), len)?;
            }
            if poison {
                *records = self.transfer.upload(&vec![Vec3::from([S::nan(); 3]); len])?;
            }
        }
        Ok(())
    }

    /// Takes the steps of `span`, adds their time to `ms`, and returns what they cross.
    pub fn advance(&mut self, span: Span, ms: &mut f64) -> Result<Vec<Crossing<R>>> {
        let (stream, memory) = (self.transfer.stream().clone(), &mut self.memory);
        loop {
            *ms += time_once(&stream, || self.tracker.launch(span, memory.buffers()))?;
            let count = match self.watches {
                true => self.transfer.download(&memory.crossings.count)?[0] as usize,
                false => 0,
            };
            if count <= memory.crossings.items.len() {
                std::mem::swap(&mut memory.before, &mut memory.after);
                let found = memory.crossings.items.slice(..count);
                return Ok(if count == 0 { Vec::new() } else { stream.clone_dtoh(&found)? });
            }
            // The states before the launch are still there, so it can be repeated with more room.
            check_count(count)?;
            memory.crossings = CrossingBuffer::new(&stream, count + count / 2)?;
        }
    }

    /// Passes the tile's records to `consume`, piece by piece.
    pub fn download(
        &mut self,
        quantity: Quantity,
        consume: impl FnMut(&[Vec3<S>]) -> Result<()>,
    ) -> Result<()> {
        let records = match quantity {
            Quantity::Position => Some(&self.memory.positions),
            Quantity::Velocity => self.memory.velocities.as_ref(),
        };
        records.map_or(Ok(()), |records| self.transfer.download_with(records, consume))
    }

    pub fn states(&mut self) -> Result<Vec<State<R>>> {
        self.transfer.download(&self.memory.before)
    }

    /// Times `span` from the loaded states, with all preparation that is done on the card.
    pub fn time(&mut self, span: Span) -> Result<Timing> {
        time_gpu(self.transfer.stream(), &mut [&mut self.memory], |memory| {
            self.tracker.prepare_again()?;
            self.tracker.launch(span, memory.buffers())
        })
    }
}
