// What the two Tensor Core kernels for y = x W^T + bias share. Beyond format.cuh's list, the host
// defines:
//   ROWS, COLS    the shape of W; COLS is a multiple of RUN_COLS
//   RUN_COLS      columns that are certain to share a scale: 32 or 64
//   BLOCK_ROWS    rows of W per block, 16 for each warp
//   BLOCK_BATCH   rows of x per block
//   SLICES        sets of such warps in a block, which share out the columns
//   SPLITS        blocks in a cluster, which do so too
//   STAGE_COLS    columns that a slice copies to shared memory at a time
//   STAGES        how many such copies it holds
//   RESIDENT      blocks that should fit on a multiprocessor
//   SHARED_BYTES  the dynamic shared memory that it launches with
//
// W is the register operand. Its codes are looked up as they lie in bitsandbytes' layout, and go to
// the Tensor Cores without their scales. The sums over a run are then scaled in f32, so no weight
// is ever rounded. Partial sums are added in a fixed order.
#pragma once
#include "pairs.cuh"
#if SPLITS > 1
#include "hopper.cuh"
#endif

constexpr u32 ROW_WARPS = BLOCK_ROWS / 16;
constexpr u32 SLICE_THREADS = ROW_WARPS * 32, THREADS = SLICES * SLICE_THREADS;
/// A lane's share of its warp's 16 x BLOCK_BATCH sums.
constexpr u32 SUMS = BLOCK_BATCH / 2;
/// Products that are 16 columns deep.
constexpr u32 RUN_STEPS = RUN_COLS / 16;
constexpr u32 ROW_RUNS = COLS / RUN_COLS, STAGE_RUNS = STAGE_COLS / RUN_COLS;
constexpr u32 ROW_STAGES = (COLS + STAGE_COLS - 1) / STAGE_COLS;
/// The 16-byte chunks of a row's codes in a stage.
constexpr u32 CHUNKS = STAGE_COLS / 32;

static_assert(COLS % RUN_COLS == 0 && BLOCKSIZE % RUN_COLS == 0, "a run must have one scale");
static_assert(STAGE_COLS == 128 || STAGE_COLS == 256, "the hardware swizzles these widths");

/// Chunks change places within each row, so that eight rows of one chunk fall into different banks.
struct alignas(1024) Stage {
    /// Tiles of 64 columns. Chunk c of row r is at c ^ r % 8.
    uint4 x[STAGE_COLS / 64][BLOCK_BATCH][8];
    uint4 codes[BLOCK_ROWS][CHUNKS];

    DEVICE u32 code_place(u32 row, u32 chunk) { return chunk ^ row % 8 / (8 / CHUNKS); }
};

union Shared {
    struct {
        Stage stages[SLICES][STAGES];
        PairTable table;
        float scale_table[256];
        /// Hopper's barriers: a stage has arrived, and all warps are done with it.
        u64 is_full[SLICES][STAGES], is_free[SLICES][STAGES];
    };
    float partial[SLICES][BLOCK_BATCH][BLOCK_ROWS + 4];
};
static_assert(sizeof(Shared) == SHARED_BYTES, "the host's size is out of step");

/// Where a thread works, in the terms of `mma`'s fragments.
struct Place {
    u32 part = threadIdx.x % 4;
    /// The first of its two rows in the block; the other is 8 further on.
    u32 row = threadIdx.x % SLICE_THREADS / 32 * 16 + threadIdx.x % 32 / 4;
    /// The shuffle tells the compiler that a warp's lanes agree.
    u32 slice = SLICES > 1 ? shuffle(threadIdx.x / SLICE_THREADS, 0) : 0;
    u32 split = blockIdx.x % SPLITS;
    u32 first_row = blockIdx.x / SPLITS * BLOCK_ROWS;
    u32 first_x = blockIdx.y * BLOCK_BATCH;
    /// The slices take the split's stages in turn.
    u32 first_stage = split * ROW_STAGES / SPLITS + slice;
    u32 turns = ((split + 1) * ROW_STAGES / SPLITS + SLICES - 1 - first_stage) / SLICES;

    __device__ u32 first_col(u32 turn) const { return (first_stage + turn * SLICES) * STAGE_COLS; }
    __device__ bool has_row(u32 own) const {
        return ROWS % BLOCK_ROWS == 0 || first_row + own < ROWS;
    }
};

/// A lane's share of a stage's scales. The four lanes that hold two rows take turns: scale
/// 2 * run + half is in lane `% 4`, at place `/ 4`.
struct StageScales {
    static constexpr u32 OWN = STAGE_RUNS / 2;
    /// The next stage's, as they are stored, on their way from memory.
    float absmax[OWN];
    u32 codes[OWN];
    float decoded[OWN];

    /// Outside W, where x is zero or no result is written, the nearest scale will do. Unlike
    /// `__ldg`, these loads cannot be moved ahead of `wait_for_earlier_kernels`.
    __device__ void fetch(Scales scales, Place at, u32 turn) {
        const u32 row = min(at.first_row + at.row + at.part % 2 * 8, ROWS - 1);
#pragma unroll
        for (u32 i = 0; i < OWN; i++) {
            const u32 run = min(at.first_col(turn) / RUN_COLS + 2 * i + at.part / 2, ROW_RUNS - 1);
            const u32 block = (row * ROW_RUNS + run) / (BLOCKSIZE / RUN_COLS);
            absmax[i] = __ldca(scales.absmax + block / (NESTED ? GROUP_BLOCKS : 1));
            if (NESTED) codes[i] = __ldca(scales.codes + block);
        }
    }

    /// Makes those that were fetched the present ones.
    __device__ void decode(const Shared& shared, float offset) {
#pragma unroll
        for (u32 i = 0; i < OWN; i++) {
            decoded[i] =
                NESTED ? nested_scale(shared.scale_table[codes[i]], absmax[i], offset) : absmax[i];
        }
    }

    /// The scales of this lane's two rows in a run.
    __device__ float2 of_run(u32 run) const {
        return {__shfl_sync(~0u, decoded[run / 2], run % 2 * 2, 4),
                __shfl_sync(~0u, decoded[run / 2], run % 2 * 2 + 1, 4)};
    }
};

/// Fills `shared.scale_table`, and gives the offset of nested scales. A barrier must follow.
DEVICE float load_second_level(Shared& shared, Scales scales) {
    for (u32 i = threadIdx.x; NESTED && i < 256; i += THREADS) {
        shared.scale_table[i] = __ldca(scales.table + i);
    }
    return NESTED ? __ldca(scales.offset) : 0.0f;
}

/// The register operands of a run.
struct Weights {
    uint4 steps[RUN_STEPS];
};

/// A lane needs byte `part` of each word of its rows, so the four lanes of a row load the same
/// words.
DEVICE Weights look_up_run(const Shared& shared, const Stage& stage, Place at, u32 run) {
    const auto pair = [&](u32 word) { return shared.table.look_up(word, at.part); };
    Weights weights;
#pragma unroll
    for (u32 half = 0; half < RUN_STEPS / 2; half++) {
        const u32 place = Stage::code_place(at.row, run * RUN_STEPS / 2 + half);
        const uint4 upper = stage.codes[at.row][place], lower = stage.codes[at.row + 8][place];
        weights.steps[2 * half] = {pair(upper.x), pair(lower.x), pair(upper.y), pair(lower.y)};
        weights.steps[2 * half + 1] = {pair(upper.z), pair(lower.z), pair(upper.w), pair(lower.w)};
    }
    return weights;
}

/// Adds a run's products, times the scales of their rows.
template <u32 COUNT>
DEVICE void add_scaled(float* sums, const float (&products)[COUNT], float2 scales) {
#pragma unroll
    for (u32 i = 0; i < COUNT; i++) sums[i] += (i / 2 % 2 ? scales.y : scales.x) * products[i];
}

/// A barrier for the blocks that share rows.
DEVICE void sync_splits() {
#if SPLITS > 1
    sync_cluster();
#else
    __syncthreads();
#endif
}

/// The sums of four rows from `row` on, over all splits and slices.
DEVICE float4 total(const Shared& shared, u32 x_row, u32 row) {
    float4 sum = {};
#pragma unroll
    for (u32 i = 0; i < SPLITS * SLICES; i++) {
        const float* own = &shared.partial[i % SLICES][x_row][row];
#if SPLITS > 1
        const float4 more = load_from_block(own, i / SLICES);
#else
        const float4 more = *(const float4*)own;
#endif
        sum = {sum.x + more.x, sum.y + more.y, sum.z + more.z, sum.w + more.w};
    }
    return sum;
}

/// Adds up `shared.partial`, and writes this split's share of the results.
DEVICE void write_results(const Shared& shared, Place at, const Value* bias, u32 batch, Value* y) {
    constexpr u32 QUADS = BLOCK_ROWS / 4;
    const u32 count = min(batch - at.first_x, BLOCK_BATCH) * QUADS;
    for (u32 i = (threadIdx.x / 32 * SPLITS + at.split) * 32 + threadIdx.x % 32; i < count;
         i += SPLITS * THREADS) {
        const u32 x_row = i / QUADS, row = i % QUADS * 4;
        const float4 sum = total(shared, x_row, row);
        float results[4] = {sum.x, sum.y, sum.z, sum.w};
        Value* out = y + (u64)(at.first_x + x_row) * ROWS + at.first_row + row;
#pragma unroll
        for (u32 r = 0; r < 4; r++) {
            if (!at.has_row(row + r)) break;
            results[r] =
                results[r] * (1 / GAIN) + (bias ? widen(bias[at.first_row + row + r]) : 0.0f);
            if (ROWS % 4 != 0) out[r] = from_float<Value>(results[r]);
        }
        if (ROWS % 4 == 0 && at.has_row(row)) {
            *(uint2*)out = {pack_pair<Value>(results[0], results[1]),
                            pack_pair<Value>(results[2], results[3])};
        }
    }
}

/// Adds up all warps' `sums` and the bias, which may be null, into y [batch, ROWS].
DEVICE void finish(Shared& shared, Place at, const float (&sums)[SUMS], const Value* bias,
                   u32 batch, Value* y) {
    __syncthreads();
#pragma unroll
    for (u32 i = 0; i < SUMS; i++) {
        shared.partial[at.slice][i / 4 * 8 + 2 * at.part + i % 2][at.row + i / 2 % 2 * 8] = sums[i];
    }
    sync_splits();
    write_results(shared, at, bias, batch, y);
    // A block's shared memory must outlive its readers.
    if (SPLITS > 1) sync_splits();
}
