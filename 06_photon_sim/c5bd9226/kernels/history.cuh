// The life of a photon, in stages that a kernel may run in any order across photons:
// src/cpu/history.rs, operation for operation.
#pragma once
#include "fittings.cuh"
#include "tally.cuh"

constexpr u32 MAX_EVENTS = 1u << 20;
constexpr float ELECTRON_KEV = 510.999f;

/// What a photon does next.
enum Stage : u32 { CROSS, WALK, COLLIDE, ESCAPE, DONE };

struct Photon {
    /// From the last collision on.
    Ray ray;
    float distance, energy;
    /// The low word of its number, and how often it has drawn random words.
    u32 number, events;
    Class history;
    /// The pixel that the source aimed it at.
    u32 target;
    /// While it walks, the distance at which it leaves the voxels.
    float leave;
    /// Where it collides. `NOTHING` stands for the surface of the voxels, where it only carries on.
    u32 material, voxel;
};

constexpr u32 NO_VOXEL = ~0u;

/// What every stage needs. `lookups` is the model's, or a copy in shared memory.
struct Context {
    const Model& model;
    const Launch& launch;
    const u32* lookups;
};

DEVICE uint4 draw(const Context& context, Photon& photon) {
    const uint4 counter = make_uint4(photon.number, context.launch.high, ++photon.events, 0);
    return random_words(context.model.random, counter);
}

DEVICE float attenuation(const Context& context, u32 material, u32 node) {
    return __uint_as_float(context.lookups[material * context.model.energies.nodes + node]);
}

/// Starts photon `number`, and returns a spare random word.
DEVICE u32 emit(const Context& context, u32 number, Photon& photon) {
    const Model& model = context.model;
    const Beam& beam = model.beam;
    photon.number = number;
    photon.events = 0;
    uint4 words, more_words;
    Vec2 place;
    float chance;
    u32 node;
    do {
        do {
            words = draw(context, photon);
            place = Vec2{uniform(words.x >> 9, 23), uniform(words.y >> 9, 23)};
            photon.ray = beam_ray(beam, place, chance);
        } while (uniform((words.x & 0x1ff) << 9 | (words.y & 0x1ff), 18) >= chance);
        node = model.spectrum ? pick(model.spectrum, own_copy(model), SPECTRUM_BITS, words.z) : 0;
        if (BOWTIE || SPOT) more_words = draw(context, photon);
    } while (BOWTIE && !passes_bowtie(model, place, node, more_words.x));
    if (SPOT) photon.ray = from_spot(model, place, more_words.y, more_words.z);
    photon.energy = energy_of(model.energies, node);
    photon.target =
        pixel_at(model.screen, Vec2{fmaf(place.x, beam.pixel_span.x, beam.first_pixel.x),
                                    fmaf(place.y, beam.pixel_span.y, beam.first_pixel.y)});
    photon.history = PRIMARY;
    photon.distance = 0.0f;
    return words.w;
}

/// The pixel that the photon is heading for and the `distance` to it, or `NO_PIXEL` and `FAR`.
DEVICE u32 hit(const Screen& screen, const Photon& photon, float& distance) {
    Vec2 place;
    distance = landing(photon.ray, screen, place);
    const u32 pixel = photon.history == PRIMARY ? photon.target : pixel_at(screen, place);
    if (pixel == NO_PIXEL) distance = FAR;
    return distance == FAR ? NO_PIXEL : pixel;
}

/// Goes from surface to surface until the optical depth drawn with `word` is used up.
DEVICE Stage cross(const Context& context, Photon& photon, u32 word) {
    const Model& model = context.model;
    if (ALONE) {
        const Span span = span_in_held(model, photon.ray, 0);
        photon.distance = fmaxf(span.enter, 0.0f);
        photon.leave = span.leave;
        return photon.distance < span.leave ? WALK : ESCAPE;
    }
    const Crossing crossing(model, photon.ray);
    float end, depth = exponential(word);
    hit(model.screen, photon, end);
    const u32 node = node_of(model.energies, photon.energy);
    while (photon.distance < end) {
        const Stretch stretch = crossing.locate(model, photon.distance);
        const float next = fminf(stretch.end, end);
        if (VOXEL_BYTES && stretch.fill == VOXELS) {
            photon.leave = next;
            return WALK;
        }
        if (stretch.fill != NOTHING) {
            const float mu = attenuation(context, stretch.fill, node);
            const float thickness = mu * (next - photon.distance);
            if (depth < thickness) {
                photon.distance += depth / mu;
                photon.material = stretch.fill;
                photon.voxel = NO_VOXEL;
                return COLLIDE;
            }
            depth -= thickness;
        }
        photon.distance = next;
    }
    return ESCAPE;
}

/// A photon's way through the voxels.
struct Course {
    /// In the lattice's coordinates.
    Ray ray;
    /// The distance in which it moves one cell along the index that changes fastest.
    float per_cell;
    u32 octant, node;
    uint3 indices;
};

DEVICE Course set_course(const Model& model, const Photon& photon) {
    const Ray ray = mapped(photon.ray, model.lattice.to_voxels, UPRIGHT_VOXELS);
    const Vec3 d = ray.direction, cells = model.lattice.cells_per_voxel;
    const float rate =
        fmaxf(fmaxf(fabsf(d.x * cells.x), fabsf(d.y * cells.y)), fabsf(d.z * cells.z));
    const u32 octant = (d.x < 0.0f) | (d.y < 0.0f) << 1 | (d.z < 0.0f) << 2;
    return Course{ray, inverse(rate), octant, node_of(model.energies, photon.energy),
                  voxel_at(model.lattice, point_at(ray, photon.distance))};
}

/// Where a Woodcock step ends.
struct Step {
    float distance;
    /// The free path of the majorant.
    float free_path;
    /// Whether it ends in a tentative collision, and not at the majorant's reach or outside.
    bool is_tentative;
    u32 voxel;
};

/// Steps from `distance` as if through the local majorant.
DEVICE Step step(const Context& context, Course& course, float distance, float leave, u32 word) {
    const Model& model = context.model;
    const Lattice& lattice = model.lattice;
    const uint3 cell = make_uint3(__umulhi(course.indices.x, lattice.cell_multipliers.x),
                                  __umulhi(course.indices.y, lattice.cell_multipliers.y),
                                  __umulhi(course.indices.z, lattice.cell_multipliers.z));
    const u8* map = (const u8*)(context.lookups + model.map_start);
    const u32 entry = map[8 * flatten(cell, lattice.cell_counts) + course.octant];
    const float reach = (entry % (1u << REACH_BITS)) * course.per_cell;
    const u32 row = model.free_paths_start + (entry >> REACH_BITS) * model.energies.nodes;
    const float free_path = __uint_as_float(context.lookups[row + course.node]);
    const float length = exponential(word) * free_path;
    distance += fminf(length, reach);
    course.indices = voxel_at(lattice, point_at(course.ray, distance));
    return Step{distance, free_path, length < reach && distance < leave,
                flatten(course.indices, lattice.counts)};
}

/// What is known of a voxel: its content, or the least and the most that its bin allows.
struct Bounds {
    Content least;
    float most_density;
};

/// Those of the step's voxel, or nothing if it makes no difference.
DEVICE Bounds look_up(const Context& context, const Step& step) {
    const Model& model = context.model;
    if (!step.is_tentative) return Bounds{};
    if (!BINNED) return Bounds{voxel_content(model, step.voxel), 0.0f};
    const u32 bin = read_once(&model.bins[step.voxel]);
    const u32 range = context.lookups[model.lookup_words - BINS + bin];
    return Bounds{graded_content(range & 0xffff), graded_content(range >> 16).density};
}

/// Whether the step ends in a real collision: at the chance that the voxel's attenuation has of the
/// majorant.
DEVICE bool is_real(const Context& context, const Course& course, const Step& step, Bounds bounds,
                    u32 word) {
    const float mu = attenuation(context, bounds.least.material, course.node);
    const auto collides_at = [&](float density) {
        return uniform(word >> 9, 23) < mu * density * step.free_path;
    };
    const bool is_certain = collides_at(bounds.least.density);
    if (!BINNED || is_certain || !collides_at(bounds.most_density)) return is_certain;
    return collides_at(voxel_content(context.model, step.voxel).density);
}

/// The two steps that one draw pays for, without a branch between them: the second is laid out
/// while the first's voxel is on its way.
DEVICE Stage walk(const Context& context, Photon& photon, Course& course, Totals& totals) {
    if (photon.events >= MAX_EVENTS) {
        add_to(context.launch.totals + ABANDONED, 1ull);
        totals.escaped += electronvolts(photon.energy);
        return DONE;
    }
    const uint4 words = draw(context, photon);
    const Step first = step(context, course, photon.distance, photon.leave, words.x);
    const Bounds near = look_up(context, first);
    Step second = step(context, course, first.distance, photon.leave, words.z);
    // Bins are mostly in the cache, so both are asked for at once, though one may not be needed.
    const Bounds ahead = BINNED ? look_up(context, second) : Bounds{};
    const bool stops_early = is_real(context, course, first, near, words.y);
    second.is_tentative &= !stops_early;
    const Bounds far = BINNED ? ahead : look_up(context, second);
    const bool collides = stops_early | is_real(context, course, second, far, words.w);
    photon.distance = stops_early ? first.distance : fminf(second.distance, photon.leave);
    photon.voxel = stops_early ? first.voxel : second.voxel;
    photon.material = stops_early ? near.least.material : collides ? far.least.material : NOTHING;
    if (collides) return COLLIDE;
    return second.distance < photon.leave ? WALK : ALONE ? ESCAPE : COLLIDE;
}

/// Tallies `amount` eV at the origin of the photon's ray, but for the voxel's share.
DEVICE void deposit(const Context& context, const Photon& photon, u32 amount, Totals& totals) {
    totals.deposited += amount;
    if (DOSE == 0 || amount == 0) return;
    u64* batch = context.launch.batches + photon.number % BATCHES;
    add_to(batch + photon.material * BATCHES, (u64)amount);
    for (u32 region = 0; region < context.model.region_count; region++) {
        if (holds(context.model.regions[region], photon.ray.origin)) {
            add_to(batch + (MATERIALS + region) * BATCHES, (u64)amount);
        }
    }
    const u32 organ = ORGANS && photon.voxel != NO_VOXEL ? context.model.organs[photon.voxel] : 0;
    const u32 site = MATERIALS + context.model.region_count + organ - 1;
    if (organ) add_to(batch + site * BATCHES, (u64)amount);
}

/// The energy of the K line that an absorption emits, or 0.
DEVICE float fluorescence(const Model& model, u32 material, u32 node, u32 word) {
    const u32 place = material * model.energies.nodes + node;
#pragma unroll 1
    for (u32 index = 0; index < model.line_count; index++) {
        const Line line = model.lines[place * model.line_count + index];
        if (word < line.threshold) return line.energy;
    }
    return 0.0f;
}

/// Scatters or absorbs the photon. Gives the word for its next optical depth, and its voxel's dose.
DEVICE Stage collide(const Context& context, Photon& photon, Totals& totals, u32& depth_word,
                     Score& dose) {
    const Model& model = context.model;
    const uint4 words = draw(context, photon);
    depth_word = words.w;
    if (VOXEL_BYTES && !ALONE && photon.material == NOTHING) return CROSS;
    const u32 node = node_of(model.energies, photon.energy);
    const u32 copied = own_copy(model) * MATERIALS + photon.material;
    const uint2 thresholds = read_once(&model.processes[copied * model.energies.nodes + node]);
    float energy = photon.energy, haversine;
    Class process;
    if (words.x < thresholds.y) {
        process = words.x < thresholds.x ? COMPTON : RAYLEIGH;
        const u32 law = 2 * copied + (process == RAYLEIGH);
        const u32 row = law * model.angle_rows + (node + words.z % ROW_NODES) / ROW_NODES;
        const u32 bin = pick(model.angles, row, ANGLE_BITS, words.y);
        const float base = uniform(bin << 12 | (words.z >> 4 & 0xfff), ANGLE_BITS + 12);
        haversine = (base * base) * (base * base);
        if (process == COMPTON) {
            energy *= inverse(fmaf(energy * (2.0f / ELECTRON_KEV), haversine, 1.0f));
        }
    } else {
        process = MULTIPLE;
        energy =
            FLUORESCES ? fminf(fluorescence(model, photon.material, node, words.y), energy) : 0.0f;
        haversine = uniform(words.z & 0xffff, 16);
    }
    if (energy < model.energies.cutoff) energy = 0.0f;
    photon.ray.origin = point_at(photon.ray, photon.distance);
    const u32 amount = electronvolts(photon.energy) - electronvolts(energy);
    deposit(context, photon, amount, totals);
    if (DOSE == 2 && photon.voxel != NO_VOXEL) dose = Score{photon.voxel, amount};
    if (energy == 0.0f) return DONE;
    photon.ray.direction = turned(photon.ray.direction, haversine, azimuth(words.z >> 16));
    photon.history = photon.history == PRIMARY ? process : MULTIPLE;
    photon.energy = energy;
    photon.distance = 0.0f;
    return CROSS;
}

/// What a photon that has left all matter adds to the images.
DEVICE Score detect(const Context& context, Photon& photon) {
    const Model& model = context.model;
    float distance;
    const u32 pixel =
        photon.history == PRIMARY ? photon.target : hit(model.screen, photon, distance);
    if (pixel == NO_PIXEL) return Score{};
    const u32 place = photon.history * model.screen.columns * model.screen.rows + pixel;
    u32 amount = model.signal == COUNTS ? 1 : electronvolts(photon.energy);
    if (DETECTOR_TABLES) {
        const u32 node = node_of(model.energies, photon.energy);
        const float cosine = dot(model.screen.to_pixels.rows[2], photon.ray.direction);
        if (model.kerma) amount = model.kerma[node] / fmaxf(cosine, LEAST_COSINE) + 0.5f;
        if (GRID && !passes_grid(model, photon.ray, node, draw(context, photon))) return Score{};
        if (model.absorber) {
            const float depth = exponential(draw(context, photon).x) * cosine;
            const float thickness = model.absorber[node];
            if (depth >= thickness) return Score{};
            if (K_ESCAPE) {
                const float lost = escaping_energy(model, node, depth / thickness,
                                                   [&] { return draw(context, photon); });
                amount -= min(electronvolts(lost), amount);
            }
        }
    }
    return Score{place, amount};
}

/// Tallies a photon that has left all matter under full physics.
DEVICE void escape(const Context& context, Photon& photon, Totals& totals) {
    totals.escaped += electronvolts(photon.energy);
    add_with_square(context.launch.images, detect(context, photon));
}

/// The words of the four photons from `number` & ~3 on, in the absorption model.
DEVICE uint4 depth_words(const Context& context, u32 number) {
    const u32 high = context.launch.high;
    return random_words(context.model.random,
                        make_uint4(number >> 2 | high << 30, high >> 2, 0, 1));
}

/// The word of that photon alone.
DEVICE u32 depth_word(const Context& context, u32 number) {
    const uint4 words = depth_words(context, number);
    return number & 2 ? (number & 1 ? words.w : words.z) : (number & 1 ? words.y : words.x);
}

/// The whole life of a photon in the absorption model, given its word.
DEVICE void transmit(const Context& context, u32 number, u32 word) {
    Photon photon;
    emit(context, number, photon);
    if (cross(context, photon, word) != ESCAPE) return;
    const Score score = detect(context, photon);
    if (score.amount) add_to(context.launch.images + score.place, 1ull);
}
