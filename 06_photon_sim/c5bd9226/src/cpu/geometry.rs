//! Where rays meet zones, voxels and the detector. `geometry.cuh` does the same, operation for
//! operation.

use glam::{Vec2, Vec3, vec3};

use crate::model::{Affine, Beam, Lattice, Screen, Zone};
use crate::scene::Shape;

/// Beyond everything.
pub const FAR: f32 = 1e30;
/// Stands for a component that is zero, so that its reciprocal is finite.
const TINY: f32 = 1e-18;

const SLAB: u32 = Shape::Slab as u32;
const BOX: u32 = Shape::Box as u32;
const ELLIPSOID: u32 = Shape::Ellipsoid as u32;

/// `start` plus a dot product.
#[inline(always)]
fn dot_onto(start: f32, a: Vec3, b: Vec3) -> f32 {
    a.z.mul_add(b.z, a.y.mul_add(b.y, a.x.mul_add(b.x, start)))
}

/// A dot product.
#[inline(always)]
pub fn dot(a: Vec3, b: Vec3) -> f32 {
    a.z.mul_add(b.z, a.y.mul_add(b.y, a.x * b.x))
}

/// `start + scale * step`.
#[inline(always)]
pub(super) fn advance(start: Vec3, step: Vec3, scale: f32) -> Vec3 {
    step.mul_add(Vec3::splat(scale), start)
}

/// 1 / `value`, finite even for 0.
#[inline(always)]
pub fn reciprocal(value: f32) -> f32 {
    1.0 / if value.abs() < TINY { TINY } else { value }
}

#[inline(always)]
fn map_point(map: &Affine, point: Vec3) -> Vec3 {
    let (Affine { rows: [x, y, z], offset }, p) = (*map, point);
    vec3(dot_onto(offset.x, x, p), dot_onto(offset.y, y, p), dot_onto(offset.z, z, p))
}

/// The distances along a ray between which it is inside something. It misses if they are not in
/// order.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    /// Where it goes in.
    pub enter: f32,
    /// Where it comes out.
    pub leave: f32,
}

impl Span {
    /// Where a coordinate is between -1 and 1.
    #[inline(always)]
    fn between_planes(origin: f32, direction: f32) -> Self {
        let rate = reciprocal(direction);
        let (a, b) = ((-1.0 - origin) * rate, (1.0 - origin) * rate);
        Self { enter: a.min(b), leave: a.max(b) }
    }

    /// Where a point is within 1 of the origin. Going by the closest approach keeps a small ball
    /// sharp from far away.
    #[inline(always)]
    fn in_ball(origin: Vec3, direction: Vec3) -> Self {
        let rate = reciprocal(dot(direction, direction));
        let middle = -dot(origin, direction) * rate;
        let closest = advance(origin, direction, middle);
        let square = (1.0 - dot(closest, closest)) * rate;
        let half = if square > TINY { square.sqrt() } else { 0.0 };
        Self { enter: middle - half, leave: middle + half }
    }

    /// Where both hold.
    #[inline(always)]
    pub fn and(self, other: Self) -> Self {
        Self { enter: self.enter.max(other.enter), leave: self.leave.min(other.leave) }
    }
}

/// A half-line. In the world its direction has length 1.
#[derive(Clone, Copy, Debug)]
pub struct Ray {
    /// Where it starts.
    pub origin: Vec3,
    /// Where it goes.
    pub direction: Vec3,
}

impl Ray {
    /// The ray of `beam` to a place in its field, and the chance that a source emits it.
    #[inline(always)]
    pub fn of_beam(beam: &Beam, place: Vec2) -> (Self, f32) {
        let spot = advance(advance(beam.corner, beam.edges[0], place.x), beam.edges[1], place.y);
        if beam.nearest == 0.0 {
            return (Self { origin: spot, direction: beam.shared }, 1.0);
        }
        let scale = 1.0 / dot(spot, spot).sqrt();
        let ratio = beam.nearest * scale;
        (Self { origin: beam.shared, direction: spot * scale }, ratio * ratio * ratio)
    }

    /// The point at `distance`.
    #[inline(always)]
    pub fn at(&self, distance: f32) -> Vec3 {
        advance(self.origin, self.direction, distance)
    }

    /// The ray in other coordinates, in which distances keep their meaning.
    #[inline(always)]
    pub fn mapped(&self, map: &Affine) -> Self {
        let ([x, y, z], d) = (map.rows, self.direction);
        Self {
            origin: map_point(map, self.origin),
            direction: vec3(dot(x, d), dot(y, d), dot(z, d)),
        }
    }

    /// Where it is inside `zone`.
    #[inline(always)]
    pub fn span(&self, zone: &Zone) -> Span {
        let Self { origin, direction } = self.mapped(&zone.to_unit);
        if zone.shape == ELLIPSOID {
            return Span::in_ball(origin, direction);
        }
        Span::between_planes(origin.z, direction.z).and(match zone.shape {
            SLAB => Span { enter: -FAR, leave: FAR },
            BOX => Span::between_planes(origin.x, direction.x)
                .and(Span::between_planes(origin.y, direction.y)),
            _ => Span::in_ball(origin.with_z(0.0), direction.with_z(0.0)),
        })
    }

    /// The distance to the front of the detector's plane and the place there in pixels, if it heads
    /// that way.
    #[inline(always)]
    pub fn landing(&self, screen: &Screen) -> Option<(f32, Vec2)> {
        let local = self.mapped(&screen.to_pixels);
        let distance = -local.origin.z * reciprocal(local.direction.z);
        (local.direction.z > 0.0 && distance >= 0.0)
            .then_some((distance, local.at(distance).truncate()))
    }

    /// Turns the direction by an angle whose half has the squared sine `haversine`, towards the
    /// side given by a cosine and a sine.
    #[inline(always)]
    pub fn turn(&mut self, haversine: f32, (across, along): (f32, f32)) {
        let Vec3 { x, y, z } = self.direction;
        // Two normals with no special case at the poles (Duff and others, 2017).
        let sign = 1f32.copysign(z);
        let a = -1.0 / (sign + z);
        let b = x * y * a;
        let first = vec3((sign * x * x).mul_add(a, 1.0), sign * b, -sign * x);
        let second = vec3(b, (y * y).mul_add(a, sign), -y);
        let sine = 2.0 * (haversine * (1.0 - haversine)).sqrt();
        let ahead = self.direction * haversine.mul_add(-2.0, 1.0);
        let turned = advance(advance(ahead, first, sine * across), second, sine * along);
        // One Newton step back to length 1.
        self.direction = turned * dot(turned, turned).mul_add(-0.5, 1.5);
    }
}

/// The number of the zone that a ray is in at `distance`, if any, and where that next changes.
#[inline(always)]
pub fn locate(spans: &[Span], distance: f32) -> (Option<usize>, f32) {
    let (mut inside, mut next) = (None, FAR);
    for (zone, span) in spans.iter().enumerate() {
        if span.enter <= distance && distance < span.leave {
            (inside, next) = (Some(zone), span.leave);
        } else if distance < span.enter && span.enter < span.leave {
            next = next.min(span.enter);
        }
    }
    (inside, next)
}

/// Whether `point` is in `zone`.
#[inline(always)]
pub fn holds(zone: &Zone, point: Vec3) -> bool {
    let unit = map_point(&zone.to_unit, point);
    1.0 >= match zone.shape {
        SLAB => unit.z.abs(),
        BOX => unit.x.abs().max(unit.y.abs()).max(unit.z.abs()),
        ELLIPSOID => dot(unit, unit),
        _ => dot(unit.with_z(0.0), unit.with_z(0.0)).max(unit.z.abs()),
    }
}

/// The number of the pixel at a place, if it is on the detector.
#[inline(always)]
pub fn pixel_at(screen: &Screen, place: Vec2) -> Option<u32> {
    let (column, row) = (place.x as u32, place.y as u32);
    let is_inside =
        place.x >= 0.0 && place.y >= 0.0 && column < screen.columns && row < screen.rows;
    if is_inside { Some(row * screen.columns + column) } else { None }
}

/// The indices of the voxel nearest to a point given in the lattice's coordinates.
#[inline(always)]
pub fn voxel_at(lattice: &Lattice, point: Vec3) -> [u32; 3] {
    let [x, y, z] = lattice.counts;
    [(point.x as u32).min(x - 1), (point.y as u32).min(y - 1), (point.z as u32).min(z - 1)]
}

/// The place of `indices` in an array of those `counts`.
#[inline(always)]
pub fn flatten(indices: [u32; 3], counts: [u32; 3]) -> usize {
    ((indices[2] * counts[1] + indices[1]) * counts[0] + indices[0]) as usize
}
