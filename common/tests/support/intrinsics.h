// The types and arithmetic that the portable kernels need from a compiler, in clang's built-ins.
// There is no fp16 type. Whoever includes this defines `BUILT_IN` and `ATOMIC_BUILT_IN` as the
// attributes of a function, and `CHECK_ATOMIC(address)` as a statement.
#pragma once

namespace intrinsics {
typedef unsigned int u32;
typedef unsigned long long u64;
typedef long long i64;

template <typename To, typename From>
BUILT_IN To bits_as(From value) {
    return __builtin_bit_cast(To, value);
}
}  // namespace intrinsics

// Vectors.
#define DEFINE_VECTORS(T, name)                        \
    struct alignas(2 * sizeof(T)) name##2 { T x, y; }; \
    struct name##3 { T x, y, z; };                     \
    struct alignas(16) name##4 { T x, y, z, w; };
DEFINE_VECTORS(int, int)
DEFINE_VECTORS(unsigned, uint)
DEFINE_VECTORS(float, float)
BUILT_IN uint2 make_uint2(unsigned x, unsigned y) { return uint2{x, y}; }
BUILT_IN uint3 make_uint3(unsigned x, unsigned y, unsigned z) { return uint3{x, y, z}; }
BUILT_IN uint4 make_uint4(unsigned x, unsigned y, unsigned z, unsigned w) {
    return uint4{x, y, z, w};
}

template <typename T>
BUILT_IN T __ldg(const T* at) {
    return *at;
}

// Integers.
#define DEFINE_ATOMIC(T, name, operation)              \
    ATOMIC_BUILT_IN T name(T* at, T value) {           \
        CHECK_ATOMIC(at);                              \
        return operation(at, value, __ATOMIC_RELAXED); \
    }
#define DEFINE_INTEGER(T)                                   \
    BUILT_IN T min(T a, T b) { return b < a ? b : a; }      \
    BUILT_IN T max(T a, T b) { return b > a ? b : a; }      \
    DEFINE_ATOMIC(T, atomicAdd, __atomic_fetch_add)         \
    DEFINE_ATOMIC(T, atomicSub, __atomic_fetch_sub)         \
    DEFINE_ATOMIC(T, atomicMin, __atomic_fetch_min)         \
    DEFINE_ATOMIC(T, atomicMax, __atomic_fetch_max)         \
    DEFINE_ATOMIC(T, atomicExch, __atomic_exchange_n)       \
    ATOMIC_BUILT_IN T atomicCAS(T* at, T old, T value) {    \
        CHECK_ATOMIC(at);                                   \
        return __sync_val_compare_and_swap(at, old, value); \
    }
DEFINE_INTEGER(int)
DEFINE_INTEGER(intrinsics::u32)
DEFINE_INTEGER(intrinsics::i64)
DEFINE_INTEGER(intrinsics::u64)
BUILT_IN unsigned min(unsigned a, int b) { return min(a, (unsigned)b); }
BUILT_IN unsigned min(int a, unsigned b) { return min((unsigned)a, b); }
BUILT_IN unsigned max(unsigned a, int b) { return max(a, (unsigned)b); }
BUILT_IN int abs(int value) { return __builtin_abs(value); }
BUILT_IN int __popc(unsigned value) { return __builtin_popcount(value); }
BUILT_IN int __clz(unsigned value) { return value ? __builtin_clz(value) : 32; }
BUILT_IN int __ffs(unsigned value) { return __builtin_ffs(value); }
BUILT_IN unsigned __brev(unsigned value) { return __builtin_bitreverse32(value); }
BUILT_IN unsigned __umulhi(unsigned a, unsigned b) { return (intrinsics::u64)a * b >> 32; }
BUILT_IN intrinsics::u64 __umul64hi(intrinsics::u64 a, intrinsics::u64 b) {
    return (__uint128_t)a * b >> 64;
}
BUILT_IN unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
    return ((intrinsics::u64)high << 32 | low) >> shift % 32;
}

// Floats.
#define DEFINE_UNARY(name)                                             \
    BUILT_IN float name##f(float x) { return __builtin_##name##f(x); } \
    BUILT_IN float name(float x) { return __builtin_##name##f(x); }    \
    BUILT_IN double name(double x) { return __builtin_##name(x); }
#define DEFINE_BINARY(name)                                                        \
    BUILT_IN float name##f(float x, float y) { return __builtin_##name##f(x, y); } \
    BUILT_IN float name(float x, float y) { return __builtin_##name##f(x, y); }    \
    BUILT_IN double name(double x, double y) { return __builtin_##name(x, y); }
DEFINE_UNARY(fabs)
DEFINE_UNARY(floor)
DEFINE_UNARY(rint)
DEFINE_UNARY(sqrt)
DEFINE_BINARY(fmin)
DEFINE_BINARY(fmax)
DEFINE_BINARY(copysign)
BUILT_IN float expf(float x) { return __builtin_expf(x); }
BUILT_IN float expm1f(float x) { return expf(x) - 1; }
BUILT_IN float __saturatef(float x) { return fminf(fmaxf(x, 0), 1); }
BUILT_IN float __fdividef(float a, float b) { return a / b; }
BUILT_IN int __float2int_rd(float x) { return floorf(x); }
BUILT_IN unsigned __float2uint_rz(float x) { return fmaxf(x, 0); }
BUILT_IN float exp2f(float x) { return __builtin_exp2f(x); }
BUILT_IN float fmaf(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
BUILT_IN float fma(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
BUILT_IN double fma(double a, double b, double c) { return __builtin_fma(a, b, c); }
BUILT_IN float __fadd_rn(float a, float b) { return a + b; }
BUILT_IN float __fmul_rn(float a, float b) { return a * b; }
BUILT_IN float __uint_as_float(unsigned bits) { return intrinsics::bits_as<float>(bits); }
BUILT_IN unsigned __float_as_uint(float value) { return intrinsics::bits_as<unsigned>(value); }
BUILT_IN int __float_as_int(float value) { return intrinsics::bits_as<int>(value); }
BUILT_IN double __longlong_as_double(intrinsics::i64 bits) {
    return intrinsics::bits_as<double>(bits);
}
BUILT_IN intrinsics::i64 __double_as_longlong(double value) {
    return intrinsics::bits_as<intrinsics::i64>(value);
}

#undef DEFINE_VECTORS
#undef DEFINE_INTEGER
#undef DEFINE_UNARY
#undef DEFINE_BINARY
#undef DEFINE_ATOMIC
