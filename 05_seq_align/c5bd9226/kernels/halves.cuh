// Arithmetic on two signed 16-bit numbers in one register. Hopper does each in one instruction
// (DPX); older cards take several. Sums wrap.
#pragma once
#include "prelude.cuh"

#define HAS_DPX (__CUDA_ARCH__ >= 900 && __CUDACC_VER_MAJOR__ >= 12)

DEVICE u32 halves(i32 low, i32 high) { return (u32)high << 16 | (low & 0xffff); }
DEVICE u32 both(i32 value) { return halves(value, value); }

/// max(a + b, c)
DEVICE u32 add_max(u32 a, u32 b, u32 c) {
#if HAS_DPX
    return __viaddmax_s16x2(a, b, c);
#else
    return __vmaxs2(__vadd2(a, b), c);
#endif
}

/// max(a, b, c, 0)
DEVICE u32 max_from_zero(u32 a, u32 b, u32 c) {
#if HAS_DPX
    return __vimax3_s16x2_relu(a, b, c);
#else
    return __vmaxs2(__vmaxs2(a, b), __vmaxs2(c, 0));
#endif
}

/// Four of the bytes of `low` and `high`, each chosen by four bits of `selector`. The top one of
/// those asks for the byte's sign in all its bits, which `__byte_perm` cannot do.
DEVICE u32 pick_bytes(u32 low, u32 high, u32 selector) {
    u32 picked;
    asm("prmt.b32 %0, %1, %2, %3;" : "=r"(picked) : "r"(low), "r"(high), "r"(selector));
    return picked;
}
