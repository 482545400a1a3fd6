//! Vectors, frames and placements.
//!
//! This and the other files that have a namesake in `kernels/` do the same operations in the same
//! order as it does, so that the CPU and the GPU give the same bits.

use std::ops::{Add, Mul, Sub};

use common::{Result, ensure};

use crate::real::{Real, plain_data};

/// A point or a vector.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[allow(missing_docs, reason = "coordinates")]
pub struct Vec3<R = f64> {
    pub x: R,
    pub y: R,
    pub z: R,
}
plain_data!(Vec3, 3 reals + 0 bytes);

/// The vector with these coordinates.
#[inline(always)]
pub const fn vec3<R>(x: R, y: R, z: R) -> Vec3<R> {
    Vec3 { x, y, z }
}

impl<R: Real> Vec3<R> {
    /// `change` applied to each coordinate.
    #[inline(always)]
    pub fn map<T>(self, change: impl Fn(R) -> T) -> Vec3<T> {
        vec3(change(self.x), change(self.y), change(self.z))
    }

    /// The same in another precision.
    #[inline(always)]
    pub fn cast<T: Real>(self) -> Vec3<T> {
        self.map(|value| T::of(value.wide()))
    }

    /// The coordinates.
    #[inline(always)]
    pub fn to_array(self) -> [R; 3] {
        [self.x, self.y, self.z]
    }

    /// `self * factor + b`.
    #[inline(always)]
    pub fn mul_add(self, factor: R, b: Self) -> Self {
        vec3(self.x.mul_add(factor, b.x), self.y.mul_add(factor, b.y), self.z.mul_add(factor, b.z))
    }

    /// The scalar product.
    #[inline(always)]
    pub fn dot(self, b: Self) -> R {
        self.x.mul_add(b.x, self.y.mul_add(b.y, self.z * b.z))
    }

    /// `self . b + c`.
    #[inline(always)]
    pub fn dot_add(self, b: Self, c: R) -> R {
        self.x.mul_add(b.x, self.y.mul_add(b.y, self.z.mul_add(b.z, c)))
    }

    /// The vector product.
    pub fn cross(self, b: Self) -> Self {
        self.cross_add(b, Self::default())
    }

    /// `self x b + c`.
    #[inline(always)]
    pub fn cross_add(self, b: Self, c: Self) -> Self {
        vec3(
            self.y.mul_add(b.z, (-self.z).mul_add(b.y, c.x)),
            self.z.mul_add(b.x, (-self.x).mul_add(b.z, c.y)),
            self.x.mul_add(b.y, (-self.y).mul_add(b.x, c.z)),
        )
    }

    /// The length.
    #[inline(always)]
    pub fn length(self) -> R {
        self.dot(self).sqrt()
    }

    /// An upper bound of the length, without a square root.
    #[inline(always)]
    pub fn taxicab_length(self) -> R {
        self.x.abs() + self.y.abs() + self.z.abs()
    }

    /// Whether all coordinates are finite.
    pub fn is_finite(self) -> bool {
        self.x.is_finite() && self.y.is_finite() && self.z.is_finite()
    }
}

impl<R> From<[R; 3]> for Vec3<R> {
    #[inline(always)]
    fn from([x, y, z]: [R; 3]) -> Self {
        Self { x, y, z }
    }
}

impl<R: Real> Add for Vec3<R> {
    type Output = Self;

    #[inline(always)]
    fn add(self, b: Self) -> Self {
        vec3(self.x + b.x, self.y + b.y, self.z + b.z)
    }
}

impl<R: Real> Sub for Vec3<R> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, b: Self) -> Self {
        vec3(self.x - b.x, self.y - b.y, self.z - b.z)
    }
}

impl<R: Real> Mul<R> for Vec3<R> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, factor: R) -> Self {
        vec3(self.x * factor, self.y * factor, self.z * factor)
    }
}

/// The axes of a frame, in lab coordinates.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Axes<R = f64> {
    x: Vec3<R>,
    y: Vec3<R>,
    z: Vec3<R>,
}

impl Axes {
    /// The lab's axes after the shortest turn that takes z to `direction`, and then a roll about
    /// it. The turn to -z is about y.
    pub fn along(direction: Vec3, roll_degrees: f64) -> Result<Self> {
        let largest = direction.to_array().into_iter().fold(0.0, |most, v| v.abs().max(most));
        ensure!(largest > 0.0 && largest.is_finite(), "the axis has no direction");
        let scaled = direction.map(|value| value / largest);
        let z = scaled.map(|value| value / scaled.length());
        let tilt = z.x.hypot(z.y);
        let (east, north) = if tilt > 0.0 { (z.x / tilt, z.y / tilt) } else { (1.0, 0.0) };
        let (outward, hinge) = (vec3(east * z.z, north * z.z, -tilt), vec3(-north, east, 0.0));
        let (x, y) = (outward * east - hinge * north, outward * north + hinge * east);
        let (sin, cos) = roll_degrees.to_radians().sin_cos();
        Ok(Self { x: x * cos + y * sin, y: y * cos - x * sin, z })
    }

    /// The same in another precision.
    pub fn cast<R: Real>(&self) -> Axes<R> {
        Axes { x: self.x.cast(), y: self.y.cast(), z: self.z.cast() }
    }
}

impl<R: Real> Default for Axes<R> {
    fn default() -> Self {
        let (o, i) = (R::zero(), R::one());
        Self { x: vec3(i, o, o), y: vec3(o, i, o), z: vec3(o, o, i) }
    }
}

impl<R: Real> Axes<R> {
    /// A vector's coordinates in this frame.
    #[inline(always)]
    pub fn to_local(&self, v: Vec3<R>) -> Vec3<R> {
        vec3(self.x.dot(v), self.y.dot(v), self.z.dot(v))
    }

    /// The reverse.
    #[inline(always)]
    pub fn to_lab(&self, v: Vec3<R>) -> Vec3<R> {
        self.x.mul_add(v.x, self.y.mul_add(v.y, self.z * v.z))
    }
}

/// Where something stands.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Placement<R = f64> {
    /// Its origin.
    pub at: Vec3<R>,
    /// Its axes.
    pub axes: Axes<R>,
}

impl Placement {
    /// The same in another precision.
    pub fn cast<R: Real>(&self) -> Placement<R> {
        Placement { at: self.at.cast(), axes: self.axes.cast() }
    }

    /// The lab coordinates of a local point.
    pub fn lab_point(&self, local: Vec3) -> Vec3 {
        self.at + self.axes.to_lab(local)
    }
}

impl<R: Real> Default for Placement<R> {
    fn default() -> Self {
        Self { at: Vec3::default(), axes: Axes::default() }
    }
}

impl<R: Real> Placement<R> {
    /// The local coordinates of a point.
    #[inline(always)]
    pub fn locate(&self, point: Vec3<R>) -> Vec3<R> {
        self.axes.to_local(point - self.at)
    }

    /// Whether its axes differ from the lab's.
    pub fn is_turned(&self) -> bool {
        self.axes != Axes::default()
    }
}
