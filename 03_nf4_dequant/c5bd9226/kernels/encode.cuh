// The rule that picks a code, shared by the quantising kernels. A weight is divided by its block's
// absmax, and its rank is the number of thresholds strictly below the result.
#pragma once
#include "format.cuh"

#if FP4
constexpr u32 THRESHOLDS = 7;

/// The boundary above rank `rank`. FP4 ranks magnitudes.
DEVICE float threshold(u32 rank) {
    const float boundaries[THRESHOLDS] = {0.00260417f, 0.0859375f, 0.20833333f, 0.29166667f,
                                          0.4166667f,  0.583333f,  0.8333333f};
    return boundaries[rank];
}

/// What is compared with the thresholds.
DEVICE float ranked(float unit) { return fabsf(unit); }

/// FP4's codes are not in order of size; the constant lists them by rank, a nibble each.
DEVICE u32 code_of(u32 rank, float unit) {
    return (0x32547610u >> 4 * rank & 7) | (unit < 0.0f ? 8 : 0);
}
#else
constexpr u32 THRESHOLDS = 15;

/// The boundary above rank `rank`.
DEVICE float threshold(u32 rank) { return (CODE_VALUES[rank] + CODE_VALUES[rank + 1]) / 2; }

/// What is compared with the thresholds.
DEVICE float ranked(float unit) { return unit; }

/// NF4's codes are in order of size.
DEVICE u32 code_of(u32 rank, float) { return rank; }
#endif

/// The factor that brings a block into [-1, 1]. It is 0 where 1 / absmax could be infinite, so
/// that such a block takes the code of zero.
DEVICE float unit_factor(float absmax) { return absmax >= MIN_NORMAL ? 1.0f / absmax : 0.0f; }

/// The code of a weight that is already divided by its block's absmax.
DEVICE u32 encode(float unit) {
    u32 rank = 0;
#pragma unroll
    for (u32 i = 0; i < THRESHOLDS; i++) rank += threshold(i) < ranked(unit);
    return code_of(rank, unit);
}

/// Quantises one block on one thread, if it exists. A NaN or infinite weight shows in its `absmax`.
DEVICE void quantize_block(const Value* values, u64 count, u64 block, u8* packed, float* absmax) {
    const u64 begin = block * BLOCKSIZE;
    if (begin >= count) return;
    const u64 end = min(begin + BLOCKSIZE, count);

    u32 largest = 0;
    for (u64 i = begin; i < end; i++) largest = max(largest, magnitude_bits(to_float(values[i])));
    absmax[block] = __uint_as_float(largest);

    const float factor = unit_factor(__uint_as_float(largest));
    for (u64 i = begin; i < end; i += 2) {
        const float second = i + 1 < end ? to_float(values[i + 1]) : 0.0f;
        packed[i / 2] = encode(to_float(values[i]) * factor) << 4 | encode(second * factor);
    }
}
