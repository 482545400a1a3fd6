// Writing records in runs.
#pragma once
#include "track.cuh"

/// Rows lie far apart, so a record that a thread writes alone costs a memory transaction for 12
/// bytes. This collects STAGE records of each lane, which the warp then writes row by row. Runs
/// start and end with memory's sectors, so that none is written in two parts.
struct StagedWriter {
    static constexpr u32 VALUES = 3 * STAGE, SECTOR = 32 / sizeof(Stored);
    /// Odd, so that the lanes write to different banks.
    static constexpr u32 PITCH = (VALUES + SECTOR - 1) | 1;
    static_assert(VALUES % SECTOR == 0, "every run of a row must start alike");

    /// The place of the next value in the lane's row, or null if the lane has no particle.
    Stored* next;
    /// The warp's shared memory. A lane's part of it mirrors the row from a sector's start on.
    Stored* const stage;
    /// The values of that sector that come before `next`.
    const u32 lead;
    /// The lane's part holds values to write from `first` to before `lead + held`.
    u32 first, held = 0;

    __device__ StagedWriter(Stored* next, Stored* stage)
        : next(next), stage(stage), lead((u64)next / sizeof(Stored) % SECTOR), first(lead) {}

    __device__ Stored* own() const { return stage + threadIdx.x % WARP_SIZE * PITCH; }

    /// The whole warp must call.
    __device__ void write(Record record) {
        own()[lead + held] = record.x;
        own()[lead + held + 1] = record.y;
        own()[lead + held + 2] = record.z;
        held += 3;
        if (held < VALUES) return;
        flush<VALUES>(VALUES);
#pragma unroll
        for (u32 i = 0; i + 1 < SECTOR; ++i) own()[i] = own()[VALUES + i];
        if (next) next += VALUES;
        first = held = 0;
    }

    /// The whole warp must call.
    __device__ void finish() const { flush<VALUES + SECTOR - 4>(lead + held); }

    /// Writes each lane's values from `first` to before `end`, which is at most `LIMIT`.
    template <u32 LIMIT>
    __device__ __forceinline__ void flush(u32 end) const {
        const u32 own_range = next ? first << 16 | (end - first) : 0;
        __syncwarp();
#pragma unroll 4
        for (u32 row = 0; row < WARP_SIZE; ++row) {
            Stored* const run = (Stored*)shuffle((u64)(next - lead), row);
            const u32 range = shuffle(own_range, row);
#pragma unroll
            for (u32 start = 0; start < LIMIT; start += WARP_SIZE) {
                const u32 i = start + threadIdx.x % WARP_SIZE;
                if (i - (range >> 16) < (range & 0xffff)) __stcg(&run[i], stage[row * PITCH + i]);
            }
        }
        __syncwarp();
    }
};
