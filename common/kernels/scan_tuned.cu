// An exclusive sum in one pass. Each tile publishes its sum and waits for those of earlier tiles.
//
// The usual look-back adds whatever it finds ready, so floats come out differently in every run.
// Here tiles form groups of THREADS. A tile always adds the same things in the same order: the
// tiles before it in its group, and the sum of all earlier groups, which the last tile of each
// passes on.
#include "scan.cuh"

/// How far ahead of its own tile a block prefetches.
constexpr u32 LEAD_BYTES = 4 << 20;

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

/// A tile's mailbox gets its own sum, but that of the last in a group gets all up to its end.
DEVICE bool ends_group(u32 tile) { return tile % THREADS == THREADS - 1; }

/// The sum of the tiles before `tile`.
DEVICE Total look_back(const Mailbox* mailboxes, u32 tile) {
    __shared__ Total scratch[THREADS / WARP_SIZE];
    // The last thread that waits reaches the end of the group before.
    const bool waits = threadIdx.x <= tile % THREADS && threadIdx.x < tile;
    const Total earlier = waits ? mailboxes[tile - 1 - threadIdx.x].await() : 0;
    return block_reduce<THREADS>(earlier, Sum(), scratch);
}

/// Each block scans one tile. `state` starts as zeros: a counter, and a mailbox for each tile.
extern "C" __global__ void __launch_bounds__(THREADS)
    scan(const Value* values, u64 count, u64* state, Total* out) {
    // Tiles go out in the order in which blocks start, so none waits for a block that cannot run.
    __shared__ u32 tile;
    if (threadIdx.x == 0) tile = atomicAdd((u32*)state, 1);
    __syncthreads();
    const u64 start = (u64)tile * TILE, ahead = start + LEAD_BYTES / sizeof(Value);
    // This keeps DRAM busy while blocks wait for each other.
    if (threadIdx.x == 0 && ahead + TILE <= count && (u64)values % 16 == 0) {
        prefetch_to_l2(values + ahead, TILE * sizeof(Value));
    }
    Share share = load_share(values + start, count - start);
    const Scanned<Total> warps = warp_offsets(share);

    Mailbox* const mailboxes = (Mailbox*)(state + 2);
    if (threadIdx.x == 0 && !ends_group(tile)) mailboxes[tile].post(warps.total);
    // This needs nothing from other tiles, so it fills the wait.
    scan_stretch(share);
    const Total before = look_back(mailboxes, tile);
    if (threadIdx.x == 0 && ends_group(tile)) mailboxes[tile].post(Sum()(before, warps.total));
    store_share(share, Sum()(before, warps.before), out + start, count - start);
}
