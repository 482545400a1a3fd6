// One push of u = gamma v by the scheme PUSHER.
#pragma once
#include "vector.cuh"
#if TUNED
#include "ptx.cuh"
#endif

/// Without relativity the three schemes are one, which is NEWTONIAN.
enum Scheme { NEWTONIAN, BORIS, VAY, HIGUERA_CARY };

constexpr Real INVERSE_C2 = 1 / (299792458.0 * 299792458.0);

/// 1 / x for x of 1 or more, correctly rounded.
template <typename T>
DEVICE T reciprocal(T x) {
#if TUNED
    // The division's own instructions, without its test for the ends of the range.
    if (sizeof(T) == 4) {
        const T estimate = fast_reciprocal(x);
        return fma(estimate, fma(-x, estimate, T(1)), estimate);
    }
#endif
    return 1 / x;
}

DEVICE Real gamma_squared(Vec3 u) { return fma(dot(u, u), INVERSE_C2, Real(1)); }

/// 1 / gamma.
DEVICE Real slowdown(Vec3 u) {
    return PUSHER == NEWTONIAN ? Real(1) : reciprocal(sqrt(gamma_squared(u)));
}

/// 1 / gamma after the implicit rotation of `a` about `b`.
DEVICE Real implicit_slowdown(Vec3 a, Vec3 b) {
    const Real b2 = dot(b, b), along = dot(a, b);
    const Real half = (gamma_squared(a) - b2) * Real(0.5);
    const Real root = sqrt(fma(half, half, fma(along * INVERSE_C2, along, b2)));
    return reciprocal(sqrt(fmax(half + root, Real(1))));
}

/// The result of a push.
struct Pushed {
    Vec3 u;
    /// 1 + tan^2 of half the angle turned.
    Real sharpness;
};

/// Pushes `u`, whose `slowdown` is `slow`. The fields `e` and `b` come multiplied by q dt / 2m.
template <bool HAS_E>
DEVICE Pushed push(Vec3 u, Real slow, Vec3 e, Vec3 b) {
    Vec3 a = HAS_E ? u + e : u;
    if (PUSHER == NEWTONIAN || PUSHER == BORIS) {
        const Vec3 t = b * (HAS_E ? slowdown(a) : slow);
        const Real norm = dot_add(t, t, 1);
        a = cross_add(cross_add(a, t, a), t * (2 * reciprocal(norm)), a);
        return {HAS_E ? a + e : a, norm};
    }
    if (PUSHER == VAY) a = cross_add(u * slow, b, HAS_E ? a + e : a);
    const Vec3 t = b * implicit_slowdown(a, b);
    const Real norm = dot_add(t, t, 1);
    const Vec3 solved = cross_add(a, t, mul_add(t, dot(a, t), a)) * reciprocal(norm);
    return {PUSHER == VAY ? solved : cross_add(solved, t, HAS_E ? solved + e : solved), norm};
}
