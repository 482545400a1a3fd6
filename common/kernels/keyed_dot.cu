// The dot product of two vectors that are never stored: element m of each is a scrambled m.
// Portable. The host defines:
//   THREADS  threads per block
//   STEPS    elements per thread
#include "collectives.cuh"

DEVICE u32 encrypt(u32 m, u32 key) {
    const u32 shift = key % 32;
    return ((m << shift | m >> (32 - shift) % 32) + key) ^ key;
}

/// Each block adds its THREADS * STEPS of the `count` products to `total`, wrapping.
extern "C" __global__ void __launch_bounds__(THREADS)
    keyed_dot(u64 count, u32 first_key, u32 second_key, u32* total) {
    __shared__ u32 scratch[THREADS / WARP_SIZE];
    const u64 start = (u64)blockIdx.x * THREADS * STEPS;
    const u32 len = min(count - start, (u64)THREADS * STEPS);
    u32 sum = 0;
#pragma unroll 8
    for (u32 i = threadIdx.x; i < len; i += THREADS) {
        sum += encrypt(start + i, first_key) * encrypt(start + i, second_key);
    }
    sum = block_reduce<THREADS>(sum, Sum(), scratch);
    if (threadIdx.x == 0) atomic_sum(total, sum);
}
