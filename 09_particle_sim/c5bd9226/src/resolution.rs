//! Whether the time step resolves the motion, and the sub-steps that would.

use common::{Result, ensure};
use rayon::prelude::*;

use crate::engine::{Backend, Delivery, Recording};
use crate::fields::Sweep;
use crate::model::{Method, Model};
use crate::particle::LIGHT_SPEED;
use crate::settings::{MAX_STEPS, Settings};
use crate::simulation::Simulation;
use crate::vector::Vec3;

/// The omega dt that sub-steps aim at: an orbit 0.12% too wide, and a lag of 0.08% of the phase.
const GOOD_TURN: f64 = 0.1;
/// Above this omega dt, an orbit is more than 1% too wide.
const POOR_TURN: f64 = 0.3;
/// The grid cells crossed in a step that sub-steps aim at, and above which nodes are skipped.
const GOOD_CELLS: f64 = 0.5;
const POOR_CELLS: f64 = 1.0;
/// The most particles of a trial run.
const PILOTS: usize = 4096;
const MAX_TRIALS: usize = 4;

/// The worst value of a measure, and the particle that has it.
pub type Worst = (f64, usize);

/// How coarse a push is for the particles as they start.
#[derive(Clone, Copy, Debug)]
pub struct Resolution {
    /// Omega dt, in radians.
    pub turn: Worst,
    /// The cells of the finest grid that a push crosses.
    pub cells: Worst,
    /// The speed, over that of light.
    pub speed: Worst,
}

impl Resolution {
    /// That of a checked `simulation`.
    pub fn at_start(simulation: &Simulation) -> Self {
        let model = Model::<f64>::new(simulation, Method::Leapfrog);
        let measures = simulation.particles.par_iter().enumerate().map(|(number, particle)| {
            let state = model.at_time_zero(particle);
            let b = model.magnetic.felt(state.base, Vec3::default(), Sweep::default());
            let turn = 2.0 * state.kick.abs() * b.length() * model.scheme.slowdown(state.u);
            let cells = model.grids().map(|grid| {
                let by = grid.place.axes.to_local(model.stride(state.u)).map(f64::abs);
                let scale = grid.cells_per_metre;
                (by.x * scale.x).max(by.y * scale.y).max(by.z * scale.z)
            });
            let speed = particle.velocity.length() / LIGHT_SPEED;
            [turn, cells.fold(0.0, f64::max), speed].map(|value| (value, number))
        });
        let worse = |a: Worst, b: Worst| if b.0 > a.0 { b } else { a };
        let [turn, cells, speed] =
            measures.reduce(|| [(0.0, 0); 3], |a, b| [0, 1, 2].map(|i| worse(a[i], b[i])));
        Self { turn, cells, speed }
    }

    /// What the user should know before the run.
    pub fn warnings(&self, settings: &Settings) -> Vec<String> {
        let mut warnings = Vec::from_iter(turn_warning(self.turn, settings));
        let (cells, particle) = self.cells;
        if cells > POOR_CELLS {
            warnings.push(format!(
                "the step skips grid nodes: particle {particle} crosses {} cells in one; {}",
                figure(cells),
                remedy(cells / GOOD_CELLS, settings)
            ));
        }
        let (speed, particle) = self.speed;
        if speed > 0.1 && !settings.relativistic {
            warnings.push(format!(
                "particle {particle} starts at {} c, where Newton's equation fails; add --relativistic",
                figure(speed)
            ));
        }
        warnings
    }

    /// What the user should know after it, if particles met stronger fields on their way.
    pub fn late_warning(&self, worst_turn: Worst, settings: &Settings) -> Option<String> {
        let is_news = self.turn.0 <= POOR_TURN || worst_turn.0 > 1.5 * self.turn.0;
        turn_warning(worst_turn, settings).filter(|_| is_news)
    }
}

fn turn_warning((turn, particle): Worst, settings: &Settings) -> Option<String> {
    (turn > POOR_TURN).then(|| {
        format!(
            "the step does not resolve the orbit: particle {particle} has omega*dt = {}, which \
             makes its radius {} times the true one; {}",
            figure(turn),
            figure((turn / 2.0).hypot(1.0)),
            remedy(turn / GOOD_TURN, settings)
        )
    })
}

fn remedy(excess: f64, settings: &Settings) -> String {
    let dt = settings.substep() / excess;
    format!("use dt = {dt:.1e} or --substeps auto")
}

fn figure(value: f64) -> String {
    match value < 1e4 {
        true => common::report::significant(value, 3).to_string(),
        false => format!("{value:.2e}"),
    }
}

/// The fewest sub-steps that resolve the orbits and the grids. Where the particles may meet another
/// field or energy than they start with, a sample of them is tracked on `backend` to find out.
pub fn choose_substeps(simulation: &Simulation, backend: Backend) -> Result<u64> {
    simulation.check()?;
    let Simulation { particles, magnetic, electric, surfaces, settings } = simulation;
    let times = |substeps: u64, excess: f64| {
        let needed = (substeps as f64 * excess).ceil().max(1.0);
        ensure!(
            needed * settings.num_steps.max(1) as f64 <= MAX_STEPS as f64,
            "resolving the motion takes {needed:.2e} sub-steps a step, which passes the limit of \
             {MAX_STEPS:e} in all; check dt and the units"
        );
        Ok(needed as u64)
    };
    let Resolution { turn, cells, .. } = Resolution::at_start(simulation);
    let mut substeps = times(settings.substeps, (turn.0 / GOOD_TURN).max(cells.0 / GOOD_CELLS))?;
    if magnetic.is_uniform() && (electric.is_empty() || !settings.relativistic) {
        return Ok(substeps);
    }

    let evenly = particles.iter().step_by(particles.len().div_ceil(PILOTS).max(1));
    let mut trial = Simulation {
        particles: evenly.chain(particles.get(turn.1)).copied().collect(),
        magnetic: magnetic.clone(),
        electric: electric.clone(),
        surfaces: surfaces.iter().filter(|surface| surface.stops).cloned().collect(),
        settings: Settings { record_interval: settings.num_steps.max(1), ..*settings },
    };
    for _ in 0..MAX_TRIALS {
        trial.settings.substeps = substeps;
        let backend = Backend { verify: false, ..backend };
        let (turn, _) =
            Recording::<f64>::of(&trial, backend, Delivery::default())?.summary.worst_turn;
        // The margin saves a trial for the last few percent.
        if turn <= 1.1 * GOOD_TURN {
            break;
        }
        substeps = times(substeps, turn / GOOD_TURN)?;
    }
    Ok(substeps)
}
