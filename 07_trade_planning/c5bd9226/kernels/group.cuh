// The `GROUP` threads that share an item. With one thread these do nothing.
#pragma once
#include "network.cuh"

constexpr u32 GROUPS = THREADS / GROUP;

DEVICE u32 member() { return threadIdx.x % GROUP; }

/// The edge that this thread holds in `slot`, when its group works on those from `first` on.
DEVICE u32 edge_at(u32 first, u32 slot) { return first + slot * GROUP + member(); }

#if GROUP > 1
DEVICE u32 group_mask() { return ~0u >> (32 - GROUP) << (threadIdx.x % 32 - member()); }

template <typename T>
DEVICE T from_member(T value, u32 source) {
    return __shfl_sync(group_mask(), value, source, GROUP);
}

DEVICE void group_sync() { __syncwarp(group_mask()); }
#else
template <typename T>
DEVICE T from_member(T value, u32) {
    return value;
}

DEVICE void group_sync() {}
#endif

template <typename T, typename Operation>
DEVICE T group_reduce(T value, Operation operation) {
#pragma unroll
    for (u32 mask = GROUP / 2; mask > 0; mask /= 2) {
        value = operation(value, from_member(value, member() ^ mask));
    }
    return value;
}

/// The sum of `value` up to and with this thread, but no more than `limit`, which is below 2^63.
DEVICE u64 running_sum(u64 value, u64 limit) {
#pragma unroll
    for (u32 distance = 1; distance < GROUP; distance *= 2) {
        const u64 before = from_member(value, member() - distance);
        if (member() >= distance) value = min(value + before, limit);
    }
    return value;
}
