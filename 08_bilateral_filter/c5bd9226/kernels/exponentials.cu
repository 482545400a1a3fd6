// Measures how many exponentials the card can take, which bounds a filter with one for each tap.
// The host defines:
//   CHAINS, LINKS  a thread takes CHAINS independent runs of LINKS exponentials
#include "ptx.cuh"

/// Iterates x = 2^-x, which stays in [0, 1]. The store never happens, but keeps the work alive.
extern "C" __global__ void exponentials(float* never) {
    float values[CHAINS];
#pragma unroll
    for (int chain = 0; chain < CHAINS; chain++) values[chain] = threadIdx.x + chain;
#pragma unroll 16
    for (int link = 0; link < LINKS; link++) {
#pragma unroll
        for (int chain = 0; chain < CHAINS; chain++) values[chain] = fast_exp2(-values[chain]);
    }
#pragma unroll
    for (int chain = 0; chain < CHAINS; chain++) {
        if (values[chain] > 2.0f) *never = values[chain];
    }
}
