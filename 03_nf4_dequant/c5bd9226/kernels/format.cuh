// The 4-bit format, shared by all kernels. The host defines:
//   Value      the dense type: bf16, f16 or float
//   FP4        1 for FP4 codes, 0 for NF4
//   BLOCKSIZE  weights per scale, a power of two from 32 to 4096
//   NESTED     1 if the scales are themselves quantised
#pragma once
#include "prelude.cuh"

/// Blocks that share one second-level scale.
constexpr u32 GROUP_BLOCKS = 256;

#if FP4
/// The value of each code.
__device__ const float CODE_VALUES[16] = {
    0.0f,  1.0f / 192,  2.0f / 3,  1.0f,  1.0f / 3,  0.5f,  1.0f / 6,  0.25f,
    -0.0f, -1.0f / 192, -2.0f / 3, -1.0f, -1.0f / 3, -0.5f, -1.0f / 6, -0.25f};
#else
/// The value of each code.
__device__ const float CODE_VALUES[16] = {-1.0f,
                                          -0.6961928009986877f,
                                          -0.5250730514526367f,
                                          -0.39491748809814453f,
                                          -0.28444138169288635f,
                                          -0.18477343022823334f,
                                          -0.09105003625154495f,
                                          0.0f,
                                          0.07958029955625534f,
                                          0.16093020141124725f,
                                          0.24611230194568634f,
                                          0.33791524171829224f,
                                          0.44070982933044434f,
                                          0.5626170039176941f,
                                          0.7229568362236023f,
                                          1.0f};
#endif

/// The code of weight `index`: the high nibble of a byte comes first.
DEVICE u32 code_at(const u8* packed, u64 index) {
    return packed[index / 2] >> (index % 2 ? 0 : 4) & 15;
}

/// A scale from its second level. bitsandbytes rounds twice, so the compiler must not fuse the two.
DEVICE float nested_scale(float entry, float absmax, float offset) {
    return __fadd_rn(__fmul_rn(entry, absmax), offset);
}

/// A tensor's block scales. Plain ones use `absmax` alone.
struct Scales {
    const float* __restrict__ absmax;  // per block if plain, per group if nested
    const u8* __restrict__ codes;      // per block: an index into `table`
    const float* __restrict__ table;
    const float* __restrict__ offset;

    /// The scale of one block.
    __device__ float operator[](u64 block) const {
        if (!NESTED) return __ldg(absmax + block);
        return nested_scale(__ldg(table + __ldg(codes + block)),
                            __ldg(absmax + block / GROUP_BLOCKS), __ldg(offset));
    }
};

/// Weight `index`, before it is rounded to `Value`.
DEVICE float weight_at(const u8* packed, Scales scales, u64 index) {
    return CODE_VALUES[code_at(packed, index)] * scales[index / BLOCKSIZE];
}
