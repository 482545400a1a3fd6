// y = x W^T + bias on Tensor Cores, for sm_80 and later. The host defines, beyond format.cuh's
// list:
//   COLS          the length of a row of W, a multiple of 32
//   BATCH         the rows of x, 1 to 8
//   TILES         16-row tiles of W per block
//   WARPS         warps per block, which share out the columns
//   RESIDENT      blocks that should fit on a multiprocessor
//   RUN_COLS      columns that are certain to share a scale: 32 or 64
//   PANEL_RUNS    scales per row that are decoded into shared memory at a time
//   SHARED_BYTES  the dynamic shared memory that it launches with
//
// A lane loads 32 codes of one row, turns each byte into two 16-bit code values with one table
// look-up, and passes them to `mma` as they are. Scales are applied afterwards, in f32.
//
// The four lanes that hold a row span 128 columns and so several scales, yet `mma` adds across all
// four. The eight columns of its second operand keep them apart: each run of weights that shares a
// scale gets its own columns, in which x is zero outside that run. The sums for a run then land in
// the very lanes that loaded it.
#include "pairs.cuh"

constexpr u32 THREADS = WARPS * 32;
constexpr u32 BLOCK_ROWS = TILES * 16;
constexpr u32 LANE_ROWS = TILES * 2;
/// Columns that a warp, and the whole block, take in one step.
constexpr u32 WARP_COLS = 128;
constexpr u32 STEP_COLS = WARPS * WARP_COLS;

/// The lanes that hold one run.
constexpr u32 RUN_LANES = RUN_COLS / 32;
/// Rows of x that fit into one `mma`, and the passes that all of them take.
constexpr u32 PASS_BATCH = 2 * RUN_LANES;
constexpr u32 PASSES = (BATCH + PASS_BATCH - 1) / PASS_BATCH;
constexpr u32 PANEL_COLS = PANEL_RUNS * RUN_COLS;

static_assert(COLS % RUN_COLS == 0 && BLOCKSIZE % RUN_COLS == 0, "a run must have one scale");
static_assert(PANEL_COLS % STEP_COLS == 0, "a step must not straddle panels");
static_assert(BATCH * BLOCK_ROWS <= THREADS, "one thread writes each result");

struct Shared {
    union {
        PairTable table;
        float warp_sums[WARPS][BATCH][BLOCK_ROWS];
    };
    /// Padded so that the eight rows which a warp reads together fall into different banks.
    float scales[BLOCK_ROWS][PANEL_RUNS + 4];
};
static_assert(sizeof(Shared) == SHARED_BYTES, "the host's size is out of step");
static_assert(BLOCK_ROWS * PANEL_RUNS % THREADS == 0, "all threads stage equally many scales");

/// One step's codes for one lane: 32 from each of its rows.
struct alignas(16) Codes {
    u32 words[LANE_ROWS][4];
};

/// Where a thread works, in the terms of `mma`'s fragments.
struct Place {
    u32 lane = threadIdx.x % 32;
    u32 warp = threadIdx.x / 32;
    u32 quad = lane / 4;
    u32 part = lane % 4;
    /// Both products are equal, since rows fit 32 bits. In each case the other spills a register,
    /// or is slower.
    u64 first_row =
        BATCH == 1 || WARPS == 8 ? (u64)blockIdx.x * BLOCK_ROWS : blockIdx.x * BLOCK_ROWS;
};

/// Loads a lane's codes from column `col` on; `live_rows` of the block's rows exist.
DEVICE Codes load_codes(const u8* packed, Place at, u32 live_rows, u32 col) {
    const u8* first = packed + ((at.first_row + at.quad) * COLS + col) / 2;
    Codes codes = {};
#pragma unroll
    for (u32 r = 0; r < LANE_ROWS; r++) {
        if (col < COLS && at.quad + 8 * r < live_rows) {
            *(uint4*)codes.words[r] = load_once((const uint4*)(first + 8ull * r * (COLS / 2)));
        }
    }
    return codes;
}

/// Asks L2 for the start of each row, and for its first scales.
DEVICE void prefetch_rows(const u8* packed, Scales scales, Place at, u32 live_rows) {
    if (threadIdx.x >= live_rows) return;
    const u64 weight = (at.first_row + threadIdx.x) * COLS, block = weight / BLOCKSIZE;
    prefetch_to_l2(packed + weight / 2, min(COLS / 2, 512));
    prefetch_sector(scales.absmax + block / (NESTED ? GROUP_BLOCKS : 1));
    if (!NESTED) return;
    prefetch_sector(scales.codes + block);
    prefetch_sector(scales.table + threadIdx.x * 8);
}

/// Fills `shared.scales` for the panel that starts at column `panel`, with zero outside W.
DEVICE void stage_scales(Shared& shared, Scales scales, Place at, u32 live_rows, u32 panel) {
#pragma unroll 16
    for (u32 pass = 0; pass < BLOCK_ROWS * PANEL_RUNS / THREADS; pass++) {
        const u32 i = pass * THREADS + threadIdx.x;
        const u32 row = i / PANEL_RUNS;
        const u32 col = panel + i % PANEL_RUNS * RUN_COLS;
        // Loading unconditionally keeps all of a thread's loads in flight together.
        const bool inside = row < live_rows && col < COLS;
        const float scale = scales[inside ? ((at.first_row + row) * COLS + col) / BLOCKSIZE : 0];
        shared.scales[row][i % PANEL_RUNS] = inside ? scale : 0.0f;
    }
}

/// Adds one step's products to `sums`; `col` is this lane's first column.
DEVICE void multiply_step(float (&sums)[PASSES][TILES][4], const Shared& shared, Place at,
                          const Codes& codes, const Value* x, u32 col) {
    const auto pair = [&](u32 word, u32 byte) { return shared.table.look_up(word, byte); };
    const bool own_run = at.quad / PASS_BATCH == at.part / RUN_LANES;
    const bool inside = COLS % WARP_COLS == 0 || col < COLS;
    float unscaled[PASSES][TILES][4] = {};
#pragma unroll
    for (u32 word = 0; word < 4; word++) {
        uint4 inputs[PASSES] = {};
#pragma unroll
        for (u32 pass = 0; pass < PASSES; pass++) {
            const u32 row = pass * PASS_BATCH + at.quad % PASS_BATCH;
            if (own_run && inside && row < BATCH) {
                inputs[pass] = __ldg((const uint4*)(x + row * COLS + col) + word);
            }
        }
#pragma unroll
        for (u32 tile = 0; tile < TILES; tile++) {
            const u32 upper = codes.words[2 * tile][word];
            const u32 lower = codes.words[2 * tile + 1][word];
            const uint4 front = {pair(upper, 0), pair(lower, 0), pair(upper, 1), pair(lower, 1)};
            const uint4 back = {pair(upper, 2), pair(lower, 2), pair(upper, 3), pair(lower, 3)};
#pragma unroll
            for (u32 pass = 0; pass < PASSES; pass++) {
                const uint4 input = inputs[pass];
                mma_16x8x16<Value>(unscaled[pass][tile], front, uint2{input.x, input.y});
                mma_16x8x16<Value>(unscaled[pass][tile], back, uint2{input.z, input.w});
            }
        }
    }
#pragma unroll
    for (u32 r = 0; r < LANE_ROWS; r++) {
        const float scale = shared.scales[at.quad + 8 * r][col % PANEL_COLS / RUN_COLS];
#pragma unroll
        for (u32 pass = 0; pass < PASSES; pass++) {
            for (u32 i = r % 2 * 2; i < r % 2 * 2 + 2; i++) {
                sums[pass][r / 2][i] += scale * unscaled[pass][r / 2][i];
            }
        }
    }
}

/// Adds up the runs of a warp into `shared.warp_sums`.
DEVICE void gather_runs(Shared& shared, Place at, const float (&sums)[PASSES][TILES][4]) {
#pragma unroll
    for (u32 pass = 0; pass < PASSES; pass++) {
#pragma unroll
        for (u32 i = 0; i < TILES * 4; i++) {
            float sum = sums[pass][i / 4][i % 4];
            for (u32 mask = RUN_LANES; mask < 4; mask *= 2) sum += shuffle_xor(sum, mask);
            const u32 x_row = pass * PASS_BATCH + 2 * at.part + i % 2;
            if (at.part < RUN_LANES && x_row < BATCH) {
                shared.warp_sums[at.warp][x_row][at.quad + i / 2 * 8] = sum;
            }
        }
    }
}

/// Each block computes BLOCK_ROWS columns of y [BATCH, rows]. `packed` and `x` are 16-byte aligned,
/// and `bias` may be null.
extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT)
    matvec(const u8* __restrict__ packed, Scales scales, u32 rows, const Value* __restrict__ x,
           const Value* bias, Value* __restrict__ y) {
    extern __shared__ uint4 dynamic_shared[];
    Shared& shared = *(Shared*)dynamic_shared;
    const Place at;
    const u32 live_rows = min((u64)BLOCK_ROWS, rows - at.first_row);
    const u32 lane_col = at.warp * WARP_COLS + at.part * 32;

    // This much may overlap the end of the stream's last kernel.
    admit_next_kernel();
    prefetch_rows(packed, scales, at, live_rows);
    shared.table.fill<THREADS>();
    wait_for_earlier_kernels();

    // Codes are always loaded a step ahead, so memory stays busy during the arithmetic.
    Codes next = load_codes(packed, at, live_rows, lane_col);
    float sums[PASSES][TILES][4] = {};
#pragma unroll 1
    for (u32 panel = 0; panel < COLS; panel += PANEL_COLS) {
        stage_scales(shared, scales, at, live_rows, panel);
        __syncthreads();
#pragma unroll(TILES == 1 ? 2 : 1)
        for (u32 step = panel; step < min(panel + PANEL_COLS, (u32)COLS); step += STEP_COLS) {
            const Codes codes = next;
            next = load_codes(packed, at, live_rows, step + STEP_COLS + lane_col);
            if (COLS % STEP_COLS == 0 || step + at.warp * WARP_COLS < COLS) {
                multiply_step(sums, shared, at, codes, x, step + lane_col);
            }
        }
        __syncthreads();
    }

    gather_runs(shared, at, sums);
    __syncthreads();
    const u32 x_row = threadIdx.x / BLOCK_ROWS;
    const u32 row = threadIdx.x % BLOCK_ROWS;
    if (x_row < BATCH && row < live_rows) {
        float sum = 0.0f;
        for (u32 warp = 0; warp < WARPS; warp++) sum += shared.warp_sums[warp][x_row][row];
        sum = sum * (1 / GAIN) + (bias ? widen(bias[at.first_row + row]) : 0.0f);
        y[(u64)x_row * rows + at.first_row + row] = from_float<Value>(sum);
    }
}
