// The parts of a field that oscillate, or that are maps in r and z: src/fields/part.rs and
// axial.rs.
//
// Defined by the host:
//   WAVES     how many there are
//   PATTERNS  a bit for each Kind or Pattern among them
#pragma once
#include "element.cuh"
#include "grid.cuh"

/// These follow the kinds of element.
enum Pattern : u32 { UNIFORM_PATTERN = MAGNET + 1, GRID_PATTERN, AXIAL_PATTERN };

/// A point as a map in r and z sees it. `r` and `z` are in cells.
struct AxialSite {
    Vec3 local;
    Real radius, r, z;

    __device__ AxialSite(const Grid& map, Vec3 base, Vec3 offset)
        : local(map.place.locate(base) + map.place.to_local(offset)),
          radius(sqrt(fma(local.x, local.x, local.y * local.y))),
          r(radius * map.cells_per_metre.x),
          z(local.z * map.cells_per_metre.z) {}

    __device__ bool is_in(const Grid& map) const {
        return r < map.cells_x && z >= 0 && z < map.cells_z;
    }
};

/// The field of such a map in the lab, which is zero outside it.
DEVICE Vec3 axial_field(const Grid& map, const AxialSite& site) {
    if (!site.is_in(map)) return {0, 0, 0};
    const u32 r = site.r, z = site.z, row = map.cells_x + 1;
    const auto node = [&](u32 at) {
        const float* own = map.nodes + 3 * ((u64)z * row + r + at);
        return Vec3{own[0], own[1], own[2]};
    };
    const auto between = [](Vec3 a, Vec3 b, Real share) { return mul_add(b - a, share, a); };
    const Vec3 own = between(between(node(0), node(1), site.r - r),
                             between(node(row), node(row + 1), site.r - r), site.z - z);
    const Vec3 outwards = site.local * (site.radius > 0 ? 1 / site.radius : 0);
    return map.place.to_lab({fma(own.x, outwards.x, -own.y * outwards.y),
                             fma(own.x, outwards.y, own.y * outwards.x), own.z});
}

/// Of a phase that counts 2^64 to a turn, by Taylor's series of the sine of the way to the nearest
/// zero.
DEVICE Real cosine(u64 phase) {
    const long long to_zero = (1ull << 62) - (phase >> 63 ? -phase : phase);
    const Real angle = (to_zero >> 11) * (6.283185307179586 / (1ull << 53));
    Real sum = 1;
#pragma unroll
    for (i32 term = sizeof(Real) == 4 ? 6 : 10; term > 0; --term) {
        sum = fma(angle * angle * sum, Real(-1.0 / (2 * term * (2 * term + 1))), Real(1));
    }
    return angle * sum;
}

/// A pattern times the cosine of its phase. A uniform one has its field as its element's centre,
/// and a map has its element's place.
struct Wave {
    Element element;
    Vec3 cells_per_metre;
    Real padding;
    u64 first_phase, phase_step, first_node;
    u32 cells_x, cells_y, cells_z, pattern;
    u64 is_electric;

    /// Its map, among the `nodes` of all waves.
    __device__ Grid map_in(const float* nodes) const {
        return {element.place, cells_per_metre, cells_x,
                cells_y,       cells_z,         nodes ? nodes + 3 * first_node : nodes,
                nullptr};
    }

    __device__ bool is(u32 kind) const { return PATTERNS >> kind & 1 && pattern == kind; }

    /// Whether it is a map that holds base + offset.
    __device__ bool holds(Vec3 base, Vec3 offset) const {
        const Grid map = map_in(nullptr);
        if (is(GRID_PATTERN)) return map.holds(map.site(base, offset));
        return is(AXIAL_PATTERN) && AxialSite(map, base, offset).is_in(map);
    }

    __device__ Vec3 felt(const float* nodes, Vec3 base, Vec3 offset, Sweep sweep) const {
        const Grid map = map_in(nodes);
        if (is(AXIAL_PATTERN)) return axial_field(map, AxialSite(map, base, offset));
        if (is(GRID_PATTERN)) return GridReader<EVERY_STEP>().field(map, map.site(base, offset));
        if (is(DIPOLE)) return element_field<DIPOLE>(element, base + offset, sweep);
        if (is(MIRROR)) return element_field<MIRROR>(element, base + offset, sweep);
        if (is(SOLENOID)) return element_field<SOLENOID>(element, base + offset, sweep);
        if (is(MAGNET)) return element_field<MAGNET>(element, base + offset, sweep);
        return element.place.at;
    }

    __device__ Real amplitude(u64 step) const { return cosine(phase_step * step + first_phase); }
};

/// Whether any of them is a map.
constexpr bool HAS_WAVE_MAPS = PATTERNS >> GRID_PATTERN != 0;
