//! The operator bound to one stream, with scratch space of its own, for cudarc's buffers.

use std::sync::Arc;

use common::gpu::{AsView, Gpu, alloc};
use common::{Result, ensure};
use cudarc::driver::{CudaSlice, CudaStream, CudaView, CudaViewMut};

use super::{Kernel, TrackOp, Views, Workload};
use crate::crossing::Crossing;
use crate::model::Model;
use crate::real::Real;
use crate::span::Span;
use crate::state::State;
use crate::vector::Vec3;

/// Where a launch leaves what the particles cross.
#[derive(Debug)]
pub struct CrossingBuffer<R: Real> {
    /// As many crossings as fit, in any order.
    pub items: CudaSlice<Crossing<R>>,
    /// One number: how many there were.
    pub count: CudaSlice<u64>,
}

impl<R: Real> CrossingBuffer<R> {
    /// Room for `capacity` crossings.
    pub fn new(stream: &Arc<CudaStream>, capacity: usize) -> Result<Self> {
        Ok(Self { items: alloc(stream, capacity.max(1))?, count: alloc(stream, 1)? })
    }
}

/// [`Views`] as cudarc's buffers.
#[derive(Debug)]
pub struct Buffers<'a, R: Real, S> {
    /// The states at the start. They are kept, so that a launch can be repeated.
    pub before: CudaView<'a, State<R>>,
    /// The states at the end.
    pub after: CudaViewMut<'a, State<R>>,
    /// A row for each particle.
    pub positions: CudaViewMut<'a, Vec3<S>>,
    /// The same, if the [`Workload`] has velocities.
    pub velocities: Option<CudaViewMut<'a, Vec3<S>>>,
    /// Written only if the model has surfaces or stops particles.
    pub crossings: &'a mut CrossingBuffer<R>,
}

/// A [`TrackOp`] on one stream.
#[derive(Debug)]
pub struct Tracker<R: Real, S> {
    operator: TrackOp<R, S>,
    scratch: CudaSlice<u64>,
    max_particles: usize,
}

impl<R: Real, S: Real> Tracker<R, S> {
    /// See [`TrackOp::new`].
    pub fn new(
        gpu: &Gpu,
        stream: &Arc<CudaStream>,
        model: &Model<R>,
        kernel: Kernel,
        workload: Workload,
    ) -> Result<Self> {
        let (operator, max_particles) =
            (TrackOp::new(gpu, model, kernel, workload)?, workload.particles);
        Ok(Self {
            scratch: alloc(stream, operator.scratch_len(max_particles))?,
            operator,
            max_particles,
        })
    }

    /// Queues again the work on the model that [`new`](Self::new) did, so that it can be timed.
    pub fn prepare_again(&mut self) -> Result<()> {
        self.operator.scene.tabulate(self.scratch.stream())
    }

    /// See [`TrackOp::queue`].
    pub fn launch(&mut self, span: Span, buffers: Buffers<R, S>) -> Result<()> {
        let Buffers { before, mut after, mut positions, mut velocities, crossings } = buffers;
        ensure!(
            before.len() <= self.max_particles,
            "{} particles are more than planned",
            before.len()
        );
        let views = Views {
            before: before.view(),
            after: after.view_mut(),
            positions: positions.view_mut(),
            velocities: velocities.as_mut().map(AsView::view_mut),
            crossings: crossings.items.view_mut(),
            crossing_count: crossings.count.view_mut(),
        };
        self.operator.queue(&self.scratch.stream().clone(), span, views, self.scratch.view_mut())
    }
}
