// Where a step, taken as a straight line, crosses a detector or an aperture.
#pragma once
#include "vector.cuh"

enum Shape : u32 { PLANE, CYLINDER, SPHERE };

/// The fraction of a step at which nothing is crossed.
constexpr Real NEVER = 2;
/// Covers the rounding of a distance, relative to the coordinates that it comes from.
constexpr Real DISTANCE_SLACK = sizeof(Real) == 4 ? 4e-6 : 1e-14;

/// The fractions of a step at which it crosses a surface, in order.
struct Fractions {
    Real first, second;
};

/// A detector, or an aperture if it `stops`. A plane reaches from `inner` to `radius`.
struct Surface {
    Placement place;
    Real radius, inner, half_length, inverse_radius;
    Shape shape;
    u32 stops;

    /// The part of a local vector that a round surface's radius is measured in.
    __device__ Vec3 radial(Vec3 v) const { return {v.x, v.y, shape == SPHERE ? v.z : 0}; }

    /// No path from `point` that is shorter than this reaches the surface.
    __device__ Real clearance(Vec3 point) const {
        const Vec3 p = place.locate(point), r = radial(p * inverse_radius);
        const Real distance = shape == PLANE ? fabs(p.z) : fabs(sqrt(dot(r, r)) - 1) * radius;
        const Real size = taxicab_length(point) + taxicab_length(p) + distance;
        return fma(size, -DISTANCE_SLACK, distance * Real(0.99));
    }

    /// Arriving on the surface is a crossing and leaving it is none, so none counts twice.
    __device__ Fractions crossings(Vec3 from, Vec3 to) const {
        const Vec3 a = place.locate(from), b = place.locate(to);
        return shape == PLANE ? Fractions{through_plane(a, b), NEVER} : through_round(a, b);
    }

    __device__ Real through_plane(Vec3 a, Vec3 b) const {
        if (!(a.z < 0 ? b.z >= 0 : a.z > 0 && b.z <= 0)) return NEVER;
        const Real fraction = a.z / (a.z - b.z);
        const Vec3 r = radial(mul_add(b - a, fraction, a));
        const Real distance = sqrt(dot(r, r));
        return distance >= inner && distance <= radius ? fraction : NEVER;
    }

    __device__ Fractions through_round(Vec3 a, Vec3 b) const {
        const Vec3 from = radial(a * inverse_radius), to = radial(b * inverse_radius);
        const Vec3 chord = to - from;
        const Real before = dot_add(from, from, -1), after = dot_add(to, to, -1);
        const Real length2 = dot(chord, chord), approach = -dot(from, chord);
        const Real discriminant = fma(approach, approach, -length2 * before);
        const bool dips = after > 0 && approach > 0 && approach < length2 && discriminant > 0;
        const bool enters = before > 0 && (after <= 0 || dips);
        const bool leaves = before < 0 ? after >= 0 : dips;
        if (!enters && !leaves) return {NEVER, NEVER};
        const Real root = sqrt(fmax(discriminant, Real(0)));
        return {enters ? within_length(a, b, (approach - root) / length2) : NEVER,
                leaves ? within_length(a, b, (approach + root) / length2) : NEVER};
    }

    __device__ Real within_length(Vec3 a, Vec3 b, Real root) const {
        const Real fraction = fmin(fmax(root, Real(0)), Real(1));
        return fabs(fma(b.z - a.z, fraction, a.z)) <= half_length ? fraction : NEVER;
    }
};
