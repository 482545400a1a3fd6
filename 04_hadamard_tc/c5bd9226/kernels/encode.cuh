// The tuned kernels' quantiser. It starts from the rounded results, staged in shared memory, so it
// sees what a separate quantiser would, and each thread can take adjacent values. The host defines:
//   CHUNK    how many: a power of two that divides GROUP, for at most 16 bytes of codes
//   CLAMPED  whether a quotient can leave INT4's range
#pragma once
#include "layout.cuh"
#include "vectors.cuh"

constexpr u32 CHUNK_VECTORS = CHUNK / VECTOR;
constexpr u32 CODES_PER_WORD = CODE == FP8 ? 4 : 8;
/// Chunks per thread.
constexpr u32 STEPS = (TILE / CHUNK + HOLDERS - 1) / HOLDERS;
/// Adjacent lanes that always work on the same group: the largest power of two, up to a warp, that
/// divides its chunks.
constexpr u32 GROUP_LANES = 1 + ((GROUP / CHUNK - 1) & ~(GROUP / CHUNK) & 31);
/// Whether those are not all that do.
constexpr bool SHARES_PEAKS = GROUP_LANES * CHUNK != GROUP;

using Chunk = uint4[CHUNK_VECTORS];

/// The codes of a chunk, which one instruction stores.
struct alignas(4 * CHUNK / CODES_PER_WORD) Codes {
    u32 words[CHUNK / CODES_PER_WORD];
};

/// The `magnitude_bits` of the largest value.
DEVICE u32 peak_of(const Chunk& chunk) {
    u32 peaks = 0;
#pragma unroll
    for (const uint4& vector : chunk) {
        const u32 words[] = {vector.x, vector.y, vector.z, vector.w};
#pragma unroll
        for (const u32 word : words) peaks = larger_magnitudes<Value>(peaks, word);
    }
    float values[VECTOR];
    unpack_vector<Value>(uint4{peaks}, values);
    return max(magnitude_bits(values[0]), magnitude_bits(values[VECTOR / 4 - 1]));
}

/// Divides by `scale` with the very result of a division, the sign of zero included: the product
/// with the reciprocal is corrected once by its exact remainder.
DEVICE void divide(float (&values)[CHUNK], float scale) {
    // Only INT4's scales can be so small that the reciprocal or the remainder is out of range.
    if (CODE == INT4 && scale < 0x1p-80f) {
        scale *= 0x1p64f;
#pragma unroll
        for (float& value : values) value *= 0x1p64f;
    }
    const float reciprocal = __frcp_rn(scale);
#pragma unroll
    for (float& value : values) {
        const float estimate = __fmul_rn(value, reciprocal);
        value = fmaf(-fmaf(estimate, scale, -value), reciprocal, estimate);
    }
}

DEVICE u32 fp8_word(const float* quotients) {
#if __CUDA_ARCH__ >= 890
    return pack_e4m3(quotients[0], quotients[1], quotients[2], quotients[3]);
#else
    u32 word = 0;
#pragma unroll
    for (u32 i = 0; i < 4; i++) word |= e4m3_code(quotients[i]) << 8 * i;
    return word;
#endif
}

DEVICE u32 int4_word(const float* quotients) {
    // Adding 1.5 * 2^23 rounds to an integer and leaves it in the low bits. With 8 more it is never
    // negative, so the nibbles can be summed without borrows.
    constexpr float ROUNDER = 0x1.8p23f;
    u32 word = 0;
#pragma unroll
    for (int i = 7; i >= 0; i--) {
        const float quotient = CLAMPED ? fminf(fmaxf(quotients[i], -8.0f), 7.0f) : quotients[i];
        word = 16 * word + __float_as_uint(quotient + (ROUNDER + 8.0f));
    }
    return (word - 0x11111111u * __float_as_uint(ROUNDER)) ^ 0x88888888u;
}

DEVICE Codes encode_chunk(const Chunk& chunk, float scale) {
    float values[CHUNK];
#pragma unroll
    for (u32 v = 0; v < CHUNK_VECTORS; v++) unpack_vector<Value>(chunk[v], values + v * VECTOR);
    divide(values, scale);
    const u32 finite = scale == scale ? ~0u : 0;
    Codes codes;
#pragma unroll
    for (u32 w = 0; w < CHUNK / CODES_PER_WORD; w++) {
        const float* quotients = values + w * CODES_PER_WORD;
        codes.words[w] = CODE == FP8 ? fp8_word(quotients) : int4_word(quotients) & finite;
    }
    return codes;
}

/// Where this thread's chunk of a step starts in the tile, and whether that is inside it.
DEVICE u32 chunk_index(u32 step) { return (step * HOLDERS + threadIdx.x) * CHUNK; }
DEVICE bool has_chunk(u32 step) {
    return (step + 1) * HOLDERS * CHUNK <= TILE || chunk_index(step) < TILE;
}

/// The peaks of the groups lie in shared memory, behind the staged results.
DEVICE u32* group_peaks() { return (u32*)(shared + padded(TILE / VECTOR)); }
DEVICE u32* group_peak(u32 step) {
    return group_peaks() + (GROUP == TILE ? 0 : min(chunk_index(step), TILE - 1) / GROUP);
}

/// Puts the results, held in the layout From, into shared memory, and clears the peaks.
template <typename From>
DEVICE void stage_results(const uint4 (&results)[HELD / VECTOR]) {
    uint4* const first = shared + padded(From::base() / VECTOR);
#pragma unroll
    for (u32 r = 0; r < HELD; r += VECTOR) {
        if (From::holds(r)) first[padded(From::offset(r) / VECTOR)] = results[r / VECTOR];
    }
    for (u32 group = threadIdx.x; SHARES_PEAKS && group < TILE / GROUP; group += HOLDERS) {
        group_peaks()[group] = 0;
    }
    __syncthreads();
}

/// Writes the codes and scales of the staged results.
DEVICE void encode_staged(const Arguments& arguments, Tile tile) {
    Chunk chunks[STEPS];
    u32 peaks[STEPS];
#pragma unroll
    for (u32 step = 0; step < STEPS; step++) {
        const uint4* vectors = shared + padded(chunk_index(step) / VECTOR);
#pragma unroll
        for (u32 v = 0; v < CHUNK_VECTORS; v++) {
            chunks[step][v] = has_chunk(step) ? vectors[v] : uint4{};
        }
        peaks[step] = warp_lanes_max<GROUP_LANES>(peak_of(chunks[step]));
        if (SHARES_PEAKS && threadIdx.x % GROUP_LANES == 0) {
            atomicMax(group_peak(step), peaks[step]);
        }
    }
    if (SHARES_PEAKS) __syncthreads();

    float scale = 0;
#pragma unroll
    for (u32 step = 0; step < STEPS; step++) {
        if (step == 0 || GROUP != TILE) {
            scale = scale_of_group(SHARES_PEAKS ? *group_peak(step) : peaks[step], arguments.clip);
        }
        const Codes codes = encode_chunk(chunks[step], scale);
        const u32 index = chunk_index(step);
        if (index >= tile.len) break;
        store_streaming((Codes*)arguments.output + tile.start / CHUNK + index / CHUNK, codes);
        if (index % GROUP == 0) arguments.scales[tile.start / GROUP + index / GROUP] = scale;
    }
}
