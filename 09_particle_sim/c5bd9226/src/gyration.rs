//! Motion in a uniform magnetic field, in a frame whose z axis lies along it.

use crate::real::Real;
use crate::vector::{Vec3, vec3};

/// Boris's rotation about z, as three shears. Shears keep areas whatever their factors are rounded
/// to, so the speed does not drift even in `f32`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rotation<R> {
    /// Of half the angle.
    pub tangent: R,
    /// Of the angle.
    pub sine: R,
}

impl<R: Real> Rotation<R> {
    #[inline(always)]
    pub fn new(tangent: R) -> Self {
        Self { tangent, sine: R::of(2.0) * tangent / tangent.mul_add(tangent, R::one()) }
    }

    #[inline(always)]
    pub fn turn(self, v: Vec3<R>) -> Vec3<R> {
        let x = self.tangent.mul_add(v.y, v.x);
        let y = (-self.sine).mul_add(x, v.y);
        vec3(self.tangent.mul_add(y, x), y, v.z)
    }
}
