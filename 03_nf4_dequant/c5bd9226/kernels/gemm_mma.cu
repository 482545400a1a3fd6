// y = x W^T + bias with `mma`, for sm_80 and later. gemm.cuh has the method.
#include "gemm.cuh"

static_assert(SPLITS == 1, "clusters are Hopper's");

/// Calls `visit(row, chunk)` for this thread's share of a slice's `HEIGHT` x `WIDTH` table.
template <u32 HEIGHT, u32 WIDTH, typename Visit>
DEVICE void share_out(Visit visit) {
    static_assert(SLICE_THREADS % WIDTH == 0);
#pragma unroll
    for (u32 first = 0; first < HEIGHT; first += SLICE_THREADS / WIDTH) {
        const u32 row = first + threadIdx.x % SLICE_THREADS / WIDTH;
        if (HEIGHT * WIDTH % SLICE_THREADS == 0 || row < HEIGHT) visit(row, threadIdx.x % WIDTH);
    }
}

/// Starts to copy the columns from `first_col` on, with zeros outside W and x.
DEVICE void copy_stage(Stage& stage, Place at, const u8* packed, const Value* x, u32 batch,
                       u32 first_col) {
    const auto has_col = [&](u32 own) { return COLS % STAGE_COLS == 0 || first_col + own < COLS; };
    share_out<BLOCK_ROWS, CHUNKS>([&](u32 row, u32 chunk) {
        const u8* from = packed + (u64)(at.first_row + row) * (COLS / 2) + chunk * 16;
        const bool exists = at.has_row(row) && has_col(chunk * 32);
        copy_async(&stage.codes[row][Stage::code_place(row, chunk)], from + first_col / 2, exists);
    });
    share_out<BLOCK_BATCH, STAGE_COLS / 8>([&](u32 row, u32 chunk) {
        const Value* from = x + (u64)(at.first_x + row) * COLS + chunk * 8;
        const bool exists = at.first_x + row < batch && has_col(chunk * 8);
        copy_async(&stage.x[chunk / 8][row][chunk % 8 ^ row % 8], from + first_col, exists);
    });
}

/// Adds a run's products, for eight rows of x at a time.
DEVICE void multiply_run(float (&sums)[SUMS], const Weights& weights, float2 scales,
                         const Stage& stage, u32 run) {
    const u32 lane = threadIdx.x % 32;
#pragma unroll
    for (u32 first_x = 0; first_x < BLOCK_BATCH; first_x += 8) {
        const auto& row = stage.x[run * RUN_COLS / 64][first_x + lane % 8];
        float products[4] = {};
#pragma unroll
        for (u32 step = 0; step < RUN_STEPS; step += 2) {
            const u32 chunk = run * RUN_COLS % 64 / 8 + 2 * step + lane / 8;
            const uint4 x = load_matrices(&row[chunk ^ lane % 8]);
            mma_16x8x16<Value>(products, weights.steps[step], uint2{x.x, x.y});
            mma_16x8x16<Value>(products, weights.steps[step + 1], uint2{x.z, x.w});
        }
        add_scaled(sums + first_x / 2, products, scales);
    }
}

/// A block computes BLOCK_BATCH rows and BLOCK_ROWS columns of y. `packed`, `x` and `y` are 16-byte
/// aligned.
extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT)
    gemm(const u8* packed, Scales scales, const Value* x, const Value* bias, u32 batch, Value* y) {
    extern __shared__ __align__(1024) uint4 dynamic_shared[];
    Shared& shared = *(Shared*)dynamic_shared;
    const Place at;
    Stage* stages = shared.stages[at.slice];
    const auto copy = [&](u32 turn) {
        if (turn < at.turns)
            copy_stage(stages[turn % STAGES], at, packed, x, batch, at.first_col(turn));
        commit_copies();
    };

    StageScales own;
    own.fetch(scales, at, 0);
#pragma unroll
    for (u32 turn = 0; turn < STAGES - 1; turn++) copy(turn);
    const float offset = load_second_level(shared, scales);
    shared.table.fill<THREADS>();

    float sums[SUMS] = {};
#pragma unroll 1
    for (u32 turn = 0; turn * SLICES < ROW_STAGES; turn++) {
        wait_for_copies<STAGES - 2>();
        __syncthreads();
        if (turn >= at.turns) continue;
        own.decode(shared, offset);
        own.fetch(scales, at, turn + 1);
        copy(turn + STAGES - 1);
        const Stage& stage = stages[turn % STAGES];
#pragma unroll
        for (u32 run = 0; run < STAGE_RUNS; run++) {
            multiply_run(sums, look_up_run(shared, stage, at, run), own.of_run(run), stage, run);
        }
    }
    finish(shared, at, sums, bias, batch, y);
}
