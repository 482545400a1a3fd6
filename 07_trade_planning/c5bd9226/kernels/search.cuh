// Global relabelling: a breadth-first search from the sink, against the direction of the residuals.
// Blocks that hop ahead may give a node a little more than its distance, but it reaches the same
// nodes.
#pragma once
#include "group.cuh"
#include "lists.cuh"

/// Gives the next height to the unseen nodes that can push to an item's node, and lists them.
/// Returns the node's excess in one of the threads that call for it, and 0 in the others.
DEVICE u64 expand(const Network& network, const NextWorklist& next, Item item, bool is_crowded) {
    const Row row = row_of(network, item);
    const u32 height = fresh(network.heights[item.node]) + 1;
    const u64 excess = item.segment == 0 && member() == 0 ? fresh(network.excesses[item.node]) : 0;
    for (u32 first = row.first; first < row.end; first += GROUP * EDGES) {
        u32 heads[EDGES], heights[EDGES];
#pragma unroll
        for (u32 slot = 0; slot < EDGES; slot++) {
            const u32 edge = edge_at(first, slot);
            heads[slot] = edge < row.end ? network.heads[edge] : 0;
            heights[slot] =
                edge < row.end && of_twin(network, network.residuals, edge) ? UNSEEN : 0;
        }
        // Looking first spares most atomics, but a small frontier only waits for it.
#pragma unroll
        for (u32 slot = 0; slot < EDGES; slot++) {
            if (is_crowded && heights[slot])
                heights[slot] = fresh(network.heights[heads[slot] & ~HUB]);
        }
#pragma unroll
        for (u32 slot = 0; slot < EDGES; slot++) {
            if (heights[slot] != UNSEEN) continue;
            heights[slot] = atomicCAS(network.heights + (heads[slot] & ~HUB), UNSEEN, height);
        }
#pragma unroll
        for (u32 slot = 0; slot < EDGES; slot++) {
            if (heights[slot] == UNSEEN) list(network, next, heads[slot]);
        }
    }
    return excess;
}
