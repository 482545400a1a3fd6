// From a list of arcs to rows of edges, without sorting, in plain CUDA C++. Arcs between the same
// two nodes find each other in a hash table, and the first to arrive makes the pair of edges for
// them all.
#include "edges.cuh"

constexpr u32 NONE = ~0u;
constexpr u64 UNLIMITED = ~0ull >> 1;

struct alignas(16) Arc {
    u32 tail, head;
    u64 capacity;
};

/// Adds atomically, up to `UNLIMITED`. Whoever passes that puts it back, so a wrap does not last.
DEVICE void add_up_to_limit(u64* sum, u64 amount) {
    if (atomicAdd(sum, amount) > UNLIMITED - amount) atomicExch(sum, UNLIMITED);
}

/// Where the search for the pair of nodes of `arc` starts, among `slots`.
DEVICE u32 home_slot(const Arc& arc, u32 slots) {
    u64 key = (u64)min(arc.tail, arc.head) << 32 | max(arc.tail, arc.head);
    key = (key ^ key >> 29) * 0xbf58476d1ce4e5b9ull;
    key = (key ^ key >> 32) * 0x94d049bb133111ebull;
    return __umulhi(key >> 32, slots);
}

/// Finds each arc's leader. A leader takes a place in the row of its tail and in that of its head.
/// Also sums what each node can send and take. `table` holds leaders plus 1, and starts as zeros.
/// An arc that is not between two of the `nodes`, or is past the limit, is left out and flagged.
extern "C" __global__ void join(const Arc* arcs, u32 count, u32* table, u32 slots, u32* leaders,
                                uint2* places, u32* degrees, u64* limits, u32 nodes,
                                u32* is_invalid) {
    const u32 index = global_thread();
    if (index >= count) return;
    const Arc arc = arcs[index];
    leaders[index] = NONE;
    if (max(arc.tail, arc.head) >= nodes || arc.capacity > UNLIMITED) {
        *is_invalid = 1;
        return;
    }
    if (arc.tail == arc.head) return;
    add_up_to_limit(limits + 2 * arc.tail, arc.capacity);
    add_up_to_limit(limits + 2 * arc.head + 1, arc.capacity);
    for (u32 slot = home_slot(arc, slots);; slot = slot + 1 < slots ? slot + 1 : 0) {
        const u32 leader = atomicCAS(table + slot, 0, index + 1) - 1;
        if (leader == NONE) {
            leaders[index] = index;
            places[index] =
                make_uint2(atomicAdd(degrees + arc.tail, 1), atomicAdd(degrees + arc.head, 1));
            return;
        }
        const Arc other = arcs[leader];
        if (min(other.tail, other.head) == min(arc.tail, arc.head) &&
            max(other.tail, other.head) == max(arc.tail, arc.head)) {
            leaders[index] = leader;
            return;
        }
    }
}

/// Writes the leaders' edges, adds each arc's capacity to its edge, and replaces its leader by
/// that.
extern "C" __global__ void link(const Arc* arcs, u32 count, u32* leaders, const uint2* places,
                                const u32* offsets, u32* heads, u32* twins, u64* capacities) {
    const u32 index = global_thread();
    if (index >= count || leaders[index] == NONE) return;
    const u32 leader = leaders[index];
    const Arc arc = arcs[index];
    const uint2 place = places[leader];
    const u32 edge = offsets[arc.tail] + (arcs[leader].tail == arc.tail ? place.x : place.y);
    leaders[index] = edge;
    add_up_to_limit(capacities + edge, arc.capacity);
    if (leader != index) return;
    const u32 twin = offsets[arc.head] + place.y;
    heads[edge] = as_head(arc.head, offsets[arc.head + 1] - offsets[arc.head]);
    heads[twin] = as_head(arc.tail, offsets[arc.tail + 1] - offsets[arc.tail]);
    twins[edge] = twin;
    twins[twin] = edge;
}

/// Writes each edge's capacity, and that plus its twin's, in 32 bits. Sets `is_wide` if one needs
/// more.
extern "C" __global__ void narrow(const u64* wide, const u32* twins, u32 count, u32* capacities,
                                  u32* totals, u32* is_wide) {
    const u32 edge = global_thread();
    if (edge >= count) return;
    const u64 total = wide[edge] + wide[twins[edge]];
    capacities[edge] = wide[edge];
    totals[edge] = total;
    if (total >> 32) *is_wide = 1;
}

/// Swaps the `words` words of each edge's residual with its twin's.
extern "C" __global__ void transpose(const u32* twins, u32 count, u32 words, u32* residuals) {
    const u32 edge = global_thread();
    if (edge >= count || twins[edge] < edge) return;
    u32 *own = residuals + (u64)edge * words, *other = residuals + (u64)twins[edge] * words;
    for (u32 word = 0; word < words; word++) {
        const u32 value = own[word];
        own[word] = other[word];
        other[word] = value;
    }
}

/// Writes the arcs of each cell of a grid: one from the source or to the sink, by the sign of its
/// gain, and two to the next cell along each axis. An arc without capacity becomes a loop, which
/// `join` leaves out. The source and the sink are numbered after the cells.
extern "C" __global__ void grid_arcs(const long long* gains, const u64* weights, const u32* strides,
                                     u32 axes, u32 cells, Arc* arcs) {
    const u32 cell = global_thread();
    if (cell >= cells) return;
    const long long gain = gains[cell];
    arcs[cell] =
        gain > 0 ? Arc{cells, cell, (u64)gain} : Arc{cell, gain < 0 ? cells + 1 : cell, (u64)-gain};
    for (u32 axis = 0; axis < axes; axis++) {
        const u64 weight = weights[(u64)cell * axes + axis];
        const u32 next = weight ? cell + strides[axis] : cell;
        arcs[(1 + 2 * axis) * (u64)cells + cell] = Arc{cell, next, weight};
        arcs[(2 + 2 * axis) * (u64)cells + cell] = Arc{next, cell, weight};
    }
}
