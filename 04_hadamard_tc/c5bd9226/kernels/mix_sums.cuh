// H_K without Tensor Cores; part of mix.cuh. A small matrix is built into the code. The host
// defines:
//   NEGATIVE_ENTRIES  a number for each column of H_K, with a bit set for each entry that is -1
// Such code takes a minute to compile at K = 172, so a large one is read from `matrix`: floats,
// column by column, each padded with zeros to a multiple of MIX_RUNS.
#pragma once

/// The index bits that `sum_runs` handles on the way.
constexpr u32 MIXED_BITS = 0;

/// A lane's part of its warp's work. A square one reads the least for each multiply-add.
#ifdef NEGATIVE_ENTRIES
constexpr u32 LANE_RUNS = MIX_RUNS;
#else
constexpr u32 LANE_RUNS = 8;
#endif
constexpr u32 LANES_ACROSS = WARP_SIZE * LANE_RUNS / MIX_RUNS;
constexpr u32 LANE_COLUMNS = MIX_COLUMNS / LANES_ACROSS;
using Sums = float[LANE_COLUMNS][LANE_RUNS];

DEVICE u32 lane_first_run() {
    return first_run() + threadIdx.x % WARP_SIZE / LANES_ACROSS * LANE_RUNS;
}
DEVICE u32 lane_column(u32 c) {
    return first_column() + c * LANES_ACROSS + threadIdx.x % LANES_ACROSS;
}

/// The staged value of a run in one of this lane's columns.
DEVICE float staged_value(u32 run, u32 c) {
    return widen(staged(column_start(min(lane_column(c), COLUMNS - 1)))[run * STAGED_RUN]);
}

#ifdef NEGATIVE_ENTRIES
constexpr u64 NEGATIVE[] = {NEGATIVE_ENTRIES};
static_assert(MIX_RUNS == ORDER);

/// Adds four values, each negated if its flag is set. Up to an overall sign there are only eight
/// such sums, which the compiler shares among all runs; so a run costs K / 4 additions and not K.
DEVICE float add_quad(float sum, const float (&x)[4], bool a, bool b, bool c, bool d) {
    const float low = a == b ? x[0] + x[1] : x[0] - x[1];
    const float high = c == d ? x[2] + x[3] : x[2] - x[3];
    const float all = a == c ? low + high : low - high;
    return a ? sum - all : sum + all;
}

/// Adds up the staged runs from SOURCE on.
template <u32 SOURCE = 0>
DEVICE void sum_runs(const Arguments& arguments, Sums& sums) {
    constexpr u64 A = NEGATIVE[SOURCE], B = NEGATIVE[SOURCE + 1];
    constexpr u64 C = NEGATIVE[SOURCE + 2], D = NEGATIVE[SOURCE + 3];
#pragma unroll
    for (u32 c = 0; c < LANE_COLUMNS; c++) {
        float quad[4];
#pragma unroll
        for (u32 j = 0; j < 4; j++) quad[j] = staged_value(SOURCE + j, c);
#pragma unroll
        for (u32 i = 0; i < ORDER; i++) {
            // -0 is the one start that the compiler can drop.
            const float sum = SOURCE == 0 ? -0.0f : sums[c][i];
            sums[c][i] = add_quad(sum, quad, A >> i & 1, B >> i & 1, C >> i & 1, D >> i & 1);
        }
    }
    if constexpr (SOURCE + 4 < ORDER) sum_runs<SOURCE + 4>(arguments, sums);
}
#else
/// Adds up the staged runs.
DEVICE void sum_runs(const Arguments& arguments, Sums& sums) {
    const uint4* column = (const uint4*)arguments.matrix + lane_first_run() / 4;
#pragma unroll 4
    for (u32 source = 0; source < ORDER; source++, column += MIX_SPLIT * MIX_RUNS / 4) {
        float weights[LANE_RUNS];
#pragma unroll
        for (u32 i = 0; i < LANE_RUNS; i += 4)
            unpack_vector<float>(__ldg(column + i / 4), weights + i);
#pragma unroll
        for (u32 c = 0; c < LANE_COLUMNS; c++) {
            const float value = staged_value(source, c);
#pragma unroll
            for (u32 i = 0; i < LANE_RUNS; i++) sums[c][i] = fmaf(weights[i], value, sums[c][i]);
        }
    }
}
#endif

/// Writes the sums to their places in the mixed tile.
DEVICE void write_mixed(const Sums& sums) {
#pragma unroll
    for (u32 c = 0; c < LANE_COLUMNS; c++) {
        float* column = (float*)shared + mixed_place(column_start(lane_column(c)));
#pragma unroll
        for (u32 i = 0; i < LANE_RUNS; i++) {
            const u32 run = lane_first_run() + i;
            if (lane_column(c) < COLUMNS && run < ORDER) column[run * MIXED_RUN] = sums[c][i];
        }
    }
}
