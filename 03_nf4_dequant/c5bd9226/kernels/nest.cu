// The second level of quantisation: block scales become a mean, a scale per group and a byte each.
// Portable. The host defines, beyond format.cuh's list:
//   SUM_THREADS, SUM_TILE  threads and values per block of `sum_tiles`
//   GROUPS_PER_BLOCK       groups per block of `nest`
#include "collectives.cuh"
#include "encode.cuh"

/// Each block sums `factor` times SUM_TILE of the `values` into its entry of `sums`. The order is
/// fixed and the CPU path follows it, so that both write the same file.
extern "C" __global__ void sum_tiles(const float* __restrict__ values, u64 count, float factor,
                                     float* __restrict__ sums) {
    __shared__ float partial[SUM_THREADS];
    float sum = 0.0f;
#pragma unroll
    for (u32 i = 0; i < SUM_TILE; i += SUM_THREADS) {
        const u64 index = (u64)blockIdx.x * SUM_TILE + i + threadIdx.x;
        sum = __fadd_rn(sum, __fmul_rn(index < count ? values[index] : 0.0f, factor));
    }
    sum = tree_reduce<SUM_THREADS>(sum, Sum(), partial);
    if (threadIdx.x == 0) sums[blockIdx.x] = sum;
}

/// The number of the 255 rising `midpoints` that lie below `unit`.
DEVICE u32 nearest_entry(const float* midpoints, float unit) {
    u32 entry = 0;
#pragma unroll
    for (u32 step = 128; step > 0; step /= 2)
        entry += midpoints[entry + step - 1] < unit ? step : 0;
    return entry;
}

/// Blocks of 256 threads take GROUPS_PER_BLOCK groups, a warp at a time, and replace each of the
/// `blocks` exact scales by the nearest entry of the rising `table`, which is copied to the tensor.
extern "C" __global__ void nest(const float* __restrict__ exact, u64 blocks,
                                const float* __restrict__ offset, const float* __restrict__ table,
                                float* __restrict__ group_absmax, u8* __restrict__ codes,
                                float* __restrict__ table_copy) {
    __shared__ float midpoints[255];
    if (threadIdx.x < 255)
        midpoints[threadIdx.x] = (table[threadIdx.x] + table[threadIdx.x + 1]) / 2;
    if (blockIdx.x == 0) table_copy[threadIdx.x] = table[threadIdx.x];
    __syncthreads();

    constexpr u32 LANE_BLOCKS = GROUP_BLOCKS / WARP_SIZE;
    for (u32 own = threadIdx.x / WARP_SIZE; own < GROUPS_PER_BLOCK; own += 256 / WARP_SIZE) {
        const u64 group = (u64)blockIdx.x * GROUPS_PER_BLOCK + own;
        const u64 first = group * GROUP_BLOCKS + threadIdx.x % WARP_SIZE;
        float centred[LANE_BLOCKS];
        u32 largest = 0;
#pragma unroll
        for (u32 i = 0; i < LANE_BLOCKS; i++) {
            const u64 block = first + i * WARP_SIZE;
            centred[i] = block < blocks ? exact[block] - *offset : 0.0f;
            largest = max(largest, magnitude_bits(centred[i]));
        }
        const float absmax = __uint_as_float(lanes_max<WARP_SIZE>(largest));
        if (threadIdx.x % WARP_SIZE == 0 && first < blocks) group_absmax[group] = absmax;

        const float factor = unit_factor(absmax);
#pragma unroll
        for (u32 i = 0; i < LANE_BLOCKS; i++) {
            const u64 block = first + i * WARP_SIZE;
            if (block < blocks) codes[block] = nearest_entry(midpoints, centred[i] * factor);
        }
    }
}
