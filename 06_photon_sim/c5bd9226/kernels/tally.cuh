// The sums of a launch, laid out as src/tally.rs says. All are 64-bit integers.
#pragma once
#include "model.cuh"
#include "operations.cuh"

constexpr u32 BATCHES = 1024, SQUARE_SHIFT = 16;

enum Class : u32 { PRIMARY, COMPTON, RAYLEIGH, MULTIPLE };
enum Total : u32 { PHOTONS, EMITTED, DEPOSITED, ESCAPED, ABANDONED };

/// Photons whose numbers share their high word, and where they are tallied.
struct Launch {
    u64 *totals, *batches, *images, *dose;
    u32 high, first, count;
};

/// One thread's share of the totals.
struct Totals {
    u32 photons;
    u64 emitted, deposited, escaped;
};

/// Adds each thread's totals to the launch's. The whole warp must call.
DEVICE void hand_in(const Launch& launch, const Totals& own) {
    const u64 sums[] = {own.photons, own.emitted, own.deposited, own.escaped};
#pragma unroll
    for (u32 total = PHOTONS; total <= (SCATTERS ? ESCAPED : PHOTONS); total++) {
        const u64 sum = warp_sum(sums[total]);
        if (threadIdx.x % WARP_SIZE == 0) add_to(launch.totals + total, sum);
    }
}

DEVICE u32 electronvolts(float kev) { return __float2uint_rz(fmaf(kev, 1000.0f, 0.5f)); }

DEVICE u64 scaled_square(u32 value) {
    return ((u64)value * value + (1u << (SQUARE_SHIFT - 1))) >> SQUARE_SHIFT;
}

/// Something to add to a pixel or voxel: nothing if `amount` is 0.
struct Score {
    u32 place, amount;
};

/// Adds a score to its sum and to its sum of squares.
DEVICE void add_with_square(u64* pairs, Score score) {
    if (score.amount == 0) return;
    add_to(pairs + 2ull * score.place, (u64)score.amount);
    add_to(pairs + 2ull * score.place + 1, scaled_square(score.amount));
}
