// The analytic fields, each in its own frame.
#pragma once
#include "solenoid.cuh"

/// The kinds of element, in the order in which a field lists them.
enum Kind { DIPOLE, MIRROR, SOLENOID, MAGNET };

/// The fields are explained in element.rs.
struct alignas(16) Element {
    Placement place;
    Real strength, gradient, inverse_size, half_length;
};

/// The stretch of path that a push stands for: from half a `stride` behind the particle to `ahead`
/// strides before it.
struct Sweep {
    Vec3 stride;
    Real ahead;
};

/// The field of a magnetised ball of radius 1, which is (0, 0, 1) on its equator.
DEVICE Vec3 unit_dipole(Vec3 p) {
    const Real r2 = dot(p, p);
    if (r2 < 1) return {0, 0, -2};
    const Real inverse_r2 = 1 / r2, inverse_r3 = inverse_r2 * sqrt(inverse_r2);
    const Real radial = -3 * p.z * inverse_r2 * inverse_r3;
    return {p.x * radial, p.y * radial, fma(p.z, radial, inverse_r3)};
}

DEVICE Vec3 unit_mirror(Vec3 p) { return {-p.x * p.z, -p.y * p.z, fma(p.z, p.z, Real(1))}; }

/// The share of the stretch between heights `a` and `b` that lies within `half_length` of 0.
DEVICE Real share_inside(Real a, Real b, Real half_length) {
    const Real low = fmin(a, b), high = fmax(a, b);
    if (low >= -half_length && high <= half_length) return 1;
    const Real overlap = fmin(high, half_length) - fmax(low, -half_length);
    return overlap > 0 ? overlap / (high - low) : 0;
}

/// A bend or a quadrupole with hard edges, of which a push feels the share that it sweeps.
DEVICE Vec3 magnet(const Element& element, Vec3 p, Sweep sweep) {
    const Real rise = element.place.to_local(sweep.stride).z;
    const Real share =
        share_inside(fma(rise, Real(-0.5), p.z), fma(rise, sweep.ahead, p.z), element.half_length);
    const Vec3 scaled = p * element.inverse_size;
    const Real weight = fma(scaled.x, scaled.x, scaled.y * scaled.y) <= 1 ? share : 0;
    return Vec3{element.gradient * p.y, fma(element.gradient, p.x, element.strength), 0} * weight;
}

/// The field of an element of `KIND` at `point`, both in lab coordinates.
template <Kind KIND>
DEVICE Vec3 element_field(const Element& element, Vec3 point, Sweep sweep) {
    const Vec3 p = element.place.locate(point);
    if (KIND == MAGNET) return element.place.to_lab(magnet(element, p, sweep));
    const Vec3 scaled = p * element.inverse_size;
    const Vec3 unit = KIND == DIPOLE ? unit_dipole(scaled)
                      : KIND == MIRROR
                          ? unit_mirror(scaled)
                          : unit_solenoid(scaled, element.half_length * element.inverse_size);
    return element.place.to_lab(unit * element.strength);
}
