//! The problem to solve.

use common::{Result, ensure};

use crate::fields::{Field, MAX_ELEMENTS, MAX_GRIDS};
use crate::particle::{Particle, check_all};
use crate::settings::Settings;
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
