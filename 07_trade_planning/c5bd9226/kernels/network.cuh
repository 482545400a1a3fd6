// The residual network, the lists of work, and the state of a query. The structs mirror those of
// src/gpu/arguments.rs.
//
// Defined by the host:
//   WIDE     capacities take 64 bits
//   GROUP    the threads that share one item of work
//   EDGES    the edges that each of them holds at a time
//   THREADS  in a block
#pragma once
#include "edges.cuh"

#if WIDE
typedef u64 Capacity;
#else
typedef u32 Capacity;
#endif

/// The heights of a node that the search has not met yet, and of one that will never reach the
/// sink. A node as high as there are nodes is parked until the next search.
constexpr u32 UNSEEN = ~1u, DEAD = ~0u;

/// One segment of a node's row.
struct alignas(8) Item {
    u32 node, segment;
};

/// What the segments of a hub have done with its excess. Zero between steps, but for `admissible`.
struct HubState {
    u64 claimed, sent;
    /// The complement of the lowest neighbour's height, so that zero means none.
    u32 depth, finished;
    /// The edges that are still admissible after this step, and those that were after the last.
    u32 open, admissible;
};

/// What one step leaves for the next.
struct Outcome {
    /// The excess on the nodes that a search expanded.
    u64 found;
    /// The items that it listed, and the most hops that a block took.
    u32 listed, hops;
};

enum Phase : u32 {
    START,
    START_RETURN,
    RESET,
    FLOOD,
    TURN_BACK,
    CLEAR,
    SEARCH,
    GATHER,
    PUSH,
    DONE
};

/// Where a query stands. Every thread keeps a copy, and all come to the same decisions.
struct State {
    /// The excess that is in the network, the part of it that this search has found, the part that
    /// cannot arrive, and in the end the part that has.
    u64 supply, found, stranded, value;
    /// The work of the last search, and of the pushes since.
    u64 search_cost, push_cost;
    Phase phase;
    u32 source, sink;
    /// Whether every edge is turned round, and whether the supply is all that the source can send.
    u32 is_reversed, floods;
    /// The items of this step, and a bound on the heights that the search has given.
    u32 count, level;
    u32 steps, searches;
};

struct Network {
    const u32 *offsets, *heads, *twins;
    /// An edge's capacity; and, unless `WIDE`, that plus its twin's.
    const Capacity *capacities, *totals;
    Capacity* residuals;
    u64* excesses;
    u32* heights;
    HubState* hubs;
    /// Two lists and two states, which steps and launches take in turn, and three outcomes.
    Item* lists;
    State* states;
    Outcome* outcomes;
    u32 nodes, edges, list_size;
};

/// A value that other blocks change. It must not come from this multiprocessor's cache.
template <typename T>
DEVICE T fresh(const T& value) {
    return *(const volatile T*)&value;
}

/// What the twin of `edge` has, where the edge itself has `values[edge]`.
DEVICE Capacity of_twin(const Network& network, const Capacity* values, u32 edge) {
    return WIDE ? fresh(values[network.twins[edge]]) : network.totals[edge] - fresh(values[edge]);
}

/// A node's edges, and those of one item.
struct Row {
    u32 start, degree, first, end;
};

DEVICE Row row_of(const Network& network, Item item) {
    const u32 start = network.offsets[item.node], end = network.offsets[item.node + 1];
    const u32 first = start + item.segment * SEGMENT;
    return Row{start, end - start, first, min(end, first + SEGMENT)};
}
