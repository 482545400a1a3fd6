//! One push of u = gamma v.

use crate::particle::LIGHT_SPEED;
use crate::real::Real;
use crate::vector::Vec3;

const INVERSE_C2: f64 = 1.0 / (LIGHT_SPEED * LIGHT_SPEED);

/// The arithmetic of a push.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scheme {
    /// What all three pushers become without relativity.
    Newtonian,
    /// Boris (1970).
    Boris,
    /// Vay (2008).
    Vay,
    /// Higuera and Cary (2017).
    HigueraCary,
}

/// The result of a push.
#[derive(Clone, Copy, Debug)]
pub struct Pushed<R> {
    /// The new u.
    pub u: Vec3<R>,
    /// 1 + tan^2 of half the angle turned.
    pub sharpness: R,
}

impl Scheme {
    /// 1 / gamma.
    #[inline(always)]
    pub fn slowdown<R: Real>(self, u: Vec3<R>) -> R {
        if self == Self::Newtonian { R::one() } else { gamma_squared(u).sqrt().recip() }
    }

    /// Pushes `u`, whose [`slowdown`](Self::slowdown) is `slow`. The fields `e` and `b` come
    /// multiplied by q dt / 2m.
    #[inline(always)]
    pub fn push<R: Real>(self, u: Vec3<R>, slow: R, e: Option<Vec3<R>>, b: Vec3<R>) -> Pushed<R> {
        let kicked = |u: Vec3<R>| e.map_or(u, |e| u + e);
        let mut a = kicked(u);
        if matches!(self, Self::Newtonian | Self::Boris) {
            let t = b * if e.is_some() { self.slowdown(a) } else { slow };
            let norm = t.dot_add(t, R::one());
            let turned = a.cross_add(t, a).cross_add(t * (R::of(2.0) * norm.recip()), a);
            return Pushed { u: kicked(turned), sharpness: norm };
        }
        if self == Self::Vay {
            a = (u * slow).cross_add(b, kicked(a));
        }
        let t = b * implicit_slowdown(a, b);
        let norm = t.dot_add(t, R::one());
        let solved = a.cross_add(t, t.mul_add(a.dot(t), a)) * norm.recip();
        let u = if self == Self::Vay { solved } else { solved.cross_add(t, kicked(solved)) };
        Pushed { u, sharpness: norm }
    }
}

#[inline(always)]
fn gamma_squared<R: Real>(u: Vec3<R>) -> R {
    u.dot(u).mul_add(R::of(INVERSE_C2), R::one())
}

/// 1 / gamma after the implicit rotation of `a` about `b`.
#[inline(always)]
fn implicit_slowdown<R: Real>(a: Vec3<R>, b: Vec3<R>) -> R {
    let (b2, along) = (b.dot(b), a.dot(b));
    let half = (gamma_squared(a) - b2) * R::of(0.5);
    let root = half.mul_add(half, (along * R::of(INVERSE_C2)).mul_add(along, b2)).sqrt();
    (half + root).max(R::one()).sqrt().recip()
}
