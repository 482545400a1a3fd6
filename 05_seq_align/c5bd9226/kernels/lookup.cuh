// From a read to the sorted diagonals on which its seeds hit. A block of one warp takes one read.
#pragma once
#include "collectives.cuh"
#include "seeds.cuh"

/// The most entries that a read may look at.
constexpr u32 HIT_BUDGET = 1024;
/// Buckets are classed by the bits of their size. From `FREQUENT_CLASS` on they mean a repeat.
constexpr u32 SIZE_CLASSES = 10, FREQUENT_CLASS = 4;
/// Set in a diagonal of the read's reverse complement.
constexpr u64 REVERSE = 1ull << 62;

struct Index {
    const u32* offsets;
    const u64* entries;
    Seeding seeding;
    u32 is_forward_only;
};

/// The entries that one seed of a read may have hit.
struct Bucket {
    u32 first, size, tag;
};

DEVICE u32 size_class(Bucket bucket) { return 32 - __clz(bucket.size); }

DEVICE Bucket bucket_at(const Index& index, Bases bases, Read read, u32 offset) {
    if (offset >= read.length) return Bucket{0, 0, 0};
    const Block block = bases_at(bases, read.start + offset);
    if (!has_seed(index.seeding, block)) return Bucket{0, 0, 0};
    const Seed seed = seed_of(index.seeding, block);
    const u32 first = index.offsets[seed.bucket];
    return Bucket{first, index.offsets[seed.bucket + 1] - first, seed.tag};
}

/// What fits the budget: all seeds of a lower class, and this class's while there is room.
struct SeedBudget {
    u32 size_class, room;
};

DEVICE SeedBudget budget_of(const Index& index, Bases bases, Read read) {
    __shared__ u32 loads[SIZE_CLASSES];
    if (threadIdx.x < SIZE_CLASSES) loads[threadIdx.x] = 0;
    __syncthreads();
    for (u32 offset = threadIdx.x; offset < read.length; offset += WARP_SIZE) {
        const Bucket bucket = bucket_at(index, bases, read, offset);
        if (bucket.size > 0) atomicAdd(&loads[size_class(bucket)], bucket.size);
    }
    __syncthreads();
    SeedBudget budget{0, HIT_BUDGET};
    while (budget.size_class < SIZE_CLASSES && loads[budget.size_class] <= budget.room) {
        budget.room -= loads[budget.size_class++];
    }
    return budget;
}

/// How many diagonals a read has, and how many of its seeds were too frequent to look at.
struct Lookup {
    u32 count, skipped;
};

/// Lists the hits of the rarest seeds, in no order.
DEVICE Lookup list_hits(const Index& index, Bases bases, Read read, u64* diagonals) {
    __shared__ u32 count;
    if (threadIdx.x == 0) count = 0;
    const SeedBudget budget = budget_of(index, bases, read);
    u32 used = 0, skipped = 0;
    for (u32 first = 0; first < read.length; first += WARP_SIZE) {
        const u32 offset = first + threadIdx.x;
        const Bucket bucket = bucket_at(index, bases, read, offset);
        bool is_allowed = size_class(bucket) < budget.size_class;
        if (budget.size_class < SIZE_CLASSES) {
            const u32 load = size_class(bucket) == budget.size_class ? bucket.size : 0;
            const Scanned<u32> loads = warp_exclusive_scan(load, 0u, Sum());
            is_allowed |= load > 0 && used + loads.before + load <= budget.room;
            used += loads.total;
        }
        skipped += !is_allowed && size_class(bucket) >= FREQUENT_CLASS;
        for (u32 place = 0; is_allowed && place < bucket.size; place++) {
            const u64 entry = index.entries[bucket.first + place];
            const u32 difference = tag_of(entry) ^ bucket.tag;
            if (difference > !index.is_forward_only) continue;
            const u64 position = (u64)(u32)entry * index.seeding.stride;
            diagonals[atomicAdd(&count, 1)] =
                difference ? REVERSE | (position - (read.length - index.seeding.length - offset))
                           : position - offset;
        }
    }
    __syncthreads();
    return Lookup{count, warp_sum(skipped)};
}

/// Drops each value that equals the one before it, and gives the number left.
DEVICE u32 drop_repeats(u64* values, u32 count) {
    u32 kept = 0;
    u64 last = ~0ull;
    for (u32 first = 0; first < count; first += WARP_SIZE) {
        const u32 place = first + threadIdx.x;
        const u64 value = values[min(place, count - 1)], before = shuffle(value, threadIdx.x - 1);
        const u32 is_new = value != (threadIdx.x == 0 ? last : before);
        const Scanned<u32> news = warp_exclusive_scan(is_new, 0u, Sum());
        __syncthreads();
        if (is_new) values[kept + news.before] = value;
        kept += news.total;
        last = shuffle(value, WARP_SIZE - 1);
    }
    __syncthreads();
    return kept;
}

/// A bitonic sort. Every comparison puts the lower value first, so any count will do.
DEVICE void sort(u64* values, u32 count) {
    for (u32 half = 1; half < count; half *= 2) {
        for (u32 distance = half; distance > 0; distance /= 2) {
            for (u32 pair = threadIdx.x;; pair += WARP_SIZE) {
                const u32 low = 2 * pair - (pair & (distance - 1));
                if (low >= count) break;
                const u32 high = low ^ (distance == half ? 2 * half - 1 : distance);
                if (high >= count || values[low] <= values[high]) continue;
                const u64 higher = values[low];
                values[low] = values[high];
                values[high] = higher;
            }
            __syncthreads();
        }
    }
}

/// Fills `diagonals`, which has room for `HIT_BUDGET`, with the read's distinct ones in order.
DEVICE Lookup look_up(const Index& index, Bases bases, Read read, u64* diagonals) {
    Lookup lookup = list_hits(index, bases, read, diagonals);
    // Most hits of a read are on one diagonal, so little is left to sort.
    lookup.count = drop_repeats(diagonals, lookup.count);
    sort(diagonals, lookup.count);
    lookup.count = drop_repeats(diagonals, lookup.count);
    return lookup;
}
