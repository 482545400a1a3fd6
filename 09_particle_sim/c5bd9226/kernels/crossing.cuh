// Recording the surfaces that a step crosses, and finding where a particle stops.
#pragma once
#include "state.cuh"
#include "wave_reader.cuh"

/// Stands for the surface, when a particle stops on leaving the grids.
constexpr u32 GRID_EXIT = ~0u;
constexpr u32 EXIT_BISECTIONS = sizeof(Real) == 4 ? 23 : 52;

/// The fields are explained in crossing.rs.
struct Crossing {
    u64 step;
    u32 particle, surface;
    Real fraction, kick;
    Vec3 position, u;
};

/// The crossings of a launch, in any order. Those past the capacity are only counted.
struct Crossings {
    Crossing* items;
    u64* count;
    u64 capacity;

    __device__ void add(const Crossing& crossing) const {
        const u64 place = atomicAdd(count, 1);
        if (place < capacity) items[place] = crossing;
    }
};

/// Whether any grid holds base + offset.
DEVICE bool in_any_grid(const Scene& scene, Vec3 base, Vec3 offset) {
    bool is_inside = false;
#pragma unroll
    for (i32 i = 0; i < ALL_GRIDS; ++i) {
        is_inside |= scene.grids[i].holds(scene.grids[i].site(base, offset));
    }
    return is_inside | in_any_wave(scene, base, offset);
}

/// The last fraction of a step out of the grids at which the particle is in one.
DEVICE Real exit_fraction(const Scene& scene, const State& state, Real pace) {
    Real inside = 0, width = 1;
#pragma unroll 1
    for (u32 round = 0; round < EXIT_BISECTIONS; ++round) {
        width *= Real(0.5);
        const Vec3 offset = mul_add(state.u, pace * (inside + width), state.offset);
        if (in_any_grid(scene, state.base, offset)) inside += width;
    }
    return inside;
}

/// No path from `point` that is shorter than this reaches a surface.
DEVICE Real clearance(const Scene& scene, Vec3 point) {
    Real least = 1e30;
#pragma unroll 1
    for (i32 i = 0; i < SURFACES; ++i) least = fmin(least, scene.surfaces[i].clearance(point));
    return least;
}

/// Records what the move of `state` by u * `pace` crosses, up to its first aperture or, if it
/// `exits`, the edge of the grids. Returns whether it stops, in which case `state` is final.
DEVICE bool examine(const Scene& scene, const Crossings& found, u32 particle, u64 step, Real pace,
                    bool exits, State& state) {
    const Vec3 from = state.base + state.offset;
    const Vec3 to = state.base + mul_add(state.u, pace, state.offset);
    const auto record = [&](u32 surface, Real fraction) {
        const Vec3 position = state.base + mul_add(state.u, pace * fraction, state.offset);
        found.add({step, particle, surface, fraction, state.kick, position, state.u});
    };
    Real end = exits ? exit_fraction(scene, state, pace) : NEVER;
    u32 stopper = GRID_EXIT;
#pragma unroll 1
    for (i32 i = 0; i < SURFACES; ++i) {
        // Apertures come first in the list, so `end` is final when the detectors' turn comes.
        const Fractions at = scene.surfaces[i].crossings(from, to);
        if (!scene.surfaces[i].stops) {
            if (at.first < NEVER && at.first <= end) record(i, at.first);
            if (at.second < NEVER && at.second <= end) record(i, at.second);
        } else if (fmin(at.first, at.second) < end) {
            end = fmin(at.first, at.second);
            stopper = i;
        }
    }
    if (end == NEVER) return false;
    record(stopper, end);
    state.offset = mul_add(state.u, pace * end, state.offset);
    state.u = {0, 0, 0};
    state.kick = 0;
    state.flags |= stopper == GRID_EXIT ? STOPPED | WAS_OUTSIDE_GRID : STOPPED;
    return true;
}
