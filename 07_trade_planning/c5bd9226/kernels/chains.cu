// Bypassing chains, in plain CUDA C++. A chain is a path of nodes that have two neighbours each,
// such as the bends of a road. For one query the edges at its ends are made each other's twins,
// with the least capacities on the way, so that a search or a push crosses it in one step.
//
// Defined by the host:
//   Capacity  u32, or u64 for a network that has no `totals`
#include "edges.cuh"

/// One node in so many is kept, which bounds the walk of a thread.
constexpr u32 KEPT_SHARE = 128;

/// A network, the same with its bypasses, and a query.
struct Chains {
    const u32 *offsets, *heads, *twins;
    const Capacity* capacities;
    u32 *short_heads, *short_twins;
    Capacity *short_capacities, *short_totals, *residuals;
    u32 edges, source, sink, is_reversed;
};

/// Whether `node` is bypassed. The source's neighbours are not, so that it sends all its supply.
DEVICE bool is_inner(const Chains& chains, u32 node) {
    if (node & HUB || node == chains.source || node == chains.sink) return false;
    const u32 first = chains.offsets[node];
    return chains.offsets[node + 1] - first == 2 && __umulhi(node * 0x9e3779b1u, KEPT_SHARE) != 0 &&
           (chains.heads[first] & ~HUB) != chains.source &&
           (chains.heads[first + 1] & ~HUB) != chains.source;
}

/// Whether `edge` leads from a node that is kept into a chain.
DEVICE bool starts_chain(const Chains& chains, u32 edge) {
    return is_inner(chains, chains.heads[edge]) &&
           !is_inner(chains, chains.heads[chains.twins[edge]]);
}

/// Calls `visit` with each edge of a chain, from `edge` on.
template <typename Visit>
DEVICE void walk(const Chains& chains, u32 edge, Visit visit) {
    for (visit(edge); is_inner(chains, chains.heads[edge]); visit(edge)) {
        const u32 first = chains.offsets[chains.heads[edge]];
        edge = chains.twins[edge] == first ? first + 1 : first;
    }
}

/// Writes each edge of the network with bypasses.
extern "C" __global__ void bypass(const Chains chains) {
    const u32 edge = global_thread();
    if (edge >= chains.edges) return;
    u32 last = edge;
    Capacity forward = chains.capacities[edge], backward = chains.capacities[chains.twins[edge]];
    if (starts_chain(chains, edge)) {
        walk(chains, edge, [&](u32 next) {
            last = next;
            forward = min(forward, chains.capacities[next]);
            backward = min(backward, chains.capacities[chains.twins[next]]);
        });
        // A chain that comes back to its start carries nothing.
        if (chains.heads[last] == chains.heads[chains.twins[edge]]) forward = backward = 0;
    }
    chains.short_heads[edge] = chains.heads[last];
    chains.short_twins[edge] = chains.twins[last];
    chains.short_capacities[edge] = forward;
    if (sizeof(Capacity) == 4) chains.short_totals[edge] = forward + backward;
}

/// After the query, gives the flow of each bypass to the edges of its chain.
extern "C" __global__ void restore(const Chains chains) {
    const u32 edge = global_thread();
    if (edge >= chains.edges || !starts_chain(chains, edge)) return;
    const Capacity empty =
        chains.short_capacities[chains.is_reversed ? chains.short_twins[edge] : edge];
    // A flow the other way wraps round, and back.
    const Capacity flow = empty - chains.residuals[edge];
    walk(chains, edge, [&](u32 next) {
        chains.residuals[next] =
            chains.capacities[chains.is_reversed ? chains.twins[next] : next] - flow;
    });
}
