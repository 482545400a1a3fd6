// All that the portable kernels need from a compiler, supplied for an AMD GPU with 64 lanes and no
// SDK. The `clang_` tests compile them with it; that code is never run. A port to another maker's
// GPU must offer the same. There is no fp16 type, no shuffle of 64 bits and no ballot.

#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __forceinline__ inline __attribute__((always_inline))
#define __launch_bounds__(...) BOUNDS(__VA_ARGS__, 0)
#define BOUNDS(threads, ...) __attribute__((amdgpu_flat_work_group_size(1, threads)))
#define BUILT_IN static __device__ inline

namespace wave64 {
typedef unsigned int u32;
typedef unsigned long long u64;
typedef long long i64;

template <typename To, typename From>
BUILT_IN To bits_as(From value) {
    return __builtin_bit_cast(To, value);
}
}  // namespace wave64

// Vectors, and a thread's place.
#define VECTORS(T, name)                               \
    struct alignas(2 * sizeof(T)) name##2 { T x, y; }; \
    struct name##3 { T x, y, z; };                     \
    struct alignas(16) name##4 { T x, y, z, w; };
VECTORS(int, int)
VECTORS(unsigned, uint)
VECTORS(float, float)
BUILT_IN uint2 make_uint2(unsigned x, unsigned y) { return uint2{x, y}; }
BUILT_IN uint3 make_uint3(unsigned x, unsigned y, unsigned z) { return uint3{x, y, z}; }
BUILT_IN uint4 make_uint4(unsigned x, unsigned y, unsigned z, unsigned w) {
    return uint4{x, y, z, w};
}

#define AXES(what)                                                           \
    make_uint3(__builtin_amdgcn_##what##_x(), __builtin_amdgcn_##what##_y(), \
               __builtin_amdgcn_##what##_z())
#define threadIdx AXES(workitem_id)
#define blockIdx AXES(workgroup_id)
#define blockDim AXES(workgroup_size)
#define gridDim make_uint3(__builtin_amdgcn_grid_size_x() / blockDim.x, 1, 1)

template <typename T>
BUILT_IN T __ldg(const T* at) {
    return *at;
}

// Barriers and shuffles.
BUILT_IN void __threadfence() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent"); }
BUILT_IN void __syncthreads() {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

BUILT_IN int __syncthreads_or(int holds) {
    __shared__ int any;
    if (threadIdx.x == 0) any = 0;
    __syncthreads();
    if (holds) any = 1;
    __syncthreads();
    const int result = any;
    __syncthreads();
    return result;
}

template <typename T>
BUILT_IN T __shfl_sync(unsigned, T value, unsigned lane, unsigned width) {
    static_assert(sizeof(T) == 4, "only 32 bits can be shuffled");
    const unsigned source = threadIdx.x % 64 / width * width + lane % width;
    return wave64::bits_as<T>(
        __builtin_amdgcn_ds_bpermute(4 * source, wave64::bits_as<int>(value)));
}

template <typename T>
BUILT_IN T __shfl_xor_sync(unsigned lanes, T value, unsigned mask, unsigned width) {
    return __shfl_sync(lanes, value, threadIdx.x ^ mask, width);
}

// Integers.
#define INTEGER(T)                                               \
    BUILT_IN T min(T a, T b) { return b < a ? b : a; }           \
    BUILT_IN T max(T a, T b) { return b > a ? b : a; }           \
    BUILT_IN T atomicAdd(T* at, T value) {                       \
        return __atomic_fetch_add(at, value, __ATOMIC_RELAXED);  \
    }                                                            \
    BUILT_IN T atomicSub(T* at, T value) {                       \
        return __atomic_fetch_sub(at, value, __ATOMIC_RELAXED);  \
    }                                                            \
    BUILT_IN T atomicMin(T* at, T value) {                       \
        return __atomic_fetch_min(at, value, __ATOMIC_RELAXED);  \
    }                                                            \
    BUILT_IN T atomicMax(T* at, T value) {                       \
        return __atomic_fetch_max(at, value, __ATOMIC_RELAXED);  \
    }                                                            \
    BUILT_IN T atomicExch(T* at, T value) {                      \
        return __atomic_exchange_n(at, value, __ATOMIC_RELAXED); \
    }                                                            \
    BUILT_IN T atomicCAS(T* at, T old, T value) {                \
        return __sync_val_compare_and_swap(at, old, value);      \
    }
INTEGER(int)
INTEGER(wave64::u32)
INTEGER(wave64::i64)
INTEGER(wave64::u64)
BUILT_IN unsigned min(unsigned a, int b) { return min(a, (unsigned)b); }
BUILT_IN unsigned min(int a, unsigned b) { return min((unsigned)a, b); }
BUILT_IN unsigned max(unsigned a, int b) { return max(a, (unsigned)b); }
BUILT_IN int abs(int value) { return __builtin_abs(value); }
BUILT_IN int __popc(unsigned value) { return __builtin_popcount(value); }
BUILT_IN int __clz(unsigned value) { return value ? __builtin_clz(value) : 32; }
BUILT_IN int __ffs(unsigned value) { return __builtin_ffs(value); }
BUILT_IN unsigned __brev(unsigned value) { return __builtin_bitreverse32(value); }
BUILT_IN unsigned __umulhi(unsigned a, unsigned b) { return (wave64::u64)a * b >> 32; }
BUILT_IN wave64::u64 __umul64hi(wave64::u64 a, wave64::u64 b) { return (__uint128_t)a * b >> 64; }
BUILT_IN unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
    return ((wave64::u64)high << 32 | low) >> shift % 32;
}

// Floats.
#define UNARY(name)                                                    \
    BUILT_IN float name##f(float x) { return __builtin_##name##f(x); } \
    BUILT_IN float name(float x) { return __builtin_##name##f(x); }    \
    BUILT_IN double name(double x) { return __builtin_##name(x); }
#define BINARY(name)                                                               \
    BUILT_IN float name##f(float x, float y) { return __builtin_##name##f(x, y); } \
    BUILT_IN float name(float x, float y) { return __builtin_##name##f(x, y); }    \
    BUILT_IN double name(double x, double y) { return __builtin_##name(x, y); }
UNARY(fabs)
UNARY(floor)
UNARY(rint)
UNARY(sqrt)
BINARY(fmin)
BINARY(fmax)
BINARY(copysign)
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
BUILT_IN float __uint_as_float(unsigned bits) { return wave64::bits_as<float>(bits); }
BUILT_IN unsigned __float_as_uint(float value) { return wave64::bits_as<unsigned>(value); }
BUILT_IN int __float_as_int(float value) { return wave64::bits_as<int>(value); }
BUILT_IN double __longlong_as_double(wave64::i64 bits) { return wave64::bits_as<double>(bits); }
BUILT_IN wave64::i64 __double_as_longlong(double value) {
    return wave64::bits_as<wave64::i64>(value);
}

#undef VECTORS
#undef INTEGER
#undef UNARY
#undef BINARY
