// The absorption model. Whether a photon passes depends on one random word, and behind a head
// nearly all words are too high for any ray to get through. A warp sieves a thousand words at a
// time, and gives a ray only to the photons that are left, 32 at once.
//
// Defined by the host, besides what model.cuh lists:
//   WARPS  in a block
#define TUNED
#include "history.cuh"

/// The photons that a lane sieves at a time: the bits of a word.
constexpr u32 RUN = 32;

/// Which of the `RUN` photons from `first` on, a multiple of 4, might get through.
DEVICE u32 candidates(const Context& context, u32 first) {
    const u32 bound = context.model.survivor_bound;
    u32 bits = 0;
#pragma unroll
    for (u32 offset = 0; offset < RUN; offset += 4) {
        const uint4 words = depth_words(context, first + offset);
        if (words.x <= bound) bits |= 1u << offset;
        if (words.y <= bound) bits |= 2u << offset;
        if (words.z <= bound) bits |= 4u << offset;
        if (words.w <= bound) bits |= 8u << offset;
    }
    return bits;
}

/// The bits below `count`, which may be past either end of a word.
DEVICE u32 low_bits(i32 count) { return __funnelshift_lc(~0u, 0, max(count, 0)); }

/// Counts the launch's photons that reach each pixel.
extern "C" __global__ void __launch_bounds__(32 * WARPS)
    sieve(const Model model, const Launch launch) {
    __shared__ u32 queues[WARPS][64];
    const Context context = {model, launch, model.lookups};
    const u32 lane = threadIdx.x % 32, warp = shuffle(threadIdx.x / 32, 0);
    u32* queue = queues[warp];
    // Runs start at multiples of their length, so the first may begin before the launch does.
    const u32 skipped = launch.first % RUN, base = launch.first - skipped;
    const u32 end = skipped + launch.count;
    Totals totals = {};
    u32 next = 32 * RUN * (blockIdx.x * WARPS + warp), queued = 0, first = 0, bits = 0;

    for (;;) {
        while (queued < 32) {
            const u32 having = __ballot_sync(~0u, bits != 0);
            if (having) {
                const u32 slot = queued + __popc(having & ((1u << lane) - 1));
                if (bits) queue[slot] = first + __ffs(bits) - 1;
                bits &= bits - 1;
                queued += __popc(having);
                continue;
            }
            if (next >= end) break;
            const u32 offset = next + RUN * lane;
            next += 32 * RUN * WARPS * gridDim.x;
            const u32 wanted = low_bits(end - offset) & ~low_bits(skipped - offset);
            totals.photons += __popc(wanted);
            first = base + offset;
            bits = candidates(context, first) & wanted;
        }
        if (queued == 0) break;
        __syncwarp();
        const u32 left = queued - min(queued, 32);
        if (left + lane < queued) {
            const u32 number = queue[left + lane];
            transmit(context, number, depth_word(context, number));
        }
        queued = left;
        __syncwarp();
    }
    hand_in(launch, totals);
}
