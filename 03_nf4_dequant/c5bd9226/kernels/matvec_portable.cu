// y = x W^T + bias for any shape and type, in f32. The host defines, beyond format.cuh's list:
//   COLS        the length of a row of W
//   BATCH       rows of x per block
//   BLOCK_ROWS  rows of W per block
#include "format.cuh"

/// Each block takes its rows of W a warp at a time, and writes their columns of y [batch, rows].
/// `bias` may be null.
extern "C" __global__ void matvec(const u8* __restrict__ packed, Scales scales, u32 rows,
                                  const Value* __restrict__ x, const Value* bias,
                                  Value* __restrict__ y, u32 batch) {
    const u32 lane = threadIdx.x % WARP_SIZE;
    const u64 first_x = (u64)blockIdx.y * BATCH;
    const u32 live = min((u64)BATCH, batch - first_x);
    x += first_x * COLS, y += first_x * rows;
    const u64 end = min((u64)rows, (u64)(blockIdx.x + 1) * BLOCK_ROWS);
    u64 row = (u64)blockIdx.x * BLOCK_ROWS + threadIdx.x / WARP_SIZE;
    for (; row < end; row += blockDim.x / WARP_SIZE) {
        float sums[BATCH] = {};
        for (u32 col = lane; col < COLS; col += WARP_SIZE) {
            const float weight = weight_at(packed, scales, row * COLS + col);
            for (u32 b = 0; b < BATCH; b++) {
                if (b == 0 || b < live) sums[b] += weight * to_float(x[b * COLS + col]);
            }
        }
        for (u32 b = 0; b < BATCH; b++) {
            const float sum = warp_sum(sums[b]) + (bias ? to_float(bias[row]) : 0.0f);
            if (lane == 0 && b < live) y[(u64)b * rows + row] = from_float<Value>(sum);
        }
    }
}
