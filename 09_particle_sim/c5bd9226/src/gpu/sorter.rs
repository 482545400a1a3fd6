//! A counting sort of particles by their place in a grid.

use std::sync::Arc;

use common::Result;
use common::gpu::{Gpu, alloc, grid};
use common::primitives::gpu::{Kernel, Scanner};
use cudarc::driver::{CudaFunction, CudaSlice, CudaStream, CudaView, PushKernelArg};

use super::Variant;
use super::scene::GridArgument;
use crate::model::Model;
use crate::real::Real;
use crate::state::State;

/// The kernels and buffers of the sort.
#[derive(Debug)]
pub struct Sorter {
    stream: Arc<CudaStream>,
    count_bricks: CudaFunction,
    scanner: Scanner<i32, i32>,
    fill_order: CudaFunction,
    sizes: CudaSlice<i32>,
    starts: CudaSlice<i32>,
    tickets: CudaSlice<u64>,
    order: CudaSlice<u32>,
}

impl Sorter {
    /// A sorter for up to `particles`.
    pub fn new<R: Real>(
        gpu: &Gpu,
        stream: &Arc<CudaStream>,
        model: &Model<R>,
        variant: &Variant,
        particles: usize,
    ) -> Result<Self> {
        let (source, bricks) = (variant.cells_source(model), 1 << (3 * variant.brick_bits));
        Ok(Self {
            stream: stream.clone(),
            count_bricks: gpu.function(&source, "count_bricks")?,
            scanner: Scanner::new(gpu, stream, bricks, Kernel::Vector)?,
            fill_order: gpu.function(&source, "fill_order")?,
            sizes: alloc(stream, bricks)?,
            starts: alloc(stream, bricks)?,
            tickets: alloc(stream, particles)?,
            order: alloc(stream, particles)?,
        })
    }

    /// Queues the sort of `states`, and returns the buffer that will list their numbers.
    pub fn launch<R: Real>(
        &mut self,
        by: &GridArgument<R>,
        states: &CudaView<State<R>>,
    ) -> Result<&CudaSlice<u32>> {
        assert!(states.len() <= self.order.len());
        let (count, config) = (states.len() as u32, grid(states.len(), 256, 256)?);
        self.stream.memset_zeros(&mut self.sizes)?;
        let mut launch = self.stream.launch_builder(&self.count_bricks);
        launch.arg(by).arg(&count).arg(states).arg(&mut self.sizes).arg(&mut self.tickets);
        // SAFETY: the kernel takes such arguments, with a size for each brick and a ticket for each
        // state.
        unsafe { launch.launch(config) }?;
        self.scanner.launch(&self.sizes.as_view(), &mut self.starts.as_view_mut())?;
        let mut launch = self.stream.launch_builder(&self.fill_order);
        launch.arg(&count).arg(&self.tickets).arg(&self.starts).arg(&mut self.order);
        // SAFETY: the kernel takes such arguments, and the tickets lead to `count` distinct places.
        unsafe { launch.launch(config) }?;
        Ok(&self.order)
    }
}
