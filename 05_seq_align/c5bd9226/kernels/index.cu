// Builds the index: count, cap, scan (in `common`), and fill. A thread takes one sampled position.
//
// Atomics decide the order within a bucket, but never what it holds, and a search uses all of it.
#include "seeds.cuh"

/// Counts the seeds of each bucket.
extern "C" __global__ void count_seeds(Bases reference, Seeding seeding, u32 slots, u32* counts) {
    const u64 slot = global_thread();
    if (slot >= slots) return;
    const Block block = bases_at(reference, slot * seeding.stride);
    if (has_seed(seeding, block)) atomicAdd(&counts[seed_of(seeding, block).bucket], 1);
}

/// Cuts each count down to what a bucket keeps.
extern "C" __global__ void cap_counts(Seeding seeding, u32* counts) {
    const u64 bucket = global_thread();
    if (bucket < seeding.buckets && counts[bucket] > BUCKET_LIMIT) counts[bucket] = BUCKET_LIMIT;
}

/// Puts each seed into its bucket, using up the counts. All entries must start as all ones.
extern "C" __global__ void fill_buckets(Bases reference, Seeding seeding, u32 slots, u32* counts,
                                        const u32* offsets, u64* entries) {
    const u64 slot = global_thread();
    if (slot >= slots) return;
    const Block block = bases_at(reference, slot * seeding.stride);
    if (!has_seed(seeding, block)) return;
    const Seed seed = seed_of(seeding, block);
    const u64 entry = (u64)seed.tag << 32 | slot;
    u64* bucket = entries + offsets[seed.bucket];
    if (offsets[seed.bucket + 1] - offsets[seed.bucket] < BUCKET_LIMIT) {
        bucket[atomicSub(&counts[seed.bucket], 1) - 1] = entry;
    } else {
        // The seeds of a full bucket each hash to a slot and a priority, and the lowest priority
        // keeps the slot.
        const u64 hash = mix(slot);
        atomicMin(&bucket[hash % BUCKET_LIMIT], hash >> 56 << 56 | entry);
    }
}
