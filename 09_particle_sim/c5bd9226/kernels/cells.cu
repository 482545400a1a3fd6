// What the `tuned` kernel prepares for a grid: a table of its cells, and the particles in an order
// in which neighbouring threads read neighbouring cells.
#include "grid.cuh"
#include "state.cuh"

/// Fills the `count` entries of a grid's `table`, with a thread for each.
extern "C" __global__ void tabulate(const Grid grid, u32 count, Cell* table) {
    const u32 entry = global_thread(), number = entry - 1, row = number / grid.cells_x;
    if (entry >= count) return;
    const Site site = {number % grid.cells_x, row % grid.cells_y, row / grid.cells_y, {}};
    table[entry] = number == NO_CELL ? Cell{} : grid.build(site);
}

/// The grid is cut into 2^BRICK_BITS slices along each axis, and the bricks are numbered along a
/// Z-shaped curve. A site outside the grid belongs to the nearest.
DEVICE u32 brick_of(const Grid& grid, const Site& site) {
    const auto slice = [](i32 place, u32 cells) {
        return ((u32)min(max(place, 0), (i32)cells - 1) << BRICK_BITS) / cells;
    };
    const u32 x = slice(site.x, grid.cells_x), y = slice(site.y, grid.cells_y);
    const u32 z = slice(site.z, grid.cells_z);
    u32 brick = 0;
#pragma unroll
    for (u32 bit = 0; bit < BRICK_BITS; ++bit) {
        brick |= ((z >> bit & 1) | (y >> bit & 1) << 1 | (x >> bit & 1) << 2) << 3 * bit;
    }
    return brick;
}

/// Counts the particles of each brick into `sizes`, and gives each particle a ticket: its brick,
/// and its place among the others there.
extern "C" __global__ void count_bricks(const Grid grid, u32 count, const State* states, u32* sizes,
                                        uint2* tickets) {
    const u32 particle = global_thread(), lane = threadIdx.x % WARP_SIZE;
    const u32 active = __ballot_sync(~0u, particle < count);
    if (particle >= count) return;
    const u32 brick = brick_of(grid, grid.site(states[particle].base, states[particle].offset));
    // A beam lies in one brick, so lanes that agree share one atomic.
    const u32 peers = __match_any_sync(active, brick), leader = __ffs(peers) - 1;
    const u32 first = lane == leader ? atomicAdd(&sizes[brick], __popc(peers)) : 0;
    const u32 rank = __popc(peers & ((1u << lane) - 1));
    tickets[particle] = {brick, __shfl_sync(peers, first, leader) + rank};
}

/// Lists the particles brick by brick, given where each brick `starts`.
extern "C" __global__ void fill_order(u32 count, const uint2* tickets, const u32* starts,
                                      u32* order) {
    const u32 particle = global_thread();
    if (particle < count) order[starts[tickets[particle].x] + tickets[particle].y] = particle;
}
