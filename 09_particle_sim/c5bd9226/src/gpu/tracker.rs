//! Launching the tracking kernels.

use std::marker::PhantomData;

use common::gpu::{Function, Gpu, Launch, View, ViewMut, fill, grid};
use common::{Result, ensure};
use cudarc::driver::CudaStream;

use super::config::Crossings;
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

/// What a launch reads and writes.
#[derive(Debug)]
pub struct Views<'a, R: Real, S> {
    /// The states at the start. They are kept, so that a launch can be repeated.
    pub before: View<'a, State<R>>,
    /// The states at the end.
    pub after: ViewMut<'a, State<R>>,
    /// A row for each particle.
    pub positions: ViewMut<'a, Vec3<S>>,
    /// The same, if the [`Workload`] has velocities.
    pub velocities: Option<ViewMut<'a, Vec3<S>>>,
    /// As many crossings as fit, in any order, if the model has surfaces or stops particles.
    pub crossings: ViewMut<'a, Crossing<R>>,
    /// One number: how many there were.
    pub crossing_count: ViewMut<'a, u64>,
}

/// A model on the card, with the kernel that moves particles of `R` through it and records `S`.
#[derive(Debug)]
pub struct TrackOp<R: Real, S> {
    variant: Variant,
    function: Function,
    pub(super) scene: Scene<R>,
    sorter: Option<Sorter>,
    watches: bool,
    stored: PhantomData<S>,
}

impl<R: Real, S: Real> TrackOp<R, S> {
    /// Compiles or loads `kernel` for `model`, and copies the model to the card.
    pub fn new(gpu: &Gpu, model: &Model<R>, kernel: Kernel, workload: Workload) -> Result<Self> {
        check_count(workload.particles)?;
        ensure!(
            model.method == Method::Leapfrog || kernel == Kernel::Tuned,
            "only the tuned kernel works in the field's frame"
        );
        let variant = Variant::choose::<R, S>(model, kernel, workload, gpu.free_bytes()?);
        Ok(Self {
            variant,
            scene: Scene::new(gpu, model, &variant)?,
            function: gpu.load(&variant.source::<R, S>(model), "track")?,
            sorter: (variant.brick_bits > 0)
                .then(|| Sorter::new(gpu, model, &variant))
                .transpose()?,
            watches: model.watches(),
            stored: PhantomData,
        })
    }

    /// The scratch space for so many `particles`, which is none unless they are sorted.
    pub fn scratch_len(&self, particles: usize) -> usize {
        self.sorter
            .as_ref()
            .map_or(0, |sorter| order_len(particles) + sorter.scratch_len(particles))
    }

    /// Queues the steps and records of `span`. States and scratch space must be 16-byte aligned.
    pub fn queue(
        &self,
        stream: &CudaStream,
        span: Span,
        views: Views<R, S>,
        mut scratch: ViewMut<u64>,
    ) -> Result<()> {
        let Views { before, after, positions, velocities, crossings, mut crossing_count } = views;
        let particles = before.len();
        check_count(particles)?;
        ensure!(particles == after.len(), "the states before and after differ in number");
        [&before, &after].iter().try_for_each(|states| states.check_aligned("the states", 16))?;
        span.check(particles, positions.len())?;
        ensure!(
            velocities.as_ref().map(|own| own.len())
                == self.variant.velocities.then_some(positions.len()),
            "velocities need a buffer like that of the positions, if they were planned"
        );
        ensure!(!crossing_count.is_empty(), "the count of crossings needs a buffer");
        scratch.check_room(self.scratch_len(particles))?;
        scratch.check_aligned("the scratch space", 16)?;
        if self.watches {
            fill(stream, crossing_count.view_mut(), 0)?;
        }
        let mut order = ViewMut::empty();
        if let Some(sorter) = &self.sorter {
            let [first, rest] = scratch.split_at_mut(order_len(particles));
            order = first.cast::<u32>();
            sorter.queue(stream, &self.scene, before.view(), order.view_mut(), rest)?;
        }

        let (mut launch, threads) = (Launch::new(), self.variant.threads);
        let scene = self.scene.lend(&mut launch);
        let found = Crossings {
            capacity: crossings.len() as u64,
            items: launch.writes(crossings),
            count: launch.writes(crossing_count),
        };
        launch
            .value(&scene)
            .value(&span)
            .value(&found)
            .value(&(particles as u32))
            .input(order.view());
        launch
            .input(before)
            .output(after)
            .output(positions)
            .output(velocities.unwrap_or(ViewMut::empty()));
        // SAFETY: both kernels take such arguments, and the span's records have been checked to fit the rows.
        unsafe { launch.queue(stream, &self.function, grid(particles, threads as usize, threads)?) }
    }
}

fn check_count(particles: usize) -> Result<()> {
    ensure!(particles <= MAX_PARTICLES, "{particles} particles are too many");
    Ok(())
}

/// The words of scratch space that hold the particles' order, in whole pieces of 16 bytes.
fn order_len(particles: usize) -> usize {
    2 * particles.div_ceil(4)
}
