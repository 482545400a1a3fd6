// H_K as a dense product on Tensor Cores; part of mix.cuh.
// `matrix` is H_K, padded with zeros, as A operands: [16 rows][16 columns][lane] of 16 bytes.
#pragma once

constexpr u32 ROW_TILES = MIX_RUNS / 16, COLUMN_TILES = MIX_COLUMNS / 8;
constexpr u32 DEPTH_TILES = (ORDER + 15) / 16;

/// Whether some warp reaches past the last column.
constexpr bool SPARE_COLUMNS =
    (THREADS / WARP_SIZE + MIX_SPLIT - 1) / MIX_SPLIT * MIX_COLUMNS > COLUMNS;

/// The index bits that `sum_runs` handles on the way: those that choose among a warp's column
/// tiles.
constexpr u32 MIXED_BITS = (MIX_COLUMNS - 8) & (RUN - 1);

/// A lane's part of its warp's 16x8 results: [row tile][column tile][4].
using Sums = float[ROW_TILES * COLUMN_TILES * 4];

/// Multiplies the staged columns. They are never summed together, so neither are different
/// transforms.
DEVICE void sum_runs(const Arguments& arguments, Sums& sums) {
    const u32 lane = threadIdx.x % WARP_SIZE;
    const uint4* operands =
        (const uint4*)arguments.matrix + first_run() / 16 * DEPTH_TILES * WARP_SIZE;
#pragma unroll
    for (u32 depth = 0; depth < DEPTH_TILES; depth++) {
        uint4 a[ROW_TILES];
#pragma unroll
        for (u32 m = 0; m < ROW_TILES; m++) {
            a[m] = __ldg(operands + (m * DEPTH_TILES + depth) * WARP_SIZE + lane);
        }
        // The padding of H_K meets the last run again, since other memory might hold a NaN.
        const u32 run = min(16 * depth + lane % 16, ORDER - 1);
#pragma unroll
        for (u32 n = 0; n < COLUMN_TILES; n += 2) {
            u32 column = first_column() + 8 * (n + lane / 16);
            if (SPARE_COLUMNS) column = min(column, COLUMNS - 8);
            const uint4 b = load_transposed(staged(column_start(column)) + run * STAGED_RUN);
#pragma unroll
            for (u32 m = 0; m < ROW_TILES; m++) {
                auto* tiles = (float (*)[4])sums + m * COLUMN_TILES + n;
                mma_16x8x16<Value>(tiles[0], a[m], uint2{b.x, b.y});
                mma_16x8x16<Value>(tiles[1], a[m], uint2{b.z, b.w});
            }
        }
    }
    // Column tiles are 8 apart in the index, and 4 apart in `sums`.
    register_stages<MIXED_BITS / 8 * 4>(sums);
}

/// Writes the sums to their places in the mixed tile.
DEVICE void write_mixed(const Sums& sums) {
    const u32 lane = threadIdx.x % WARP_SIZE;
#pragma unroll
    for (u32 n = 0; n < COLUMN_TILES; n++) {
        const u32 column = first_column() + 8 * n;
        if (SPARE_COLUMNS && column >= COLUMNS) break;
        // Within one run the places add up, which leaves constant offsets.
        const u32 along = 8 * n % RUN;
        const u32 start =
            mixed_place(column_start(column - along) + lane % 4 * 2) + mixed_place(along);
#pragma unroll
        for (u32 eighth = 0; eighth < 2 * ROW_TILES; eighth++) {
            const u32 run = first_run() + 8 * eighth + lane / 4;
            const float* pair = sums + (eighth / 2 * COLUMN_TILES + n) * 4 + eighth % 2 * 2;
            float2* address = (float2*)((float*)shared + start + run * MIXED_RUN);
            if (run < ORDER) *address = float2{pair[0], pair[1]};
        }
    }
}
