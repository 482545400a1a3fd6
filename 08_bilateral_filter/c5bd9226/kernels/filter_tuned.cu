// The filter at the limit of instruction issue. The host defines, beyond image.cuh's list:
//   Taps                    the struct of taps.cuh for this kind of pixel
//   OUTPUTS                 pixels per thread, one above another
//   WARPS                   warps per block
//   TILE_COLS               the width of a block's tile of pixels, a multiple of 32
//   PATCH_COLS, PATCH_ROWS  the part of the window that shared memory serves at a time
//   DISC_REACH              how far the disc reaches up and down at 0, 1, ... RADIUS to the side
//   UNROLLED                whether the whole window is unrolled
//   RESIDENT                blocks that should fit on a multiprocessor
//   SHARED_BYTES            the dynamic shared memory that it launches with
//
// A thread walks down each column of the disc with a sliding window of neighbours in registers.
// One step loads one neighbour and makes OUTPUTS taps, all at the same offset.
#include "taps.cuh"

typedef Taps::Texel Texel;

constexpr int SIDE = 2 * RADIUS + 1;
constexpr int TILE_ROWS = WARPS * 32 / TILE_COLS * OUTPUTS;
constexpr int STAGED_COLS = TILE_COLS + PATCH_COLS - 1;
constexpr int STAGED_ROWS = TILE_ROWS + PATCH_ROWS - 1;
constexpr bool ONE_PATCH = PATCH_COLS == SIDE && PATCH_ROWS == SIDE;

static_assert(sizeof(Texel) * STAGED_COLS * STAGED_ROWS == SHARED_BYTES, "the host is out of step");
static_assert(OUTPUTS % 2 == 0, "a column must end on an odd turn");
static_assert(ONE_PATCH || !UNROLLED, "only a small window is unrolled");

__constant__ const int REACH[RADIUS + 1] = {DISC_REACH};

/// The pixels of one thread.
struct Strip {
    Texel centres[OUTPUTS];
    Sums sums[OUTPUTS];
    /// Their own radii, squared, if ADAPTIVE.
    float limits[OUTPUTS];
};

/// Copies the pixels from (`left`, `top`) on into `staged`.
DEVICE void stage(Texel* staged, Image image, int left, int top) {
    constexpr u32 COUNT = STAGED_COLS * STAGED_ROWS, THREADS = WARPS * 32;
    const bool inside = left >= 0 && left + STAGED_COLS <= image.width && top >= 0 &&
                        top + STAGED_ROWS <= image.height;
    if (!inside) {
#pragma unroll 2
        for (u32 i = threadIdx.x; i < COUNT; i += THREADS) {
            staged[i] =
                Taps::texel(colour_near(image, left + i % STAGED_COLS, top + i / STAGED_COLS));
        }
        return;
    }
    // Without a border to mind there are no branches, so a thread's loads are in flight together.
#pragma unroll 16
    for (u32 first = 0; first < COUNT; first += THREADS) {
        const u32 i = first + threadIdx.x;
        if (first + THREADS > COUNT && i >= COUNT) break;
        staged[i] = Taps::texel(colour_at(image, left + i % STAGED_COLS, top + i / STAGED_COLS));
    }
}

/// Adds the taps at (`dx`, `first_dy`) and the `steps - 1` offsets below it. `neighbours` points at
/// the first of them for the strip's top pixel.
DEVICE void add_column(Strip& strip, const Taps& taps, const Texel* neighbours, int dx,
                       int first_dy, int steps) {
    Texel window[OUTPUTS];
#pragma unroll
    for (int i = 0; i < OUTPUTS - 1; i++) window[i] = neighbours[i * STAGED_COLS];

    const float dx2 = dx * dx;
    float dy = first_dy;
#pragma unroll(UNROLLED ? SIDE : 1)
    for (int lap = 0; lap < PATCH_ROWS; lap += OUTPUTS) {
        // The window is a ring buffer, unrolled for one whole turn, so no register is ever moved.
#pragma unroll
        for (int turn = 0; turn < OUTPUTS; turn++, dy += 1.0f) {
            // A whole column has an odd length, which halves the tests.
            if ((!ONE_PATCH || turn % 2 == 1) && lap + turn >= steps) return;
            const int newest = turn + OUTPUTS - 1;
            window[newest % OUTPUTS] = neighbours[(lap + newest) * STAGED_COLS];
            const float distance2 = dx2 + dy * dy, spatial = taps.spatial(distance2);
#pragma unroll
            for (int i = 0; i < OUTPUTS; i++) {
                const bool beyond = ADAPTIVE && distance2 > strip.limits[i];
                taps.add(strip.sums[i], strip.centres[i], window[(turn + i) % OUTPUTS],
                         beyond ? Taps::NO_WEIGHT : spatial);
            }
        }
    }
}

/// Adds the taps of the patch whose first offset is (`left`, `top`), as far as they lie in the
/// disc. `corner` points at that offset's neighbour for the strip's top pixel.
DEVICE void add_patch(Strip& strip, const Taps& taps, const Texel* corner, int left, int top) {
#pragma unroll(UNROLLED ? SIDE : 1)
    for (int col = 0; col < PATCH_COLS; col++) {
        const int dx = left + col;
        if (dx > RADIUS) return;
        int last = REACH[abs(dx)], first = -last;
        if (!ONE_PATCH) {
            first = max(first, top);
            last = min(last, top + PATCH_ROWS - 1);
            if (first > last) continue;
        }
        add_column(strip, taps, corner + (first - top) * STAGED_COLS + col, dx, first,
                   last - first + 1);
    }
}

/// Adds up a window that fits in shared memory at once. `corner` is as for `add_patch`.
DEVICE void add_window(Strip& strip, const Taps& taps, Texel* staged, const Texel* corner,
                       Image image, int2 tile) {
    stage(staged, image, tile.x - RADIUS, tile.y - RADIUS);
    __syncthreads();
#pragma unroll
    for (int i = 0; i < OUTPUTS; i++)
        strip.centres[i] = corner[(RADIUS + i) * STAGED_COLS + RADIUS];
    add_patch(strip, taps, corner, -RADIUS, -RADIUS);
}

/// Adds up a larger window patch by patch. Each is summed apart, because tens of thousands of taps
/// in one f32 sum would drift.
DEVICE void add_patches(Strip& strip, const Taps& taps, Texel* staged, const Texel* corner,
                        Image image, int2 tile) {
    Sums finished[OUTPUTS];
#pragma unroll 1
    for (int top = -RADIUS; top <= RADIUS; top += PATCH_ROWS) {
#pragma unroll 1
        for (int left = -RADIUS; left <= RADIUS; left += PATCH_COLS) {
            stage(staged, image, tile.x + left, tile.y + top);
            __syncthreads();
            add_patch(strip, taps, corner, left, top);
#pragma unroll
            for (int i = 0; i < OUTPUTS; i++) strip.sums[i].move_into(finished[i]);
            __syncthreads();
        }
    }
#pragma unroll
    for (int i = 0; i < OUTPUTS; i++) strip.sums[i] = finished[i];
}

/// Each block filters one tile.
extern "C" __global__ void __launch_bounds__(WARPS * 32, RESIDENT)
    filter(Image image, Falloff falloff, const u8* __restrict__ radii, Sample* __restrict__ out) {
    extern __shared__ uint4 dynamic_shared[];
    Texel* const staged = (Texel*)dynamic_shared;
    enter_batch(image, out);
    const int2 tile = tile_corner<TILE_COLS, TILE_ROWS>(image);
    const int col = threadIdx.x % TILE_COLS, row = threadIdx.x / TILE_COLS * OUTPUTS;
    const int x = tile.x + col, y = tile.y + row;
    const Texel* const corner = staged + row * STAGED_COLS + col;

    const Taps taps(falloff);
    Strip strip;
#pragma unroll
    for (int i = 0; i < OUTPUTS; i++) {
        // Threads beyond the image's edge work on its last pixels, and store nothing.
        const int own_x = min(x, image.width - 1), own_y = min(y + i, image.height - 1);
        const int radius = ADAPTIVE ? radii[(u64)own_y * image.width + own_x] : RADIUS;
        strip.limits[i] = radius * radius;
        if (!ONE_PATCH) strip.centres[i] = Taps::texel(colour_at(image, own_x, own_y));
    }
    if (ONE_PATCH) {
        add_window(strip, taps, staged, corner, image, tile);
    } else {
        add_patches(strip, taps, staged, corner, image, tile);
    }

#pragma unroll
    for (int i = 0; i < OUTPUTS; i++) {
        const Colour mean = Taps::mean(strip.sums[i], strip.centres[i]);
        if (x < image.width && y + i < image.height) {
            store_pixel(out, image, x, y + i, mean);
        }
    }
}
