// Four operations that the tuned kernels spell out in PTX, with the same results.
#pragma once
#include "prelude.cuh"

#ifdef TUNED
#include "ptx.cuh"

// These round as IEEE 754 says, but leave out the compiler's branch for values near 0 and near
// overflow, which the transport never has.

/// 1 / `value`, for magnitudes from 1e-37 to 1e37.
DEVICE float inverse(float value) {
    const float estimate = fast_reciprocal(value);
    return fmaf(estimate, fmaf(-value, estimate, 1.0f), estimate);
}

/// The square root of a finite value from 1e-30 on.
DEVICE float root(float value) {
    float rate;
    asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(rate) : "f"(value));
    const float estimate = value * rate;
    return fmaf(fmaf(-estimate, estimate, value), 0.5f * rate, estimate);
}

/// Adds atomically. Unlike `atomicAdd`, this does not make the compiler fear that a loop around it
/// waits for another lane, so a warp is still known to be converged.
DEVICE void add_to(u64* sum, u64 value) {
    asm volatile("red.global.add.u64 [%0], %1;" ::"l"(sum), "l"(value));
}

/// Reads a value that will not be read again soon. With bins, L1 is left to the look-up tables.
template <typename T>
DEVICE T read_once(const T* place) {
    return BINNED ? __ldcg(place) : *place;
}

#else

DEVICE float inverse(float value) { return 1.0f / value; }
DEVICE float root(float value) { return sqrtf(value); }
DEVICE void add_to(u64* sum, u64 value) { atomicAdd(sum, value); }
template <typename T>
DEVICE T read_once(const T* place) {
    return *place;
}

#endif
