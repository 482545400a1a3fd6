// Counter-based random numbers and their distributions: src/cpu/random.rs, operation for operation.
#pragma once
#include "model.cuh"
#include "operations.cuh"

/// Philox4x32-7.
DEVICE uint4 random_words(const Philox& random, uint4 counter) {
#pragma unroll
    for (u32 round = 0; round < 7; round++) {
        const u64 first = 0xd2511f53ull * counter.x, second = 0xcd9e8d57ull * counter.z;
        counter = make_uint4((u32)(second >> 32) ^ counter.y ^ random.keys[round][0], (u32)second,
                             (u32)(first >> 32) ^ counter.w ^ random.keys[round][1], (u32)first);
    }
    return counter;
}

/// The middle of step `value` out of 2^`bits` from 0 to 1.
DEVICE float uniform(u32 value, u32 bits) {
    const float step = __uint_as_float((127 - bits) << 23);
    return fmaf(value, step, 0.5f * step);
}

/// A polynomial in `x`, from its highest coefficient.
DEVICE float polynomial(float, float sum) { return sum; }

template <typename... Rest>
DEVICE float polynomial(float x, float sum, float next, Rest... rest) {
    return polynomial(x, fmaf(sum, x, next), rest...);
}

/// An optical depth: -ln u.
DEVICE float exponential(u32 word) {
    const u32 root_half = 0x3f3504f3;
    const u32 bits = __float_as_uint(uniform(word, 32)) - root_half;
    const float fraction = __uint_as_float((bits & 0x7fffff) + root_half) - 1.0f;
    const float series = polynomial(fraction, -0.11931054f, 0.18680751f, -0.2049176f, 0.2490829f,
                                    -0.33314675f, 0.50001144f, -1.000001f);
    return fmaf((i32)bits >> 23, -0.693147181f, fraction * series);
}

/// The cosine and sine of an angle that 16 bits pick from the circle.
DEVICE Vec2 azimuth(u32 value) {
    const float half = (uniform(value, 16) - 0.5f) * 3.14159265f, square = half * half;
    const float sine =
        half * polynomial(square, 1.0f / 362880, -1.0f / 5040, 1.0f / 120, -1.0f / 6, 1.0f);
    const float cosine = polynomial(square, 1.0f / 40320, -1.0f / 720, 1.0f / 24, -0.5f, 1.0f);
    return Vec2{fmaf(-2.0f * sine, sine, 1.0f), 2.0f * sine * cosine};
}

/// A draw from the alias table of 2^`bits` entries that is number `row` of `tables`.
DEVICE u32 pick(const u32* tables, u32 row, u32 bits, u32 word) {
    const u32 bin = word >> (32 - bits), mask = (1u << bits) - 1;
    const u32 entry = read_once(&tables[row << bits | bin]);
    return (word << bits | mask) < entry ? bin : entry & mask;
}
