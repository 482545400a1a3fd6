// y = x W^T for any shape and type, in f32. The host defines, beyond format.cuh's list:
//   COLS        the length of a row of W
//   BATCH       the rows of x
//   BLOCK_ROWS  rows of W per block
#include "format.cuh"

/// Each block takes its rows of W a warp at a time, and writes their columns of y [BATCH, rows].
extern "C" __global__ void matvec(const u8* __restrict__ packed, Scales scales, u32 rows,
                                  const Value* __restrict__ x, Value* __restrict__ y) {
    const u32 lane = threadIdx.x % WARP_SIZE;
    const u64 end = min((u64)rows, (u64)(blockIdx.x + 1) * BLOCK_ROWS);
    u64 row = (u64)blockIdx.x * BLOCK_ROWS + threadIdx.x / WARP_SIZE;
    for (; row < end; row += blockDim.x / WARP_SIZE) {
        float sums[BATCH] = {};
        for (u32 col = lane; col < COLS; col += WARP_SIZE) {
            const float weight = weight_at(packed, scales, row * COLS + col);
            for (u32 b = 0; b < BATCH; b++) sums[b] += weight * to_float(x[b * COLS + col]);
        }
        for (u32 b = 0; b < BATCH; b++) {
            const float sum = warp_sum(sums[b]);
            if (lane == 0) y[(u64)b * rows + row] = from_float<Value>(sum);
        }
    }
}
