//! Running a [`Simulation`] on either device, tile by tile in bounded memory.

mod card;
mod group;
mod measure;
mod recording;

use std::cell::Cell;

use common::pipeline::spans;
use common::timing::ComputeTime;
use common::{Result, ensure};
use rayon::prelude::*;

use self::group::Group;
pub use self::measure::{time, time_with};
pub use self::recording::Recording;
use crate::crossing::Crossing;
use crate::gpu::{Kernel, Workload};
use crate::model::{Method, Model};
use crate::real::Real;
use crate::settings::Precision;
use crate::simulation::{Additions, Simulation};
use crate::stagger::Hit;
use crate::state::{STOPPED, State, WAS_OUTSIDE_GRID};
use crate::tiles::{MIN_LAUNCH_STEPS, Tiling};
use crate::vector::Vec3;

/// Where and how to compute.
pub type Backend<'a> = common::job::Backend<'a, Kernel>;

/// The most particle-steps of a launch on the GPU and on the CPU.
const LAUNCH_WORK: (u64, u64) = (1 << 32, 1 << 28);
/// The first launch under a display's watchdog: its particle-steps, and its most steps.
const CAUTIOUS: (u64, u64) = (1 << 24, 1 << 12);

/// What is recorded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quantity {
    /// In m.
    Position,
    /// In m/s.
    Velocity,
}

/// The receiver of a run's results, with records of `S`.
pub trait Sink<S> {
    /// Takes `records` from place `first` on in the (particles, records) array of `quantity`.
    fn records(&mut self, quantity: Quantity, first: usize, records: &[Vec3<S>]) -> Result<()>;
    /// Takes some hits. All come in the order of particles, and then of steps.
    fn hits(&mut self, hits: &[Hit]) -> Result<()>;
    /// Hears of the highest speed of some particles at their hits and their ends, in an electric field.
    fn speed(&mut self, _metres_per_second: f64) {}
    /// Hears that so many more particle-steps are done.
    fn progress(&mut self, _steps: u64) {}
}

/// What a [`Sink`] wants and can take.
#[derive(Clone, Copy, Debug)]
pub struct Delivery {
    /// Whether to record velocities too.
    pub velocities: bool,
    /// The bytes of records that are held at a time.
    pub memory: usize,
    /// Whether records may come out of order, which keeps a GPU full on long trajectories.
    pub can_seek: bool,
}

impl Default for Delivery {
    fn default() -> Self {
        Self { velocities: false, memory: 256 << 20, can_seek: true }
    }
}

/// The figures of a finished run.
#[derive(Clone, Copy, Debug, Default)]
pub struct Summary {
    /// The time spent on steps and records.
    pub time: ComputeTime,
    /// The pushes of all particles, each until it stopped.
    pub particle_steps: u64,
    /// The crossings of detectors, and the stops.
    pub hits: usize,
    /// The particles that stopped.
    pub stopped: usize,
    /// The particles that were outside the grids at some step.
    pub outside: usize,
    /// The largest omega dt of any push, and whose it was.
    pub worst_turn: (f64, usize),
}

/// The method by which `backend` tracks `simulation`.
fn method(simulation: &Simulation, additions: &Additions, backend: Backend) -> Method {
    let is_plain = additions.parts.is_empty() && additions.start_times.is_empty();
    match backend.kernel {
        Kernel::Tuned if is_plain => Method::fastest(simulation),
        _ => Method::Leapfrog,
    }
}

/// Tracks all particles, and passes the results to `sink` as they come. The results do not depend
/// on the `delivery`.
pub fn track<S: Real>(
    simulation: &Simulation,
    backend: Backend,
    delivery: Delivery,
    sink: &mut dyn Sink<S>,
) -> Result<Summary> {
    track_with(simulation, &Additions::default(), backend, delivery, sink)
}

/// The same with `additions`.
pub fn track_with<S: Real>(
    simulation: &Simulation,
    additions: &Additions,
    backend: Backend,
    delivery: Delivery,
    sink: &mut dyn Sink<S>,
) -> Result<Summary> {
    additions.check(simulation)?;
    match simulation.settings.precision {
        Precision::F32 => track_in::<f32, S>(simulation, additions, backend, delivery, sink),
        Precision::F64 => track_in::<f64, S>(simulation, additions, backend, delivery, sink),
    }
}

fn track_in<R: Real, S: Real>(
    simulation: &Simulation,
    additions: &Additions,
    backend: Backend,
    delivery: Delivery,
    sink: &mut dyn Sink<S>,
) -> Result<Summary> {
    let Simulation { particles, settings, .. } = simulation;
    let Delivery { velocities, memory, can_seek } = delivery;
    let method = method(simulation, additions, backend);
    let (exact, model) = (
        Model::<f64>::with(simulation, additions, method),
        Model::<R>::with(simulation, additions, method),
    );
    let budget = memory / (size_of::<Vec3<S>>() * (1 + usize::from(velocities)));
    let tiling = Tiling::new(particles.len(), settings.records(), budget, can_seek);
    let interval = settings.pushes_per_record();
    let workload =
        Workload { particles: tiling.width, records: tiling.columns, interval, velocities };
    let steps_in = |work: u64| work / tiling.width as u64;
    let longest = steps_in(if backend.gpu.is_some() { LAUNCH_WORK.0 } else { LAUNCH_WORK.1 })
        .max(MIN_LAUNCH_STEPS);
    let pacer =
        Cell::new(backend.gpu.map(|gpu| gpu.pacer(steps_in(CAUTIOUS.0).min(CAUTIOUS.1), longest)));

    let mut group = Group::<R, S>::new(&model, backend, workload)?;
    let mut summary = Summary::default();
    for members in spans(particles.len(), tiling.width) {
        let times = additions.start_times.get(members.clone()).unwrap_or_default();
        group.load(members.start, exact.start_at(&model, &particles[members.clone()], times))?;
        let pass_on = |crossings: &[Crossing<R>], sink: &mut dyn Sink<S>| {
            crossings.chunks(1 << 18).try_for_each(|some| {
                let hits =
                    some.par_iter().map(|crossing| exact.hit(crossing, particles, members.start));
                sink.hits(&hits.collect::<Vec<_>>())
            })
        };
        for (records, launches) in
            tiling.tiles_in_steps_of(settings, || pacer.get().map_or(longest, |pacer| pacer.size()))
        {
            group.begin_tile(records.len())?;
            for span in launches {
                let earlier_ms = summary.time.gpu_ms;
                group.advance(span, &mut summary.time)?;
                if let Some(mut own) = pacer.get() {
                    own.record(span.steps.into(), summary.time.gpu_ms - earlier_ms);
                    pacer.set(Some(own));
                }
                let early = group.early_crossings();
                summary.hits += early.len();
                pass_on(&early, sink)?;
                sink.progress(members.len() as u64 * u64::from(span.steps));
            }
            group.deliver(records, settings.records(), sink)?;
        }
        let (states, crossings) = group.finish()?;
        check_finite::<R, S>(&model, &states, members.start)?;
        summary.add(&states, &crossings, members.start, settings.pushes());
        if model.has_e() {
            let speeds = states
                .iter()
                .map(|state| state.u)
                .chain(crossings.iter().map(|crossing| crossing.u));
            sink.speed(
                speeds.map(|u| (u * model.scheme.slowdown(u)).length().wide()).fold(0.0, f64::max),
            );
        }
        pass_on(&crossings, sink)?;
    }
    Ok(summary)
}

/// A value that has overflowed stays infinite or NaN, so the last states tell.
fn check_finite<R: Real, S: Real>(
    model: &Model<R>,
    states: &[State<R>],
    first: usize,
) -> Result<()> {
    let is_lost = |state: &State<R>| {
        !(model.position::<S>(state).is_finite()
            && state.u.is_finite()
            && state.sharpest.is_finite())
    };
    let lost = states.par_iter().position_first(is_lost);
    ensure!(
        lost.is_none(),
        "the motion of particle {} overflows the range of floating-point numbers; check dt, the \
         fields, and the units of its charge and mass",
        first + lost.unwrap_or_default()
    );
    Ok(())
}

impl Summary {
    /// Counts in a group that starts at particle `first`, whose `crossings` are sorted.
    fn add<R: Real>(
        &mut self,
        states: &[State<R>],
        crossings: &[Crossing<R>],
        first: usize,
        pushes: u64,
    ) {
        self.hits += crossings.len();
        self.particle_steps += states.len() as u64 * pushes;
        for own in crossings.chunk_by(|a, b| a.particle == b.particle) {
            let last = own[own.len() - 1];
            if states[last.particle as usize].has(STOPPED) {
                self.stopped += 1;
                self.particle_steps -= pushes - (last.step + 1);
            }
        }
        for (particle, state) in (first..).zip(states) {
            self.outside += usize::from(state.has(WAS_OUTSIDE_GRID));
            if state.worst_turn() > self.worst_turn.0 {
                self.worst_turn = (state.worst_turn(), particle);
            }
        }
    }
}
