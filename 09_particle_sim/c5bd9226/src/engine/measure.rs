//! Timing a simulation's steps and records, without transfers or files.

use common::timing::Timing;
use common::{Result, ensure, invalid};

use super::card::Card;
use super::group::Host;
use super::{Backend, method};
use crate::cpu::Stepper;
use crate::gpu::Workload;
use crate::model::Model;
use crate::real::Real;
use crate::settings::Precision;
use crate::simulation::{Additions, Simulation};
use crate::span::Span;

/// The median of these leaves out the first, which touches new memory.
const CPU_SAMPLES: usize = 3;

/// The time of all of `simulation` as one launch that records `f32` positions.
pub fn time(simulation: &Simulation, backend: Backend) -> Result<Timing> {
    time_with(simulation, &Additions::default(), backend)
}

/// The same with `additions`.
pub fn time_with(
    simulation: &Simulation,
    additions: &Additions,
    backend: Backend,
) -> Result<Timing> {
    additions.check(simulation)?;
    ensure!(!simulation.particles.is_empty(), "there are no particles to time");
    match simulation.settings.precision {
        Precision::F32 => time_in::<f32>(simulation, additions, backend),
        Precision::F64 => time_in::<f64>(simulation, additions, backend),
    }
}

fn time_in<R: Real>(
    simulation: &Simulation,
    additions: &Additions,
    backend: Backend,
) -> Result<Timing> {
    let Simulation { particles, settings, .. } = simulation;
    let narrow = |steps: u64| u32::try_from(steps).map_err(|_| invalid!("too long for one launch"));
    let interval = settings.pushes_per_record();
    let span = Span::whole(narrow(settings.pushes())?, narrow(interval)?);
    let method = method(simulation, additions, backend);
    let model = Model::<R>::with(simulation, additions, method);
    let states = Model::<f64>::with(simulation, additions, method).start_at(
        &model,
        particles,
        &additions.start_times,
    );
    let (particles, records) = (particles.len(), settings.records());

    let Some(gpu) = backend.gpu else {
        let mut host = Host::<R, f32>::new(&model, Stepper::Batched, false);
        host.begin_tile(particles * records)?;
        return Timing::repeat(CPU_SAMPLES, || {
            let mut ms = 0.0;
            host.states.clone_from(&states);
            host.advance(span, &mut ms).map(|_| ms)
        });
    };
    let workload = Workload { particles, records, interval, velocities: false };
    let mut card = Card::<R, f32>::new(gpu, &model, backend.kernel, workload)?;
    card.begin_tile(particles * records, false)?;
    // A first run sizes the buffer of crossings.
    card.load(&states)?;
    card.advance(span, &mut 0.0)?;
    card.load(&states)?;
    card.time(span)
}
