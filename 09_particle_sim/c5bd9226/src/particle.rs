//! A particle as the user gives it.

use common::{Result, ensure, invalid};
use rayon::prelude::*;

use crate::vector::{Vec3, vec3};

/// The speed of light, in m/s.
pub const LIGHT_SPEED: f64 = 299_792_458.0;
/// The charge of a proton, in C.
pub const ELEMENTARY_CHARGE: f64 = 1.602_176_634e-19;
/// In kg (CODATA 2018).
pub const PROTON_MASS: f64 = 1.672_621_923_69e-27;
/// In kg (CODATA 2018).
pub const ELECTRON_MASS: f64 = 9.109_383_701_5e-31;

/// A particle at time 0, in SI units.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Particle {
    /// In m.
    pub position: Vec3,
    /// In m/s.
    pub velocity: Vec3,
    /// In C.
    pub charge: f64,
    /// The rest mass, in kg.
    pub mass: f64,
}

impl Particle {
    /// The particle of a table's row `x y z vx vy vz q m`.
    pub fn from_row([x, y, z, vx, vy, vz, charge, mass]: [f64; 8]) -> Self {
        Self { position: vec3(x, y, z), velocity: vec3(vx, vy, vz), charge, mass }
    }

    /// Its row in a table.
    pub fn to_row(&self) -> [f64; 8] {
        let Self { position: p, velocity: v, charge, mass } = *self;
        [p.x, p.y, p.z, v.x, v.y, v.z, charge, mass]
    }

    /// Refuses a particle that cannot exist.
    pub fn check(&self, relativistic: bool) -> Result<()> {
        ensure!(self.to_row().iter().all(|value| value.is_finite()), "a value is not finite");
        ensure!(self.mass > 0.0, "the mass must be positive, not {:e}", self.mass);
        ensure!(
            !relativistic || self.gamma().is_finite(),
            "the speed, {} m/s, is not below that of light",
            self.velocity.length()
        );
        Ok(())
    }

    /// The Lorentz factor.
    pub fn gamma(&self) -> f64 {
        // The factored form keeps its digits near the speed of light.
        let speed = self.velocity.length();
        LIGHT_SPEED / ((LIGHT_SPEED - speed) * (LIGHT_SPEED + speed)).sqrt()
    }
}

/// Refuses the first of `particles` that cannot exist, as a `noun` with its number.
pub(crate) fn check_all(particles: &[Particle], relativistic: bool, noun: &str) -> Result<()> {
    let fault = particles.par_iter().enumerate().find_map_first(|(number, particle)| {
        particle.check(relativistic).err().map(|cause| invalid!("{noun} {number}: {cause}"))
    });
    fault.map_or(Ok(()), Err)
}
