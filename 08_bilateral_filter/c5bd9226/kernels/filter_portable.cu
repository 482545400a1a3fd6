// The filter as it is defined.
#include "image.cuh"

/// How far the disc of `radius` reaches along one axis, at `offset` along the other.
DEVICE int disc_reach(int radius, int offset) {
    return (int)sqrtf((float)(radius * radius - offset * offset));
}

/// Each thread filters one pixel, reading its neighbours from global memory.
extern "C" __global__ void filter(Image image, Falloff falloff, const u8* __restrict__ radii,
                                  Sample* __restrict__ out) {
    const u64 index = (u64)image.first_block * blockDim.x + global_thread();
    if (index >= (u64)image.width * image.height) return;
    enter_batch(image, out);
    const int x = index % image.width, y = index / image.width;
    const int radius = ADAPTIVE ? min((int)radii[index], RADIUS) : RADIUS;
    Colour centre = colour_at(image, x, y);

    // Summing differences from the centre, and each row apart, keeps f32 exact enough for 16 bits.
    float total = 0.0f, shifts[COLOURS] = {};
    for (int dy = -radius; dy <= radius; dy++) {
        const int row = border_index(y + dy, image.height), reach = disc_reach(radius, dy);
        float row_total = 0.0f, row_shifts[COLOURS] = {};
        for (int dx = -reach; dx <= reach; dx++) {
            const Colour neighbour = colour_at(image, border_index(x + dx, image.width), row);
            if (neighbour.is_gap) continue;
            float differences[COLOURS], distance = 0.0f;
            for (int c = 0; c < COLOURS; c++)
                differences[c] = neighbour.values[c] - centre.values[c];
            for (int k = 0; k < KEYS; k++) distance += fabsf(neighbour.keys[k] - centre.keys[k]);
            distance *= falloff.colour;
            const float weight =
                exp2f(-falloff.spatial * (dx * dx + dy * dy) - distance * distance);
            row_total += weight;
            for (int c = 0; c < COLOURS; c++) row_shifts[c] += weight * differences[c];
        }
        total += row_total;
        for (int c = 0; c < COLOURS; c++) shifts[c] += row_shifts[c];
    }
    for (int c = 0; c < COLOURS; c++)
        centre.values[c] += (Level)nearest_level(centre.is_gap ? 0.0f : shifts[c] / total);
    store_pixel(out, image, x, y, centre);
}
