//! Whether the time step resolves the motion, and the sub-steps that would.

use std::f64::consts::{FRAC_PI_2, TAU};

use common::{Result, ensure};

use crate::engine::Backend;
use crate::settings::{MAX_STEPS, Settings};
use crate::simulation::{Additions, Simulation};
use crate::survey::{Coarseness, phase_advance};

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
/// A trial that only looks for what to warn of has so many particles and pushes at most.
const SCOUTS: (usize, u64) = (32, 1 << 21);
/// Above this part of the speed of light, Newton's equation is off by 1%.
const NEWTONIAN_SPEED: f64 = 0.1;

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

impl From<Coarseness> for Resolution {
    fn from(Coarseness { turn, cells, speed, .. }: Coarseness) -> Self {
        Self { turn, cells, speed }
    }
}

impl Resolution {
    /// That of a checked `simulation`.
    pub fn at_start(simulation: &Simulation) -> Self {
        Coarseness::at_start(simulation, &Additions::default()).into()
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
        if speed > NEWTONIAN_SPEED && !settings.relativistic {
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

/// What the user should know of the `start` of a run, and of
/// what an electric field does to some of them on their way. Also gives their highest speed.
pub fn forecast(
    simulation: &Simulation,
    additions: &Additions,
    start: Coarseness,
) -> (Vec<String>, f64) {
    let settings = &simulation.settings;
    let has_e =
        !simulation.electric.is_empty() || additions.parts.iter().any(|part| part.is_electric);
    let scouts = (SCOUTS.1 / settings.pushes().max(1)).min(SCOUTS.0 as u64) as usize;
    let trial = (has_e && scouts > 0).then(|| {
        Coarseness::on_the_way(
            simulation,
            additions,
            start,
            (scouts, settings.substeps),
            Backend::default(),
        )
    });
    // A trial that overflows is left to the run itself to report.
    let met = trial.and_then(Result::ok).map_or(start, |met| start.or(met));
    let mut warnings = Resolution { cells: met.cells, ..start.into() }.warnings(settings);
    let (swing, particle) = met.swing;
    if swing > POOR_TURN {
        warnings.push(format!(
            "the step does not resolve the electric field's focusing: particle {particle} has omega*dt = {}; {}",
            figure(swing),
            remedy(swing / GOOD_TURN, settings)
        ));
    }
    let advance = phase_advance(additions, settings.substep());
    if advance > POOR_TURN {
        warnings.push(format!(
            "the step does not resolve the field's frequency: its phase moves by {} radians in one; {}",
            figure(advance),
            remedy(advance / GOOD_TURN, settings)
        ));
    }
    (warnings, met.speed.0)
}

/// What the user should know if particles started at one `speed` over c, and `reached` another.
pub fn speed_warning(speed: f64, reached: f64, settings: &Settings) -> Option<String> {
    (!settings.relativistic && speed <= NEWTONIAN_SPEED && reached > NEWTONIAN_SPEED).then(|| {
        format!(
            "a particle reaches {} c, where Newton's equation fails; add --relativistic",
            figure(reached)
        )
    })
}

/// What the user should know if the records are too far apart to show an orbit of this omega dt.
pub fn skipping_note(turn: f64, settings: &Settings) -> Option<String> {
    let radians = radians_per_record(turn, settings);
    (radians > FRAC_PI_2 && settings.records() > 2).then(|| {
        let dt = settings.substep() * GOOD_TURN / turn;
        format!(
            "the records are up to {} turns apart, so they do not show the orbits; for that, give \
             --dt {dt:.1e} --record-interval 1 --num-steps 200",
            figure(radians / TAU)
        )
    })
}

/// How far an orbit of this omega dt truly turns between two records.
pub fn radians_per_record(turn: f64, settings: &Settings) -> f64 {
    turn * settings.pushes_per_record() as f64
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
    choose_substeps_with(simulation, &Additions::default(), backend)
}

/// The same with `additions`, whose frequencies are resolved too.
pub fn choose_substeps_with(
    simulation: &Simulation,
    additions: &Additions,
    backend: Backend,
) -> Result<u64> {
    additions.check(simulation)?;
    let Simulation { magnetic, electric, settings, .. } = simulation;
    let times = |substeps: u64, excess: f64| {
        let needed = (substeps as f64 * excess).ceil().max(1.0);
        ensure!(
            needed * settings.num_steps.max(1) as f64 <= MAX_STEPS as f64,
            "resolving the motion takes {needed:.2e} sub-steps a step, which passes the limit of \
             {MAX_STEPS:e} in all; check dt and the units"
        );
        Ok(needed as u64)
    };
    let excess = |Coarseness { turn, swing, cells, .. }| {
        (turn.0.max(swing.0) / GOOD_TURN).max(cells.0 / GOOD_CELLS)
    };
    let (start, advance) =
        (Coarseness::at_start(simulation, additions), phase_advance(additions, settings.substep()));
    let mut substeps = times(settings.substeps, excess(start).max(advance / GOOD_TURN))?;
    let is_steady = electric.is_empty() || electric.is_uniform() && !settings.relativistic;
    if magnetic.is_uniform() && is_steady && additions.parts.is_empty() {
        return Ok(substeps);
    }
    for _ in 0..MAX_TRIALS {
        let met =
            Coarseness::on_the_way(simulation, additions, start, (PILOTS, substeps), backend)?;
        // The margin saves a trial for the last few percent.
        if excess(met) <= 1.1 {
            break;
        }
        substeps = times(substeps, excess(met))?;
    }
    Ok(substeps)
}
