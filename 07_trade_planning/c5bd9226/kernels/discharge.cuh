// Push and relabel, with no locks.
//
// Whoever raises a node's excess from zero lists it, and its owner lists it again if any is left.
// So a node has one owner at a time, who alone takes from its excess and from its edges: others
// only add. Heights may be stale. That can cost time but never the answer, which a search has the
// last word on.
#pragma once
#include "group.cuh"
#include "lists.cuh"

/// The edges that one thread holds.
struct Hand {
    u32 heads[EDGES], twins[EDGES], heights[EDGES];
    /// What each has left, and what it is to carry.
    Capacity residuals[EDGES], amounts[EDGES];
};

DEVICE Hand pick_up(const Network& network, u32 first, u32 end) {
    Hand hand;
#pragma unroll
    for (u32 slot = 0; slot < EDGES; slot++) {
        const u32 edge = edge_at(first, slot);
        hand.heads[slot] = edge < end ? network.heads[edge] : 0;
        hand.twins[slot] = edge < end ? network.twins[edge] : 0;
        hand.residuals[slot] = edge < end ? fresh(network.residuals[edge]) : 0;
        hand.amounts[slot] = 0;
    }
#pragma unroll
    for (u32 slot = 0; slot < EDGES; slot++) {
        const u32 head = hand.heads[slot] & ~HUB;
        hand.heights[slot] = hand.residuals[slot] ? fresh(network.heights[head]) : DEAD;
    }
    return hand;
}

/// The height of the lowest neighbour that can still take flow.
DEVICE u32 lowest(const Hand& hand) {
    u32 height = DEAD;
#pragma unroll
    for (u32 slot = 0; slot < EDGES; slot++) {
        if (hand.residuals[slot]) height = min(height, hand.heights[slot]);
    }
    return group_reduce(height, Min());
}

/// Takes up to `wanted` of a hub's `excess` that no other segment has taken.
DEVICE u64 claim(Ledger& ledger, u64 wanted, u64 excess) {
    u64 before = fresh(ledger.claimed);
    if (before >= excess) return 0;
    if (WIDE) {
        // A plain sum of such amounts could wrap.
        u64 expected;
        do {
            expected = before;
            before = atomicCAS(&ledger.claimed, expected, min(expected + wanted, excess));
        } while (before != expected && before < excess);
    } else {
        before = atomicAdd(&ledger.claimed, wanted);
    }
    return before < excess ? min(wanted, excess - before) : 0;
}

/// How many of the group's edges can take flow to below `height`.
DEVICE u32 ways_down(const Hand& hand, u32 height) {
    u32 ways = 0;
#pragma unroll
    for (u32 slot = 0; slot < EDGES; slot++) {
        ways += hand.residuals[slot] && hand.heights[slot] < height;
    }
    return group_reduce(ways, Sum());
}

/// No segment of a hub sees all its ways down, so they go by the last turn's, or else by the most.
DEVICE u32 ways_of_hub(const Ledger& ledger, u32 degree) {
    const u32 ways = fresh(ledger.ways);
    return ways ? ways : degree;
}

/// A little more than an equal part of `excess` for each of so many `ways`. Excess that is spread
/// out explores side by side what one lump would have to visit in turn.
DEVICE u64 even_share(u64 excess, u32 ways) {
    return ways > 1 ? (u64)(__fdividef(excess, ways) * 1.001f) + 1 : excess;
}

/// Shares out up to `excess` over the edges that lead below `height`, as if there were so many
/// `ways`, and returns how much. A hub's segments draw on its `ledger`.
DEVICE u64 share_out(Hand& hand, u32 height, u64 excess, u32 ways, Ledger* ledger) {
    const u64 ceiling = even_share(excess, ways);
    u64 room = 0;
#pragma unroll
    for (u32 slot = 0; slot < EDGES; slot++) {
        if (hand.heights[slot] < height)
            room = min(room + min((u64)hand.residuals[slot], ceiling), excess);
    }
    const u64 through_me = running_sum(room, excess);
    const u64 before_me = from_member(through_me, member() - 1);
    u64 total = from_member(through_me, GROUP - 1);
    if (ledger && total) total = from_member(member() == 0 ? claim(*ledger, total, excess) : 0, 0);
    u64 own = min(through_me, total) - (member() == 0 ? 0 : min(before_me, total));
#pragma unroll
    for (u32 slot = 0; slot < EDGES; slot++) {
        if (hand.heights[slot] >= height) continue;
        const Capacity amount = min(min((u64)hand.residuals[slot], ceiling), own);
        hand.residuals[slot] -= amount;
        hand.amounts[slot] += amount;
        own -= amount;
    }
    return total;
}

/// Moves the flow that was shared out, and lists the neighbours that it wakes.
DEVICE void deliver(const Network& network, const Outbox& outbox, const Hand& hand, u32 first) {
    u64 earlier[EDGES];
#pragma unroll
    for (u32 slot = 0; slot < EDGES; slot++) {
        const Capacity amount = hand.amounts[slot];
        earlier[slot] = 1;
        if (amount == 0) continue;
        atomicAdd(network.residuals + edge_at(first, slot), -amount);
        atomicAdd(network.residuals + hand.twins[slot], amount);
        earlier[slot] = atomicAdd(network.excesses + (hand.heads[slot] & ~HUB), (u64)amount);
    }
    // The next owner, who may start at once, must see what has been taken from the edges.
    __threadfence();
#pragma unroll
    for (u32 slot = 0; slot < EDGES; slot++) {
        if (earlier[slot] == 0) list(network, outbox, hand.heads[slot]);
    }
}

/// Enters one segment's work in the ledger. For the last to finish, it gives the work of all.
DEVICE bool settle(Ledger& ledger, u32 segments, u64& sent, u32& floor) {
    if (sent) atomicAdd(&ledger.sent, sent);
    atomicMax(&ledger.depth, ~floor);
    __threadfence();
    if (atomicAdd(&ledger.finished, 1u) + 1 < segments) return false;
    __threadfence();
    sent = fresh(ledger.sent);
    floor = ~fresh(ledger.depth);
    ledger = Ledger{0, 0, 0, 0, 0, fresh(ledger.open)};
    __threadfence();
    return true;
}

/// Pushes the excess of an item's node downhill, and raises the node if some is left. A node whose
/// edges all fit in the group's hands rises and pushes until it is rid of it.
DEVICE void discharge(const Network& network, const Outbox& outbox, Item item) {
    const Row row = row_of(network, item);
    // Threads could see different excesses, as more may be arriving.
    const u64 excess = from_member(fresh(network.excesses[item.node]), 0);
    const u32 old_height = from_member(fresh(network.heights[item.node]), 0);
    Ledger* ledger = row.degree > SEGMENT ? network.ledgers + row.start / SEGMENT : nullptr;
    const bool holds_all = row.degree <= GROUP * EDGES;

    u32 height = old_height, floor = DEAD;
    u64 sent = 0;
    for (u32 first = row.first; first < row.end && sent < excess; first += GROUP * EDGES) {
        Hand hand = pick_up(network, first, row.end);
        u32 low = lowest(hand);
        while (sent < excess && low < network.nodes - 1) {
            if (low >= height && !holds_all) break;
            height = max(height, low + 1);
            const u32 ways = ledger ? ways_of_hub(*ledger, row.degree) : ways_down(hand, height);
            sent += share_out(hand, height, ledger ? excess : excess - sent, ways, ledger);
            low = lowest(hand);
            if (!ledger) continue;
            const u32 open = ways_down(hand, height);
            if (open && member() == 0) atomicAdd(&ledger->open, open);
            break;
        }
        floor = min(floor, low);
        deliver(network, outbox, hand, first);
    }
    group_sync();
    if (member() > 0) return;

    // A segment that sent everything has not seen all of its edges.
    if (sent == excess) floor = 0;
    if (ledger && !settle(*ledger, (row.degree + SEGMENT - 1) / SEGMENT, sent, floor)) return;
    if (floor >= height) height = min(floor, network.nodes - 1) + 1;
    if (height != old_height) network.heights[item.node] = height;
    const bool has_more = atomicAdd(network.excesses + item.node, -sent) > sent;
    if (has_more && height < network.nodes) list(network, outbox, as_head(item.node, row.degree));
}
