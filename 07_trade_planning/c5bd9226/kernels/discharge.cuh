// Push and relabel, with no locks.
//
// Whoever raises a node's excess from zero lists it, and its owner lists it again if any is left.
// So a node has one owner at a time, who alone takes from its excess and from its edges: others
// only add. Heights may be stale. That can cost time but cannot change the answer, because only a
// global relabelling ends a query.
#pragma once
#include "group.cuh"
#include "lists.cuh"

/// The edges that one thread holds.
struct EdgeSlice {
    u32 heads[EDGES], twins[EDGES], heights[EDGES];
    /// What each has left, and what it is to carry.
    Capacity residuals[EDGES], amounts[EDGES];
};

DEVICE EdgeSlice load_edges(const Network& network, u32 first, u32 end) {
    EdgeSlice edges;
#pragma unroll
    for (u32 slot = 0; slot < EDGES; slot++) {
        const u32 edge = edge_at(first, slot);
        edges.heads[slot] = edge < end ? network.heads[edge] : 0;
        edges.twins[slot] = edge < end ? network.twins[edge] : 0;
        edges.residuals[slot] = edge < end ? fresh(network.residuals[edge]) : 0;
        edges.amounts[slot] = 0;
    }
#pragma unroll
    for (u32 slot = 0; slot < EDGES; slot++) {
        const u32 head = edges.heads[slot] & ~HUB;
        edges.heights[slot] = edges.residuals[slot] ? fresh(network.heights[head]) : DEAD;
    }
    return edges;
}

/// The height of the lowest neighbour that can still take flow.
DEVICE u32 lowest(const EdgeSlice& edges) {
    u32 height = DEAD;
#pragma unroll
    for (u32 slot = 0; slot < EDGES; slot++) {
        if (edges.residuals[slot]) height = min(height, edges.heights[slot]);
    }
    return group_reduce(height, Min());
}

/// Takes up to `wanted` of a hub's `excess` that no other segment has taken.
DEVICE u64 claim(HubState& hub, u64 wanted, u64 excess) {
    u64 before = fresh(hub.claimed);
    if (before >= excess) return 0;
    if (WIDE) {
        // A plain sum of such amounts could wrap.
        u64 expected;
        do {
            expected = before;
            before = atomicCAS(&hub.claimed, expected, min(expected + wanted, excess));
        } while (before != expected && before < excess);
    } else {
        before = atomicAdd(&hub.claimed, wanted);
    }
    return before < excess ? min(wanted, excess - before) : 0;
}

/// How many of the group's edges are admissible from `height`.
DEVICE u32 admissible_edges(const EdgeSlice& edges, u32 height) {
    u32 admissible = 0;
#pragma unroll
    for (u32 slot = 0; slot < EDGES; slot++) {
        admissible += edges.residuals[slot] && edges.heights[slot] < height;
    }
    return group_reduce(admissible, Sum());
}

/// No segment of a hub sees all its admissible edges, so it takes the last step's count, or the
/// degree.
DEVICE u32 admissible_of_hub(const HubState& hub, u32 degree) {
    const u32 admissible = fresh(hub.admissible);
    return admissible ? admissible : degree;
}

/// A little more than an equal part of `excess` for each of so many `admissible` edges. Excess that
/// is spread out explores side by side what one lump would have to visit in turn.
DEVICE u64 even_share(u64 excess, u32 admissible) {
    return admissible > 1 ? (u64)(__fdividef(excess, admissible) * 1.001f) + 1 : excess;
}

/// Distributes up to `excess` over the edges that are admissible from `height`, as if there were
/// so many `admissible` ones, and returns how much. A hub's segments draw on its state.
DEVICE u64 distribute(EdgeSlice& edges, u32 height, u64 excess, u32 admissible, HubState* hub) {
    const u64 ceiling = even_share(excess, admissible);
    u64 room = 0;
#pragma unroll
    for (u32 slot = 0; slot < EDGES; slot++) {
        if (edges.heights[slot] < height)
            room = min(room + min((u64)edges.residuals[slot], ceiling), excess);
    }
    const u64 through_me = running_sum(room, excess);
    const u64 before_me = from_member(through_me, member() - 1);
    u64 total = from_member(through_me, GROUP - 1);
    if (hub && total) total = from_member(member() == 0 ? claim(*hub, total, excess) : 0, 0);
    u64 own = min(through_me, total) - (member() == 0 ? 0 : min(before_me, total));
#pragma unroll
    for (u32 slot = 0; slot < EDGES; slot++) {
        if (edges.heights[slot] >= height) continue;
        const Capacity amount = min(min((u64)edges.residuals[slot], ceiling), own);
        edges.residuals[slot] -= amount;
        edges.amounts[slot] += amount;
        own -= amount;
    }
    return total;
}

/// Pushes the flow that was distributed, and lists the neighbours that become active.
DEVICE void push(const Network& network, const NextWorklist& next, const EdgeSlice& edges,
                 u32 first) {
    u64 earlier[EDGES];
#pragma unroll
    for (u32 slot = 0; slot < EDGES; slot++) {
        const Capacity amount = edges.amounts[slot];
        earlier[slot] = 1;
        if (amount == 0) continue;
        atomicAdd(network.residuals + edge_at(first, slot), -amount);
        atomicAdd(network.residuals + edges.twins[slot], amount);
        earlier[slot] = atomicAdd(network.excesses + (edges.heads[slot] & ~HUB), (u64)amount);
    }
    // The next owner, who may start at once, must see what has been taken from the edges.
    __threadfence();
#pragma unroll
    for (u32 slot = 0; slot < EDGES; slot++) {
        if (earlier[slot] == 0) list(network, next, edges.heads[slot]);
    }
}

/// Adds one segment's work to the hub's state. For the last to finish, it gives the work of all.
DEVICE bool settle(HubState& hub, u32 segments, u64& sent, u32& floor) {
    if (sent) atomicAdd(&hub.sent, sent);
    atomicMax(&hub.depth, ~floor);
    __threadfence();
    if (atomicAdd(&hub.finished, 1u) + 1 < segments) return false;
    __threadfence();
    sent = fresh(hub.sent);
    floor = ~fresh(hub.depth);
    hub = HubState{0, 0, 0, 0, 0, fresh(hub.open)};
    __threadfence();
    return true;
}

/// Pushes the excess of an item's node along admissible edges, and relabels the node if some is
/// left. If all its edges fit in the group's registers, it relabels and pushes until none is left.
/// It shares the excess evenly over those edges if it `spreads`, and else fills one after another.
DEVICE void discharge(const Network& network, const NextWorklist& next, Item item, bool spreads) {
    const Row row = row_of(network, item);
    // Threads could see different excesses, as more may be arriving.
    const u64 excess = from_member(fresh(network.excesses[item.node]), 0);
    const u32 old_height = from_member(fresh(network.heights[item.node]), 0);
    HubState* hub = row.degree > SEGMENT ? network.hubs + row.start / SEGMENT : nullptr;
    const bool holds_all = row.degree <= GROUP * EDGES;

    u32 height = old_height, floor = DEAD;
    u64 sent = 0;
    for (u32 first = row.first; first < row.end && sent < excess; first += GROUP * EDGES) {
        EdgeSlice edges = load_edges(network, first, row.end);
        u32 low = lowest(edges);
        while (sent < excess && low < network.nodes - 1) {
            if (low >= height && !holds_all) break;
            height = max(height, low + 1);
            const u32 admissible = hub       ? admissible_of_hub(*hub, row.degree)
                                   : spreads ? admissible_edges(edges, height)
                                             : 1;
            sent += distribute(edges, height, hub ? excess : excess - sent, admissible, hub);
            low = lowest(edges);
            if (!hub) continue;
            const u32 open = admissible_edges(edges, height);
            if (open && member() == 0) atomicAdd(&hub->open, open);
            break;
        }
        floor = min(floor, low);
        push(network, next, edges, first);
    }
    group_sync();
    if (member() > 0) return;

    // A segment that sent everything has not seen all of its edges.
    if (sent == excess) floor = 0;
    if (hub && !settle(*hub, (row.degree + SEGMENT - 1) / SEGMENT, sent, floor)) return;
    if (floor >= height) height = min(floor, network.nodes - 1) + 1;
    if (height != old_height) network.heights[item.node] = height;
    const bool has_more = atomicAdd(network.excesses + item.node, -sent) > sent;
    if (has_more && height < network.nodes) list(network, next, as_head(item.node, row.degree));
}
