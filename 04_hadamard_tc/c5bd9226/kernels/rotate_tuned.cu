// The transform at memory speed. A block holds its tile in registers, in f32, and passes it through
// a few layouts so that every bit of the index gets its stage. The host defines, beyond the lists
// of the headers:
//   TENSOR_CORES  whether H_K, or else the first four stages, run on them
//   QUANTIZED     whether CODE is other than VALUES
//   LAYOUTS       the register bits of each layout
//   RESIDENT      blocks that must fit a multiprocessor
#include "butterflies.cuh"
#if ORDER > 1
#include "mix.cuh"
#endif
#if QUANTIZED
#include "encode.cuh"
#endif

constexpr u32 REGISTER_BITS[] = {LAYOUTS};
constexpr u32 PASSES = sizeof(REGISTER_BITS) / sizeof(u32);
using First = Layout<REGISTER_BITS[0]>;
using Last = Layout<REGISTER_BITS[PASSES - 1]>;

/// Runs the stages of the PENDING index bits, from layout number PASS on. Each layout takes those
/// that it has in registers, and the last takes the rest from its lanes.
template <u32 PENDING, u32 PASS = 0>
DEVICE void run_stages(float (&values)[HELD]) {
    using Current = Layout<REGISTER_BITS[PASS]>;
    constexpr u32 LEFT = PENDING & ~Current::REGISTER_BITS;
    register_stages<extract(PENDING, Current::REGISTER_BITS)>(values);
    if constexpr (PASS + 1 < PASSES) {
        exchange<Current, Layout<REGISTER_BITS[PASS + 1]>>(values);
        run_stages<LEFT, PASS + 1>(values);
    } else {
        static_assert((LEFT & ~Current::LANE_BITS) == 0, "the layouts miss a stage");
        lane_stages<extract(LEFT, Current::LANE_BITS)>(values);
    }
}

#if ORDER == 1
/// Loads the tile straight into the first layout, with the stages of WIDENED_BITS done.
DEVICE void load_tile(const Arguments& arguments, Tile tile, float (&values)[HELD]) {
    uint4 vectors[HELD / VECTOR];
    const Share share = share_from(tile, First::base());
#pragma unroll
    for (u32 r = 0; r < HELD; r += VECTOR) {
        vectors[r / VECTOR] = load_vector(arguments, share, First::offset(r));
    }
    widen_tile(vectors, values);
}
#endif

/// Scales, rounds to `Value` for the first and only time, and writes the results or their codes.
DEVICE void finish(const Arguments& arguments, Tile tile, const float (&values)[HELD]) {
    const Share share = share_from(tile, Last::base());
    uint4 results[HELD / VECTOR];
#pragma unroll
    for (u32 r = 0; r < HELD; r += VECTOR) {
        float scaled[VECTOR];
#pragma unroll
        for (u32 i = 0; i < VECTOR; i++) scaled[i] = values[r + i] * arguments.scale;
        const uint4 rounded = pack_vector<Value>(scaled);
        results[r / VECTOR] = with_signs<AFTER>(arguments, share, Last::offset(r), rounded);
        if (!QUANTIZED) store_vector(arguments, share, Last::offset(r), results[r / VECTOR]);
    }
#if QUANTIZED && !STAGED
    encode_held<Last>(arguments, tile, results);
#elif QUANTIZED
    if (ORDER > 1 || PASSES > 1) __syncthreads();
    stage_results<Last>(results);
    encode_staged(arguments, tile);
#endif
}

/// Each block takes one tile. The buffers and the rows are 16-byte aligned.
extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT) rotate(const Arguments arguments) {
    __builtin_assume(threadIdx.x < THREADS);
    const Tile tile = tile_at(arguments, (u64)blockIdx.x * TILE);
    prefetch_ahead(arguments, tile);
    float values[HELD];
#if ORDER > 1
    mix(arguments, tile);
    // Whole warps leave, and later barriers do not wait for them.
    if (threadIdx.x >= HOLDERS) return;
    read_mixed<First>(values);
    run_stages<(RUN - 1) & ~MIXED_BITS>(values);
#else
    load_tile(arguments, tile, values);
    run_stages<(RUN - 1) & ~WIDENED_BITS>(values);
#endif
    finish(arguments, tile, values);
}
