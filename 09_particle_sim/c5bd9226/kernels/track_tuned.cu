// The `tuned` kernel: MOTION is Gyration or Leapfrog, particles may come in sorted order, and
// records leave in runs.
#include "gyration.cuh"
#include "leapfrog.cuh"
#include "track.cuh"
#if STAGE > 0
#include "staged_writer.cuh"
#endif

/// As in track_plain.cu. Thread i takes particle `order[i]`, or i if there is no order. The bound
/// of one block leaves the compiler all the registers that it wants.
extern "C" __global__ void __launch_bounds__(THREADS, 1)
    track(const __grid_constant__ Scene scene, const Span span, const Crossings found, u32 count,
          const u32* order, const State* before, State* after, Record* positions,
          Record* velocities) {
    const u32 thread = global_thread();
    const bool is_idle = thread >= count;
    const u32 particle = order && !is_idle ? order[thread] : thread;
    if (is_idle && STAGE == 0 && !SHARES_AMPLITUDES) return;
    // Idle lanes stay to help the others, with a particle that has stopped.
    State start = {};
    start.flags = STOPPED;
    MOTION motion(scene, found, particle, is_idle ? start : before[particle]);
    const u64 first = (u64)particle * span.columns + span.column;
#if STAGE > 0
    __shared__ Stored stages[1 + VELOCITIES][THREADS * StagedWriter::PITCH];
    const auto writer = [&](Record* rows, Stored* stage) {
        return StagedWriter(is_idle ? nullptr : &rows[first].x,
                            stage + threadIdx.x / WARP_SIZE * WARP_SIZE * StagedWriter::PITCH);
    };
    StagedWriter position_writer = writer(positions, stages[0]);
    StagedWriter velocity_writer = writer(velocities, stages[VELOCITIES]);
    follow(motion, span, position_writer, velocity_writer);
    position_writer.finish();
    if (VELOCITIES) velocity_writer.finish();
#else
    DirectWriter position_writer = {is_idle ? nullptr : positions + first};
    DirectWriter velocity_writer = {is_idle ? nullptr : velocities + first};
    follow(motion, span, position_writer, velocity_writer);
#endif
    if (!is_idle) after[particle] = motion.state;
}
