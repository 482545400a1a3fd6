// Images and settings, shared by all kernels. Portable. The host defines:
//   Sample          u8, u16 or float
//   CHANNELS        samples per pixel; the last of 2 or 4 is alpha
//   FIRST_COLOUR    0, or 1 to filter the second of 2 channels and copy the first
//   GuideSample     the guide's type, or Sample
//   GUIDE_CHANNELS  its samples per pixel, or 0 if the image guides itself
//   HAS_NO_DATA     whether pixels of the value `no_data` are gaps
//   SKIPS_CLEAR     whether those with an alpha of 0 are
//   BATCHED         whether the grid's second axis counts images
//   BORDER          a member of `Border`
//   RADIUS          the radius of the window
//   ADAPTIVE        whether each pixel has its own radius, of at most RADIUS
#pragma once
#include "prelude.cuh"

/// The channels that are filtered, and those of the guide that the weights come from.
constexpr int COLOURS = CHANNELS < 3 ? 1 : 3;
constexpr int GUIDES = GUIDE_CHANNELS == 0 ? 0 : GUIDE_CHANNELS < 3 ? 1 : 3;

constexpr bool IS_FLOAT = sizeof(Sample) == 4, HAS_FLOAT_GUIDE = GUIDES && sizeof(GuideSample) == 4;
/// Whether some pixels may be gaps, which weigh nothing and stay as they are.
constexpr bool HAS_GAPS = IS_FLOAT || HAS_FLOAT_GUIDE || HAS_NO_DATA || SKIPS_CLEAR;
/// A float that is not smaller than this in magnitude is a gap.
constexpr float FLOAT_LIMIT = 1e30f;

/// What holds a sample's value.
typedef decltype(Sample() + 0) Level;

/// What lies beyond the edges.
enum Border { REFLECT101, REPLICATE, REFLECT, WRAP, CONSTANT };

/// Interleaved samples, with no padding between rows.
struct Image {
    const Sample* samples;
    int width, height;
    /// The blocks that earlier launches have done, where one launch for all would take too long.
    u32 first_block;
    float no_data;
    /// An image of the same size, if there are GUIDES.
    const GuideSample* guide;
};

/// Moves `image` and `out` on to this block's image of a batch.
DEVICE void enter_batch(Image& image, Sample* __restrict__& out) {
    if (!BATCHED) return;
    const u64 pixels = (u64)blockIdx.y * image.width * image.height;
    image.samples += pixels * CHANNELS;
    image.guide += pixels * GUIDE_CHANNELS;
    out += pixels * CHANNELS;
}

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
    Level values[COLOURS];
    /// What its weights come from: the guide's colours, or its own.
    decltype(GuideSample() + 0) keys[GUIDES ? GUIDES : COLOURS];
    bool is_gap;
};
constexpr int KEYS = GUIDES ? GUIDES : COLOURS;

/// The nearest value that a sample can have.
DEVICE float nearest_level(float value) { return IS_FLOAT ? value : rintf(value); }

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
    for (int c = 0; c < COLOURS; c++) colour.values[c] = black ? 0 : pixel[FIRST_COLOUR + c];
    const GuideSample* guide =
        image.guide + (black ? 0 : ((u64)y * (u32)image.width + x) * GUIDE_CHANNELS);
#pragma unroll
    for (int k = 0; k < KEYS; k++)
        colour.keys[k] = !GUIDES ? colour.values[k % COLOURS] : black ? 0 : guide[k];

    bool is_no_data = HAS_NO_DATA;
    colour.is_gap = SKIPS_CLEAR && (black || pixel[CHANNELS - 1] == 0);
#pragma unroll
    for (int c = 0; c < COLOURS; c++) {
        is_no_data &= colour.values[c] == image.no_data;
        colour.is_gap |= IS_FLOAT && !(fabsf(colour.values[c]) < FLOAT_LIMIT);
    }
#pragma unroll
    for (int k = 0; k < KEYS; k++)
        colour.is_gap |= HAS_FLOAT_GUIDE && !(fabsf(colour.keys[k]) < FLOAT_LIMIT);
    colour.is_gap |= is_no_data;
    return colour;
}

/// The pixel at any coordinates.
DEVICE Colour colour_near(Image image, int x, int y) {
    return colour_at(image, border_index(x, image.width), border_index(y, image.height));
}

/// Writes the pixel at (`x`, `y`), with the alpha that it had in `image`. A gap is copied.
DEVICE void store_pixel(Sample* out, Image image, int x, int y, Colour colour) {
    const u64 first = sample_index(image, x, y);
#pragma unroll
    for (int c = FIRST_COLOUR; c < FIRST_COLOUR + COLOURS; c++) {
        out[first + c] = HAS_GAPS && colour.is_gap ? image.samples[first + c]
                                                   : (Sample)colour.values[c - FIRST_COLOUR];
    }
    constexpr int COPIED = FIRST_COLOUR ? 0 : COLOURS;
    if (CHANNELS > COLOURS) out[first + COPIED] = image.samples[first + COPIED];
}

/// The first pixel of this block's tile, in a grid that runs along the rows of tiles.
template <int COLS, int ROWS>
DEVICE int2 tile_corner(Image image) {
    const u32 across = (image.width + COLS - 1) / COLS;
    const u32 tile = image.first_block + blockIdx.x;
    return int2{(int)(tile % across * COLS), (int)(tile / across * ROWS)};
}
