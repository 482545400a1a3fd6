// What every kernel of this topic is asked to do. The host defines:
//   Value         the element type
//   ORDER         K of the transform H_K (x) H_RUN; 1 for a power of two
//   RUN_BITS      log2 of RUN
//   SIGNS         when signs are flipped: NEVER, BEFORE or AFTER the transform
//   SIGN_PERIOD   the length of the sign vector
//   CODE          what is written: VALUES, or the codes of a format
//   GROUP         values per scale
//   TILE          values per block of threads: whole transforms and whole groups
//   THREADS       threads per block
#pragma once
#include "prelude.cuh"

enum SignTime { NEVER, BEFORE, AFTER };
enum Code { VALUES, FP8, INT8, INT4, MXFP4, NVFP4 };

/// A transform is ORDER runs of RUN contiguous values.
constexpr u32 RUN = 1u << RUN_BITS;
constexpr u32 SIZE = ORDER * RUN;

/// The one argument of a kernel. `output` may be `input`, so neither is `__restrict__`.
struct Arguments {
    const Value* input;
    void* output;
    /// One per group, when quantising.
    void* scales;
    /// NVFP4's scale of the whole tensor, or null if that is `global_scale`.
    const float* global_scale_at;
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
    float global_scale;
};

/// A block's share of the values.
struct Tile {
    /// The place of its first value.
    u64 start;
    /// TILE, but for the last one.
    u32 len;
};

DEVICE Tile tile_at(const Arguments& arguments, u64 start) {
    return Tile{start, (u32)min((u64)TILE, arguments.count - start)};
}
