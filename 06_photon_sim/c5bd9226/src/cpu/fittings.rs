//! What a scanner's parts do to a photon. `fittings.cuh` does the same, operation for operation.

use glam::Vec2;

use super::geometry::{Ray, advance, dot};
use super::random::{exponential, uniform};
use crate::model::{Beam, Fittings, Screen};

/// A ray that crosses fewer periods of the grid than this stays in one strip or gap.
const LEAST_PERIODS: f32 = 1e-3;

/// Whether a photon at `node` passes the bowtie on its way to `place` in the field.
#[inline(always)]
pub fn passes_bowtie(fittings: &Fittings, place: Vec2, node: u32, word: u32) -> bool {
    match fittings.bowtie_attenuation() {
        Some(mu) => exponential(word) >= mu[node as usize] * fittings.bowtie_path(place.x),
        None => true,
    }
}

/// The ray to `place` in the field, from a point of the focal spot.
#[inline(always)]
pub fn from_spot(fittings: &Fittings, beam: &Beam, place: Vec2, words: [u32; 2]) -> Ray {
    let spot = fittings.shapes.spot;
    let x = (uniform(words[0] >> 9, 23) - 0.5) * spot.x;
    let y = (uniform(words[1] >> 9, 23) - 0.5) * spot.y;
    let origin = advance(advance(beam.shared, beam.edges[0], x), beam.edges[1], y);
    Ray { origin, ..Ray::of_beam(beam, Vec2::new(place.x - x, place.y - y)).0 }
}

/// Whether a photon passes the grid, which it enters at a random place in a period.
#[inline(always)]
pub fn passes_grid(
    fittings: &Fittings,
    screen: &Screen,
    ray: &Ray,
    node: usize,
    words: [u32; 4],
) -> bool {
    let (shapes, [strip, gap]) = (&fittings.shapes, fittings.grid[node]);
    let Some((_, place)) = ray.landing(screen) else { return false };
    let cosine = dot(screen.to_pixels.rows[2], ray.direction);
    let slope = dot(screen.to_pixels.rows[0], ray.direction) / cosine;
    let periods = (slope - place.x.mul_add(shapes.slope_step, shapes.first_slope)).abs()
        * shapes.periods_per_slope;
    let (start, strips) = (uniform(words[0] >> 9, 23), shapes.strip_share);
    let mut share = if start < strips { 1.0 } else { 0.0 };
    if periods > LEAST_PERIODS {
        let (end, before) = (start + periods, start.min(strips));
        share = (end.floor().mul_add(strips, (end - end.floor()).min(strips)) - before) / periods;
    }
    exponential(words[1]) * cosine >= (strip - gap).mul_add(share, gap)
}
