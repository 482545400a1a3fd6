// What the kernels of the primitives share. The host defines:
//   Value    the stored type
//   THREADS  threads per block
//   PACK     adjacent values that a thread loads or stores at once
//   STEPS    packs per thread and tile
//   TUNED    whether PTX may be used
#pragma once
#include "collectives.cuh"
#if TUNED
#include "ptx.cuh"
#endif

/// Values per block of threads.
constexpr u32 TILE = THREADS * STEPS * PACK;

/// Adjacent values that move in one instruction.
template <typename T>
struct alignas(PACK * sizeof(T)) Pack {
    T at[PACK];
};

/// Whether a buffer can be taken as packs.
template <typename T>
DEVICE bool is_aligned(const T* buffer) {
    return (u64)buffer % sizeof(Pack<T>) == 0;
}

/// A stored value as one to compute with: f32 for the 16-bit floats, and otherwise itself.
template <typename T>
DEVICE T computable(T value) {
    return value;
}
DEVICE float computable(bf16 value) { return to_float(value); }

/// The way back, rounding to nearest even.
template <typename T>
DEVICE void assign(T& stored, T value) {
    stored = value;
}
DEVICE void assign(bf16& stored, float value) { stored = from_float<bf16>(value); }

#if TUNED
DEVICE float computable(f16 value) { return widen(value); }
DEVICE void assign(f16& stored, float value) { stored.bits = pack_pair<f16>(value, 0.0f); }
#else
DEVICE float computable(f16 value) { return to_float(value); }
DEVICE void assign(f16& stored, float value) { stored = from_float<f16>(value); }
#endif

/// a * b. Integers wrap.
template <typename T>
DEVICE T product(T a, T b) {
    return a * b;
}
DEVICE i32 product(i32 a, i32 b) { return (u32)a * b; }
DEVICE i64 product(i64 a, i64 b) { return (u64)a * b; }

/// a * b + c, with one rounding.
template <typename T>
DEVICE T multiply_add(T a, T b, T c) {
    return Sum()(product(a, b), c);
}
DEVICE float multiply_add(float a, float b, float c) { return fmaf(a, b, c); }
DEVICE double multiply_add(double a, double b, double c) { return fma(a, b, c); }
