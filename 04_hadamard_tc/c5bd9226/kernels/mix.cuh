// The factor H_K, which mixes the runs of a transform. It comes first, while the values are still
// as narrow as the input: the tile is staged in shared memory, multiplied, and put back in f32.
// The host defines:
//   MIX_RUNS     runs that a warp computes
//   MIX_COLUMNS  how many values of each it computes
#pragma once
#include "butterflies.cuh"

/// A column is the values at one place in all the runs of a transform.
constexpr u32 COLUMNS = TILE / ORDER;
/// The warps that share a column.
constexpr u32 MIX_SPLIT = (ORDER + MIX_RUNS - 1) / MIX_RUNS;

/// The index in the tile of a column's first value.
DEVICE u32 column_start(u32 column) { return column / RUN * SIZE + column % RUN; }

/// The first run and the first column of this warp.
DEVICE u32 first_run() { return threadIdx.x / WARP_SIZE % MIX_SPLIT * MIX_RUNS; }
DEVICE u32 first_column() { return threadIdx.x / WARP_SIZE / MIX_SPLIT * MIX_COLUMNS; }

/// The distance between staged runs, in values. An odd number of vectors keeps `ldmatrix` free of
/// bank conflicts.
constexpr u32 STAGED_RUN = RUN > VECTOR ? RUN + VECTOR : RUN;

DEVICE Value* staged(u32 index) { return (Value*)shared + index / RUN * STAGED_RUN + index % RUN; }

/// The distance between mixed runs, in floats. It is 8 modulo 32, for the four runs that half a
/// warp writes at once.
constexpr u32 MIXED_RUN = RUN < 64 ? RUN : (4 * padded(RUN / 4 - 1) + 27) / 32 * 32 + 8;

/// The place of a mixed value, in floats; additive over the bits of `index`, like `padded`.
DEVICE constexpr u32 mixed_place(u32 index) {
    return index / RUN * MIXED_RUN + 4 * padded(index % RUN / 4) + index % RUN % 4;
}

#if TENSOR_CORES
#include "mix_mma.cuh"
#else
#include "mix_sums.cuh"
#endif

DEVICE void stage_input(const Arguments& arguments, Tile tile) {
    constexpr u32 STRIDE = THREADS * VECTOR, LOADS = (TILE + STRIDE - 1) / STRIDE;
    const u32 first = threadIdx.x * VECTOR;
    uint4 vectors[LOADS];
#pragma unroll
    for (u32 v = 0; v < LOADS; v++) {
        vectors[v] = load_vector(arguments, share_from(tile, first), v * STRIDE);
    }
#pragma unroll
    for (u32 v = 0; v < LOADS; v++) {
        const u32 index = first + v * STRIDE;
        if (index < TILE) *(uint4*)staged(index) = vectors[v];
    }
}

/// Leaves the tile in shared memory, multiplied by H_K and with the stages of MIXED_BITS done.
DEVICE void mix(const Arguments& arguments, Tile tile) {
    stage_input(arguments, tile);
    __syncthreads();
    Sums sums = {};
    sum_runs(arguments, sums);
    __syncthreads();
    write_mixed(sums);
    __syncthreads();
}

/// Reads the mixed tile in a layout.
template <typename To>
DEVICE void read_mixed(float (&values)[HELD]) {
    const float* first = (const float*)shared + mixed_place(To::base());
#pragma unroll
    for (u32 r = 0; r < HELD; r += 4) {
        const float4* address = (const float4*)(first + mixed_place(To::offset(r)));
        const float4 four = To::holds(r) ? *address : float4{};
        values[r] = four.x, values[r + 1] = four.y, values[r + 2] = four.z, values[r + 3] = four.w;
    }
}
