//! What a particle carries from launch to launch.

use crate::real::{Real, plain_data};
use crate::vector::Vec3;

/// It has met an aperture or the edge of the grids.
pub const STOPPED: u32 = 1;
/// It has been in a grid. Kept up only if particles stop outside.
pub const WAS_IN_GRID: u32 = 2;
/// It has been outside all of the field's grids.
pub const WAS_OUTSIDE_GRID: u32 = 4;
/// The flags from this bit on count the steps before it starts. Until then it is shown at its base,
/// and its offset is the way to its first step.
pub const WAITING_STEP: u32 = 8;
/// The most such steps.
pub const MAX_WAIT: u32 = u32::MAX / WAITING_STEP;

/// A particle between two steps.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct State<R: Real> {
    /// The position is `base + offset`. Steps add to the small `offset`, and so lose few digits.
    pub base: Vec3<R>,
    /// The way gone since the last fold into `base`.
    pub offset: Vec3<R>,
    /// Gamma times the velocity, half a step before the position. Under
    /// [`Method::Gyration`](crate::model::Method::Gyration), the move of the last step.
    pub u: Vec3<R>,
    /// q dt / 2m. Under gyration, the tangent of half the angle of a step.
    pub kick: R,
    /// The largest [`sharpness`](crate::pusher::Pushed::sharpness) so far.
    pub sharpest: R,
    /// [`STOPPED`], [`WAS_IN_GRID`] and [`WAS_OUTSIDE_GRID`].
    pub flags: R::Word,
}
plain_data!(State, 12 reals + 0 bytes);

impl<R: Real> State<R> {
    /// The flags.
    #[inline(always)]
    pub fn flag_bits(&self) -> u32 {
        self.flags.into() as u32
    }

    /// Whether `flag` is set.
    #[inline(always)]
    pub fn has(&self, flag: u32) -> bool {
        self.flag_bits() & flag != 0
    }

    /// Whether it has yet to start.
    #[inline(always)]
    pub fn waits(&self) -> bool {
        self.flag_bits() >= WAITING_STEP
    }

    /// Sets `flags`.
    #[inline(always)]
    pub fn raise(&mut self, flags: u32) {
        self.flags = (self.flag_bits() | flags).into();
    }

    /// Adds `amount` to `base`, and returns exactly what the sum has lost to rounding (Knuth).
    #[inline(always)]
    pub fn absorb(&mut self, amount: Vec3<R>) -> Vec3<R> {
        let sum = self.base + amount;
        let taken = sum - self.base;
        let lost = (self.base - (sum - taken)) + (amount - taken);
        self.base = sum;
        lost
    }

    /// The largest omega dt that it has met.
    pub fn worst_turn(&self) -> f64 {
        2.0 * (self.sharpest.wide() - 1.0).sqrt()
    }
}
