// Measures how many fused multiply-adds of `Real` the card can do, which bounds a step.
#include "prelude.cuh"

/// Each thread takes CHAINS independent runs of LINKS. The store never happens, but keeps the work
/// alive.
extern "C" __global__ void multiply_adds(Real* never) {
    Real values[CHAINS];
#pragma unroll
    for (int chain = 0; chain < CHAINS; chain++)
        values[chain] = Real(1) / (threadIdx.x + chain + 8);
#pragma unroll 32
    for (int link = 0; link < LINKS; link++) {
#pragma unroll
        for (Real& value : values) value = fma(value, value, Real(0.125));
    }
#pragma unroll
    for (Real value : values) {
        if (value > 2) *never = value;
    }
}
