// Reducing a buffer, or the products of two. The host defines, beyond numbers.cuh's list:
//   Total      the type of the result
//   OPERATION  Sum, Min or Max
//   DOT        whether the terms are products
//   TREE       whether a block combines its threads in shared memory, instead of by shuffles
//   ATOMIC     whether blocks add to one result, instead of each writing its own
#include "numbers.cuh"

DEVICE Total term(Value a, Value b) {
    return DOT ? product((Total)computable(a), (Total)computable(b)) : (Total)computable(a);
}

/// This thread's share of a whole, aligned tile. All its loads are under way before the first is
/// used.
DEVICE Total reduce_packs(const Value* a, const Value* b, Total total) {
    Pack<Value> left[STEPS], right[STEPS];
#pragma unroll
    for (u32 step = 0; step < STEPS; step++) {
        left[step] = ((const Pack<Value>*)a)[step * THREADS + threadIdx.x];
        right[step] = DOT ? ((const Pack<Value>*)b)[step * THREADS + threadIdx.x] : left[step];
    }
#pragma unroll
    for (u32 i = 0; i < STEPS * PACK; i++) {
        total = OPERATION()(total, term(left[i / PACK].at[i % PACK], right[i / PACK].at[i % PACK]));
    }
    return total;
}

/// This thread's share of any other tile.
DEVICE Total reduce_singly(const Value* a, const Value* b, u32 len, Total total) {
    for (u32 i = threadIdx.x; i < len; i += THREADS) total = OPERATION()(total, term(a[i], b[i]));
    return total;
}

/// Each block takes tiles in turn, and gives one result. Without DOT, `b` is `a`.
extern "C" __global__ void __launch_bounds__(THREADS)
    reduce(const Value* a, const Value* b, u64 count, Total identity, Total* results) {
    Total total = identity;
    for (u64 start = (u64)blockIdx.x * TILE; start < count; start += (u64)gridDim.x * TILE) {
        const u32 len = min(count - start, (u64)TILE);
        // A tile is combined on its own first, which keeps the error of long float sums small.
        total = OPERATION()(total, len == TILE && is_aligned(a) && is_aligned(b)
                                       ? reduce_packs(a + start, b + start, identity)
                                       : reduce_singly(a + start, b + start, len, identity));
    }
#if TREE
    __shared__ Total scratch[THREADS];
    total = tree_reduce<THREADS>(total, OPERATION(), scratch);
#else
    __shared__ Total scratch[THREADS / WARP_SIZE];
    total = block_reduce<THREADS>(total, OPERATION(), scratch);
#endif
    if (threadIdx.x != 0) return;
#if ATOMIC
    atomic_sum(results, total);
#else
    results[blockIdx.x] = total;
#endif
}
