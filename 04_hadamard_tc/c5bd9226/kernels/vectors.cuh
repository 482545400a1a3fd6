// A tile's way in from global memory and out again, 16 bytes at a time. The host defines:
//   LEAD_TILES  how far ahead of its own tile a block prefetches
#pragma once
#include "ptx.cuh"
#include "rotation.cuh"

/// Values per 16 bytes.
constexpr u32 VECTOR = 16 / sizeof(Value);

/// The part of a tile from a thread's first value on. The thread's other values lie at constant
/// offsets, which cost no address arithmetic.
struct Share {
    u64 start;
    /// Zero or less if the tile ends before `start`.
    int len;
};

DEVICE Share share_from(Tile tile, u32 index) {
    return Share{tile.start + index, (int)(tile.len - index)};
}

/// Flips the signs of the vector at `offset`, if TIME is when they are due.
template <SignTime TIME>
DEVICE uint4 with_signs(const Arguments& arguments, Share share, int offset, uint4 vector) {
    if (TIME != SIGNS) return vector;
    const u32 phase = share.start % SIGN_PERIOD;
    const uint4 signs = __ldg((const uint4*)(arguments.signs + (phase + offset) % SIGN_PERIOD));
    return uint4{vector.x ^ signs.x, vector.y ^ signs.y, vector.z ^ signs.z, vector.w ^ signs.w};
}

/// The input vector at `offset`; zeros past the end of the tile.
DEVICE uint4 load_vector(const Arguments& arguments, Share share, int offset) {
    const uint4* address = (const uint4*)(arguments.input + share.start + offset);
    return with_signs<BEFORE>(arguments, share, offset, offset < share.len ? *address : uint4{});
}

/// Writes the vector at `offset`, unless that is past the end of the tile.
DEVICE void store_vector(const Arguments& arguments, Share share, int offset, uint4 vector) {
    uint4* address = (uint4*)((Value*)arguments.output + share.start + offset);
    if (offset < share.len) store_streaming(address, vector);
}

/// Has L2 fetch the input of a later block. DRAM then stays busy while this block computes, even if
/// it is the only one that fits its multiprocessor.
DEVICE void prefetch_ahead(const Arguments& arguments, Tile tile) {
    const u64 start = tile.start + LEAD_TILES * TILE;
    if (threadIdx.x == 0 && start + TILE <= arguments.count) {
        prefetch_to_l2(arguments.input + start, TILE * sizeof(Value));
    }
}
