//! What particles meet on their way, from a trial run of some of them.

use std::f64::consts::TAU;

use common::Result;
use rayon::prelude::*;

use crate::engine::{Backend, Delivery, Recording};
use crate::fields::{Moment, Sweep};
use crate::model::{Method, Model};
use crate::particle::{LIGHT_SPEED, Particle};
use crate::resolution::Worst;
use crate::settings::Settings;
use crate::simulation::{Additions, Simulation};
use crate::vector::Vec3;

/// The moments of a trial at which the particles are looked at.
const LOOKS: u64 = 256;

/// How coarse one push is, each by the particle for which it is worst.
#[derive(Clone, Copy, Debug, Default)]
pub struct Coarseness {
    /// The radians of gyration.
    pub turn: Worst,
    /// The radians of an oscillation in the electric field's gradient.
    pub swing: Worst,
    /// The cells of the finest map that it crosses.
    pub cells: Worst,
    /// The speed, over that of light.
    pub speed: Worst,
}

impl Coarseness {
    /// The worse of both, measure by measure.
    pub fn or(self, other: Self) -> Self {
        let worse = |a: Worst, b: Worst| if b.0 > a.0 { b } else { a };
        Self {
            turn: worse(self.turn, other.turn),
            swing: worse(self.swing, other.swing),
            cells: worse(self.cells, other.cells),
            speed: worse(self.speed, other.speed),
        }
    }

    /// That of a checked `simulation` as its particles start.
    pub fn at_start(simulation: &Simulation, additions: &Additions) -> Self {
        let model = Model::<f64>::with(simulation, additions, Method::Leapfrog);
        let particles = simulation.particles.par_iter().enumerate();
        let measures =
            particles.map(|(number, particle)| Self::of(&model, particle, number, 0.into()));
        measures.reduce(Self::default, Self::or)
    }

    /// That of about so many `pilots`, and the particles that are worst at the `start`, during a
    /// run with `substeps`.
    pub fn on_the_way(
        simulation: &Simulation,
        additions: &Additions,
        start: Self,
        (pilots, substeps): (usize, u64),
        backend: Backend,
    ) -> Result<Self> {
        let Simulation { particles, magnetic, electric, surfaces, settings } = simulation;
        let evenly = (0..particles.len()).step_by(particles.len().div_ceil(pilots).max(1));
        let mut numbers: Vec<_> = evenly
            .chain([start.turn.1, start.swing.1])
            .filter(|&number| number < particles.len())
            .collect();
        numbers.sort_unstable();
        numbers.dedup();
        let mut times: Vec<_> = numbers
            .iter()
            .filter_map(|&number| additions.start_times.get(number).copied())
            .collect();
        // The trial keeps the run's clock by an extra particle that starts first.
        if let Some(time) = times.first().map(|_| additions.epoch()) {
            let first = additions.start_times.iter().position(|&own| own == time);
            numbers.extend(first);
            times.extend(first.map(|_| time));
        }
        let pushes = settings.num_steps * substeps;
        let trial = Simulation {
            particles: numbers.iter().map(|&number| particles[number]).collect(),
            magnetic: magnetic.clone(),
            electric: electric.clone(),
            surfaces: surfaces.iter().filter(|surface| surface.stops).cloned().collect(),
            settings: Settings {
                dt: settings.dt / substeps as f64,
                num_steps: pushes,
                record_interval: pushes.div_ceil(LOOKS).max(1),
                substeps: 1,
                ..*settings
            },
        };
        let additions = &Additions { parts: additions.parts.clone(), start_times: times };
        let delivery = Delivery { velocities: true, ..Delivery::default() };
        let run = Recording::<f64>::with(
            &trial,
            additions,
            Backend { verify: false, ..backend },
            delivery,
        )?;

        let model = Model::<f64>::with(&trial, additions, Method::Leapfrog);
        let records = run.positions.par_iter().zip(&run.velocities).enumerate();
        let moving = records.filter(|(_, (_, velocity))| **velocity != Vec3::default());
        let measures = moving.map(|(index, (&position, &velocity))| {
            let (pilot, step) = (
                index / run.records,
                (index % run.records) as u64 * trial.settings.record_interval,
            );
            Self::of(
                &model,
                &Particle { position, velocity, ..trial.particles[pilot] },
                numbers[pilot],
                step.into(),
            )
        });
        let (turn, pilot) = run.summary.worst_turn;
        let turn = (turn, numbers.get(pilot).copied().unwrap_or_default());
        Ok(Self { turn, ..measures.reduce(Self::default, Self::or) })
    }

    fn of(model: &Model<f64>, particle: &Particle, number: usize, at: Moment) -> Self {
        let state = model.at_time_zero(particle);
        let felt = |offset: Vec3| model.fields(state.base, offset, Sweep::default(), at);
        let ([b, e], slow) = (felt(Vec3::default()), model.scheme.slowdown(state.u));
        let has_gradient =
            !model.electric.is_uniform() || model.waves.iter().any(|wave| wave.is_electric);
        // At an edge the field jumps, but on one side only.
        let gradients = [0, 1, 2].into_iter().filter(|_| has_gradient).map(|axis| {
            let nudge =
                1e-7 * (state.base.to_array()[axis].abs() + 1e-3) + 1e-13 * state.base.length();
            let change = |by: f64| {
                (felt([0, 1, 2].map(|own| by * f64::from(own == axis)).into())[1] - e).length()
            };
            change(nudge).min(change(-nudge)) / nudge
        });
        let stiffness = (2.0 * state.kick * model.dt).abs() * slow * gradients.fold(0.0, f64::max);
        let maps = model.grids().chain(model.waves.iter().filter_map(|wave| wave.pattern.map()));
        let cells = maps.map(|map| {
            let (by, scale) =
                (map.place.axes.to_local(model.stride(state.u)).map(f64::abs), map.cells_per_metre);
            let across = if map.cells[1] == 0 { by.x.hypot(by.y) } else { by.x };
            (across * scale.x).max(by.y * scale.y).max(by.z * scale.z)
        });
        Self {
            turn: (2.0 * state.kick.abs() * b.length() * slow, number),
            swing: (stiffness.sqrt(), number),
            cells: (cells.fold(0.0, f64::max), number),
            speed: (particle.velocity.length() / LIGHT_SPEED, number),
        }
    }
}

/// The radians that the fastest oscillation of a field goes through in a push of `dt`.
pub fn phase_advance(additions: &Additions, dt: f64) -> f64 {
    additions.parts.iter().map(|part| (TAU * part.frequency * dt).abs()).fold(0.0, f64::max)
}
