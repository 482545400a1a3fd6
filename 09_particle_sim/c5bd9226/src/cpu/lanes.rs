//! Vectors laid out for SIMD.

use crate::real::Real;
use crate::vector::{Vec3, vec3};

/// The most particles of a batch: enough vectors to hide the latency of a step.
pub const LANES: usize = 64;

/// A vector for each lane, coordinate by coordinate.
#[repr(C, align(64))]
#[derive(Clone, Copy, Debug)]
pub struct Vectors<R>([[R; LANES]; 3]);

impl<R: Real> Default for Vectors<R> {
    fn default() -> Self {
        Self([[R::zero(); LANES]; 3])
    }
}

impl<R: Real> Vectors<R> {
    #[inline(always)]
    pub fn get(&self, lane: usize) -> Vec3<R> {
        vec3(self.0[0][lane], self.0[1][lane], self.0[2][lane])
    }

    #[inline(always)]
    pub fn set(&mut self, lane: usize, v: Vec3<R>) {
        (self.0[0][lane], self.0[1][lane], self.0[2][lane]) = (v.x, v.y, v.z);
    }

    #[inline(always)]
    pub fn add(&mut self, lane: usize, v: Vec3<R>) {
        self.set(lane, self.get(lane) + v);
    }
}
