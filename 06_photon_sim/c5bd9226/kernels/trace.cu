// The primary image without noise, in plain CUDA C++: src/cpu/trace.rs, one pixel to a thread.
//
// Defined by the host, besides what model.cuh lists:
//   THREADS  in a block
#include "geometry.cuh"

/// One thread's path length in each material, which it indexes and so cannot keep in registers.
struct Paths {
    float* first;
    __device__ float& operator[](u32 material) const { return first[material * THREADS]; }
};

/// One index of a ray that steps from voxel to voxel.
struct Axis {
    float origin, rate;
    u32 index, count;

    /// The distance at which the index next changes.
    __device__ float exit() const {
        if (index == (rate > 0.0f ? count - 1 : 0)) return FAR;
        return (index + (rate > 0.0f) - origin) * rate;
    }

    __device__ void step() { index += rate > 0.0f ? 1 : -1; }
};

DEVICE void measure_voxels(const Model& model, const Ray& world_ray, float distance, float end,
                           Paths paths) {
    const Lattice& lattice = model.lattice;
    const Ray ray = mapped(world_ray, lattice.to_voxels, UPRIGHT_VOXELS);
    const uint3 start = voxel_at(lattice, point_at(ray, distance));
    Axis x = {ray.origin.x, reciprocal(ray.direction.x), start.x, lattice.counts.x};
    Axis y = {ray.origin.y, reciprocal(ray.direction.y), start.y, lattice.counts.y};
    Axis z = {ray.origin.z, reciprocal(ray.direction.z), start.z, lattice.counts.z};
    while (distance < end) {
        const float exit = fminf(fminf(x.exit(), y.exit()), z.exit());
        const float next = fminf(fmaxf(exit, distance), end);
        const u32 voxel = flatten(make_uint3(x.index, y.index, z.index), lattice.counts);
        const Content content = voxel_content(model, voxel);
        paths[content.material] += (next - distance) * content.density;
        distance = next;
        if (x.exit() == exit) {
            x.step();
        } else if (y.exit() == exit) {
            y.step();
        } else {
            z.step();
        }
    }
}

/// Sets `paths` to the length of `ray` in each material, up to the detector.
DEVICE void measure_paths(const Model& model, const Ray& ray, Paths paths) {
    for (i32 material = 0; material < MATERIALS; material++) paths[material] = 0.0f;
    const Crossing crossing(model, ray);
    Vec2 place;
    const float end = landing(ray, model.screen, place);
    for (float distance = 0.0f; distance < end;) {
        const Stretch stretch = crossing.locate(model, distance);
        const float next = fminf(stretch.end, end);
        if (VOXEL_BYTES && stretch.fill == VOXELS) {
            measure_voxels(model, ray, distance, next, paths);
        } else if (stretch.fill != NOTHING) {
            paths[stretch.fill] += next - distance;
        }
        distance = next;
    }
}

/// What the spectrum gives behind `paths`, when it goes to that place `across` the field and meets
/// the detector at `cosine`.
DEVICE float signal(const Model& model, Paths paths, float across, float cosine) {
    float sum = 0.0f;
    for (u32 index = 0; index < model.band_count; index++) {
        // The rows are the signal, the absorber's depth, each material's attenuation and the
        // bowtie's.
        const float* band = model.bands + index;
        float depth = 0.0f;
        for (i32 material = 0; material < MATERIALS; material++) {
            depth = fmaf(band[(2 + material) * model.band_count], paths[material], depth);
        }
        if (BOWTIE)
            depth =
                fmaf(band[(2 + MATERIALS) * model.band_count], bowtie_path(model, across), depth);
        const float seen = model.absorber ? -expm1f(-band[model.band_count] / cosine) : 1.0f;
        sum += band[0] * seen * expf(-depth);
    }
    return model.kerma ? sum / fmaxf(cosine, LEAST_COSINE) : sum;
}

/// Where a coordinate in pixels lies in the field, from 0 to 1.
DEVICE float in_field(float place, float first_pixel, float pixel_span) {
    return __saturatef((place - first_pixel) * reciprocal(pixel_span));
}

/// Writes each pixel's expected primary signal per source photon, from `samples` rays a side.
extern "C" __global__ void __launch_bounds__(THREADS, 1)
    trace(const Model model, const u32 samples, const u32 first_pixel, float* image) {
    __shared__ float lengths[(MATERIALS > 0 ? MATERIALS : 1) * THREADS];
    const Paths paths = {lengths + threadIdx.x};
    const Beam& beam = model.beam;
    const u32 pixel = first_pixel + global_thread();
    const u32 column = pixel % model.screen.columns, row = pixel / model.screen.columns;
    if (row >= model.screen.rows) return;

    const Vec2 low = {in_field(column, beam.first_pixel.x, beam.pixel_span.x),
                      in_field(row, beam.first_pixel.y, beam.pixel_span.y)};
    const Vec2 size = {in_field(column + 1, beam.first_pixel.x, beam.pixel_span.x) - low.x,
                       in_field(row + 1, beam.first_pixel.y, beam.pixel_span.y) - low.y};
    float sum = 0.0f;
    for (u32 sample = 0; sample < samples * samples && size.x * size.y > 0.0f; sample++) {
        const Vec2 place = {fmaf((sample % samples + 0.5f) / samples, size.x, low.x),
                            fmaf((sample / samples + 0.5f) / samples, size.y, low.y)};
        float chance;
        const Ray ray = beam_ray(beam, place, chance);
        measure_paths(model, ray, paths);
        sum += chance *
               signal(model, paths, place.x, dot(model.screen.to_pixels.rows[2], ray.direction));
    }
    image[pixel] = sum * (size.x * size.y) / (beam.acceptance * (samples * samples));
}
