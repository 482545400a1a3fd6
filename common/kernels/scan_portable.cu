// An exclusive sum in three launches, which reads its input twice.
#include "scan.cuh"

/// Each block sums one tile into `offsets`.
extern "C" __global__ void __launch_bounds__(THREADS)
    sum_tiles(const Value* values, u64 count, Total* offsets, Total*) {
    const u64 start = (u64)blockIdx.x * TILE;
    const Total total = warp_offsets(load_share(values + start, count - start)).total;
    if (threadIdx.x == 0) offsets[blockIdx.x] = total;
}

/// One block replaces each tile's sum by that of the tiles before it.
extern "C" __global__ void __launch_bounds__(THREADS)
    scan_offsets(const Value*, u64 count, Total* offsets, Total*) {
    __shared__ Total scratch[THREADS / WARP_SIZE];
    const u64 tiles = (count + TILE - 1) / TILE;
    Total carry = 0;
    for (u64 tile = threadIdx.x; tile - threadIdx.x < tiles; tile += THREADS) {
        const Total sum = tile < tiles ? offsets[tile] : 0;
        const Scanned<Total> scanned = block_exclusive_scan<THREADS>(sum, (Total)0, Sum(), scratch);
        if (tile < tiles) offsets[tile] = Sum()(carry, scanned.before);
        carry = Sum()(carry, scanned.total);
        __syncthreads();
    }
}

/// Each block scans one tile, starting from its offset.
extern "C" __global__ void __launch_bounds__(THREADS)
    scan_tiles(const Value* values, u64 count, const Total* offsets, Total* out) {
    const u64 start = (u64)blockIdx.x * TILE;
    Share share = load_share(values + start, count - start);
    const Total before = Sum()(offsets[blockIdx.x], warp_offsets(share).before);
    scan_stretch(share);
    store_share(share, before, out + start, count - start);
}
