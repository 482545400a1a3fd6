// What every kernel of this topic is asked to do. The host defines:
//   Value         the element type
//   ORDER         K of the transform H_K (x) H_RUN; 1 for a power of two
//   RUN_BITS      log2 of RUN
//   SIGNS         when signs are flipped: NEVER, BEFORE or AFTER the transform
//   SIGN_PERIOD   the length of the sign vector
//   CODE          what is written: VALUES, or FP8 or INT4 codes
//   GROUP         values per scale
//   TILE          values per block of threads: whole transforms and whole groups
//   THREADS       threads per block
#pragma once
#include "prelude.cuh"

enum SignTime { NEVER, BEFORE, AFTER };
enum Code { VALUES, FP8, INT4 };

/// A transform is ORDER runs of RUN contiguous values.
constexpr u32 RUN = 1u << RUN_BITS;
constexpr u32 SIZE = ORDER * RUN;

/// The one argument of a kernel. `output` may be `input`, so neither is `__restrict__`.
struct Arguments {
    const Value* input;
    void* output;
    /// One per group, when quantising.
    float* scales;
    /// Zeros that are negative where a sign is to be flipped.
    const Value* signs;
    /// H_K, in the form that the kernel names.
    const void* matrix;
    /// TILE floats per block of threads, for a kernel that asks for them.
    float* scratch;
    /// The number of values.
    u64 count;
    float scale;
    float clip;
};

/// A block's share of a arguments.
struct Tile {
    /// The place of its first value.
    u64 start;
    /// TILE, but for the last one.
    u32 len;
};

DEVICE Tile tile_at(const Arguments& arguments, u64 start) {
    return Tile{start, (u32)min((u64)TILE, arguments.count - start)};
}

/// The scale of a group whose largest magnitude has the bits `peak`; NaN if that is not finite.
DEVICE float scale_of_group(u32 peak, float clip) {
    if (peak >= 0x7f800000u) return __uint_as_float(0x7fc00000u);
    const float largest = __uint_as_float(peak);
    if (CODE == FP8) return fmaxf(largest / 448.0f, 1.0f / (448.0f * 512.0f));
    const float scale = largest * clip / 7.0f;
    return scale == 0.0f ? 1.0f : scale;
}

/// Rounds to the nearest E4M3 number, ties to even, saturating at 448.
DEVICE u32 e4m3_code(float value) {
    if (value != value) return 0x7f;
    const u32 sign = __float_as_uint(value) >> 24 & 0x80;
    const float magnitude = fminf(fabsf(value), 448.0f);
    // Below 2^-6 the code counts units of 2^-9.
    if (magnitude < 1.0f / 64.0f) return sign | (u32)rintf(magnitude * 512.0f);
    const u32 rebiased = __float_as_uint(magnitude) - ((127 - 7) << 23);
    return sign | (rebiased + 0x7ffff + (rebiased >> 20 & 1)) >> 20;
}
