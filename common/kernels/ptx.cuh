// Inline PTX for the tuned, NVIDIA-only kernels. All of it runs on sm_75 unless it says otherwise.
#pragma once
#include "prelude.cuh"

/// Rounds two floats to nearest even and packs them, `low` at the lower address.
template <typename T>
__device__ u32 pack_pair(float low, float high);

template <>
__device__ inline u32 pack_pair<bf16>(float low, float high) {
#if __CUDA_ARCH__ >= 800
    u32 pair;
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    return pair;
#else
    return from_float<bf16>(low).bits | (u32)from_float<bf16>(high).bits << 16;
#endif
}

template <>
__device__ inline u32 pack_pair<f16>(float low, float high) {
    u32 pair;
#if __CUDA_ARCH__ >= 800
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
#else
    asm("{ .reg .b16 l, h; cvt.rn.f16.f32 l, %1; cvt.rn.f16.f32 h, %2; mov.b32 %0, {l, h}; }"
        : "=r"(pair)
        : "f"(low), "f"(high));
#endif
    return pair;
}

/// Rounds as many floats as fill 16 bytes of `T`.
template <typename T>
__device__ inline uint4 pack_vector(const float (&values)[16 / sizeof(T)]) {
    return uint4{pack_pair<T>(values[0], values[1]), pack_pair<T>(values[2], values[3]),
                 pack_pair<T>(values[4], values[5]), pack_pair<T>(values[6], values[7])};
}

template <>
__device__ inline uint4 pack_vector<float>(const float (&values)[4]) {
    return uint4{__float_as_uint(values[0]), __float_as_uint(values[1]), __float_as_uint(values[2]),
                 __float_as_uint(values[3])};
}

/// Widens exactly, with the hardware's conversion where there is one.
DEVICE float widen(float value) { return value; }
DEVICE float widen(bf16 value) { return to_float(value); }
DEVICE float widen(f16 value) {
    float wide;
    asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(value.bits));
    return wide;
}

/// 2^x in one instruction, within 2 ulp. Results under 2^-126 are zero.
DEVICE float fast_exp2(float x) {
    float power;
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(x));
    return power;
}

/// 1 / x in one instruction, within 1 ulp, where neither is subnormal.
DEVICE float fast_reciprocal(float x) {
    float inverse;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(x));
    return inverse;
}

/// `sum` plus the absolute differences between the four bytes of `a` and those of `b`.
DEVICE u32 add_byte_differences(u32 a, u32 b, u32 sum) {
    asm("vabsdiff4.u32.u32.u32.add %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
    return sum;
}

/// The 32-bit address of shared memory, on which integer instructions can work.
DEVICE u32 shared_address(const void* pointer) { return __cvta_generic_to_shared(pointer); }

/// The float at such an address.
DEVICE float shared_float(u32 address) { return *(const float*)__cvta_shared_to_generic(address); }

#if __CUDA_ARCH__ >= 800
#define L2_FETCH "256B"
#else
#define L2_FETCH "128B"
#endif

/// Loads 16 bytes of a stream that is read once: L1 is left to data that is reused, and L2 fetches
/// the neighbouring bytes too.
DEVICE uint4 load_once(const uint4* address) {
    uint4 value;
    asm volatile("ld.global.nc.L1::no_allocate.L2::" L2_FETCH ".v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(value.x), "=r"(value.y), "=r"(value.z), "=r"(value.w)
                 : "l"(address));
    return value;
}

/// Asks for `bytes` at `address` (both multiples of 16) to be brought into L2, without waiting.
/// A hint that does nothing before sm_90 or CUDA 12.
DEVICE void prefetch_to_l2(const void* address, u32 bytes) {
#if __CUDA_ARCH__ >= 900 && __CUDACC_VER_MAJOR__ >= 12
    asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(address), "r"(bytes));
#endif
}

#if __CUDA_ARCH__ >= 800
/// sum (16x8, f32) += a (16x16) * b (16x8) on Tensor Cores; needs sm_80 and the whole warp.
/// Lane 4g + t holds, two 16-bit values to a word:
///   a: rows g, g + 8 at k = 2t, 2t + 1, then the same rows at k = 2t + 8, 2t + 9;
///   b: column g at those two pairs of k;   sum: columns 2t, 2t + 1 of row g, then of row g + 8.
template <typename T>
__device__ void mma_16x8x16(float (&sum)[4], uint4 a, uint2 b);

#define DEFINE_MMA(T)                                                              \
    template <>                                                                    \
    __device__ inline void mma_16x8x16<T>(float (&sum)[4], uint4 a, uint2 b) {     \
        asm("mma.sync.aligned.m16n8k16.row.col.f32." #T "." #T                     \
            ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
            : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])               \
            : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y));         \
    }
DEFINE_MMA(bf16)
DEFINE_MMA(f16)
#undef DEFINE_MMA
#endif
