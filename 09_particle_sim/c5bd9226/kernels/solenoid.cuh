// The exact field of a cylindrical current sheet (Derby and Olbert, Am. J. Phys. 78, 229).
#pragma once
#include "vector.cuh"

/// Rounds of the elliptic integrals after the first. Each doubles the correct digits.
constexpr u32 MEAN_ROUNDS = sizeof(Real) == 4 ? 3 : 5;
/// Points closer to the sheet than this many radii are taken to be that far inside it.
constexpr Real SHEET_GAP = 1e-6;

/// One end's terms of B_rho / rho and of B_z.
struct EndTerms {
    Real radial, axial;
};

/// The terms at height `z` over an end, for `far` = 1 + rho, `near` = 1 - rho and `ratio` =
/// near / far. Both are Bulirsch's integral `cel`, and share its arithmetic and geometric means.
/// The first round is written out, so that rho cancels and the axis needs no special case.
DEVICE EndTerms end_terms(Real z, Real far, Real near, Real ratio) {
    const Real inverse_far2 = 1 / fma(z, z, far * far);
    const Real modulus = sqrt(fma(z, z, near * near) * inverse_far2);
    const Real inverse_ratio = 1 / ratio, shift = modulus * fabs(inverse_ratio);
    Real mean = 1 + modulus, product = modulus;
    Real radial_c = 0, radial_s = -8 * inverse_far2 / mean;
    Real axial_c = 1 + inverse_ratio, axial_s = 2 * (shift + copysign(Real(1), ratio));
    Real pole = fabs(ratio) + shift;
#pragma unroll
    for (u32 round = 0; round < MEAN_ROUNDS; ++round) {
        const Real geometric = 2 * sqrt(product);
        product = geometric * mean;
        const Real inverse_both = 1 / (mean * pole);
        const Real inverse_mean = inverse_both * pole, inverse_pole = inverse_both * mean;
        const Real next_radial = fma(radial_s, inverse_mean, radial_c);
        const Real next_axial = fma(axial_s, inverse_pole, axial_c);
        const Real step = product * inverse_pole;
        radial_s = 2 * fma(radial_c, geometric, radial_s);
        axial_s = 2 * fma(axial_c, step, axial_s);
        radial_c = next_radial;
        axial_c = next_axial;
        pole += step;
        mean += geometric;
    }
    const Real both = mean + pole;
    const Real scale = sqrt(inverse_far2) / (mean * mean * both);
    return {fma(radial_c, mean, radial_s) * scale * both * Real(0.25),
            fma(axial_c, mean, axial_s) * scale * mean * z * Real(0.5)};
}

/// The field at `p` of a sheet of radius 1, in units of mu0 n I.
DEVICE Vec3 unit_solenoid(Vec3 p, Real half_length) {
    const Real rho = sqrt(fma(p.x, p.x, p.y * p.y)), far = 1 + rho;
    const Real near = fabs(1 - rho) < SHEET_GAP ? SHEET_GAP : 1 - rho;
    const Real inverse_far = 1 / far, ratio = near * inverse_far;
    const EndTerms back = end_terms(p.z + half_length, far, near, ratio);
    const EndTerms front = end_terms(p.z - half_length, far, near, ratio);
    const Real radial = back.radial - front.radial;
    return {p.x * radial, p.y * radial, (back.axial - front.axial) * inverse_far};
}
