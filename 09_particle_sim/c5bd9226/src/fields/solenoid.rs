//! The exact field of a cylindrical current sheet (Derby and Olbert, Am. J. Phys. 78, 229).

use crate::real::Real;
use crate::vector::{Vec3, vec3};

/// Points closer to the sheet than this many radii are taken to be that far inside it.
const SHEET_GAP: f64 = 1e-6;

/// One end's terms of B_rho / rho and of B_z at height `z` over it, for `far` = 1 + rho, `near` =
/// 1 - rho and `ratio` = near / far. `solenoid.cuh` explains the method.
#[inline(always)]
fn end_terms<R: Real>(z: R, far: R, near: R, ratio: R) -> (R, R) {
    let (one, two) = (R::one(), R::of(2.0));
    let inverse_far2 = z.mul_add(z, far * far).recip();
    let modulus = (z.mul_add(z, near * near) * inverse_far2).sqrt();
    let inverse_ratio = ratio.recip();
    let shift = modulus * inverse_ratio.abs();
    let (mut mean, mut product) = (one + modulus, modulus);
    let (mut radial_c, mut radial_s) = (R::zero(), R::of(-8.0) * inverse_far2 / mean);
    let (mut axial_c, mut axial_s) = (one + inverse_ratio, two * (shift + one.copysign(ratio)));
    let mut pole = ratio.abs() + shift;
    for _ in 0..if R::IS_SINGLE { 3 } else { 5 } {
        let geometric = two * product.sqrt();
        product = geometric * mean;
        let inverse_both = (mean * pole).recip();
        let (inverse_mean, inverse_pole) = (inverse_both * pole, inverse_both * mean);
        let step = product * inverse_pole;
        (radial_c, radial_s) =
            (radial_s.mul_add(inverse_mean, radial_c), two * radial_c.mul_add(geometric, radial_s));
        (axial_c, axial_s) =
            (axial_s.mul_add(inverse_pole, axial_c), two * axial_c.mul_add(step, axial_s));
        pole = pole + step;
        mean = mean + geometric;
    }
    let both = mean + pole;
    let scale = inverse_far2.sqrt() / (mean * mean * both);
    (
        radial_c.mul_add(mean, radial_s) * scale * both * R::of(0.25),
        axial_c.mul_add(mean, axial_s) * scale * mean * z * R::of(0.5),
    )
}

/// The field at `p` of a sheet of radius 1, in units of mu0 n I.
#[inline(always)]
pub fn unit_solenoid<R: Real>(p: Vec3<R>, half_length: R) -> Vec3<R> {
    let rho = p.x.mul_add(p.x, p.y * p.y).sqrt();
    let (far, gap) = (R::one() + rho, R::one() - rho);
    let near = if gap.abs() < R::of(SHEET_GAP) { R::of(SHEET_GAP) } else { gap };
    let inverse_far = far.recip();
    let back = end_terms(p.z + half_length, far, near, near * inverse_far);
    let front = end_terms(p.z - half_length, far, near, near * inverse_far);
    let radial = back.0 - front.0;
    vec3(p.x * radial, p.y * radial, (back.1 - front.1) * inverse_far)
}
