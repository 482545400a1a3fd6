// Listing the nodes for the next step. A block gathers them in shared memory, where it may take
// them up again itself without waiting for the others.
#pragma once
#include "network.cuh"

constexpr u32 STAGED = 2 * THREADS;

/// A block's shared memory.
struct BlockQueue {
    Item items[2][STAGED];
    u32 counts[3], start;
    u64 found;
};

/// Where new items go.
struct NextWorklist {
    Item* staged;
    u32* staged_count;
    Item* list;
    Outcome* outcome;
};

/// Lists every segment of `node`.
DEVICE void list_row(const Network& network, const NextWorklist& next, u32 node) {
    const u32 degree = network.offsets[node + 1] - network.offsets[node];
    const u32 segments = max((degree + SEGMENT - 1) / SEGMENT, 1u);
    Item* items = next.list + atomicAdd(&next.outcome->listed, segments);
    for (u32 segment = 0; segment < segments; segment++) items[segment] = Item{node, segment};
}

/// Lists the node at an edge's `head`.
DEVICE void list(const Network& network, const NextWorklist& next, u32 head) {
    if (head & HUB) return list_row(network, next, head & ~HUB);
    const u32 slot = atomicAdd(next.staged_count, 1u);
    if (slot < STAGED) {
        next.staged[slot] = Item{head, 0};
    } else {
        next.list[atomicAdd(&next.outcome->listed, 1u)] = Item{head, 0};
    }
}

/// Hands what the block has staged and found to the next step. The whole block must call, after a
/// barrier.
DEVICE void flush(BlockQueue& stage, const NextWorklist& next, u32 hops) {
    const u32 count = min(*next.staged_count, STAGED);
    if (threadIdx.x == 0) {
        if (stage.found) atomicAdd(&next.outcome->found, stage.found);
        if (hops > 1) atomicMax(&next.outcome->hops, hops);
        if (count) stage.start = atomicAdd(&next.outcome->listed, count);
    }
    __syncthreads();
    for (u32 slot = threadIdx.x; slot < count; slot += THREADS) {
        next.list[stage.start + slot] = next.staged[slot];
    }
}
