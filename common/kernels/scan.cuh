// The exclusive sum of one tile. The host defines, beyond numbers.cuh's list:
//   Total  the type of the results
#pragma once
#include "numbers.cuh"

/// A thread's share of a tile. Each warp has one stretch, of which it moves adjacent packs at a
/// time.
struct Share {
    Pack<Total> packs[STEPS];
};

/// Where this thread's pack of a step starts in the tile.
DEVICE u32 pack_start(u32 step) {
    return ((threadIdx.x / WARP_SIZE * STEPS + step) * WARP_SIZE + threadIdx.x % WARP_SIZE) * PACK;
}

/// Loads the tile at `tile`, with zeros in place of all but its first `len` values.
DEVICE Share load_share(const Value* tile, u64 len) {
    Share share;
    if (len >= TILE && is_aligned(tile)) {
#pragma unroll
        for (u32 step = 0; step < STEPS; step++) {
            const Pack<Value> pack = *(const Pack<Value>*)(tile + pack_start(step));
#pragma unroll
            for (u32 i = 0; i < PACK; i++) share.packs[step].at[i] = computable(pack.at[i]);
        }
        return share;
    }
#pragma unroll
    for (u32 i = 0; i < STEPS * PACK; i++) {
        const u32 index = pack_start(i / PACK) + i % PACK;
        share.packs[i / PACK].at[i % PACK] = index < len ? (Total)computable(tile[index]) : 0;
    }
    return share;
}

/// The sum of the warps before this one, and of the whole tile.
DEVICE Scanned<Total> warp_offsets(const Share& share) {
    __shared__ Total scratch[THREADS / WARP_SIZE];
    Total sum = 0;
#pragma unroll
    for (u32 i = 0; i < STEPS * PACK; i++) sum = Sum()(sum, share.packs[i / PACK].at[i % PACK]);
    return scan_of_warps<THREADS>(warp_sum(sum), (Total)0, Sum(), scratch);
}

/// Replaces each value by the sum of those before it in its warp's stretch.
DEVICE void scan_stretch(Share& share) {
    Total earlier_steps = 0;
#pragma unroll
    for (Pack<Total>& pack : share.packs) {
        Total sum = 0;
#pragma unroll
        for (Total& value : pack.at) {
            const Total next = Sum()(sum, value);
            value = sum;
            sum = next;
        }
        const Scanned<Total> lanes = warp_exclusive_scan(sum, (Total)0, Sum());
        const Total before = Sum()(earlier_steps, lanes.before);
#pragma unroll
        for (Total& value : pack.at) value = Sum()(before, value);
        earlier_steps = Sum()(earlier_steps, lanes.total);
    }
}

/// Stores the first `len` results of the tile, each plus `offset`.
DEVICE void store_share(Share share, Total offset, Total* tile, u64 len) {
    const bool is_whole = len >= TILE && is_aligned(tile);
#pragma unroll
    for (u32 step = 0; step < STEPS; step++) {
        Pack<Total>& pack = share.packs[step];
#pragma unroll
        for (Total& value : pack.at) value = Sum()(offset, value);
        if (is_whole) {
            *(Pack<Total>*)(tile + pack_start(step)) = pack;
            continue;
        }
#pragma unroll
        for (u32 i = 0; i < PACK; i++) {
            if (pack_start(step) + i < len) tile[pack_start(step) + i] = pack.at[i];
        }
    }
}
