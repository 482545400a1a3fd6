// The first level of quantisation in one pass at memory speed. The host defines, beyond
// format.cuh's list:
//   THREADS  threads per block
//   ROUNDS   times that a warp takes 256 weights; together they span whole blocks
#include "encode.cuh"
#include "ptx.cuh"

constexpr u32 LANE_WEIGHTS = 8;
constexpr u32 ROUND_WEIGHTS = 32 * LANE_WEIGHTS;
/// The lanes and the rounds over which one block is spread.
constexpr u32 BLOCK_LANES = BLOCKSIZE < ROUND_WEIGHTS ? BLOCKSIZE / LANE_WEIGHTS : 32;
constexpr u32 BLOCK_ROUNDS = BLOCKSIZE < ROUND_WEIGHTS ? 1 : BLOCKSIZE / ROUND_WEIGHTS;
static_assert(ROUNDS % BLOCK_ROUNDS == 0, "a warp must hold whole blocks");

/// What one lane takes in one round.
struct alignas(16) Weights {
    Value at[LANE_WEIGHTS];
};

/// Ranks a value with one comparison instead of fifteen. The range is cut into 31 buckets, each
/// narrower than the gap between two thresholds, and lane i knows about bucket i.
struct Buckets {
    u32 thresholds_below = 0;
    float threshold_inside = 2.0f;

    /// Adding 2^23 rounds to an integer and leaves it in the low bits, which a shuffle reads.
    DEVICE u32 bucket_of(float value) {
        return __float_as_uint(FP4 ? fmaf(value, 30, 0x1p23f) : fmaf(value, 15, 0x1p23f + 15));
    }

    __device__ Buckets() {
        const u32 lane = threadIdx.x % 32;
#pragma unroll
        for (u32 i = 0; i < THRESHOLDS; i++) {
            const u32 bucket = bucket_of(threshold(i)) % 32;
            if (bucket < lane) thresholds_below = i + 1;
            if (bucket == lane) threshold_inside = threshold(i);
        }
    }

    /// The code of a weight that is already divided by its block's absmax. Needs the whole warp.
    __device__ u32 encode(float unit) const {
        const u32 bucket = bucket_of(ranked(unit));
        const bool above = shuffle(threshold_inside, bucket) < ranked(unit);
        return code_of(shuffle(thresholds_below, bucket) + above, unit);
    }
};

/// The absmax of the block of which this lane holds `part`. Needs the whole warp.
DEVICE float block_absmax(const Weights* part) {
    u32 largest = 0;
#pragma unroll
    for (u32 round = 0; round < BLOCK_ROUNDS; round++) {
        for (Value value : part[round].at) largest = max(largest, magnitude_bits(widen(value)));
    }
    return __uint_as_float(lanes_max<BLOCK_LANES>(largest));
}

/// Each warp quantises ROUNDS x 256 weights, which it keeps in registers between finding their
/// absmax and encoding them. `values` and `packed` are 16-byte aligned.
extern "C" __global__ void __launch_bounds__(THREADS)
    quantize(const Value* __restrict__ values, u64 count, u8* __restrict__ packed,
             float* __restrict__ absmax) {
    constexpr u32 SHARE = ROUNDS * ROUND_WEIGHTS;
    const u32 lane = threadIdx.x % 32;
    const u64 share = global_thread() / 32 * SHARE;
    if (share + SHARE > count) {
        for (u32 block = lane; block < SHARE / BLOCKSIZE; block += 32) {
            quantize_block(values, count, share / BLOCKSIZE + block, packed, absmax);
        }
        return;
    }

    const u64 first = share + lane * LANE_WEIGHTS;
    Weights weights[ROUNDS];
#pragma unroll
    for (u32 round = 0; round < ROUNDS; round++) {
        weights[round] = *(const Weights*)(values + first + round * ROUND_WEIGHTS);
    }
    const Buckets buckets;
    float factor = 0.0f;
#pragma unroll
    for (u32 round = 0; round < ROUNDS; round++) {
        const u64 index = first + round * ROUND_WEIGHTS;
        if (round % BLOCK_ROUNDS == 0) {
            const float scale = block_absmax(weights + round);
            if (lane % BLOCK_LANES == 0) absmax[index / BLOCKSIZE] = scale;
            factor = unit_factor(scale);
        }
        u32 codes = 0;
#pragma unroll
        for (u32 i = 0; i < LANE_WEIGHTS; i++) {
            codes += buckets.encode(widen(weights[round].at[i]) * factor) << 4 * (i ^ 1);
        }
        *(u32*)(packed + index / 2) = codes;
    }
}
