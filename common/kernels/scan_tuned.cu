// An exclusive sum in one pass. Each tile publishes its sum and waits for those of earlier tiles.
//
// The usual look-back adds whatever it finds ready, so floats come out differently in every run.
// Here tiles form groups of THREADS. A tile always adds the same things in the same order: the
// tiles before it in its group, and the sum of all earlier groups, which the last tile of each
// passes on.
#include "scan.cuh"

/// A sum that other blocks wait for. Each half carries its own flag, so no fence is needed.
struct Mailbox {
    volatile u64 halves[sizeof(Total) / 4];

    __device__ void post(Total sum) {
        u32 words[sizeof(Total) / 4];
        memcpy(words, &sum, sizeof(Total));
#pragma unroll
        for (u32 i = 0; i < sizeof(Total) / 4; i++) halves[i] = 1ull << 32 | words[i];
    }

    __device__ Total await() const {
        u32 words[sizeof(Total) / 4];
#pragma unroll
        for (u32 i = 0; i < sizeof(Total) / 4; i++) {
            u64 half = halves[i];
            while (half == 0) half = halves[i];
            words[i] = half;
        }
        Total sum;
        memcpy(&sum, words, sizeof(Total));
        return sum;
    }
};

/// The sum of the tiles before `tile`, whose own sum is `own`. A tile's mailbox gets its own sum,
/// but that of the last in a group gets the sum of everything up to its end.
DEVICE Total look_back(Mailbox* mailboxes, u32 tile, Total own) {
    __shared__ Total scratch[THREADS / WARP_SIZE];
    const u32 position = tile % THREADS;
    const bool ends_group = position == THREADS - 1;
    if (threadIdx.x == 0 && !ends_group) mailboxes[tile].post(own);
    // Thread `position` reaches back to the end of the group before.
    const bool waits = threadIdx.x <= position && threadIdx.x < tile;
    const Total earlier = waits ? mailboxes[tile - 1 - threadIdx.x].await() : 0;
    const Total before = block_reduce<THREADS>(earlier, Sum(), scratch);
    if (threadIdx.x == 0 && ends_group) mailboxes[tile].post(Sum()(before, own));
    return before;
}

/// Each block scans one tile. `state` starts as zeros: a counter, and a mailbox for each tile.
extern "C" __global__ void __launch_bounds__(THREADS)
    scan(const Value* values, u64 count, u64* state, Total* out) {
    // Tiles go out in the order in which blocks start, so none waits for a block that cannot run.
    __shared__ u32 tile;
    if (threadIdx.x == 0) tile = atomicAdd((u32*)state, 1);
    __syncthreads();
    const u64 start = (u64)tile * TILE;
    Share share = load_share(values + start, count - start);
    const Scanned<Total> warps = warp_offsets(share);
    const Total before = look_back((Mailbox*)(state + 2), tile, warps.total);
    scan_stretch(share);
    store_share(share, Sum()(before, warps.before), out + start, count - start);
}
