//! Detectors and apertures, and where a step, taken as a straight line, crosses them.

use crate::real::{Real, plain_data};
use crate::vector::{Placement, Vec3, vec3};

/// The most surfaces of a run.
pub const MAX_SURFACES: usize = 4096;
/// The fraction of a step at which nothing is crossed.
pub(crate) const NEVER: f64 = 2.0;

/// The form of a surface, whose axis is the z of its placement. Sizes may be infinite, except the
/// radius of a cylinder or a sphere.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "sizes in m")]
pub enum Shape {
    /// The ring between two radii in the plane z = 0.
    Plane { inner: f64, outer: f64 },
    /// A tube with open ends.
    Cylinder { radius: f64, length: f64 },
    /// A sphere.
    Sphere { radius: f64 },
}

/// A detector, which notes the particles that cross it, or an aperture, which stops them.
#[derive(Clone, Debug, PartialEq)]
pub struct Surface {
    /// Its name in the table of hits.
    pub name: String,
    /// Its form.
    pub shape: Shape,
    /// Its centre and axes.
    pub place: Placement,
    /// Whether it is an aperture.
    pub stops: bool,
}

const PLANE: u32 = 0;
const CYLINDER: u32 = 1;
const SPHERE: u32 = 2;

/// A surface as it is computed with: the kernels' `Surface`.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sheet<R> {
    pub place: Placement<R>,
    pub(crate) radius: R,
    pub(crate) inner: R,
    pub(crate) half_length: R,
    pub(crate) inverse_radius: R,
    pub(crate) shape: u32,
    pub stops: u32,
}
plain_data!(Sheet, 16 reals + 8 bytes);

impl<R: Real> Sheet<R> {
    pub fn new(surface: &Surface) -> Self {
        let (shape, radius, inner, length) = match surface.shape {
            Shape::Plane { inner, outer } => (PLANE, outer, inner, 0.0),
            Shape::Cylinder { radius, length } => (CYLINDER, radius, 0.0, length),
            Shape::Sphere { radius } => (SPHERE, radius, 0.0, f64::INFINITY),
        };
        Self {
            place: surface.place.cast(),
            radius: R::of(radius),
            inner: R::of(inner),
            half_length: R::of(length / 2.0),
            inverse_radius: R::of(radius.recip()),
            shape,
            stops: surface.stops.into(),
        }
    }

    /// The part of a local vector that a round surface's radius is measured in.
    #[inline(always)]
    fn radial(&self, v: Vec3<R>) -> Vec3<R> {
        vec3(v.x, v.y, if self.shape == SPHERE { v.z } else { R::zero() })
    }

    /// No path from `point` that is shorter than this reaches the surface.
    #[inline(always)]
    pub fn clearance(&self, point: Vec3<R>) -> R {
        let p = self.place.locate(point);
        let distance = match self.shape {
            PLANE => p.z.abs(),
            _ => (self.radial(p * self.inverse_radius).length() - R::one()).abs() * self.radius,
        };
        // Covers the rounding of a distance, relative to the coordinates that it comes from.
        let slack = R::of(if R::IS_SINGLE { 4e-6 } else { 1e-14 });
        let size = point.taxicab_length() + p.taxicab_length() + distance;
        size.mul_add(-slack, distance * R::of(0.99))
    }

    /// The fractions of the way at which the surface is crossed, in order, or [`NEVER`]. Arriving
    /// on it is a crossing and leaving it is none, so none counts twice.
    #[inline(always)]
    pub fn crossings(&self, from: Vec3<R>, to: Vec3<R>) -> [R; 2] {
        let (a, b) = (self.place.locate(from), self.place.locate(to));
        let found = match self.shape {
            PLANE => [self.through_plane(a, b), None],
            _ => self.through_round(a, b),
        };
        found.map(|fraction| fraction.unwrap_or(R::of(NEVER)))
    }

    #[inline(always)]
    fn through_plane(&self, a: Vec3<R>, b: Vec3<R>) -> Option<R> {
        let zero = R::zero();
        let arrives = if a.z < zero { b.z >= zero } else { a.z > zero && b.z <= zero };
        if !arrives {
            return None;
        }
        let fraction = a.z / (a.z - b.z);
        let distance = self.radial((b - a).mul_add(fraction, a)).length();
        (distance >= self.inner && distance <= self.radius).then_some(fraction)
    }

    #[inline(always)]
    fn through_round(&self, a: Vec3<R>, b: Vec3<R>) -> [Option<R>; 2] {
        let (zero, one) = (R::zero(), R::one());
        let (from, to) =
            (self.radial(a * self.inverse_radius), self.radial(b * self.inverse_radius));
        let chord = to - from;
        let (before, after) = (from.dot_add(from, -one), to.dot_add(to, -one));
        let (length2, approach) = (chord.dot(chord), -from.dot(chord));
        let discriminant = approach.mul_add(approach, -length2 * before);
        let dips = after > zero && approach > zero && approach < length2 && discriminant > zero;
        let enters = before > zero && (after <= zero || dips);
        let leaves = if before < zero { after >= zero } else { dips };
        if !enters && !leaves {
            return [None; 2];
        }
        let root = discriminant.max(zero).sqrt();
        [
            self.within_length(a, b, (approach - root) / length2).filter(|_| enters),
            self.within_length(a, b, (approach + root) / length2).filter(|_| leaves),
        ]
    }

    #[inline(always)]
    fn within_length(&self, a: Vec3<R>, b: Vec3<R>, root: R) -> Option<R> {
        let fraction = root.max(R::zero()).min(R::one());
        ((b.z - a.z).mul_add(fraction, a.z).abs() <= self.half_length).then_some(fraction)
    }
}
