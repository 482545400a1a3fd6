// The vocabulary of every kernel. NVRTC ships no headers, so the basics are defined here.
// Plain C++11 with no PTX: `portable` kernels need nothing else from `common` but collectives.cuh.
#pragma once

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef int i32;
typedef long long i64;

#ifndef WARP_SIZE
#define WARP_SIZE 32
#endif

#define DEVICE static __device__ __forceinline__

/// For the host's assertions of a shared struct's layout. NVRTC has no `offsetof`.
#ifdef __CUDACC_RTC__
#define OFFSET_OF(Struct, field) __INTADDR__(&((Struct*)0)->field)
#else
#define OFFSET_OF(Struct, field) __builtin_offsetof(Struct, field)
#endif

/// The smallest positive f32 that is not subnormal.
constexpr float MIN_NORMAL = 1.17549435e-38f;

/// This thread's place in a one-dimensional grid, which may exceed 2^32.
DEVICE u64 global_thread() { return (u64)blockIdx.x * blockDim.x + threadIdx.x; }

/// `value` as held by lane `lane % WARP_SIZE`. The whole warp must call.
template <typename T>
DEVICE T shuffle(T value, u32 lane) {
    return __shfl_sync(~0u, value, lane, WARP_SIZE);
}

/// `value` as held by the lane whose number differs by `mask`. The whole warp must call.
template <typename T>
DEVICE T shuffle_xor(T value, u32 mask) {
    return __shfl_xor_sync(~0u, value, mask, WARP_SIZE);
}

// Not every platform can shuffle 64 bits, so those move a word at a time.
#define DEFINE_WIDE(name)                                                          \
    DEVICE u64 name(u64 value, u32 lane) {                                         \
        return (u64)name((u32)(value >> 32), lane) << 32 | name((u32)value, lane); \
    }                                                                              \
    DEVICE i64 name(i64 value, u32 lane) { return name((u64)value, lane); }        \
    DEVICE double name(double value, u32 lane) {                                   \
        return __longlong_as_double(name(__double_as_longlong(value), lane));      \
    }
DEFINE_WIDE(shuffle)
DEFINE_WIDE(shuffle_xor)
#undef DEFINE_WIDE

/// Addition, as an operation to reduce or scan with. Integers wrap.
struct Sum {
    template <typename T>
    __device__ T operator()(T a, T b) const {
        return a + b;
    }
    __device__ i32 operator()(i32 a, i32 b) const { return (u32)a + b; }
    __device__ i64 operator()(i64 a, i64 b) const { return (u64)a + b; }
};

/// The smaller value, or NaN if either is.
struct Min {
    template <typename T>
    __device__ T operator()(T a, T b) const {
        return b < a || b != b ? b : a;
    }
};

/// The larger value, or NaN if either is.
struct Max {
    template <typename T>
    __device__ T operator()(T a, T b) const {
        return b > a || b != b ? b : a;
    }
    __device__ u32 operator()(u32 a, u32 b) const { return max(a, b); }
};

/// Combines each aligned run of `LANES` lanes, in all of them and in a fixed order. The whole warp
/// must call. The layers above this one are in collectives.cuh.
template <u32 LANES, typename T, typename Operation>
DEVICE T lanes_reduce(T value, Operation operation) {
#pragma unroll
    for (u32 mask = LANES / 2; mask > 0; mask /= 2) {
        value = operation(value, shuffle_xor(value, mask));
    }
    return value;
}

/// The sum over the warp.
template <typename T>
DEVICE T warp_sum(T value) {
    return lanes_reduce<WARP_SIZE>(value, Sum());
}

/// The maximum over each aligned run of `LANES` lanes.
template <u32 LANES>
DEVICE u32 lanes_max(u32 value) {
    return lanes_reduce<LANES>(value, Max());
}

/// The bits of |value|. They order as the magnitudes do, with NaN on top, so that an integer
/// maximum keeps a NaN that `fmaxf` would drop.
DEVICE u32 magnitude_bits(float value) { return __float_as_uint(value) & 0x7fffffffu; }

/// bfloat16: the upper half of an f32.
struct bf16 {
    u16 bits;
};

/// IEEE 754 binary16.
struct f16 {
    u16 bits;
};

/// Widens exactly, in software.
DEVICE float to_float(float value) { return value; }
DEVICE float to_float(bf16 value) { return __uint_as_float((u32)value.bits << 16); }
DEVICE float to_float(f16 value) {
    const u32 sign = (value.bits & 0x8000u) << 16;
    const u32 shifted = (value.bits & 0x7fffu) << 13;
    if (shifted >= 0x0f800000u) return __uint_as_float(sign | 0x7f800000u | shifted);
    // Multiplying by 2^112 moves the exponent bias from 15 to 127, subnormals included.
    return __uint_as_float(sign | shifted) * __uint_as_float(0x77800000u);
}

/// Rounds to nearest, ties to even, in software. Keeps signed zeros and subnormals.
template <typename T>
__device__ T from_float(float value);

template <>
__device__ inline float from_float<float>(float value) {
    return value;
}

template <>
__device__ inline bf16 from_float<bf16>(float value) {
    if (value != value) return bf16{0x7fff};
    const u32 bits = __float_as_uint(value);
    return bf16{(u16)((bits + 0x7fffu + (bits >> 16 & 1)) >> 16)};
}

template <>
__device__ inline f16 from_float<f16>(float value) {
    if (value != value) return f16{0x7fff};
    const u32 sign = __float_as_uint(value) >> 16 & 0x8000u;
    const u32 bits = magnitude_bits(value);
    if (bits >= 0x47800000u) return f16{(u16)(sign | 0x7c00u)};
    // Below 2^-14 the result counts units of 2^-24.
    if (bits < 0x38800000u) return f16{(u16)(sign | (u32)rintf(fabsf(value) * 16777216.0f))};
    const u32 rebiased = bits - 0x38000000u;
    return f16{(u16)(sign | (rebiased + 0xfffu + (rebiased >> 13 & 1)) >> 13)};
}
