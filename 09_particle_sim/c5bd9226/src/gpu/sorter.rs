//! A counting sort of particles by their place in a grid.

use common::Result;
use common::gpu::{Function, Gpu, Launch, View, ViewMut, fill, grid};
use common::primitives::gpu::{Kernel, ScanOp};
use cudarc::driver::CudaStream;

use super::Variant;
use super::scene::Scene;
use crate::model::Model;
use crate::real::Real;
use crate::state::State;

/// The kernels of the sort.
#[derive(Debug)]
pub struct Sorter {
    count_bricks: Function,
    scan: ScanOp<i32, i32>,
    fill_order: Function,
    /// A power of 8.
    bricks: usize,
}

impl Sorter {
    pub fn new<R: Real>(gpu: &Gpu, model: &Model<R>, variant: &Variant) -> Result<Self> {
        let source = variant.cells_source(model);
        Ok(Self {
            count_bricks: gpu.load(&source, "count_bricks")?,
            scan: ScanOp::new(gpu, Kernel::Vector)?,
            fill_order: gpu.load(&source, "fill_order")?,
            bricks: 1 << (3 * variant.brick_bits),
        })
    }

    /// The scratch space for so many `particles`: a size and a start for each brick, the scan's own,
    /// and a ticket for each particle.
    pub fn scratch_len(&self, particles: usize) -> usize {
        self.bricks + self.scan.scratch_len(self.bricks) + particles
    }

    /// Queues the sort of `states` by the first grid of `scene`, which lists their numbers in `order`.
    pub fn queue<R: Real>(
        &self,
        stream: &CudaStream,
        scene: &Scene<R>,
        states: View<State<R>>,
        order: ViewMut<u32>,
        mut scratch: ViewMut<u64>,
    ) -> Result<()> {
        assert!(states.len() <= order.len() && self.scratch_len(states.len()) <= scratch.len());
        let [per_brick, mut rest] = scratch.split_at_mut(self.bricks);
        let [for_scan, mut tickets] = rest.split_at_mut(self.scan.scratch_len(self.bricks));
        let mut per_brick = per_brick.cast::<i32>();
        let [mut sizes, mut starts] = per_brick.split_at_mut(self.bricks);
        let (count, config) = (states.len() as u32, grid(states.len(), 256, 256)?);

        fill(stream, sizes.view_mut(), 0)?;
        let mut launch = Launch::new();
        let by = scene.lend(&mut launch).grids[0];
        launch
            .value(&by)
            .value(&count)
            .input(states)
            .output(sizes.view_mut())
            .output(tickets.view_mut());
        // SAFETY: the kernel takes such arguments, with a size for each brick and a ticket for each
        // state.
        unsafe { { launch }.queue(stream, &self.count_bricks, config) }?;
        self.scan.queue(stream, sizes.view(), starts.view_mut(), for_scan)?;
        // SAFETY: the kernel takes such arguments, and the tickets lead to `count` distinct places.
        unsafe {
            Launch::new()
                .value(&count)
                .input(tickets.view())
                .input(starts.view())
                .output(order)
                .queue(stream, &self.fill_order, config)
        }
    }
}
