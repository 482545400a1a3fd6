// The rule of src/adaptive.rs, which gives each pixel its own radius. Portable. The host defines,
// beyond image.cuh's list:
//   THREADS               threads per block
//   TILE_COLS, TILE_ROWS  the pixels of one block
//   NOISE_HALVES          twice the factor that puts noise on the scale of detail
#include "image.cuh"

/// Adds the noise mask's absolute responses to `responses`. A thread walks down part of a column,
/// so that it takes the second difference along each row only once.
extern "C" __global__ void measure_noise(Image image, u64* responses) {
    constexpr int STRIP = TILE_ROWS * TILE_COLS / THREADS;
    const int2 tile = tile_corner<TILE_COLS, TILE_ROWS>(image);
    const int x = tile.x + threadIdx.x % TILE_COLS, top = tile.y + threadIdx.x / TILE_COLS * STRIP;
    const int xs[3] = {border_index(x - 1, image.width), border_index(x, image.width),
                       border_index(x + 1, image.width)};
    u32 sum = 0;
    Colour above = {}, middle = {};
#pragma unroll
    for (int i = -1; i <= STRIP; i++) {
        const int y = border_index(top + i, image.height);
        const bool counts = i > 0 && x < image.width && top + i <= image.height;
        Colour below;
#pragma unroll
        for (int c = 0; c < COLOURS; c++) {
            below.values[c] = colour_at(image, xs[0], y).values[c] -
                              2 * colour_at(image, xs[1], y).values[c] +
                              colour_at(image, xs[2], y).values[c];
            sum += counts ? abs(above.values[c] - 2 * middle.values[c] + below.values[c]) : 0;
        }
        above = middle;
        middle = below;
    }
    sum = warp_sum(sum);
    if (threadIdx.x % WARP_SIZE == 0) atomicAdd(responses, (u64)sum);
}

/// Each block writes the radii of one tile, given the whole image's `responses`.
extern "C" __global__ void choose_radii(Image image, const u64* __restrict__ responses,
                                        u32 most_detail, u8* __restrict__ radii) {
    __shared__ int brightness[TILE_ROWS + 6][TILE_COLS + 6];
    __shared__ int box_sums[TILE_ROWS + 4][TILE_COLS + 4];
    __shared__ u32 noise;
    const int2 tile = tile_corner<TILE_COLS, TILE_ROWS>(image);
    if (threadIdx.x == 0) noise = NOISE_HALVES * *responses / (2ull * image.width * image.height);

#pragma unroll 4
    for (u32 i = threadIdx.x; i < (TILE_ROWS + 6) * (TILE_COLS + 6); i += THREADS) {
        const int col = i % (TILE_COLS + 6), row = i / (TILE_COLS + 6);
        const Colour colour = colour_near(image, tile.x + col - 3, tile.y + row - 3);
        int sum = 0;
        for (int c = 0; c < COLOURS; c++) sum += colour.values[c];
        brightness[row][col] = sum;
    }
    __syncthreads();

    for (u32 i = threadIdx.x; i < (TILE_ROWS + 4) * (TILE_COLS + 4); i += THREADS) {
        const int col = i % (TILE_COLS + 4), row = i / (TILE_COLS + 4);
        int sum = 0;
        for (int n = 0; n < 9; n++) sum += brightness[row + n / 3][col + n % 3];
        box_sums[row][col] = sum;
    }
    __syncthreads();

    for (u32 i = threadIdx.x; i < TILE_ROWS * TILE_COLS; i += THREADS) {
        const int col = i % TILE_COLS, row = i / TILE_COLS, x = tile.x + col, y = tile.y + row;
        u32 detail = 0;
        for (int n = 0; n < 9; n++) {
            detail += abs(box_sums[row + n / 3 * 2][col + n % 3 * 2] - box_sums[row + 2][col + 2]);
        }
        const u32 radius = RADIUS * noise / max(min(detail, most_detail), 1u);
        if (x < image.width && y < image.height) {
            radii[(u64)y * image.width + x] = max(min(radius, (u32)RADIUS), 1u);
        }
    }
}
