// Dequantisation at memory speed. The host defines, beyond format.cuh's list:
//   THREADS       threads per block
//   VECTORS       16-byte stores per thread
//   BURST_PIECES  pieces of input that are prefetched together
//   PIECE_BYTES   the size of such a piece
#include "format.cuh"
#include "ptx.cuh"

/// Weights per 16-byte store, and per block of threads.
constexpr u32 VECTOR = 16 / sizeof(Value);
constexpr u32 TILE = THREADS * VECTORS * VECTOR;

/// Prefetches one piece of the codes, with the bulk of its scales.
DEVICE void prefetch_piece(const u8* packed, Scales scales, u64 count, u64 piece) {
    constexpr u32 BLOCKS = 2 * PIECE_BYTES / BLOCKSIZE;
    if ((piece + 1) * PIECE_BYTES > count / 2) return;
    prefetch_to_l2(packed + piece * PIECE_BYTES, PIECE_BYTES);
    if (!NESTED) {
        prefetch_to_l2(scales.absmax + piece * BLOCKS, BLOCKS * sizeof(float));
    } else if (BLOCKS >= 16) {
        prefetch_to_l2(scales.codes + piece * BLOCKS, BLOCKS);
    }
}

/// DRAM loses time whenever it turns from writing to reading. So instead of every block reading
/// its own input, the first few blocks of a long stretch pull the whole stretch into L2 in one
/// burst, and DRAM only writes until the next one.
DEVICE void prefetch_in_bursts(const u8* packed, Scales scales, u64 count) {
    constexpr u32 BURST_TILES = BURST_PIECES * (2 * PIECE_BYTES / TILE);
    const u32 position = blockIdx.x % BURST_TILES;
    if (threadIdx.x == 0 && position < BURST_PIECES) {
        prefetch_piece(packed, scales, count, blockIdx.x / BURST_TILES * BURST_PIECES + position);
    }
}

/// The codes of the vector that starts at weight `index`.
DEVICE u32 load_codes(const u8* packed, u64 index) {
    if (VECTOR == 8) return __ldcs((const u32*)(packed + index / 2));
    return __ldcs((const u16*)(packed + index / 2));
}

/// Decodes one vector. Lane i holds the value of code i % 16, so a shuffle is a table look-up, and
/// it ignores the higher bits of `codes` for free.
DEVICE uint4 decode_vector(u32 codes, float scale, float lane_value) {
    float values[VECTOR];
#pragma unroll
    for (u32 i = 0; i < VECTOR; i++) values[i] = shuffle(lane_value, codes >> 4 * (i ^ 1)) * scale;
    return pack_vector<Value>(values);
}

/// Each block decodes one tile, a warp writing 512 contiguous bytes at a time. All buffers are
/// 16-byte aligned.
extern "C" __global__ void __launch_bounds__(THREADS)
    dequantize(const u8* __restrict__ packed, Scales scales, u64 count, Value* __restrict__ out) {
    const u64 tile = (u64)blockIdx.x * TILE;
    if (tile + TILE > count) {
        for (u64 index = tile + threadIdx.x; index < count; index += THREADS) {
            out[index] = from_float<Value>(weight_at(packed, scales, index));
        }
        return;
    }
    prefetch_in_bursts(packed, scales, count);

    const float lane_value = CODE_VALUES[threadIdx.x % 16];
    const u64 first = tile + threadIdx.x * VECTOR;
    constexpr u32 STRIDE = THREADS * VECTOR;
    u32 codes[VECTORS];
    float scale[VECTORS];
#pragma unroll
    for (u32 i = 0; i < VECTORS; i++) {
        codes[i] = load_codes(packed, first + i * STRIDE);
        scale[i] = scales[(first + i * STRIDE) / BLOCKSIZE];
    }
    // Streaming stores leave L2 first, so they do not push out the prefetched input.
#pragma unroll
    for (u32 i = 0; i < VECTORS; i++) {
        __stcs((uint4*)(out + first + i * STRIDE), decode_vector(codes[i], scale[i], lane_value));
    }
}
