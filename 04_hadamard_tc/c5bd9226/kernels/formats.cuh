// The scales and codes of each format. src/scheme.rs is the CPU version.
#pragma once
#include "rotation.cuh"

constexpr bool IS_FP4 = CODE == MXFP4 || CODE == NVFP4;
constexpr u32 CODES_PER_BYTE = CODE == INT4 || IS_FP4 ? 2 : 1;
/// The largest code of an integer format.
constexpr float INTEGER_MAX = CODE == INT8 ? 127.0f : 7.0f;
/// Adding 1.5 * 2^23 rounds to an integer, ties to even, and leaves that in the low bits.
constexpr float ROUNDER = 12582912.0f;

struct Scale {
    /// What values are divided by or, for FP4, multiplied by. NaN if one of them is not finite.
    float factor;
    /// The bits that are written.
    u32 stored;
};

/// The power of two that brings the peak to at least 4 and under 8.
DEVICE Scale mxfp4_scale(u32 peak) {
    const u32 exponent = max(peak >> 23, 2u) - 2;
    return Scale{__uint_as_float((254 - exponent) << 23), exponent};
}

/// The normal E4M3 number that, with the tensor's scale, brings the peak nearest to 6.
DEVICE Scale nvfp4_scale(float peak, float global) {
    const u32 bits = __float_as_uint(fminf(fmaxf(peak / 6.0f / global, 1.0f / 64.0f), 448.0f));
    const u32 rounded = (bits + 0x7ffff + (bits >> 20 & 1)) >> 20;
    return Scale{1.0f / global / __uint_as_float(rounded << 20), rounded - ((127 - 7) << 3)};
}

DEVICE float global_scale_of(const Arguments& arguments) {
    const bool is_on_card = CODE == NVFP4 && arguments.global_scale_at;
    return is_on_card ? *arguments.global_scale_at : arguments.global_scale;
}

/// The scale of a group whose largest magnitude has the bits `peak`.
DEVICE Scale scale_of_group(u32 peak, float clip, float global) {
    const u32 nan = 0x7fc00000u;
    if (peak >= 0x7f800000u) {
        return Scale{__uint_as_float(nan), CODE == MXFP4 ? 0xffu : CODE == NVFP4 ? 0x7fu : nan};
    }
    const float largest = __uint_as_float(peak);
    if (IS_FP4) return CODE == MXFP4 ? mxfp4_scale(peak) : nvfp4_scale(largest, global);
    float scale = CODE == FP8 ? fmaxf(largest / 448.0f, 1.0f / (448.0f * 512.0f))
                              : largest * clip / INTEGER_MAX;
    if (scale == 0.0f) scale = 1.0f;
    return Scale{scale, __float_as_uint(scale)};
}

DEVICE void store_scale(const Arguments& arguments, u64 group, Scale scale) {
    if (IS_FP4) {
        ((u8*)arguments.scales)[group] = scale.stored;
    } else {
        ((u32*)arguments.scales)[group] = scale.stored;
    }
}

/// The bits of ROUNDER, plus the E2M1 code nearest to the magnitude of `value`. The codes of 0,
/// 0.5, 1, 1.5, 2, 3, 4 and 6 lie on three lines, so the code is the least of those, each rounded
/// once.
DEVICE u32 e2m1_over_rounder(float value) {
    const float magnitude = fabsf(value);
    const u32 to_2 = __float_as_uint(fmaf(magnitude, 2.0f, ROUNDER));
    const u32 to_4 = __float_as_uint(magnitude + (ROUNDER + 2.0f));
    const u32 to_6 = __float_as_uint(fmaf(magnitude, 0.5f, ROUNDER + 4.0f));
    return min(min(to_2, to_4), min(to_6, __float_as_uint(ROUNDER + 7.0f)));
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
