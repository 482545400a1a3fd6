// Stages of the transform. Each handles one bit of the index, and they may come in any order.
#pragma once
#include "layout.cuh"
#include "vectors.cuh"

/// The stages for the set bits of STRIDES, taken as distances between a thread's registers.
template <u32 STRIDES, u32 LEN>
DEVICE void register_stages(float (&values)[LEN]) {
#pragma unroll
    for (u32 stride = 1; stride < LEN; stride *= 2) {
#pragma unroll
        for (u32 r = 0; r < LEN; r++) {
            if (!(STRIDES & stride) || r & stride) continue;
            const float a = values[r], b = values[r + stride];
            values[r] = a + b;
            values[r + stride] = a - b;
        }
    }
}

/// The stages for the set bits of STRIDES, taken as distances between lanes.
template <u32 STRIDES>
DEVICE void lane_stages(float (&values)[HELD]) {
#pragma unroll
    for (u32 stride = 1; stride < WARP_SIZE; stride *= 2) {
        if (!(STRIDES & stride)) continue;
        const float sign = threadIdx.x & stride ? -1.0f : 1.0f;
#pragma unroll
        for (u32 r = 0; r < HELD; r++) {
            values[r] = fmaf(sign, values[r], shuffle_xor(values[r], stride));
        }
    }
}

#if TENSOR_CORES
/// The index bits that `widen_tile` handles on the way.
constexpr u32 WIDENED_BITS = 0b11101;

/// Two adjacent entries in a column of H_16, as 16-bit values.
DEVICE u32 h16_pair(u32 even_row, u32 column) {
    const auto entry = [&](u32 row) { return __popc(row & column) & 1 ? -1.0f : 1.0f; };
    return pack_pair<Value>(entry(even_row), entry(even_row + 1));
}

/// Four stages and the widening to f32, in two instructions per vector and with no rounding to 16
/// bits. Four adjacent lanes hold 32 adjacent values, which are two rows of the A operand. Rows are
/// never summed together, so neither are different transforms.
DEVICE void widen_tile(const uint4 (&vectors)[HELD / 8], float (&values)[HELD]) {
    const u32 column = threadIdx.x / 4 % 8, row = threadIdx.x % 4 * 2;
#pragma unroll
    for (u32 half = 0; half < 2; half++) {
        const uint2 b{h16_pair(row, column + 8 * half), h16_pair(row + 8, column + 8 * half)};
#pragma unroll
        for (u32 v = 0; v < HELD / 8; v++) {
            float sums[4] = {};
            // A vector's second word is taken as a second row, and its third as the next columns.
            mma_16x8x16<Value>(sums, vectors[v], b);
#pragma unroll
            for (u32 i = 0; i < 4; i++) values[8 * v + 4 * half + i] = sums[i];
        }
    }
}
#else
constexpr u32 WIDENED_BITS = 0;

DEVICE void widen_tile(const uint4 (&vectors)[HELD / VECTOR], float (&values)[HELD]) {
#pragma unroll
    for (u32 v = 0; v < HELD / VECTOR; v++) unpack_vector<Value>(vectors[v], values + v * VECTOR);
}
#endif
