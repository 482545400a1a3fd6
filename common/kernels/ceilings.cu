// Kernels that only move bytes. Each thread takes VECTORS 16-byte vectors, and the grid covers the
// buffers exactly.
#include "prelude.cuh"

/// The index of this thread's i-th vector.
DEVICE u64 vector_index(u32 i) {
    return ((u64)blockIdx.x * VECTORS + i) * blockDim.x + threadIdx.x;
}

/// Writes `data` with scrambled odd numbers; zeros could move faster than real data does.
extern "C" __global__ void fill(uint4* data, uint4*) {
    for (u32 i = 0; i < VECTORS; i++) {
        const u32 noise = (u32)vector_index(i) * 2654435761u | 1;
        data[vector_index(i)] = uint4{noise, noise * 40503, noise * 69069, noise * 1664525};
    }
}

/// Reads `data`. The store keeps the loads alive, and never happens to the odd numbers of `fill`.
extern "C" __global__ void read(const uint4* __restrict__ data, uint4* __restrict__ unreached) {
    u32 common_bits = ~0u;
    for (u32 i = 0; i < VECTORS; i++) {
        const uint4 vector = data[vector_index(i)];
        common_bits &= vector.x & vector.y & vector.z & vector.w;
    }
    if (common_bits == 0) *unreached = uint4{};
}

/// Copies `from` to `to`.
extern "C" __global__ void copy(const uint4* __restrict__ from, uint4* __restrict__ to) {
    for (u32 i = 0; i < VECTORS; i++) to[vector_index(i)] = from[vector_index(i)];
}
