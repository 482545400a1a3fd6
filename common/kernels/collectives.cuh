// Reductions and scans over a warp and a block, built on prelude.cuh's `lanes_reduce`. Portable.
//
// An operation is `Sum`, `Min`, `Max` or any other associative and commutative function object, on
// a type of 4 or 8 bytes. The order is fixed, so floats give the same bits in every run. A block
// is one-dimensional and whole warps, and all its `Threads` must call. `scratch` is
// shared memory of the caller's, which needs a barrier before it is used again.
#pragma once
#include "prelude.cuh"

/// Combines the values of the lanes up to and including this one. The whole warp must call.
template <typename T, typename Operation>
DEVICE T warp_inclusive_scan(T value, Operation operation) {
    const u32 lane = threadIdx.x % WARP_SIZE;
#pragma unroll
    for (u32 distance = 1; distance < WARP_SIZE; distance *= 2) {
        const T earlier = shuffle(value, lane - distance);
        if (lane >= distance) value = operation(earlier, value);
    }
    return value;
}

/// What a scan gives each thread.
template <typename T>
struct Scanned {
    /// The values of the threads before this one, combined.
    T before;
    /// Those of all threads.
    T total;
};

/// Scans the warp. The first lane gets `identity`. The whole warp must call.
template <typename T, typename Operation>
DEVICE Scanned<T> warp_exclusive_scan(T value, T identity, Operation operation) {
    const u32 lane = threadIdx.x % WARP_SIZE;
    const T inclusive = warp_inclusive_scan(value, operation);
    const T before = shuffle(inclusive, lane - 1);
    return Scanned<T>{lane == 0 ? identity : before, shuffle(inclusive, WARP_SIZE - 1)};
}

/// Scans one value of each warp, which all its lanes must hold.
template <u32 Threads, typename T, typename Operation>
DEVICE Scanned<T> scan_of_warps(T value, T identity, Operation operation,
                                T (&scratch)[Threads / WARP_SIZE]) {
    if (threadIdx.x % WARP_SIZE == 0) scratch[threadIdx.x / WARP_SIZE] = value;
    __syncthreads();
    Scanned<T> scanned{identity, scratch[0]};
#pragma unroll
    for (u32 warp = 1; warp < Threads / WARP_SIZE; warp++) {
        if (warp == threadIdx.x / WARP_SIZE) scanned.before = scanned.total;
        scanned.total = operation(scanned.total, scratch[warp]);
    }
    return scanned;
}

/// Scans the block. The first thread gets `identity`.
template <u32 Threads, typename T, typename Operation>
DEVICE Scanned<T> block_exclusive_scan(T value, T identity, Operation operation,
                                       T (&scratch)[Threads / WARP_SIZE]) {
    const Scanned<T> lanes = warp_exclusive_scan(value, identity, operation);
    const Scanned<T> warps = scan_of_warps<Threads>(lanes.total, identity, operation, scratch);
    return Scanned<T>{operation(warps.before, lanes.before), warps.total};
}

/// Combines the block's values, in all its threads.
template <u32 Threads, typename T, typename Operation>
DEVICE T block_reduce(T value, Operation operation, T (&scratch)[Threads / WARP_SIZE]) {
    const T of_warp = lanes_reduce<WARP_SIZE>(value, operation);
    return scan_of_warps<Threads>(of_warp, of_warp, operation, scratch).total;
}

/// The same without shuffles, for a power of two of threads, and in thread 0 only. Each level
/// combines the first half of what is left with the second, whatever the warp's width.
template <u32 Threads, typename T, typename Operation>
DEVICE T tree_reduce(T value, Operation operation, T (&scratch)[Threads]) {
    scratch[threadIdx.x] = value;
    for (u32 half = Threads / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half) {
            scratch[threadIdx.x] = value = operation(value, scratch[threadIdx.x + half]);
        }
    }
    return value;
}

/// Adds to an integer in global memory, wrapping. The order varies, so there is none for floats.
DEVICE void atomic_sum(u32* total, u32 value) { atomicAdd(total, value); }
DEVICE void atomic_sum(u64* total, u64 value) { atomicAdd(total, value); }
DEVICE void atomic_sum(i32* total, i32 value) { atomicAdd(total, value); }
DEVICE void atomic_sum(i64* total, i64 value) { atomicAdd((u64*)total, (u64)value); }
