// What a scanner's parts do to a photon: src/cpu/fittings.rs, operation for operation.
#pragma once
#include "geometry.cuh"
#include "random.cuh"

/// A ray that crosses fewer periods of the grid than this stays in one strip or gap.
constexpr float LEAST_PERIODS = 1e-3f;

/// Whether a photon at `node` passes the bowtie on its way to `place` in the field.
DEVICE bool passes_bowtie(const Model& model, Vec2 place, u32 node, u32 word) {
    return exponential(word) >= model.bowtie[BOWTIE_STEPS + 1 + node] * bowtie_path(model, place.x);
}

/// The ray to `place` in the field, from a point of the focal spot.
DEVICE Ray from_spot(const Model& model, Vec2 place, u32 across_word, u32 up_word) {
    const Beam& beam = model.beam;
    const float x = (uniform(across_word >> 9, 23) - 0.5f) * model.shapes.spot.x;
    const float y = (uniform(up_word >> 9, 23) - 0.5f) * model.shapes.spot.y;
    float chance;
    return Ray{advance(advance(beam.shared, beam.edges[0], x), beam.edges[1], y),
               beam_ray(beam, Vec2{place.x - x, place.y - y}, chance).direction};
}

/// Whether a photon passes the grid, which it enters at a random place in a period.
DEVICE bool passes_grid(const Model& model, const Ray& ray, u32 node, uint4 words) {
    const Shapes& shapes = model.shapes;
    Vec2 place;
    if (landing(ray, model.screen, place) == FAR) return false;
    const float cosine = dot(model.screen.to_pixels.rows[2], ray.direction);
    const float slope = dot(model.screen.to_pixels.rows[0], ray.direction) / cosine;
    const float periods = fabsf(slope - fmaf(place.x, shapes.slope_step, shapes.first_slope)) *
                          shapes.periods_per_slope;
    const float start = uniform(words.x >> 9, 23), strips = shapes.strip_share;
    float share = start < strips ? 1.0f : 0.0f;
    if (periods > LEAST_PERIODS) {
        const float end = start + periods, whole = floorf(end);
        share = (fmaf(whole, strips, fminf(end - whole, strips)) - fminf(start, strips)) / periods;
    }
    const Vec2 depths = model.grid[node];
    return exponential(words.y) * cosine >= fmaf(depths.x - depths.y, share, depths.y);
}

/// The collisions in the absorber that are followed.
constexpr u32 GENERATIONS = 4;

/// The energy that leaves the absorber, after a collision at this `part` of its thickness:
/// `Fittings::escape` in src/model/fittings.rs.
template <typename Draw>
DEVICE float escaping_energy(const Model& model, u32 node, float part, Draw draw) {
    const u32 count = model.shapes.escape_count;
#pragma unroll 1
    for (u32 generation = 0; generation < GENERATIONS; generation++) {
        const uint4 words = draw();
        const Escape *sent = model.escapes + node * count, *end = sent + count;
        while (sent < end && words.x >= sent->threshold) sent++;
        if (sent == end) break;
        const float cosine = fmaf(uniform(words.y >> 9, 23), 2.0f, -1.0f);
        node = sent->node;
        part = fmaf(exponential(words.z) * cosine, sent->free_path, part);
        if (part < 0.0f || part > 1.0f) return energy_of(model.energies, node);
    }
    return 0.0f;
}
