//! The problem to solve.

use common::{Result, ensure};

use crate::fields::{Field, MAX_ELEMENTS, MAX_GRIDS, MAX_PARTS, Part};
use crate::particle::{Particle, check_all};
use crate::settings::Settings;
use crate::state::MAX_WAIT;
use crate::surface::{MAX_SURFACES, Surface};

/// The most particles of a run, which the course's header holds as an `i32`.
pub const MAX_PARTICLES: usize = i32::MAX as usize;

/// Particles, what they move through, and how to follow them.
#[derive(Clone, Debug)]
pub struct Simulation {
    /// The particles, which do not act on each other.
    pub particles: Vec<Particle>,
    /// B.
    pub magnetic: Field,
    /// E.
    pub electric: Field,
    /// The detectors and apertures.
    pub surfaces: Vec<Surface>,
    /// The steps and the method.
    pub settings: Settings,
}

impl Simulation {
    /// Particles in a magnetic field and nothing else.
    pub fn new(particles: Vec<Particle>, magnetic: impl Into<Field>, settings: Settings) -> Self {
        let (magnetic, electric) = (magnetic.into(), Field::default());
        Self { particles, magnetic, electric, surfaces: Vec::new(), settings }
    }

    /// The grids of both fields.
    pub fn grid_count(&self) -> usize {
        self.magnetic.grids.len() + self.electric.grids.len()
    }

    /// Refuses a problem that has no meaning or passes a limit.
    pub fn check(&self) -> Result<()> {
        self.settings.check()?;
        let counts = [
            ("particles", self.particles.len(), MAX_PARTICLES),
            ("grids", self.grid_count(), MAX_GRIDS),
            ("magnetic elements", self.magnetic.elements.len(), MAX_ELEMENTS),
            ("electric elements", self.electric.elements.len(), MAX_ELEMENTS),
            ("surfaces", self.surfaces.len(), MAX_SURFACES),
        ];
        for (what, count, limit) in counts {
            ensure!(count <= limit, "{count} {what} pass the limit of {limit}");
        }
        check_all(&self.particles, self.settings.relativistic, "particle")
    }
}

/// What a beam line adds to a [`Simulation`]. The default is nothing.
#[derive(Clone, Debug, Default)]
pub struct Additions {
    /// The fields that oscillate, and the maps in r and z.
    pub parts: Vec<Part>,
    /// When each particle starts, in s, unless all start at 0.
    pub start_times: Vec<f64>,
}

impl Additions {
    /// The time at which the run starts: 0, or that of an earlier particle.
    pub fn epoch(&self) -> f64 {
        self.start_times.iter().copied().fold(0.0, f64::min)
    }

    /// Whether any part is a map.
    pub fn has_maps(&self) -> bool {
        self.parts.iter().any(|part| part.pattern.map().is_some())
    }

    /// Refuses what does not suit `simulation`, which it checks too.
    pub fn check(&self, simulation: &Simulation) -> Result<()> {
        simulation.check()?;
        ensure!(
            self.parts.len() <= MAX_PARTS,
            "{} parts pass the limit of {MAX_PARTS}",
            self.parts.len()
        );
        let is_sound = |part: &Part| part.frequency.is_finite() && part.phase.is_finite();
        ensure!(self.parts.iter().all(is_sound), "a frequency or a phase is not finite");
        if self.start_times.is_empty() {
            return Ok(());
        }
        let (times, dt, epoch) = (&self.start_times, simulation.settings.substep(), self.epoch());
        ensure!(times.len() == simulation.particles.len(), "each particle needs its start time");
        ensure!(dt > 0.0, "particles with start times cannot be tracked backwards");
        ensure!(
            times.iter().all(|time| (time - epoch) / dt < MAX_WAIT.into()),
            "a particle starts more than {MAX_WAIT} sub-steps after the run; check the unit of t"
        );
        Ok(())
    }
}
