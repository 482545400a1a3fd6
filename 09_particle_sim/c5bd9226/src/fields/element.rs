//! The analytic fields, each in its own frame.

use super::solenoid::unit_solenoid;
use crate::real::{Real, plain_data};
use crate::vector::{Placement, Vec3, vec3};

/// The formula of an element.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// A magnetised ball: a point dipole outside, and uniform inside.
    Dipole,
    /// A magnetic bottle without end.
    Mirror,
    /// A cylindrical current sheet.
    Solenoid,
    /// A bend or a quadrupole, with hard edges.
    Magnet,
}

impl Kind {
    /// All, in the order in which a field sums them.
    pub const ALL: [Self; 4] = [Self::Dipole, Self::Mirror, Self::Solenoid, Self::Magnet];
}

/// The parameters of an element, whose axis is the z of its placement.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Parameters<R = f64> {
    /// Its centre and axes.
    pub place: Placement<R>,
    /// The factor of its unit field, or a bend's field along y.
    pub strength: R,
    /// A quadrupole's field is this times (y, x, 0).
    pub gradient: R,
    /// One over its radius or scale length, and 0 for a magnet of unlimited bore.
    pub inverse_size: R,
    /// Half its length, if it has one.
    pub half_length: R,
}
plain_data!(Parameters, 16 reals + 0 bytes);

/// An analytic field.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Element<R = f64> {
    /// Its formula.
    pub kind: Kind,
    /// Its parameters.
    pub parameters: Parameters<R>,
}

/// The stretch of path that a push stands for: from half a `stride` behind the particle to `ahead`
/// strides before it. Only hard edges care.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sweep<R> {
    /// The move of one step.
    pub stride: Vec3<R>,
    /// 0.5 for a whole push.
    pub ahead: R,
}

impl Element {
    fn new(kind: Kind, place: Placement, strength: f64, size: f64, length: f64) -> Self {
        let (inverse_size, half_length) = (size.recip(), length / 2.0);
        Self {
            kind,
            parameters: Parameters { place, strength, gradient: 0.0, inverse_size, half_length },
        }
    }

    /// A dipole whose field is `equatorial` along its axis on the equator of a ball of `radius`.
    pub fn dipole(place: Placement, equatorial: f64, radius: f64) -> Self {
        Self::new(Kind::Dipole, place, equatorial, radius, 0.0)
    }

    /// The field `central` * (-xz, -yz, 1 + z^2), with lengths in units of `scale`.
    pub fn mirror(place: Placement, central: f64, scale: f64) -> Self {
        Self::new(Kind::Mirror, place, central, scale, 0.0)
    }

    /// A solenoid with the field `central` at its centre.
    pub fn solenoid(place: Placement, central: f64, radius: f64, length: f64) -> Self {
        let endless = central * length.hypot(2.0 * radius) / length;
        Self::new(Kind::Solenoid, place, endless, radius, length)
    }

    /// The field (0, `bend`, 0) + `gradient` * (y, x, 0) inside a cylinder, whose `radius` may be
    /// infinite.
    pub fn magnet(place: Placement, bend: f64, gradient: f64, radius: f64, length: f64) -> Self {
        let mut magnet = Self::new(Kind::Magnet, place, bend, radius, length);
        magnet.parameters.gradient = gradient;
        magnet
    }

    /// The same in another precision.
    pub fn cast<R: Real>(&self) -> Element<R> {
        let Parameters { place, strength, gradient, inverse_size, half_length } = self.parameters;
        let [strength, gradient, inverse_size, half_length] =
            [strength, gradient, inverse_size, half_length].map(R::of);
        let parameters =
            Parameters { place: place.cast(), strength, gradient, inverse_size, half_length };
        Element { kind: self.kind, parameters }
    }
}

impl<R: Real> Parameters<R> {
    /// The field of an element of `kind` at `point`, both in lab coordinates.
    #[inline(always)]
    pub fn field(&self, kind: Kind, point: Vec3<R>, sweep: Sweep<R>) -> Vec3<R> {
        let p = self.place.locate(point);
        let scaled = p * self.inverse_size;
        self.place.axes.to_lab(match kind {
            Kind::Dipole => unit_dipole(scaled) * self.strength,
            Kind::Mirror => unit_mirror(scaled) * self.strength,
            Kind::Solenoid => {
                unit_solenoid(scaled, self.half_length * self.inverse_size) * self.strength
            }
            Kind::Magnet => self.magnet(p, scaled, sweep),
        })
    }

    /// A push feels the share of a magnet that it sweeps, so an edge costs no order of accuracy.
    #[inline(always)]
    fn magnet(&self, p: Vec3<R>, scaled: Vec3<R>, sweep: Sweep<R>) -> Vec3<R> {
        let rise = self.place.axes.to_local(sweep.stride).z;
        let ends = (rise.mul_add(R::of(-0.5), p.z), rise.mul_add(sweep.ahead, p.z));
        let share = share_inside(ends.0, ends.1, self.half_length);
        let in_bore = scaled.x.mul_add(scaled.x, scaled.y * scaled.y) <= R::one();
        let weight = if in_bore { share } else { R::zero() };
        vec3(self.gradient * p.y, self.gradient.mul_add(p.x, self.strength), R::zero()) * weight
    }
}

/// The field of a magnetised ball of radius 1, which is (0, 0, 1) on its equator.
#[inline(always)]
fn unit_dipole<R: Real>(p: Vec3<R>) -> Vec3<R> {
    let r2 = p.dot(p);
    let inverse_r2 = r2.recip();
    let inverse_r3 = inverse_r2 * inverse_r2.sqrt();
    let radial = R::of(-3.0) * p.z * inverse_r2 * inverse_r3;
    let outside = vec3(p.x * radial, p.y * radial, p.z.mul_add(radial, inverse_r3));
    if r2 < R::one() { vec3(R::zero(), R::zero(), R::of(-2.0)) } else { outside }
}

#[inline(always)]
fn unit_mirror<R: Real>(p: Vec3<R>) -> Vec3<R> {
    vec3(-p.x * p.z, -p.y * p.z, p.z.mul_add(p.z, R::one()))
}

/// The share of the stretch between heights `a` and `b` that lies within `half_length` of 0.
#[inline(always)]
fn share_inside<R: Real>(a: R, b: R, half_length: R) -> R {
    let (low, high) = (a.min(b), a.max(b));
    let overlap = high.min(half_length) - low.max(-half_length);
    let part = if overlap > R::zero() { overlap / (high - low) } else { R::zero() };
    if (low >= -half_length) & (high <= half_length) { R::one() } else { part }
}
