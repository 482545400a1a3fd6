//! Launching the tracking kernels.

use std::marker::PhantomData;
use std::sync::Arc;

use common::gpu::{Gpu, alloc, grid};
use common::{Result, ensure};
use cudarc::driver::{
    CudaFunction, CudaSlice, CudaStream, CudaView, CudaViewMut, DevicePtr, DeviceRepr,
    PushKernelArg,
};

use super::scene::Scene;
use super::sorter::Sorter;
use super::{Kernel, Variant, Workload};
use crate::crossing::Crossing;
use crate::model::{Method, Model};
use crate::real::Real;
use crate::simulation::MAX_PARTICLES;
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

/// The kernels' `Crossings`: the addresses of the items and of the count, and the capacity.
#[repr(C)]
#[derive(Clone, Copy)]
struct CrossingsArgument([u64; 3]);

// SAFETY: the kernels declare three such words.
unsafe impl DeviceRepr for CrossingsArgument {}

/// What a launch reads and writes.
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

/// A model on the card, with the kernel that moves particles of `R` through it and records `S`.
#[derive(Debug)]
pub struct Tracker<R: Real, S> {
    stream: Arc<CudaStream>,
    variant: Variant,
    function: CudaFunction,
    scene: Scene<R>,
    sorter: Option<Sorter>,
    max_particles: usize,
    watches: bool,
    stored: PhantomData<S>,
}

impl<R: Real, S: Real> Tracker<R, S> {
    /// Compiles or loads `kernel` for `model`, and copies the model to the card.
    pub fn new(
        gpu: &Gpu,
        stream: &Arc<CudaStream>,
        model: &Model<R>,
        kernel: Kernel,
        workload: Workload,
    ) -> Result<Self> {
        let max_particles = workload.particles;
        ensure!(max_particles <= MAX_PARTICLES, "{max_particles} particles are too many");
        ensure!(
            model.method == Method::Leapfrog || kernel == Kernel::Tuned,
            "only the tuned kernel works in the field's frame"
        );
        stream.context().bind_to_thread()?;
        let free_bytes = stream.context().mem_get_info()?.0;
        let variant = Variant::choose::<R, S>(model, kernel, workload, free_bytes);
        let sorts = variant.brick_bits > 0;
        let sorter = sorts.then(|| Sorter::new(gpu, stream, model, &variant, max_particles));
        Ok(Self {
            stream: stream.clone(),
            variant,
            function: gpu.function(&variant.source::<R, S>(model), "track")?,
            scene: Scene::new(gpu, stream, model, &variant)?,
            sorter: sorter.transpose()?,
            max_particles,
            watches: model.watches(),
            stored: PhantomData,
        })
    }

    /// Queues again the work on the model that [`new`](Self::new) did, so that it can be timed.
    pub fn prepare_again(&mut self) -> Result<()> {
        self.scene.tabulate()
    }

    /// Queues the steps and records of `span`.
    pub fn launch(&mut self, span: Span, buffers: Buffers<R, S>) -> Result<()> {
        let Buffers { before, mut after, mut positions, mut velocities, crossings } = buffers;
        let (stream, particles) = (&self.stream, before.len());
        ensure!(particles <= self.max_particles, "{particles} particles are more than planned");
        ensure!(particles == after.len(), "the states before and after differ in number");
        span.check(particles, positions.len())?;
        ensure!(
            velocities.as_ref().map(CudaViewMut::len)
                == self.variant.velocities.then_some(positions.len()),
            "velocities need a buffer like that of the positions, if they were planned"
        );
        ensure!(!crossings.count.is_empty(), "the count of crossings needs a buffer");
        if self.watches {
            stream.memset_zeros(&mut crossings.count)?;
        }
        let found = CrossingsArgument([
            crossings.items.device_ptr(stream).0,
            crossings.count.device_ptr(stream).0,
            crossings.items.len() as u64,
        ]);
        let order = match &mut self.sorter {
            Some(sorter) => {
                sorter.launch(&self.scene.argument.grids[0], &before)?.device_ptr(stream).0
            }
            None => 0,
        };

        let (count, threads) = (particles as u32, self.variant.threads);
        let mut launch = stream.launch_builder(&self.function);
        launch.arg(&self.scene.argument).arg(&span).arg(&found).arg(&count).arg(&order);
        launch.arg(&before).arg(&mut after).arg(&mut positions);
        match &mut velocities {
            Some(velocities) => launch.arg(velocities),
            None => launch.arg(&0u64),
        };
        // SAFETY: both kernels take such arguments. The scene's buffers live as long as it does,
        // and the span's records have been checked to fit the rows.
        unsafe { launch.launch(grid(particles, threads as usize, threads)?) }?;
        Ok(())
    }
}
