// A query as a series of steps, each of which the whole grid takes before the next begins.
//
// Defined by the host, besides what network.cuh lists:
//   HOPS  the most rounds of pushes, or levels of a search, that a block takes in one step
#pragma once
#include "discharge.cuh"
#include "search.cuh"

/// The same when one block has all the work.
constexpr u32 LONE_HOPS = HOPS > 1 ? 256 : 1;

/// Excess is spread while at most one group in so many has a node.
constexpr u32 SPREAD_SHARE = 3;

/// The sink's excess starts at 1, so that it is never listed.
constexpr u64 SINK_BIAS = 1;

/// Work is counted in items. A hop takes about as long as one item for every group does.
DEVICE u32 hop_cost() { return gridDim.x * GROUPS; }

/// How long pushing may go on: until it has cost as much as a search. That grows slowly with the
/// searches, so that they cannot keep undoing the progress of the heights.
DEVICE u64 hops_left(const State& state) {
    const u64 allowance = (state.search_cost + 2 * hop_cost()) * (1 + state.searches / 256);
    return allowance > state.push_cost ? (allowance - state.push_cost) / hop_cost() : 0;
}

/// Chooses the next step from the outcome of the last.
DEVICE void advance(const Network& network, State& state) {
    const Outcome& outcome = network.outcomes[state.steps % 3];
    const u32 listed = fresh(outcome.listed), hops = max(fresh(outcome.hops), 1u);
    const u64 found = fresh(outcome.found);
    const u64 cost = (u64)hops * hop_cost() + state.count;
    state.count = listed;
    state.steps++;
    switch (state.phase) {
        case START:
        case START_RETURN:
            state.phase = state.phase == START ? RESET : TURN_BACK;
            break;
        case RESET:
            state.phase = FLOOD;
            break;
        case FLOOD:
        case TURN_BACK:
        case CLEAR:
            state.phase = SEARCH;
            state.found = state.search_cost = state.push_cost = state.level = 0;
            state.searches++;
            break;
        case SEARCH:
            state.found += found;
            state.level += hops;
            state.search_cost += cost;
            if (listed == 0) {
                state.stranded = state.supply + SINK_BIAS - state.found;
                state.level = DEAD;
            }
            // Once all the excess that can arrive is found, the rest of the network can wait.
            if (state.found + state.stranded == state.supply + SINK_BIAS) state.phase = GATHER;
            break;
        case GATHER:
            state.phase = listed ? PUSH : DONE;
            state.value = state.supply - state.stranded;
            break;
        default:
            state.push_cost += cost;
            if (listed == 0 || hops_left(state) == 0) state.phase = CLEAR;
    }
}

DEVICE u32 grid_threads() { return gridDim.x * THREADS; }

/// Empties the network.
DEVICE void reset(const Network& network, const State& state) {
    const Capacity* capacities = network.capacities;
#pragma unroll 4
    for (u32 edge = global_thread(); edge < network.edges; edge += grid_threads()) {
        network.residuals[edge] =
            state.is_reversed ? of_twin(network, capacities, edge) : capacities[edge];
    }
    for (u32 node = global_thread(); node < network.nodes; node += grid_threads()) {
        const bool is_source = node == state.source, is_sink = node == state.sink;
        network.excesses[node] = is_sink                      ? SINK_BIAS
                                 : is_source && !state.floods ? state.supply
                                                              : 0;
        network.heights[node] = is_sink ? 0 : is_source && state.floods ? DEAD : UNSEEN;
    }
}

/// Saturates the source's edges.
DEVICE void flood(const Network& network, u32 source) {
    const u32 end = network.offsets[source + 1];
    for (u32 edge = network.offsets[source] + global_thread(); edge < end; edge += grid_threads()) {
        const Capacity amount = fresh(network.residuals[edge]);
        network.residuals[edge] = 0;
        atomicAdd(network.residuals + network.twins[edge], amount);
        atomicAdd(network.excesses + (network.heads[edge] & ~HUB), (u64)amount);
    }
}

/// Makes the former source the sink of the excess that could not arrive.
DEVICE void turn_back(const Network& network, const State& state) {
    for (u32 node = global_thread(); node < network.nodes; node += grid_threads()) {
        network.heights[node] = node == state.sink ? 0 : UNSEEN;
        if (node == state.source) network.excesses[node] = 0;
        if (node == state.sink) atomicAdd(network.excesses + node, SINK_BIAS);
    }
}

/// Forgets the heights before a search. Nodes that cannot reach the sink stay `DEAD`.
DEVICE void clear(const Network& network, u32 sink) {
#pragma unroll 4
    for (u32 node = global_thread(); node < network.nodes; node += grid_threads()) {
        if (node != sink && fresh(network.heights[node]) != DEAD) network.heights[node] = UNSEEN;
    }
}

/// After a search, puts what it did not reach above what it did, and lists the nodes with excess.
DEVICE void gather(const Network& network, const NextWorklist& next, const State& state) {
    const u32 beyond = state.level == DEAD ? DEAD : min(state.level + 1, network.nodes);
#pragma unroll 4
    for (u32 node = global_thread(); node < network.nodes; node += grid_threads()) {
        const u32 height = fresh(network.heights[node]);
        const u64 excess = fresh(network.excesses[node]);
        if (height == UNSEEN) network.heights[node] = beyond;
        if (height < UNSEEN && excess > 0 && node != state.sink) {
            list(network, next, as_head(node, network.offsets[node + 1] - network.offsets[node]));
        }
    }
}

/// The most hops that a block may take before it waits for the others.
DEVICE u32 hops_for_step(const State& state, bool is_lone, bool is_crowded) {
    if (is_crowded) return 1;
    if (!is_lone) return HOPS;
    // No block waits for a lone one, but it must not run far past the end of its task.
    const u64 useful = state.phase == SEARCH ? state.level : hops_left(state);
    return min(useful + HOPS, (u64)LONE_HOPS);
}

/// Searches or pushes from the listed items, and goes on with those that the block lists itself
/// while they are few. Returns the hops that it took.
DEVICE u32 work_through(const Network& network, const State& state, BlockQueue& stage,
                        NextWorklist& next) {
    const bool is_lone = state.count <= GROUPS, is_crowded = state.count > gridDim.x * GROUPS;
    const u32 blocks = is_lone ? 1 : gridDim.x, group = threadIdx.x / GROUP;
    // Spreading makes more nodes active, which is only free while most groups are idle.
    const bool spreads = state.count <= gridDim.x * GROUPS / SPREAD_SHARE;
    const u32 most_hops = hops_for_step(state, is_lone, is_crowded);
    const Item* items = network.lists + (state.steps + 1) % 2 * (u64)network.list_size;
    u32 count = blockIdx.x < blocks ? state.count : 0, first = blockIdx.x, spacing = blocks;
    u64 found = 0;
    for (u32 hops = 1;; hops++) {
        for (u32 index = first + group * spacing; index < count; index += GROUPS * spacing) {
            const u64 words = fresh(*(const u64*)(items + index));
            const Item item = {(u32)words, (u32)(words >> 32)};
            if (state.phase == SEARCH) {
                found += expand(network, next, item, is_crowded);
            } else {
                discharge(network, next, item, spreads);
            }
        }
        if (found) atomicAdd(&stage.found, found);
        found = 0;
        if (threadIdx.x == 0) stage.counts[hops % 3] = 0;
        // A hub is listed for the next step, which a lone block must not put off for long.
        const bool looks = is_lone && threadIdx.x == THREADS - 1;
        const bool holds_up_hub = __syncthreads_or(looks && fresh(next.outcome->listed));
        count = *next.staged_count;
        if (hops == most_hops || count == 0 || count > GROUPS || holds_up_hub) return hops;
        items = next.staged;
        first = 0, spacing = 1;
        next.staged = stage.items[hops % 2];
        next.staged_count = stage.counts + hops % 3;
    }
}

/// Takes the step that `state` names. The whole grid must call.
DEVICE void take_step(const Network& network, const State& state, BlockQueue& stage) {
    Item* next_list = network.lists + state.steps % 2 * (u64)network.list_size;
    NextWorklist next = {stage.items[0], stage.counts, next_list,
                         network.outcomes + state.steps % 3};
    if (threadIdx.x == 0) stage.counts[0] = stage.found = 0;
    if (global_thread() == 0) network.outcomes[(state.steps + 1) % 3] = Outcome{};
    __syncthreads();

    u32 hops = 1;
    if (state.phase == SEARCH || state.phase == PUSH) {
        hops = work_through(network, state, stage, next);
    } else {
        if (state.phase == RESET) reset(network, state);
        if (state.phase == FLOOD && state.floods) flood(network, state.source);
        if (state.phase == TURN_BACK) turn_back(network, state);
        if (state.phase == CLEAR) clear(network, state.sink);
        if (state.phase == GATHER) gather(network, next, state);
        const bool starts_search = state.phase != RESET && state.phase != GATHER;
        if (starts_search && global_thread() == 0) list_row(network, next, state.sink);
        __syncthreads();
    }
    flush(stage, next, hops);
}
