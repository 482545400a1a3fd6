// Motion in a uniform magnetic field, in a frame whose z axis lies along it.
#pragma once
#include "crossing.cuh"

/// Boris's rotation about z, as three shears. Shears keep areas whatever their factors are rounded
/// to, so the speed does not drift even in f32.
struct Rotation {
    Real tangent, sine;

    __device__ explicit Rotation(Real tangent)
        : tangent(tangent), sine(2 * tangent / fma(tangent, tangent, Real(1))) {}

    __device__ Vec3 operator()(Vec3 v) const {
        const Real x = fma(tangent, v.y, v.x), y = fma(-sine, x, v.y);
        return {fma(tangent, y, x), y, v.z};
    }
};

/// One thread's particle. `offset` and `u` are in the field's frame, and `u` is one step's move.
struct Gyration {
    const Scene& scene;
    State state;
    const Rotation turn;

    __device__ Gyration(const Scene& scene, const Crossings&, u32, State state)
        : scene(scene), state(state), turn(state.kick) {}

    /// Takes `steps` steps, of six instructions each.
    __device__ void advance(u64, u32 steps) {
#pragma unroll UNROLL
        for (u32 step = 0; step < steps; ++step) {
            state.u = turn(state.u);
            state.offset = state.offset + state.u;
        }
    }

    __device__ void fold() {
        state.offset = scene.frame.to_local(absorb(state.base, lab_offset()));
    }

    __device__ Vec3 lab_offset() const { return scene.frame.to_lab(state.offset); }

    /// The velocity at the time of the position.
    __device__ Vec3 velocity(u64) const {
        return scene.frame.to_lab(Rotation(state.kick * Real(0.5))(state.u)) * (1 / scene.dt);
    }
};
