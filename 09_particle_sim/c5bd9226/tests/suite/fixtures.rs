//! Short ways to state and run a problem.

use std::path::Path;

use common::table::Reading;
use particle_sim::engine::{Backend, Delivery, Recording};
use particle_sim::fields::Field;
use particle_sim::files::field::{self, Nature};
use particle_sim::files::geometry;
use particle_sim::particle::{ELEMENTARY_CHARGE, PROTON_MASS};
use particle_sim::{Additions, Particle, Simulation, Vec3};

use crate::support::{Scratch, expect_exit};

pub const WITH_VELOCITIES: Delivery =
    Delivery { velocities: true, memory: 256 << 20, can_seek: true };
/// A proton's omega in 1 T.
pub const OMEGA: f64 = ELEMENTARY_CHARGE / PROTON_MASS;

pub fn proton(position: [f64; 3], velocity: [f64; 3]) -> Particle {
    let (position, velocity) = (position.into(), velocity.into());
    Particle { position, velocity, charge: ELEMENTARY_CHARGE, mass: PROTON_MASS }
}

pub fn magnetic(text: &str) -> Field {
    field::parse(text, Nature::Magnetic, Path::new(""), &mut vec![]).unwrap().field
}

pub fn electric(text: &str) -> Field {
    field::parse(text, Nature::Electric, Path::new(""), &mut vec![]).unwrap().field
}

pub fn with_geometry(simulation: Simulation, text: &str) -> Simulation {
    Simulation { surfaces: geometry::parse(text).unwrap(), ..simulation }
}

/// Positions and velocities in `f64`, verified.
pub fn run(simulation: &Simulation, backend: Backend) -> Recording {
    Recording::of(simulation, Backend { verify: true, ..backend }, WITH_VELOCITIES).unwrap()
}

#[track_caller]
pub fn assert_near(actual: Vec3, expected: impl Into<Vec3>, tolerance: f64) {
    let expected = expected.into();
    let error = (actual - expected).length();
    assert!(error <= tolerance, "{actual:?} is {error:e} from {expected:?}, over {tolerance:e}");
}

/// The largest of some values, or NaN if any is.
pub fn largest(values: impl Iterator<Item = f64>) -> f64 {
    values.map(f64::abs).max_by(f64::total_cmp).unwrap()
}

/// `simulation` in the fields of two texts, whose maps are in `folder`.
pub fn driven(
    mut simulation: Simulation,
    [b, e]: [&str; 2],
    folder: &Path,
) -> (Simulation, Additions) {
    let mut additions = Additions::default();
    for (text, nature, own) in [
        (b, Nature::Magnetic, &mut simulation.magnetic),
        (e, Nature::Electric, &mut simulation.electric),
    ] {
        let mut reading = Reading::default();
        let (file, parts) = field::parse_all(text, nature, folder, &mut reading).unwrap();
        assert_eq!(reading.warnings, [""; 0]);
        *own = file.field;
        additions.parts.extend(parts);
    }
    (simulation, additions)
}

/// As [`run`].
pub fn run_with((simulation, additions): &(Simulation, Additions), backend: Backend) -> Recording {
    Recording::with(simulation, additions, Backend { verify: true, ..backend }, WITH_VELOCITIES)
        .unwrap()
}

/// Runs the program, which must succeed, and gives its notes.
pub fn succeed(scratch: &Scratch, arguments: &str) -> String {
    expect_exit(&scratch.command("particle_sim", arguments).output().unwrap(), 0)
}

/// The numbers under a `heading` of a CSV file.
pub fn column(scratch: &Scratch, name: &str, heading: &str) -> Vec<f64> {
    let text = String::from_utf8(scratch.read(name)).unwrap();
    let place = text.lines().next().unwrap().split(',').position(|own| own == heading).unwrap();
    text.lines()
        .skip(1)
        .map(|row| row.split(',').nth(place).unwrap().parse().unwrap_or(f64::NAN))
        .collect()
}
