// Where rays meet zones, voxels and the detector: src/cpu/geometry.rs, operation for operation.
#pragma once
#include "model.cuh"
#include "operations.cuh"

constexpr float FAR = 1e30f, TINY = 1e-18f;
constexpr u32 NO_PIXEL = ~0u;

DEVICE Vec3 operator*(Vec3 a, float scale) { return Vec3{a.x * scale, a.y * scale, a.z * scale}; }
DEVICE Vec3 flattened(Vec3 a) { return Vec3{a.x, a.y, 0.0f}; }
DEVICE float dot(Vec3 a, Vec3 b) { return fmaf(a.z, b.z, fmaf(a.y, b.y, a.x * b.x)); }

/// `start` plus a dot product.
DEVICE float dot_onto(float start, Vec3 a, Vec3 b) {
    return fmaf(a.z, b.z, fmaf(a.y, b.y, fmaf(a.x, b.x, start)));
}

/// `start + scale * step`.
DEVICE Vec3 advance(Vec3 start, Vec3 step, float scale) {
    return Vec3{fmaf(step.x, scale, start.x), fmaf(step.y, scale, start.y),
                fmaf(step.z, scale, start.z)};
}

/// 1 / `value`, finite even for 0.
DEVICE float reciprocal(float value) { return inverse(fabsf(value) < TINY ? TINY : value); }

DEVICE Vec3 map_point(const Affine& map, Vec3 point) {
    return Vec3{dot_onto(map.offset.x, map.rows[0], point),
                dot_onto(map.offset.y, map.rows[1], point),
                dot_onto(map.offset.z, map.rows[2], point)};
}

struct Ray {
    Vec3 origin, direction;
};

DEVICE Vec3 point_at(const Ray& ray, float distance) {
    return advance(ray.origin, ray.direction, distance);
}

/// The ray in other coordinates, in which distances keep their meaning.
DEVICE Ray mapped(const Ray& ray, const Affine& map) {
    const Vec3 d = ray.direction;
    return Ray{map_point(map, ray.origin),
               Vec3{dot(map.rows[0], d), dot(map.rows[1], d), dot(map.rows[2], d)}};
}

/// The same, but sooner for a map that is known to be upright: most of its terms vanish.
DEVICE Ray mapped(const Ray& ray, const Affine& map, bool is_upright) {
    if (!is_upright) return mapped(ray, map);
    const Vec3 scale = {map.rows[0].x, map.rows[1].y, map.rows[2].z};
    const Vec3 o = ray.origin, d = ray.direction;
    return Ray{Vec3{fmaf(scale.x, o.x, map.offset.x), fmaf(scale.y, o.y, map.offset.y),
                    fmaf(scale.z, o.z, map.offset.z)},
               Vec3{scale.x * d.x, scale.y * d.y, scale.z * d.z}};
}

/// The ray of `beam` to a place in its field, and the `chance` that a source emits it.
DEVICE Ray beam_ray(const Beam& beam, Vec2 place, float& chance) {
    const Vec3 spot = advance(advance(beam.corner, beam.edges[0], place.x), beam.edges[1], place.y);
    chance = 1.0f;
    if (beam.nearest == 0.0f) return Ray{spot, beam.shared};
    const float scale = inverse(root(dot(spot, spot))), ratio = beam.nearest * scale;
    chance = ratio * ratio * ratio;
    return Ray{beam.shared, spot * scale};
}

/// The distances along a ray between which it is inside something.
struct Span {
    float enter, leave;
};

/// Where both hold.
DEVICE Span operator&(Span a, Span b) {
    return Span{fmaxf(a.enter, b.enter), fminf(a.leave, b.leave)};
}

/// Where a coordinate is between -1 and 1.
DEVICE Span between_planes(float origin, float direction) {
    const float rate = reciprocal(direction);
    const float a = (-1.0f - origin) * rate, b = (1.0f - origin) * rate;
    return Span{fminf(a, b), fmaxf(a, b)};
}

DEVICE Span in_cube(const Ray& ray) {
    return between_planes(ray.origin.x, ray.direction.x) &
           between_planes(ray.origin.y, ray.direction.y) &
           between_planes(ray.origin.z, ray.direction.z);
}

/// Where a point is within 1 of the origin.
DEVICE Span in_ball(Vec3 origin, Vec3 direction) {
    const float rate = reciprocal(dot(direction, direction));
    const float middle = -dot(origin, direction) * rate;
    const Vec3 closest = advance(origin, direction, middle);
    const float square = (1.0f - dot(closest, closest)) * rate;
    const float half = square > TINY ? root(square) : 0.0f;
    return Span{middle - half, middle + half};
}

/// Where a ray, given in the shape's own coordinates, is inside it.
DEVICE Span span_in(const Ray& ray, Shape shape) {
    if (shape == ELLIPSOID) return in_ball(ray.origin, ray.direction);
    if (shape == BOX) return in_cube(ray);
    const Span height = between_planes(ray.origin.z, ray.direction.z);
    if (shape == SLAB) return height;
    return height & in_ball(flattened(ray.origin), flattened(ray.direction));
}

/// The same for one of the zones whose shapes the kernel is compiled for.
DEVICE Span span_in_held(const Model& model, const Ray& ray, u32 zone) {
    const Affine& to_unit = model.held_zones[zone].to_unit;
    return span_in(mapped(ray, to_unit, UPRIGHT_ZONES >> zone & 1),
                   (Shape)(SHAPES >> 2 * zone & 3));
}

/// A span that is empty moves out of reach, so that it needs no test of its own.
DEVICE Span tidied(Span span) {
    return Span{span.enter < span.leave ? span.enter : FAR, span.leave};
}

/// What a ray is in at some distance, and where that next changes.
struct Stretch {
    u32 fill;
    float end;
};

/// The zones along one ray.
struct Crossing {
    static constexpr bool IS_HELD = ZONES <= HELD_ZONES;
    Ray ray;
    Span spans[IS_HELD && ZONES > 0 ? ZONES : 1];

    __device__ __forceinline__ Crossing(const Model& model, const Ray& ray) : ray(ray) {
#pragma unroll
        for (i32 zone = 0; zone < (IS_HELD ? ZONES : 0); zone++) {
            spans[zone] = tidied(span_in_held(model, ray, zone));
        }
    }

    __device__ __forceinline__ Stretch locate(const Model& model, float distance) const {
        Stretch stretch = {NOTHING, FAR};
#pragma unroll(IS_HELD ? HELD_ZONES : 1)
        for (i32 zone = 0; zone < ZONES; zone++) {
            const Zone& own = IS_HELD ? model.held_zones[zone] : model.zones[zone];
            const Span span =
                IS_HELD ? spans[zone] : tidied(span_in(mapped(ray, own.to_unit), own.shape));
            const bool is_ahead = distance < span.enter,
                       is_inside = !is_ahead & (distance < span.leave);
            stretch.fill = is_inside ? own.fill : stretch.fill;
            stretch.end = is_inside  ? span.leave
                          : is_ahead ? fminf(stretch.end, span.enter)
                                     : stretch.end;
        }
        return stretch;
    }
};

/// Whether `point` is in `zone`.
DEVICE bool holds(const Zone& zone, Vec3 point) {
    const Vec3 unit = map_point(zone.to_unit, point);
    if (zone.shape == ELLIPSOID) return dot(unit, unit) <= 1.0f;
    if (fabsf(unit.z) > 1.0f) return false;
    if (zone.shape == BOX) return fmaxf(fabsf(unit.x), fabsf(unit.y)) <= 1.0f;
    return zone.shape == SLAB || dot(flattened(unit), flattened(unit)) <= 1.0f;
}

/// The distance to the front of the detector's plane, or `FAR`, and the `place` there in pixels.
DEVICE float landing(const Ray& ray, const Screen& screen, Vec2& place) {
    const Ray local = mapped(ray, screen.to_pixels);
    const float distance = -local.origin.z * reciprocal(local.direction.z);
    const Vec3 point = point_at(local, distance);
    place = Vec2{point.x, point.y};
    return local.direction.z > 0.0f && distance >= 0.0f ? distance : FAR;
}

/// The number of the pixel at a place, or `NO_PIXEL`.
DEVICE u32 pixel_at(const Screen& screen, Vec2 place) {
    const u32 column = __float2int_rd(place.x), row = __float2int_rd(place.y);
    return column < screen.columns && row < screen.rows ? row * screen.columns + column : NO_PIXEL;
}

/// The indices of the voxel nearest to a point given in the lattice's coordinates.
DEVICE uint3 voxel_at(const Lattice& lattice, Vec3 point) {
    return make_uint3(min(__float2uint_rz(point.x), lattice.counts.x - 1),
                      min(__float2uint_rz(point.y), lattice.counts.y - 1),
                      min(__float2uint_rz(point.z), lattice.counts.z - 1));
}

/// The place of `indices` in an array of those `counts`.
DEVICE u32 flatten(uint3 indices, uint3 counts) {
    return (indices.z * counts.y + indices.y) * counts.x + indices.x;
}

/// `direction` turned by an angle whose half has the squared sine `haversine`, towards `side`.
DEVICE Vec3 turned(Vec3 direction, float haversine, Vec2 side) {
    const float x = direction.x, y = direction.y, sign = copysignf(1.0f, direction.z);
    const float a = -inverse(sign + direction.z), b = x * y * a;
    const Vec3 first = {fmaf(sign * x * x, a, 1.0f), sign * b, -sign * x};
    const Vec3 second = {b, fmaf(y * y, a, sign), -y};
    const float sine = 2.0f * root(haversine * (1.0f - haversine));
    const Vec3 ahead = direction * fmaf(haversine, -2.0f, 1.0f);
    const Vec3 result = advance(advance(ahead, first, sine * side.x), second, sine * side.y);
    return result * fmaf(dot(result, result), -0.5f, 1.5f);
}
