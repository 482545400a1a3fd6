// What the kernels are told about a scene. The structs mirror those of src/model and
// src/gpu/arguments.rs, where their fields are explained.
//
// Defined by the host:
//   ZONES            how many there are
//   SHAPES           two bits for each held zone
//   UPRIGHT_ZONES    a bit for each held zone that lies along the axes
//   MATERIALS        how many there are
//   VOXEL_BYTES      0 without a volume, 1 for labels, 2 for voxels with a density
//   BINNED           those also have a copy in bins of one byte: src/gpu/bins.rs
//   UPRIGHT_VOXELS   the volume's indices run along the axes
//   ALONE            the volume is all there is, and the detector is clear of it
//   SCATTERS         full physics, not the absorption model
//   FLUORESCES       some material emits K lines
//   DETECTOR_TABLES  the detector has an absorber or a grid, or measures kerma
//   BOWTIE, SPOT     the source has a bowtie filter, a focal spot of some size
//   GRID, K_ESCAPE   the detector has an anti-scatter grid, an absorber that loses K lines
//   ORGANS           dose is tallied by the voxels' organs
//   DOSE             0 for none, 1 by material and region, 2 by voxel too
#pragma once
#include "prelude.cuh"

struct Vec2 {
    float x, y;
};

struct Vec3 {
    float x, y, z;
};

struct Affine {
    Vec3 rows[3];
    Vec3 offset;
};

enum Shape : u32 { SLAB, BOX, ELLIPSOID, CYLINDER };

/// The fills that are not materials.
constexpr u32 VOXELS = 254, NOTHING = 255;

struct Zone {
    Affine to_unit;
    Shape shape;
    u32 fill;
};

struct Beam {
    Vec3 corner, edges[2], shared;
    float nearest, acceptance;
    Vec2 first_pixel, pixel_span;
};

struct Screen {
    Affine to_pixels;
    u32 columns, rows;
};

struct Energies {
    float top, cutoff;
    u32 nodes;
};

struct Lattice {
    Affine to_voxels;
    uint3 counts, cell_counts, cell_multipliers;
    Vec3 cells_per_voxel;
};

struct Philox {
    u32 keys[7][2];
};

struct Line {
    u32 threshold;
    float energy;
};

struct Shapes {
    Vec2 spot;
    float strip_share, periods_per_slope, first_slope, slope_step;
    u32 escape_count;
};

struct Escape {
    u32 threshold, node;
    float free_path;
};

enum Signal : u32 { ENERGY, COUNTS, KERMA };

/// Up to so many zones travel with the launch, and their spans along a ray stay in registers.
constexpr u32 HELD_ZONES = 12;

struct Model {
    const Zone *zones, *regions;
    const void* voxels;
    /// The attenuations, the majorants' free paths, their map and any ranges of bins, one after the
    /// other.
    const u32* lookups;
    const uint2* processes;
    const u32 *angles, *spectrum;
    const Line* lines;
    const float *kerma, *absorber, *bands, *bowtie;
    const Vec2* grid;
    const Escape* escapes;
    const u8 *organs, *bins;
    Philox random;
    Beam beam;
    Screen screen;
    Energies energies;
    Lattice lattice;
    Zone held_zones[HELD_ZONES];
    u32 free_paths_start, map_start, lookup_words, copies;
    u32 region_count, angle_rows, line_count, band_count, survivor_bound;
    Signal signal;
    Shapes shapes;
};

constexpr u32 NODE_SHIFT = 15, ANGLE_BITS = 8, SPECTRUM_BITS = 11, ROW_NODES = 16, REACH_BITS = 5;
constexpr float LEAST_COSINE = 0.05f;

/// The node nearest to `energy`.
DEVICE u32 node_of(const Energies& energies, float energy) {
    return (__float_as_uint(energies.top) + (1u << (NODE_SHIFT - 1)) - __float_as_uint(energy)) >>
           NODE_SHIFT;
}

/// The energy of a node.
DEVICE float energy_of(const Energies& energies, u32 node) {
    return __uint_as_float(__float_as_uint(energies.top) - (node << NODE_SHIFT));
}

constexpr u32 BOWTIE_STEPS = 256, BINS = 256;

/// The path through the bowtie beyond its thinnest, at a place from 0 to 1 across the field.
DEVICE float bowtie_path(const Model& model, float across) {
    const float place = across * BOWTIE_STEPS;
    const u32 step = min(__float2uint_rz(place), BOWTIE_STEPS - 1);
    return fmaf(model.bowtie[step + 1] - model.bowtie[step], place - step, model.bowtie[step]);
}

/// Which copy of the processes, angles and spectrum this block reads.
DEVICE u32 own_copy(const Model& model) { return blockIdx.x & (model.copies - 1); }

/// What a voxel holds.
struct Content {
    u32 material;
    float density;
};

DEVICE Content graded_content(u32 value) {
    return Content{value >> 12, (value & 0xfff) * (1.0f / 1024)};
}

DEVICE Content voxel_content(const Model& model, u32 voxel) {
    if (VOXEL_BYTES == 1) return Content{((const u8*)model.voxels)[voxel], 1.0f};
    return graded_content(((const u16*)model.voxels)[voxel]);
}
