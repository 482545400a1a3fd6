// Images and settings, shared by all kernels. Portable. The host defines:
//   Sample    u8 or u16
//   CHANNELS  samples per pixel; the last of 2 or 4 is alpha
//   BORDER    a member of `Border`
//   RADIUS    the radius of the window
//   ADAPTIVE  whether each pixel has its own radius, of at most RADIUS
#pragma once
#include "prelude.cuh"

/// The channels that are filtered.
constexpr int COLOURS = CHANNELS < 3 ? 1 : 3;

/// What lies beyond the edges.
enum Border { REFLECT101, REPLICATE, REFLECT, WRAP, CONSTANT };

/// Interleaved samples, with no padding between rows.
struct Image {
    const Sample* samples;
    int width, height;
    /// The blocks that earlier launches have done, where one launch for all would take too long.
    u32 first_block;
};

/// A neighbour's weight is 2^-(spatial * distance^2 + (colour * difference)^2).
struct Falloff {
    float spatial, colour;
};

/// The coordinate that stands for `at` on a side of length `size`, or -1 for a black pixel.
DEVICE int border_index(int at, int size) {
    if ((u32)at < (u32)size) return at;
    if (BORDER == CONSTANT) return -1;
    if (BORDER == REPLICATE || size == 1) return at < 0 ? 0 : size - 1;
    // A window may be many times the size of the image, so one reflection is not enough.
    const int period = BORDER == WRAP ? size : BORDER == REFLECT ? 2 * size : 2 * size - 2;
    const int phase = (at % period + period) % period;
    return phase < size ? phase : period - phase - (BORDER == REFLECT);
}

/// The colours of one pixel.
struct Colour {
    int values[COLOURS];
};

/// Where the pixel at (`x`, `y`) starts. Unsigned 32-bit factors make this one wide multiply-add.
DEVICE u64 sample_index(Image image, u32 x, u32 y) {
    return (u64)y * (u32)(image.width * CHANNELS) + x * CHANNELS;
}

/// The pixel at coordinates that `border_index` gave.
DEVICE Colour colour_at(Image image, int x, int y) {
    const bool black = BORDER == CONSTANT && (x | y) < 0;
    const Sample* pixel = image.samples + (black ? 0 : sample_index(image, x, y));
    Colour colour;
#pragma unroll
    for (int c = 0; c < COLOURS; c++) colour.values[c] = black ? 0 : pixel[c];
    return colour;
}

/// The pixel at any coordinates.
DEVICE Colour colour_near(Image image, int x, int y) {
    return colour_at(image, border_index(x, image.width), border_index(y, image.height));
}

/// Writes the pixel at (`x`, `y`), with the alpha that it had in `image`.
DEVICE void store_pixel(Sample* out, Image image, int x, int y, Colour colour) {
    const u64 first = sample_index(image, x, y);
#pragma unroll
    for (int c = 0; c < COLOURS; c++) out[first + c] = colour.values[c];
    if (CHANNELS > COLOURS) out[first + COLOURS] = image.samples[first + COLOURS];
}

/// The first pixel of this block's tile, in a grid that runs along the rows of tiles.
template <int COLS, int ROWS>
DEVICE int2 tile_corner(Image image) {
    const u32 across = (image.width + COLS - 1) / COLS;
    const u32 tile = image.first_block + blockIdx.x;
    return int2{(int)(tile % across * COLS), (int)(tile / across * ROWS)};
}
