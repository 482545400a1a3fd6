// Writing records in runs.
#pragma once
#include "track.cuh"

/// Rows lie far apart, so a record that a thread writes alone costs a memory transaction for 12
/// bytes. This collects STAGE records of each lane, which the warp then writes row by row.
struct StagedWriter {
    static constexpr u32 VALUES = 3 * STAGE;
    /// Odd, so that the lanes write to different banks.
    static constexpr u32 PITCH = VALUES | 1;

    /// The place of the next run in the row of particle 0.
    Stored* run;
    const u64 row_values;
    /// NO_PARTICLE in a lane that has none.
    const u32 particle;
    /// The warp's shared memory.
    Stored* const stage;
    u32 held = 0;

    __device__ Stored* own() const { return stage + threadIdx.x % WARP_SIZE * PITCH; }

    /// The whole warp must call.
    __device__ void write(Record record) {
        own()[held] = record.x;
        own()[held + 1] = record.y;
        own()[held + 2] = record.z;
        held += 3;
        if (held < VALUES) return;
        __syncwarp();
#pragma unroll 4
        for (u32 row = 0; row < WARP_SIZE; ++row) {
            const u32 owner = shuffle(particle, row);
#pragma unroll
            for (u32 start = 0; start < VALUES; start += WARP_SIZE) {
                const u32 i = start + threadIdx.x % WARP_SIZE;
                if (i < VALUES && owner != NO_PARTICLE)
                    run[owner * row_values + i] = stage[row * PITCH + i];
            }
        }
        __syncwarp();
        run += VALUES;
        held = 0;
    }

    __device__ void finish() const {
        if (particle == NO_PARTICLE) return;
        for (u32 i = 0; i < held; ++i) run[particle * row_values + i] = own()[i];
    }
};
