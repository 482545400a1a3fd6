//! Seeded sample problems.

use std::f64::consts::TAU;
use std::path::Path;

use common::Result;
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use rand_distr::StandardNormal;

use crate::fields::Grid;
use crate::files::field::{self, Nature};
use crate::files::geometry;
use crate::particle::{ELECTRON_MASS, ELEMENTARY_CHARGE, LIGHT_SPEED, PROTON_MASS, Particle};
use crate::settings::Settings;
use crate::simulation::Simulation;
use crate::vector::{Vec3, vec3};

const EARTH_RADIUS: f64 = 6.371e6;
/// The file that the field of [`Sample::Cloud`] names.
pub const GRID_FILE: &str = "grid.bin";

/// A problem that shows one thing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Sample {
    /// Ions of both signs, and a few neutrals, in a uniform field
    Helices,
    /// Ions in a magnetic bottle; those in the loss cone end on its plates
    Bottle,
    /// Protons and antiprotons of 30 MeV, which bounce and drift round the Earth
    Belt,
    /// Electrons and positrons that meet inside a solenoid, with three detector layers
    Beams,
    /// Protons through a collimator and a quadrupole doublet to a screen
    Beamline,
    /// The benchmark's cloud of ions in a 128^3 grid
    Cloud,
}

impl Sample {
    /// The number of particles that shows it best.
    pub fn usual_count(self) -> usize {
        match self {
            Self::Helices => 48,
            Self::Beams => 200,
            Self::Bottle => 400,
            Self::Belt | Self::Beamline | Self::Cloud => 1000,
        }
    }

    /// Its field file.
    pub fn field_text(self) -> &'static str {
        match self {
            Self::Helices => "0 0 1\n",
            Self::Bottle => "mirror B=0.5 L=0.3\n",
            Self::Belt => "dipole B=3.1e-5 radius=6.371e6\n",
            Self::Beams => "solenoid B=0.8 radius=0.45 length=1.6 axis=x\n",
            Self::Beamline => concat!(
                "quadrupole gradient=2.32 length=0.15 radius=0.06 axis=x at=0.4,0,0\n",
                "quadrupole gradient=-3.24 length=0.15 radius=0.06 axis=x at=0.65,0,0\n",
            ),
            Self::Cloud => "grid\ngrid.bin\n",
        }
    }

    /// Its geometry file, if it has one.
    pub fn geometry_text(self) -> Option<&'static str> {
        match self {
            Self::Helices | Self::Cloud => None,
            Self::Bottle => Some(concat!(
                "aperture plane name=north at=0,0,0.5 outer=0.15\n",
                "aperture plane name=south at=0,0,-0.5 outer=0.15\n",
            )),
            Self::Belt => Some("aperture sphere name=atmosphere radius=6.471e6\n"),
            Self::Beams => Some(concat!(
                "detector cylinder name=inner axis=x radius=0.05 length=0.5\n",
                "detector cylinder name=middle axis=x radius=0.12 length=0.9\n",
                "detector cylinder name=outer axis=x radius=0.22 length=1.3\n",
                "aperture cylinder name=coil axis=x radius=0.44 length=1.6\n",
                "aperture plane name=forward axis=x at=0.8,0,0 outer=0.44\n",
                "aperture plane name=backward axis=x at=-0.8,0,0 outer=0.44\n",
            )),
            Self::Beamline => Some(concat!(
                "aperture plane name=collimator axis=x at=0.2,0,0 inner=0.025 outer=0.08\n",
                "detector plane name=monitor axis=x at=0.9,0,0 outer=0.06\n",
                "aperture plane name=screen axis=x at=1.3,0,0 outer=0.12\n",
            )),
        }
    }

    /// The grid that its field file names, if it does.
    pub fn grid(self) -> Result<Option<Grid>> {
        let field = |p: Vec3| vec3(-p.x * p.z / 2.0, -p.y * p.z / 2.0, 1.0 + p.z * p.z / 2.0);
        let (origin, spacing) = ([-1.0; 3].into(), [2.0 / 127.0; 3].into());
        (self == Self::Cloud).then(|| Grid::sample([128; 3], origin, spacing, field)).transpose()
    }

    /// Its steps.
    pub fn settings(self) -> Settings {
        let relativistic = |settings| Settings { relativistic: true, ..settings };
        match self {
            Self::Helices => Settings::new(2e-10, 2000, 5),
            Self::Bottle => Settings::new(5e-10, 12000, 15),
            Self::Belt => relativistic(Settings::new(1e-4, 180_000, 150)),
            Self::Beams => relativistic(Settings::new(4e-12, 2400, 8)),
            Self::Beamline => Settings::new(5e-11, 2000, 10),
            Self::Cloud => Settings::new(1e-9, 1000, 10),
        }
    }

    /// `count` of its particles.
    pub fn particles(self, count: usize, seed: u64) -> Vec<Particle> {
        let mut rng = StdRng::seed_from_u64(seed);
        (0..count).map(|index| self.particle(index, &mut rng)).collect()
    }

    /// All of it, as reading its files would give it.
    pub fn simulation(self, count: usize, seed: u64) -> Result<Simulation> {
        let field = match self.grid()? {
            Some(grid) => grid.into(),
            None => {
                field::parse(self.field_text(), Nature::Magnetic, Path::new(""), &mut vec![])?.field
            }
        };
        let surfaces = geometry::parse(self.geometry_text().unwrap_or_default())?;
        let particles = self.particles(count, seed);
        Ok(Simulation { surfaces, ..Simulation::new(particles, field, self.settings()) })
    }

    fn particle(self, index: usize, rng: &mut StdRng) -> Particle {
        let sign = if index.is_multiple_of(2) { 1.0 } else { -1.0 };
        let (mut charge, mut mass) = (sign * ELEMENTARY_CHARGE, PROTON_MASS);
        let (position, velocity) = match self {
            Self::Helices => {
                let is_neutral = index % 12 == 11;
                charge *= f64::from(!is_neutral);
                let across = if is_neutral { 5e4 } else { rng.random_range(0.6e6..2.4e6) };
                let velocity =
                    around_z(rng, across, 0.0) + vec3(0.0, 0.0, rng.random_range(5e5..1e6));
                (in_box(rng, vec3(0.2, 0.2, 0.0)), velocity)
            }
            Self::Bottle => {
                let (radius, along) =
                    (0.14 * rng.random::<f64>().sqrt(), rng.random_range(-1.0..1.0));
                (around_z(rng, radius, 0.0), direction(rng, along) * 6e5)
            }
            Self::Belt => {
                let (shell, along) = (rng.random_range(2.2..3.2), rng.random_range(-0.85..0.85));
                let (sin, cos) = rng.random_range(-0.5f64..0.5).sin_cos();
                let velocity = direction(rng, along) * speed_at(30e6, mass);
                (vec3(cos, sin, 0.0) * (shell * EARTH_RADIUS), velocity)
            }
            Self::Beams => {
                mass = ELECTRON_MASS;
                let (energy, along) = (rng.random_range(15e6..45e6), rng.random_range(0.55..0.995));
                let Vec3 { x, y, z } = direction(rng, sign * along) * speed_at(energy, mass);
                (gaussian(rng) * 2e-3 + vec3(-0.75 * sign, 0.0, 0.0), vec3(z, x, y))
            }
            Self::Beamline => {
                charge = ELEMENTARY_CHARGE;
                // That of 1 MeV.
                let speed = 1.384e7;
                (gaussian(rng) * 0.012, gaussian(rng) * (0.002 * speed) + vec3(speed, 0.0, 0.0))
            }
            Self::Cloud => {
                charge = if rng.random() { ELEMENTARY_CHARGE } else { -ELEMENTARY_CHARGE };
                (in_box(rng, vec3(0.6, 0.6, 0.5)), in_box(rng, vec3(1e6, 1e6, 2e5)))
            }
        };
        Particle { position, velocity, charge, mass }
    }
}

/// The speed at a kinetic energy in eV.
fn speed_at(energy: f64, mass: f64) -> f64 {
    let gamma = 1.0 + energy * ELEMENTARY_CHARGE / (mass * LIGHT_SPEED * LIGHT_SPEED);
    LIGHT_SPEED * (1.0 - gamma.powi(-2)).sqrt()
}

fn around_z(rng: &mut StdRng, radius: f64, z: f64) -> Vec3 {
    let (sin, cos) = rng.random_range(0.0..TAU).sin_cos();
    vec3(radius * cos, radius * sin, z)
}

/// A unit vector with this z.
fn direction(rng: &mut StdRng, z: f64) -> Vec3 {
    around_z(rng, (1.0 - z * z).sqrt(), z)
}

fn in_box(rng: &mut StdRng, half_sides: Vec3) -> Vec3 {
    half_sides.to_array().map(|half| half * rng.random_range(-1.0..1.0)).into()
}

fn gaussian(rng: &mut StdRng) -> Vec3 {
    [(); 3].map(|()| rng.sample(StandardNormal)).into()
}
