// The `portable` and `cached` kernels, which differ in LOOKUP.
#include "leapfrog.cuh"
#include "track.cuh"

/// Takes each of `count` particles from its state `before` to the one `after` the span, with a
/// thread for each and the whole time loop in registers. With waves, the bound of one block keeps
/// the compiler from spilling some.
extern "C" __global__ void __launch_bounds__(THREADS, WAVES > 0)
    track(const Scene scene, const Span span, const Crossings found, u32 count, const u32*,
          const State* before, State* after, Record* positions, Record* velocities) {
    const u32 particle = global_thread();
    if (particle >= count) return;
    const u64 first = (u64)particle * span.columns + span.column;
    DirectWriter position_writer = {positions + first}, velocity_writer = {velocities + first};
    Leapfrog motion(scene, found, particle, before[particle]);
    follow(motion, span, position_writer, velocity_writer);
    after[particle] = motion.state;
}
