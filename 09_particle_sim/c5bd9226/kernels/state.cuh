// What a particle carries from launch to launch.
#pragma once
#include "vector.cuh"

constexpr u32 STOPPED = 1;
constexpr u32 WAS_IN_GRID = 2;
constexpr u32 WAS_OUTSIDE_GRID = 4;
/// The flags from this bit on count the steps before the particle starts.
constexpr u32 WAITING_STEP = 8;

/// The fields are explained in state.rs.
struct alignas(16) State {
    Vec3 base, offset, u;
    Real kick, sharpest;
    Word flags;
};

/// Adds `amount` to `base`, and returns exactly what the sum has lost to rounding (Knuth).
DEVICE Vec3 absorb(Vec3& base, Vec3 amount) {
    const Vec3 sum = base + amount;
    const Vec3 taken = sum - base;
    const Vec3 lost = (base - (sum - taken)) + (amount - taken);
    base = sum;
    return lost;
}
