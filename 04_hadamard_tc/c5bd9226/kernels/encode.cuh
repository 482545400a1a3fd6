// The tuned kernels' quantiser. It starts from the rounded results, so it sees what a separate
// quantiser would. The host defines:
//   STAGED   whether they pass through shared memory, so that a thread can take many adjacent ones
//   CHUNK    how many: a power of two that divides GROUP, for at most 16 bytes of codes
//   CLAMPED  whether a quotient can leave an integer format's range
#pragma once
#include "formats.cuh"
#include "layout.cuh"
#include "vectors.cuh"

constexpr u32 CHUNK_VECTORS = CHUNK / VECTOR;
constexpr u32 CODES_PER_WORD = 4 * CODES_PER_BYTE;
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
template <u32 VECTORS>
DEVICE u32 peak_of(const uint4 (&chunk)[VECTORS]) {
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
    // Only an integer format's scales can be so small that the reciprocal or the remainder is out
    // of range.
    if (CODE != FP8 && scale < 0x1p-80f) {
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

DEVICE u32 integer_word(const float* quotients) {
    // With half of the range added a code is never negative, so they can be summed without borrows.
    constexpr u32 RANGE = CODE == INT8 ? 256 : 16, ONES = ~0u / (RANGE - 1);
    u32 word = 0;
#pragma unroll
    for (int i = CODES_PER_WORD - 1; i >= 0; i--) {
        const float quotient =
            CLAMPED ? fminf(fmaxf(quotients[i], -INTEGER_MAX - 1), INTEGER_MAX) : quotients[i];
        word = RANGE * word + __float_as_uint(quotient + (ROUNDER + RANGE / 2));
    }
    return (word - ONES * __float_as_uint(ROUNDER)) ^ ONES * (RANGE / 2);
}

DEVICE u32 fp4_word(const float* values, float factor) {
    u32 word = 0, signs = 0;
#pragma unroll
    for (int i = 7; i >= 0; i--) {
        word = 16 * word + e2m1_over_rounder(__fmul_rn(values[i], factor));
        signs = __funnelshift_l(__float_as_uint(values[i]), signs, 4);
    }
    return (word - 0x11111111u * __float_as_uint(ROUNDER)) | (signs & 0x88888888u);
}

DEVICE Codes encode_chunk(const Chunk& chunk, float factor) {
    float values[CHUNK];
#pragma unroll
    for (u32 v = 0; v < CHUNK_VECTORS; v++) unpack_vector<Value>(chunk[v], values + v * VECTOR);
    if (!IS_FP4) divide(values, factor);
    const u32 finite = factor == factor ? ~0u : 0;
    Codes codes;
#pragma unroll
    for (u32 w = 0; w < CHUNK / CODES_PER_WORD; w++) {
        const float* some = values + w * CODES_PER_WORD;
        codes.words[w] = CODE == FP8
                             ? fp8_word(some)
                             : (IS_FP4 ? fp4_word(some, factor) : integer_word(some)) & finite;
    }
    return codes;
}

#if STAGED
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

    Scale scale = {};
    const float global = global_scale_of(arguments);
#pragma unroll
    for (u32 step = 0; step < STEPS; step++) {
        if (step == 0 || GROUP != TILE) {
            scale = scale_of_group(SHARES_PEAKS ? *group_peak(step) : peaks[step], arguments.clip,
                                   global);
        }
        const Codes codes = encode_chunk(chunks[step], scale.factor);
        const u32 index = chunk_index(step);
        if (index >= tile.len) break;
        store_streaming((Codes*)arguments.output + tile.start / CHUNK + index / CHUNK, codes);
        if (index % GROUP == 0) store_scale(arguments, tile.start / GROUP + index / GROUP, scale);
    }
}
#else
/// Writes the codes and the scale of a tile that is one group, from the registers of the layout
/// From. Its stores are short, but it takes one barrier instead of three.
template <typename From>
DEVICE void encode_held(const Arguments& arguments, Tile tile,
                        const uint4 (&results)[HELD / VECTOR]) {
    static_assert(GROUP == TILE && CHUNK == VECTOR);
    constexpr u32 WARPS = HOLDERS / WARP_SIZE;
    __shared__ u32 warp_peaks[WARPS];
    // Registers past the end of the tile hold zeros.
    const u32 warp_peak = warp_lanes_max<WARP_SIZE>(peak_of(results));
    if (threadIdx.x % WARP_SIZE == 0) warp_peaks[threadIdx.x / WARP_SIZE] = warp_peak;
    __syncthreads();
    const u32 peak = warp_lanes_max<WARP_SIZE>(warp_peaks[min(threadIdx.x % WARP_SIZE, WARPS - 1)]);
    const Scale scale = scale_of_group(peak, arguments.clip, global_scale_of(arguments));
    if (threadIdx.x == 0) store_scale(arguments, blockIdx.x, scale);
    Codes* const first = (Codes*)arguments.output + (tile.start + From::base()) / CHUNK;
#pragma unroll
    for (u32 r = 0; r < HELD; r += VECTOR) {
        const Codes codes = encode_chunk({results[r / VECTOR]}, scale.factor);
        if (From::holds(r)) store_streaming(first + From::offset(r) / CHUNK, codes);
    }
}
#endif
