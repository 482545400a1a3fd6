// Adding up the waves of a scene.
//
// Defined by the host:
//   HELD_KINDS    four bits for each held wave: its pattern, and 8 if it is electric
//   CACHED_WAVES  how many of the first waves are grids that follow the static ones in the scene
#pragma once
#include "scene.cuh"

constexpr i32 HELD_WAVES = WAVES < MAX_HELD_WAVES ? WAVES : MAX_HELD_WAVES;

/// Whether a block works out the amplitudes of the held waves once, for all its particles.
constexpr bool SHARES_AMPLITUDES = TUNED && HELD_WAVES > 0;

/// Whether it does so for the whole field of the first, which is uniform.
constexpr bool SHARES_FIELD = SHARES_AMPLITUDES && (HELD_KINDS & 7) == UNIFORM_PATTERN;

/// A wave of the kernel's argument. Its kind is a constant, so that no step has to test it.
DEVICE Wave held_wave(const Scene& scene, i32 index) {
    Wave wave = scene.held_waves[index];
    wave.pattern = HELD_KINDS >> 4 * index & 7;
    wave.is_electric = HELD_KINDS >> 4 * index & 8;
    return wave;
}

/// Whether the map of any wave holds base + offset.
DEVICE bool in_any_wave(const Scene& scene, Vec3 base, Vec3 offset) {
    bool is_inside = false;
#pragma unroll
    for (i32 i = 0; i < HELD_WAVES; ++i) is_inside |= held_wave(scene, i).holds(base, offset);
#pragma unroll 1
    for (i32 i = HELD_WAVES; i < (HAS_WAVE_MAPS ? WAVES : 0); ++i)
        is_inside |= scene.waves[i].holds(base, offset);
    return is_inside;
}

/// The amplitudes of a held wave at the steps from one fold to the next.
DEVICE Real* shared_amplitudes(i32 index) {
    __shared__ Real amplitudes[SHARES_AMPLITUDES ? HELD_WAVES * FOLD_STEPS : 1];
    return amplitudes + index * FOLD_STEPS;
}

/// The same for that field, which a step gets in one load.
DEVICE Vec3& shared_field(i32 place) {
    struct alignas(16) Padded {
        Vec3 field;
    };
    __shared__ Padded fields[SHARES_FIELD ? FOLD_STEPS : 1];
    return fields[place].field;
}

/// Fills those between the folds around `step`. The whole block must call.
DEVICE void share_amplitudes(const Scene& scene, u64 step) {
    if (!SHARES_AMPLITUDES) return;
    __syncthreads();
#pragma unroll 1
    for (u32 place = threadIdx.x; place < FOLD_STEPS; place += THREADS) {
#pragma unroll
        for (i32 i = 0; i < HELD_WAVES; ++i) {
            shared_amplitudes(i)[place] =
                scene.held_waves[i].amplitude(step - step % FOLD_STEPS + place);
        }
        if (SHARES_FIELD)
            shared_field(place) =
                scene.held_waves[0].element.place.at * shared_amplitudes(0)[place];
    }
    __syncthreads();
}

/// The number of a step, in two parts so that the time loop counts in 32 bits.
struct Moment {
    u64 first;
    u32 later;

    __device__ u64 step() const { return first + later; }
    /// Signed, so that the compiler can give unrolled steps constant offsets.
    __device__ i32 since_fold() const { return (i32)(first % FOLD_STEPS) + (i32)later; }
};

/// One thread's access to the waves.
struct WaveReader {
    GridReader<LOOKUP> grids[CACHED_WAVES ? CACHED_WAVES : 1];

    /// Whether the waves at base + offset take no new cell.
    __device__ bool keeps_cells(const Scene& scene, Vec3 base, Vec3 offset) const {
        bool keeps = true;
#pragma unroll
        for (i32 i = 0; i < CACHED_WAVES; ++i) {
            const Grid& grid = scene.grids[ALL_GRIDS + i];
            keeps &= grid.number(grid.site(base, offset)) == grids[i].held;
        }
        return keeps;
    }

    /// Adds the waves at base + offset to `b` and `e`. Sets `in_grid` if a map holds that point.
    __device__ __forceinline__ void add(const Scene& scene, Moment now, Vec3 base, Vec3 offset,
                                        Sweep sweep, Vec3& b, Vec3& e, bool& in_grid) {
        const auto add_one = [&](const Wave& wave, Vec3 pattern, Real amplitude) {
            if (wave.is_electric) {
                e = e + pattern * amplitude;
            } else {
                b = b + pattern * amplitude;
            }
        };
#pragma unroll
        for (i32 i = 0; i < HELD_WAVES; ++i) {
            const Wave wave = held_wave(scene, i);
            const Real amplitude = SHARES_AMPLITUDES ? shared_amplitudes(i)[now.since_fold()]
                                                     : wave.amplitude(now.step());
            if (SHARES_FIELD && i == 0) {
                add_one(wave, shared_field(now.since_fold()), 1);
            } else if (i < CACHED_WAVES) {
                const Grid& grid = scene.grids[ALL_GRIDS + i];
                const Site site = grid.site(base, offset);
                in_grid |= grid.holds(site);
                add_one(wave, grids[i].field(grid, site), amplitude);
            } else {
                in_grid |= wave.holds(base, offset);
                add_one(wave, wave.felt(scene.wave_nodes, base, offset, sweep), amplitude);
            }
        }
#pragma unroll 1
        for (i32 i = HELD_WAVES; i < WAVES; ++i) {
            const Wave& wave = scene.waves[i];
            in_grid |= wave.holds(base, offset);
            add_one(wave, wave.felt(scene.wave_nodes, base, offset, sweep),
                    wave.amplitude(now.step()));
        }
    }
};
