// Motion through any fields, in lab coordinates.
#pragma once
#include "crossing.cuh"
#include "pusher.cuh"

/// One thread's particle.
struct Leapfrog {
    const Scene& scene;
    const Crossings& found;
    const u32 particle;
    State state;
    MagneticReader magnetic;
    ElectricReader electric;
    WaveReader waves;

    __device__ Leapfrog(const Scene& scene, const Crossings& found, u32 particle, State state)
        : scene(scene), found(found), particle(particle), state(state) {}

    /// Pushes u, which is half a step behind the position, to `ahead` steps before it.
    __device__ __forceinline__ Pushed push_to(Moment now, Real ahead, Real slow, bool& in_grid) {
        const Sweep sweep = {state.u * (scene.dt * slow), ahead};
        Vec3 b = magnetic.at(scene.magnetic, scene.grids, scene.elements, state.base, state.offset,
                             sweep, in_grid);
        Vec3 e = electric.at(scene.electric, scene.grids + MagneticReader::GRIDS,
                             scene.elements + MagneticReader::ELEMENTS, state.base, state.offset,
                             sweep, in_grid);
        waves.add(scene, now, state.base, state.offset, sweep, b, e, in_grid);
        const Real kick = state.kick * (ahead + Real(0.5));
        constexpr bool HAS_E = ElectricReader::EXISTS || ELECTRIC_WAVES;
        return push<HAS_E>(state.u, slow, e * kick, b * kick);
    }

    /// Takes `steps` steps, with no fold between them, of which the first has the number `first`.
    __device__ __forceinline__ void advance(u64 first, u32 steps) {
        constexpr bool WATCHES = SURFACES > 0 || STOPS_OUTSIDE;
        if (WATCHES && state.flags & STOPPED) return;
        Real slow = slowdown(state.u);
        // The path that is left before a surface can be reached, which saves looking at them.
        Real free_path = clearance(scene, state.base + state.offset);
#pragma unroll UNROLL
        for (u32 step = 0; step < steps;) {
            // Some lane enters a new cell at nearly every step, and the whole warp pays for the
            // loads. So they are done once a burst, and a lane that needs them sooner waits.
#pragma unroll
            for (u32 i = 0; i < BURST; ++i) {
                if (i > 0 && ((step == steps) | !keeps_cells())) break;
                if (take_step(Moment{first, step++}, slow, free_path)) return;
            }
        }
    }

    /// Whether the cells in registers still hold the particle.
    __device__ __forceinline__ bool keeps_cells() const {
        return magnetic.keeps_cell(scene.grids, state.base, state.offset) &&
               electric.keeps_cell(scene.grids + MagneticReader::GRIDS, state.base, state.offset) &&
               waves.keeps_cells(scene, state.base, state.offset);
    }

    /// Pushes and moves. Returns whether the particle stops.
    __device__ __forceinline__ bool take_step(Moment now, Real& slow, Real& free_path) {
        if (waits()) {
            state.flags -= WAITING_STEP;
            return false;
        }
        bool in_grid = ALL_GRIDS == 0 && !HAS_WAVE_MAPS;
        const Pushed pushed = push_to(now, 0.5, slow, in_grid);
        if (!in_grid) state.flags |= WAS_OUTSIDE_GRID;
        state.u = pushed.u;
        state.sharpest = fmax(state.sharpest, pushed.sharpness);
        slow = slowdown(state.u);
        const Real pace = scene.dt * slow;
        const Vec3 next = mul_add(state.u, pace, state.offset);

        const bool exits = STOPS_OUTSIDE && leaves_grids(next);
        free_path = fma(taxicab_length(state.u), -fabs(pace), free_path);
        if (exits || (SURFACES > 0 && free_path <= 0)) {
            if (examine(scene, found, particle, now.step(), pace, exits, state)) return true;
            free_path = clearance(scene, state.base + next);
        }
        state.offset = next;
        return false;
    }

    /// Whether the move to `next` takes a particle that has been in a grid out of all.
    __device__ __forceinline__ bool leaves_grids(Vec3 next) {
        const bool is_inside = in_any_grid(scene, state.base, next);
        if (is_inside) state.flags |= WAS_IN_GRID;
        return !is_inside && state.flags & WAS_IN_GRID;
    }

    /// Until it starts, it is shown at its base, and its offset is the way to its first step.
    __device__ bool waits() const { return START_TIMES && state.flags >= WAITING_STEP; }

    __device__ void fold() {
        if (!waits()) state.offset = absorb(state.base, state.offset);
    }

    __device__ Vec3 lab_offset() const { return waits() ? Vec3{0, 0, 0} : state.offset; }

    /// The velocity at the time of the position, which is that of `step`.
    __device__ __forceinline__ Vec3 velocity(u64 step) {
        if (waits()) return {0, 0, 0};
        bool in_grid = false;
        const Vec3 u = push_to(Moment{step, 0}, 0, slowdown(state.u), in_grid).u;
        return u * slowdown(u);
    }
};
