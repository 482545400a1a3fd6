// A reciprocal and a root that round as IEEE 754 says, without the compiler's branch for values
// near 0 and near overflow, which the transport never has. Include it before geometry.cuh.
#pragma once
#include "ptx.cuh"

#define OWN_ROUNDING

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
