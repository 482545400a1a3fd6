// The time loop, which all tracking kernels share. The host defines, in gpu/config.rs:
//   Real, Word, Stored   the type to compute in, the integer of its size, and the type of records
//   PUSHER               a Scheme
//   MAGNETIC_PARTS, ELECTRIC_PARTS   the arguments of each field's FieldReader
//   SURFACES, STOPS_OUTSIDE, TURNED  how many surfaces, and whether particles stop outside the
//                                    grids, and whether any part has other axes than the lab's
//   ELECTRIC_WAVES, START_TIMES      whether any Wave is electric, and any particle starts late
//   MAX_GRIDS, MAX_HELD_WAVES        the room for each in a Scene
//   VELOCITIES           whether they are recorded
//   FOLD_STEPS           the steps after which an offset is folded into its base
//   TUNED, MOTION, LOOKUP, STAGE, THREADS, UNROLL, BURST   tuning, which `Variant` explains
#pragma once
#include "state.cuh"
#include "wave_reader.cuh"

/// What a launch does. The fields are explained in span.rs.
struct Span {
    u64 first_step;
    u32 steps, interval, until_record, column, columns;
};

/// Three values as the trajectory holds them.
struct Record {
    Stored x, y, z;
};

/// a + b, rounded once.
DEVICE Record stored_sum(Vec3 a, Vec3 b) {
    typedef decltype(Real() + Stored()) Wide;
    return {Stored((Wide)a.x + b.x), Stored((Wide)a.y + b.y), Stored((Wide)a.z + b.z)};
}

/// Writes each record straight to its place in the particle's row.
struct DirectWriter {
    /// Null in a thread that has no particle, and only helps with the amplitudes.
    Record* next;

    __device__ void write(Record record) {
        if (!SHARES_AMPLITUDES || next) *next++ = record;
    }
};

/// Moves a particle through `span`, and passes its records to the writers.
template <typename Motion, typename Writer>
DEVICE void follow(Motion& motion, const Span& span, Writer& positions, Writer& velocities) {
    u32 until_record = span.until_record;
    for (u32 done = 0;;) {
        const u64 step = span.first_step + done;
        if (done == 0 || step % FOLD_STEPS == 0) share_amplitudes(motion.scene, step);
        if (until_record == 0) {
            positions.write(stored_sum(motion.state.base, motion.lab_offset()));
            if (VELOCITIES) velocities.write(stored_sum(motion.velocity(step), {0, 0, 0}));
            until_record = span.interval;
        }
        if (done == span.steps) return;
        // Folds go by the step's number alone, so that records and launches change no result.
        const u32 until_fold = FOLD_STEPS - (u32)step % FOLD_STEPS;
        const u32 steps = min(min(until_record, until_fold), span.steps - done);
        motion.advance(step, steps);
        if (steps == until_fold) motion.fold();
        done += steps;
        until_record -= steps;
    }
}
