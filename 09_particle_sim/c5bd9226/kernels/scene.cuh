// All that the particles move through.
#pragma once
#include "surface.cuh"
#include "wave.cuh"

/// The kernel's argument. The magnetic field's grids and elements come before the electric one's.
struct Scene {
    Real dt;
    Vec3 magnetic, electric;
    /// The frame of a uniform magnetic field, for gyration.cuh.
    Axes frame;
    const Element* elements;
    const Surface* surfaces;
    Grid grids[MAX_GRIDS];
    const Wave* waves;
    const float* wave_nodes;
    /// The first of the waves again, where a step reads them at no cost.
    Wave held_waves[MAX_HELD_WAVES];
};

/// One thread's access to a field with so many parts of each kind.
template <bool UNIFORM, u32 GRID_COUNT, u32 DIPOLES, u32 MIRRORS, u32 SOLENOIDS, u32 MAGNETS>
struct FieldReader {
    static constexpr u32 GRIDS = GRID_COUNT, ELEMENTS = DIPOLES + MIRRORS + SOLENOIDS + MAGNETS;
    static constexpr bool EXISTS = UNIFORM || GRIDS + ELEMENTS > 0;

    /// Registers hold a cell of the first grid only.
    GridReader<LOOKUP> first_grid;

    /// Whether the field at base + offset takes no new cell of the first grid.
    __device__ bool keeps_cell(const Grid* grids, Vec3 base, Vec3 offset) const {
        return GRIDS == 0 || grids->number(grids->site(base, offset)) == first_grid.held;
    }

    /// The field at base + offset. Sets `in_grid` if a grid holds that point.
    __device__ Vec3 at(Vec3 uniform, const Grid* grids, const Element* elements, Vec3 base,
                       Vec3 offset, Sweep sweep, bool& in_grid) {
        // Adding to -0 is no operation, which adding to +0 would be.
        Vec3 sum = UNIFORM ? uniform : Vec3{-0.0, -0.0, -0.0};
#pragma unroll
        for (i32 i = 0; i < (i32)GRIDS; ++i) {
            const Site site = grids[i].site(base, offset);
            in_grid |= grids[i].holds(site);
            sum = sum + (i == 0 ? first_grid.field(grids[i], site)
                                : GridReader<EVERY_STEP>().field(grids[i], site));
        }
        add<DIPOLE, DIPOLES>(elements, base + offset, sweep, sum);
        add<MIRROR, MIRRORS>(elements, base + offset, sweep, sum);
        add<SOLENOID, SOLENOIDS>(elements, base + offset, sweep, sum);
        add<MAGNET, MAGNETS>(elements, base + offset, sweep, sum);
        return sum;
    }

    template <Kind KIND, i32 COUNT>
    DEVICE void add(const Element*& next, Vec3 point, Sweep sweep, Vec3& sum) {
#pragma unroll 1
        for (i32 i = 0; i < COUNT; ++i) sum = sum + element_field<KIND>(next[i], point, sweep);
        next += COUNT;
    }
};

typedef FieldReader<MAGNETIC_PARTS> MagneticReader;
typedef FieldReader<ELECTRIC_PARTS> ElectricReader;
constexpr i32 ALL_GRIDS = MagneticReader::GRIDS + ElectricReader::GRIDS;
