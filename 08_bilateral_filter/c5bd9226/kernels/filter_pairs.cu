// The filter with one weight for both pixels of a pair. The host defines, beyond image.cuh's list:
//   Taps       the struct of taps.cuh for this kind of pixel
//   LANE_COLS  adjacent columns per lane
//   WARPS      1, since a block is a warp
//   RESIDENT   blocks that should fit on a multiprocessor
//
// A warp walks down a band of columns, a row at a time. Each lane pairs the pixels of that row with
// its own in the RADIUS rows below, whose sums stay in its registers. The sums of the row's pixels
// pass from lane to lane, right to left, and the last lane to add to one writes the pixel.
#include "taps.cuh"

typedef Taps::Texel Texel;

constexpr int LANES = 32, ROWS = RADIUS + 1;
/// The pixels within RADIUS of a band's sides miss some neighbours, so bands overlap.
constexpr int BAND_COLS = LANES * LANE_COLS - 2 * RADIUS;
/// How many lanes away a lane reads.
constexpr int MARGIN = (RADIUS + LANE_COLS - 1) / LANE_COLS;

/// The last ROWS rows, in shared memory. The lanes of each column lie side by side, so that their
/// loads never conflict. Those at the band's sides read some wrong pixels, for sums that are
/// unused.
struct Ring {
    /// From the current row down.
    Texel* rows[ROWS];

    /// The pixel `row` rows below the current one, and `col` columns right of this lane's first.
    __device__ Texel& at(int row, int col) const {
        const int place = col + MARGIN * LANE_COLS;
        return rows[row][place % LANE_COLS * LANES + place / LANE_COLS];
    }

    /// Makes the current row the last.
    __device__ void advance() {
        Texel* const top = rows[0];
#pragma unroll
        for (int row = 0; row < ROWS; row++) rows[row] = row < RADIUS ? rows[row + 1] : top;
    }
};

/// This lane's pixels of one row.
struct Row {
    Colour colours[LANE_COLS];
};

/// Row `y` at those `columns`, which `border_index` gave.
DEVICE Row load_row(Image image, const int (&columns)[LANE_COLS], int y) {
    const int source_y = border_index(y, image.height);
    Row row;
#pragma unroll
    for (int col = 0; col < LANE_COLS; col++)
        row.colours[col] = colour_at(image, columns[col], source_y);
    return row;
}

/// Stores this lane's part of the row that is so many `below` the current one.
DEVICE void put_row(const Ring& ring, int below, const Row& row) {
#pragma unroll
    for (int col = 0; col < LANE_COLS; col++) ring.at(below, col) = Taps::texel(row.colours[col]);
}

DEVICE Sums from_next_lane(Sums sums) {
    sums.total = __shfl_down_sync(~0u, sums.total, 1);
#pragma unroll
    for (float& value : sums.values) value = __shfl_down_sync(~0u, value, 1);
    return sums;
}

/// Adds the pairs of the current row's pixels with this lane's, to the right and below. Gives the
/// means of the row's pixels that are RADIUS right of this lane's.
DEVICE Row add_row(Sums (&own)[ROWS][LANE_COLS], const Ring& ring, const Taps& taps) {
    Sums passing[LANE_COLS];
    Row means;
#pragma unroll
    for (int from = -RADIUS; from < LANE_COLS + RADIUS; from++) {
        const Texel pixel = ring.at(0, from);
        Sums& sums = passing[(from + RADIUS) % LANE_COLS];
        if (from >= LANE_COLS - RADIUS) sums = from_next_lane(sums);
        if (from >= 0 && from < LANE_COLS) {
            own[0][from].move_into(sums);
            Taps::add_own(sums, pixel);
        }
#pragma unroll
        for (int dy = 0; dy < ROWS; dy++) {
#pragma unroll
            for (int col = 0; col < LANE_COLS; col++) {
                const int dx = col - from, distance2 = dx * dx + dy * dy;
                if (distance2 > RADIUS * RADIUS || (dy == 0 && dx <= 0)) continue;
                taps.add_pair(sums, pixel, own[dy][col], ring.at(dy, col), taps.spatial(distance2));
            }
        }
        if (from >= RADIUS) means.colours[from - RADIUS] = Taps::mean(sums, pixel);
    }
    return means;
}

/// Adds the pixels of a row above the band to the sums of the rows from `first` below it on.
DEVICE void add_row_above(Sums (&own)[ROWS][LANE_COLS], const Ring& ring, const Taps& taps,
                          int first) {
    Texel above[LANE_COLS + 2 * RADIUS];
#pragma unroll
    for (int from = -RADIUS; from < LANE_COLS + RADIUS; from++)
        above[from + RADIUS] = ring.at(0, from);
#pragma unroll
    for (int dy = RADIUS; dy > 0; dy--) {
        if (dy < first) return;
#pragma unroll
        for (int col = 0; col < LANE_COLS; col++) {
            const Texel pixel = ring.at(dy, col);
#pragma unroll
            for (int dx = -RADIUS; dx <= RADIUS; dx++) {
                const int distance2 = dx * dx + dy * dy;
                if (distance2 > RADIUS * RADIUS) continue;
                taps.add(own[dy][col], pixel, above[col + dx + RADIUS], taps.spatial(distance2));
            }
        }
    }
}

/// Makes the next row the current one, and gives the slot of the last to `bottom`.
DEVICE void move_down(Sums (&own)[ROWS][LANE_COLS], Ring& ring, const Row& bottom) {
#pragma unroll
    for (int row = 0; row < ROWS; row++) {
#pragma unroll
        for (int col = 0; col < LANE_COLS; col++)
            own[row][col] = row < RADIUS ? own[row + 1][col] : Sums{};
    }
    __syncwarp();
    put_row(ring, 0, bottom);
    ring.advance();
    __syncwarp();
}

/// Each block filters `band_rows` rows of one band.
extern "C" __global__ void __launch_bounds__(LANES, RESIDENT)
    filter(Image image, Falloff falloff, int band_rows, Sample* __restrict__ out) {
    __shared__ Texel staged[ROWS * LANE_COLS * LANES + 2 * MARGIN];
    enter_batch(image, out);
    const int2 band = tile_corner<BAND_COLS, 1>(image);
    const int first_y = band.y * band_rows, end_y = min(first_y + band_rows, image.height);
    const int first_x = band.x + threadIdx.x * LANE_COLS,
              end_x = min(band.x + BAND_COLS, image.width);
    int columns[LANE_COLS];
#pragma unroll
    for (int col = 0; col < LANE_COLS; col++)
        columns[col] = border_index(first_x - RADIUS + col, image.width);

    Ring ring;
#pragma unroll
    for (int row = 0; row < ROWS; row++) {
        ring.rows[row] = staged + row * LANE_COLS * LANES + threadIdx.x;
        put_row(ring, row, load_row(image, columns, first_y - RADIUS + row));
    }
    __syncwarp();

    const Taps taps(falloff);
    Sums own[ROWS][LANE_COLS];
#pragma unroll 1
    for (int y = first_y - RADIUS; y < first_y; y++) {
        const Row bottom = load_row(image, columns, y + ROWS);
        add_row_above(own, ring, taps, first_y - y);
        move_down(own, ring, bottom);
    }
#pragma unroll 1
    for (int y = first_y; y < end_y; y++) {
        const Row bottom = load_row(image, columns, y + ROWS);
        const Row means = add_row(own, ring, taps);
#pragma unroll
        for (int col = 0; col < LANE_COLS; col++) {
            if (first_x + col < end_x)
                store_pixel(out, image, first_x + col, y, means.colours[col]);
        }
        move_down(own, ring, bottom);
    }
}
