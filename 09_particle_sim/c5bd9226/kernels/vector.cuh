// Vectors of `Real`, which is float or double.
//
// These kernels are compiled without contraction and name each fused multiply-add. The Rust files
// of the same names do the same operations in the same order, so both give the same bits.
#pragma once
#include "prelude.cuh"

/// A point or a vector.
struct Vec3 {
    Real x, y, z;
};

DEVICE Vec3 operator+(Vec3 a, Vec3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
DEVICE Vec3 operator-(Vec3 a, Vec3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
DEVICE Vec3 operator*(Vec3 a, Real factor) { return {a.x * factor, a.y * factor, a.z * factor}; }

/// a * factor + b.
DEVICE Vec3 mul_add(Vec3 a, Real factor, Vec3 b) {
    return {fma(a.x, factor, b.x), fma(a.y, factor, b.y), fma(a.z, factor, b.z)};
}

DEVICE Real dot(Vec3 a, Vec3 b) { return fma(a.x, b.x, fma(a.y, b.y, a.z * b.z)); }

/// a . b + c.
DEVICE Real dot_add(Vec3 a, Vec3 b, Real c) {
    return fma(a.x, b.x, fma(a.y, b.y, fma(a.z, b.z, c)));
}

/// a x b + c.
DEVICE Vec3 cross_add(Vec3 a, Vec3 b, Vec3 c) {
    return {fma(a.y, b.z, fma(-a.z, b.y, c.x)), fma(a.z, b.x, fma(-a.x, b.z, c.y)),
            fma(a.x, b.y, fma(-a.y, b.x, c.z))};
}

/// An upper bound of the length, without a square root.
DEVICE Real taxicab_length(Vec3 a) { return fabs(a.x) + fabs(a.y) + fabs(a.z); }

/// The axes of a frame, in lab coordinates.
struct Axes {
    Vec3 x, y, z;

    __device__ Vec3 to_local(Vec3 v) const { return {dot(x, v), dot(y, v), dot(z, v)}; }
    __device__ Vec3 to_lab(Vec3 v) const { return mul_add(x, v.x, mul_add(y, v.y, z * v.z)); }
};

/// Where something stands. TURNED is 0 if all placements have the lab's axes.
struct Placement {
    Vec3 at;
    Axes axes;

    __device__ Vec3 to_local(Vec3 v) const { return TURNED ? axes.to_local(v) : v; }
    __device__ Vec3 to_lab(Vec3 v) const { return TURNED ? axes.to_lab(v) : v; }
    __device__ Vec3 locate(Vec3 point) const { return to_local(point - at); }
};
