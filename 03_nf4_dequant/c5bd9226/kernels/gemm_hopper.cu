// y = x W^T + bias with `wgmma`, for sm_90a. gemm.cuh has the method.
//
// TMA fills each slice's ring of stages, and warpgroups wait only for their data, never
// for each other. A run's product goes on while the next run's codes are looked up.
#include "gemm.cuh"
#include "hopper.cuh"

static_assert(ROW_WARPS % 4 == 0, "a warpgroup takes 64 rows");

/// A slice's stages, and the copies into them.
struct Ring {
    Shared& shared;
    Place at;
    const TensorMap &codes, &x;

    __device__ bool is_leader() const { return threadIdx.x % SLICE_THREADS == 0; }
    __device__ Stage& stage(u32 turn) const { return shared.stages[at.slice][turn % STAGES]; }
    __device__ u64& is_full(u32 turn) const { return shared.is_full[at.slice][turn % STAGES]; }
    __device__ u64& is_free(u32 turn) const { return shared.is_free[at.slice][turn % STAGES]; }

    /// By the leader alone. What lies outside W and x arrives as zeros.
    __device__ void copy(u32 turn) const {
        const u32 col = at.first_col(turn);
        arrive_with_bytes(is_full(turn), sizeof(Stage));
        copy_box(stage(turn).codes, codes, col / 2, at.first_row, is_full(turn));
#pragma unroll
        for (u32 tile = 0; tile < STAGE_COLS / 64; tile++) {
            copy_box(stage(turn).x[tile], x, col + 64 * tile, at.first_x, is_full(turn));
        }
    }

    /// Makes the barriers, which a barrier of the block must follow.
    __device__ void set_up() const {
        if (!is_leader()) return;
        for (u32 turn = 0; turn < STAGES; turn++) {
            make_barrier(is_full(turn), 1);
            make_barrier(is_free(turn), ROW_WARPS);
        }
        publish_barriers();
    }

    /// Starts the copy that takes the place of `turn`, once all warps are done with that.
    __device__ void refill(u32 turn) const {
        if (is_leader() && turn + STAGES < at.turns) {
            wait_for_phase(is_free(turn), turn / STAGES);
            copy(turn + STAGES);
        }
        __syncwarp();
    }
};

/// Starts the unscaled product of a run.
DEVICE void start_run(float (&products)[SUMS], const Weights& weights, const Stage& stage,
                      u32 run) {
    const u64 x = swizzled_operand(stage.x[run * RUN_COLS / 64][0]) + run * RUN_COLS % 64 / 8;
    begin_products();
#pragma unroll
    for (u32 step = 0; step < RUN_STEPS; step++) {
        start_product(products, weights.steps[step], x + 2 * step, step > 0);
    }
    commit_products();
}

#if SPLITS > 1
#define CLUSTER __cluster_dims__(SPLITS, 1, 1)
#else
#define CLUSTER
#endif

/// A cluster computes BLOCK_BATCH rows and BLOCK_ROWS columns of y, which is 16-byte aligned.
extern "C" __global__ void CLUSTER __launch_bounds__(THREADS, RESIDENT)
    gemm(const __grid_constant__ TensorMap codes, Scales scales,
         const __grid_constant__ TensorMap x, const Value* bias, u32 batch, Value* y) {
    extern __shared__ __align__(1024) uint4 dynamic_shared[];
    Shared& shared = *(Shared*)dynamic_shared;
    const Place at;
    const Ring ring{shared, at, codes, x};

    ring.set_up();
    if (threadIdx.x == 0) prefetch_map(codes), prefetch_map(x);
    wait_for_earlier_kernels();
    StageScales own;
    own.fetch(scales, at, 0);
    if (ring.is_leader()) {
        for (u32 turn = 0; turn < min(at.turns, STAGES); turn++) ring.copy(turn);
    }
    __syncwarp();
    shared.table.fill<THREADS>();
    const float offset = load_second_level(shared, scales);
    __syncthreads();

    float sums[SUMS] = {}, products[SUMS] = {};
    Weights weights[2];
    const auto begin_turn = [&](u32 turn) {
        if (turn >= at.turns) return;
        wait_for_phase(ring.is_full(turn), turn / STAGES);
        weights[0] = look_up_run(shared, ring.stage(turn), at, 0);
    };
    begin_turn(0);
#pragma unroll 1
    for (u32 turn = 0; turn < at.turns; turn++) {
        const Stage& stage = ring.stage(turn);
#pragma unroll
        for (u32 run = 0; run < STAGE_RUNS; run++) {
            start_run(products, weights[run % 2], stage, run);
            if (run == 0) {
                own.decode(shared, offset);
                own.fetch(scales, at, turn + 1);
                if (turn > 0) ring.refill(turn - 1);
            }
            if (run + 1 < STAGE_RUNS) {
                weights[(run + 1) % 2] = look_up_run(shared, stage, at, run + 1);
            } else {
                begin_turn(turn + 1);
            }
            const float2 run_scales = own.of_run(run);
            wait_for_products(products);
            add_scaled(sums, products, run_scales);
        }
        __syncwarp();
        if (threadIdx.x % 32 == 0) arrive(ring.is_free(turn));
    }
    admit_next_kernel();
    finish(shared, at, sums, bias, batch, y);
}
