// Trilinear interpolation in a grid of field values.
#pragma once
#include "vector.cuh"

constexpr u32 NO_CELL = ~0u;

/// The interpolant of one cell. Term i multiplies the coordinates whose bits are set in i.
struct alignas(16) Cell {
    Vec3 terms[8];

    __device__ Vec3 at(Vec3 w) const {
        const Vec3 low =
            mul_add(mul_add(terms[3], w.x, terms[2]), w.y, mul_add(terms[1], w.x, terms[0]));
        const Vec3 high =
            mul_add(mul_add(terms[7], w.x, terms[6]), w.y, mul_add(terms[5], w.x, terms[4]));
        return mul_add(high, w.z, low);
    }
};

/// A point as a grid sees it.
struct Site {
    /// The cell's place along each axis. Any of them may be out of range.
    u32 x, y, z;
    /// From 0 to 1 across the cell.
    Vec3 within;
};

/// A grid whose first node is at the origin of `place`.
struct Grid {
    Placement place;
    Vec3 cells_per_metre;
    u32 cells_x, cells_y, cells_z;
    /// Three values a node, x fastest.
    const float* nodes;
    /// If there is a table: every cell, x fastest, after one of zeros.
    const Cell* table;

    /// Where base + offset is. The terms of `base` do not change between folds.
    __device__ Site site(Vec3 base, Vec3 offset) const {
        const Vec3 from = place.locate(base), by = place.to_local(offset), scale = cells_per_metre;
        const Vec3 g = {fma(by.x, scale.x, from.x * scale.x), fma(by.y, scale.y, from.y * scale.y),
                        fma(by.z, scale.z, from.z * scale.z)};
        // These conversions saturate.
        const i32 x = floor(g.x), y = floor(g.y), z = floor(g.z);
        return {(u32)x, (u32)y, (u32)z, g - Vec3{(Real)x, (Real)y, (Real)z}};
    }

    __device__ bool holds(const Site& site) const {
        return (site.x < cells_x) & (site.y < cells_y) & (site.z < cells_z);
    }

    /// The number of a site's cell, or NO_CELL.
    __device__ u32 number(const Site& site) const {
        return holds(site) ? (site.z * cells_y + site.y) * cells_x + site.x : NO_CELL;
    }

    /// Builds the cell of a site that the grid holds, from its eight nodes.
    __device__ Cell build(const Site& site) const {
        const u64 row = cells_x + 1, layer = row * (cells_y + 1);
        const float* first = nodes + 3 * (site.z * layer + site.y * row + site.x);
        Cell cell;
#pragma unroll
        for (u32 i = 0; i < 8; ++i) {
            const float* node = first + 3 * ((i >> 2) * layer + (i >> 1 & 1) * row + (i & 1));
            cell.terms[i] = {node[0], node[1], node[2]};
        }
#pragma unroll
        for (u32 axis = 1; axis < 8; axis *= 2) {
#pragma unroll
            for (u32 i = 0; i < 8; ++i) {
                if (i & axis) cell.terms[i] = cell.terms[i] - cell.terms[i - axis];
            }
        }
        return cell;
    }
};

/// How a thread gets the cell that its particle is in.
enum Lookup {
    /// From the nodes, at every step.
    EVERY_STEP,
    /// From the nodes, when the particle enters it; it stays in registers.
    ON_ENTRY,
    /// The same from the grid's table, which takes no arithmetic and no branch.
    FROM_TABLE
};

/// One thread's access to one grid.
template <Lookup HOW>
struct GridReader {
    u32 held = NO_CELL;
    Cell cell = {};

    /// The field in the lab at `site`, which is zero outside the grid.
    __device__ Vec3 field(const Grid& grid, const Site& site) {
        const u32 number = grid.number(site);
        if (HOW == EVERY_STEP || number != held) {
            if (HOW == FROM_TABLE) {
                // NO_CELL is -1.
                cell = (grid.table + 1)[(i32)number];
            } else {
                cell = number == NO_CELL ? Cell{} : grid.build(site);
            }
        }
        held = number;
        return grid.place.to_lab(cell.at(site.within));
    }
};
