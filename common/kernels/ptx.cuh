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

/// Widens the 16 bytes of `T` in `vector` into `values`.
template <typename T>
__device__ inline void unpack_vector(uint4 vector, float* values) {
    const u32 words[] = {vector.x, vector.y, vector.z, vector.w};
#pragma unroll
    for (u32 i = 0; i < 8; i++) values[i] = widen(T{(u16)(words[i / 2] >> i % 2 * 16)});
}

template <>
__device__ inline void unpack_vector<float>(uint4 vector, float* values) {
    const u32 words[] = {vector.x, vector.y, vector.z, vector.w};
#pragma unroll
    for (u32 i = 0; i < 4; i++) values[i] = __uint_as_float(words[i]);
}

/// For each `T` in a word, the larger magnitude of the two, or NaN. The signs are unspecified.
template <typename T>
__device__ inline u32 larger_magnitudes(u32 a, u32 b) {
    if (sizeof(T) == 4) return max(a & 0x7fffffffu, b & 0x7fffffffu);
    return __vmaxu2(a & 0x7fff7fffu, b & 0x7fff7fffu);
}

#if __CUDA_ARCH__ >= 860
#define DEFINE_LARGER_MAGNITUDES(T)                                         \
    template <>                                                             \
    __device__ inline u32 larger_magnitudes<T>(u32 a, u32 b) {              \
        asm("max.NaN.xorsign.abs." #T "x2 %0, %0, %1;" : "+r"(a) : "r"(b)); \
        return a;                                                           \
    }
DEFINE_LARGER_MAGNITUDES(bf16)
DEFINE_LARGER_MAGNITUDES(f16)
#undef DEFINE_LARGER_MAGNITUDES
#endif

/// `lanes_max`, in one instruction where that is over the whole warp on sm_80 or later.
template <u32 LANES>
DEVICE u32 warp_lanes_max(u32 value) {
#if __CUDA_ARCH__ >= 800
    if (LANES == 32) return __reduce_max_sync(~0u, value);
#endif
    return lanes_max<LANES>(value);
}

#if __CUDA_ARCH__ >= 890
/// Rounds four floats to FP8 E4M3, saturating, with `a` at the lowest address. Needs sm_89.
DEVICE u32 pack_e4m3(float a, float b, float c, float d) {
    u32 word;
    asm("{ .reg .b16 l, h; cvt.rn.satfinite.e4m3x2.f32 l, %2, %1;"
        " cvt.rn.satfinite.e4m3x2.f32 h, %4, %3; mov.b32 %0, {l, h}; }"
        : "=r"(word)
        : "f"(a), "f"(b), "f"(c), "f"(d));
    return word;
}
#endif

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

/// Stores 4, 8 or 16 aligned bytes that will not be read soon, so that they leave L2 first.
template <typename T>
DEVICE void store_streaming(T* address, const T& value) {
    static_assert(sizeof(T) == alignof(T) && sizeof(T) >= 4 && sizeof(T) <= 16);
    if constexpr (sizeof(T) == 16) __stcs((uint4*)address, (const uint4&)value);
    if constexpr (sizeof(T) == 8) __stcs((uint2*)address, (const uint2&)value);
    if constexpr (sizeof(T) == 4) __stcs((u32*)address, (const u32&)value);
}

/// Asks for `bytes` at `address` (both multiples of 16) to be brought into L2, without waiting.
/// A hint that does nothing before sm_90 or CUDA 12.
DEVICE void prefetch_to_l2(const void* address, u32 bytes) {
#if __CUDA_ARCH__ >= 900 && __CUDACC_VER_MAJOR__ >= 12
    asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(address), "r"(bytes));
#endif
}

/// Four 8x8 matrices of 16-bit values from shared memory, as halves of B operands: lane 4g + t gets
/// rows 2t and 2t + 1 of column g. Lane 8m + r points to row r of matrix m. The whole warp must
/// call.
DEVICE uint4 load_transposed(const void* row) {
    uint4 words;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words.x), "=r"(words.y), "=r"(words.z), "=r"(words.w)
                 : "r"(shared_address(row))
                 : "memory");
    return words;
}

/// sum (16x8, f32) += a (16x16) * b (16x8) on Tensor Cores; needs the whole warp, and sm_80 for
/// bf16. Lane 4g + t holds, two 16-bit values to a word:
///   a: rows g, g + 8 at k = 2t, 2t + 1, then the same rows at k = 2t + 8, 2t + 9;
///   b: column g at those two pairs of k;   sum: columns 2t, 2t + 1 of row g, then of row g + 8.
template <typename T>
__device__ void mma_16x8x16(float (&sum)[4], uint4 a, uint2 b);

#if __CUDA_ARCH__ >= 800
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
#else
/// Turing's instruction is half as deep.
template <>
__device__ inline void mma_16x8x16<f16>(float (&sum)[4], uint4 a, uint2 b) {
    const auto add_half = [&](u32 upper_rows, u32 lower_rows, u32 column) {
        asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32"
            " {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
            : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
            : "r"(upper_rows), "r"(lower_rows), "r"(column));
    };
    add_half(a.x, a.y, b.x);
    add_half(a.z, a.w, b.y);
}
#endif

#if __CUDA_ARCH__ >= 800
/// Starts a copy of 16 bytes to shared memory, or of zeros in their place. Needs sm_80.
DEVICE void copy_async(uint4* to, const void* from, bool exists) {
    asm volatile("cp.async.cg.shared.global.L2::256B [%0], [%1], 16, %2;" ::"r"(shared_address(to)),
                 "l"(from), "r"(exists ? 16 : 0)
                 : "memory");
}

/// Makes a group of the copies that were started since the last call.
DEVICE void commit_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }

/// Waits for all of this thread's groups but the last `PENDING`.
template <u32 PENDING>
DEVICE void wait_for_copies() {
    asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
}
#endif

/// Four 8x8 matrices of 16-bit values from shared memory, as halves of B operands: lane 4g + t gets
/// values 2t and 2t + 1 of row g. Lane 8m + r points to row r of matrix m.
DEVICE uint4 load_matrices(const uint4* row) {
    uint4 words;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words.x), "=r"(words.y), "=r"(words.z), "=r"(words.w)
                 : "r"(shared_address(row))
                 : "memory");
    return words;
}

/// Lets the stream's next kernel start, as far as its own `wait_for_earlier_kernels`.
DEVICE void admit_next_kernel() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

/// Until this returns, a kernel that `Launch::queue_early` started may neither read nor write any
/// buffer.
DEVICE void wait_for_earlier_kernels() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

/// Asks for the bytes around `address` to be brought into L2, without waiting.
DEVICE void prefetch_sector(const void* address) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}
