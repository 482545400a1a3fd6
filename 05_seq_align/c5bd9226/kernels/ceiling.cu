// The arithmetic of the wavefront's cells and nothing else: no shuffles, loads or bookkeeping.
//
// Defined by the host: ROWS and STEPS, whose product, twice, is the cells of a thread.
#include "column.cuh"

/// Fills cells from made-up gains. It writes `result` only to keep the work alive.
extern "C" __global__ void cells(u32* result) {
    const u32 minus_gap = both(-(i32)blockDim.y), minus_extend = both(-(i32)blockDim.z);
    Column column{};
    u32 selectors[ROWS];
#pragma unroll
    for (u32 row = 0; row < ROWS; row++) selectors[row] = threadIdx.x >> row % 8 ^ row;
#pragma unroll 2
    for (u32 step = 0; step < STEPS; step++) {
        column.advance<false>(
            minus_gap, GapSteps{minus_gap, minus_extend, minus_extend, 0},
            [&](u32 row) { return pick_bytes(step, blockIdx.x, selectors[row]); });
    }
    if (column.best == 0x12345678) *result = column.insertion;
}
