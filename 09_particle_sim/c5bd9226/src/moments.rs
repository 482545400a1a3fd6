//! The beam at each surface: how much of it arrives, its energy, its sizes and its emittances.

use crate::particle::{ELEMENTARY_CHARGE, LIGHT_SPEED};
use crate::simulation::Simulation;
use crate::stagger::Hit;

/// The quantities of a hit, in its surface's frame: x, y, their slopes, beta gamma along each, the
/// time and the energy.
const QUANTITIES: usize = 8;

/// Weighted means and covariances, updated so that large means cost no digits (West, 1979).
#[derive(Clone, Debug, Default)]
struct Sums {
    count: usize,
    weight: f64,
    means: [f64; QUANTITIES],
    products: [[f64; QUANTITIES]; QUANTITIES],
    /// Only a particle's first crossing counts.
    last_particle: Option<usize>,
}

/// The beam at one surface. Pairs are along its x and y, and sizes are root mean squares.
#[derive(Clone, Copy, Debug)]
pub struct Beam {
    /// How many particles have arrived.
    pub particles: usize,
    /// Their share of the weight of all.
    pub transmission: f64,
    /// The mean kinetic energy and its spread, in eV.
    pub energy: [f64; 2],
    /// The same for the time, in s.
    pub time: [f64; 2],
    /// In m.
    pub centre: [f64; 2],
    /// In m.
    pub size: [f64; 2],
    /// Of position and slope, in m rad.
    pub emittance: [f64; 2],
    /// Of position and beta gamma, in m rad.
    pub normalised_emittance: [f64; 2],
}

/// Collects the hits of a run, which come in the order of particles.
#[derive(Debug)]
pub struct Moments<'a> {
    simulation: &'a Simulation,
    weights: &'a [f64],
    sums: Vec<Sums>,
}

impl<'a> Moments<'a> {
    /// For particles with these `weights`, or with equal ones if there are none.
    pub fn new(simulation: &'a Simulation, weights: &'a [f64]) -> Self {
        Self { simulation, weights, sums: vec![Sums::default(); simulation.surfaces.len()] }
    }

    /// Counts in `hit`.
    pub fn add(&mut self, hit: &Hit) {
        let Some(surface) = hit.surface else { return };
        let (sums, weight) =
            (&mut self.sums[surface], self.weights.get(hit.particle).map_or(1.0, |own| *own));
        if sums.last_particle.replace(hit.particle) == Some(hit.particle) || weight == 0.0 {
            return;
        }
        let place = self.simulation.surfaces[surface].place;
        let (at, beta) =
            (place.locate(hit.position), place.axes.to_local(hit.velocity) * LIGHT_SPEED.recip());
        let rest_ev =
            self.simulation.particles[hit.particle].mass * LIGHT_SPEED.powi(2) / ELEMENTARY_CHARGE;
        let gamma =
            if self.simulation.settings.relativistic { 1.0 + hit.energy / rest_ev } else { 1.0 };
        let values = [
            at.x,
            at.y,
            beta.x / beta.z,
            beta.y / beta.z,
            gamma * beta.x,
            gamma * beta.y,
            hit.time,
            hit.energy,
        ];
        let changes: [f64; QUANTITIES] =
            std::array::from_fn(|index| values[index] - sums.means[index]);
        let share = weight / (sums.weight + weight);
        for ((mean, row), change) in sums.means.iter_mut().zip(&mut sums.products).zip(changes) {
            *mean += share * change;
            for (product, other) in row.iter_mut().zip(changes) {
                *product += share * sums.weight * change * other;
            }
        }
        (sums.count, sums.weight) = (sums.count + 1, sums.weight + weight);
    }

    /// The beam at each surface. Where nothing arrives, its measures are NaN.
    pub fn beams(&self) -> impl Iterator<Item = Beam> {
        let total = if self.weights.is_empty() {
            self.simulation.particles.len() as f64
        } else {
            self.weights.iter().sum()
        };
        self.sums.iter().map(move |sums| {
            let mean = |index: usize| if sums.count > 0 { sums.means[index] } else { f64::NAN };
            let covariance = |a: usize, b: usize| sums.products[a][b] / sums.weight;
            let spread = |index: usize| covariance(index, index).sqrt();
            let area = |a: usize, b: usize| {
                (covariance(a, a) * covariance(b, b) - covariance(a, b).powi(2)).abs().sqrt()
            };
            Beam {
                particles: sums.count,
                transmission: sums.weight / total,
                energy: [mean(7), spread(7)],
                time: [mean(6), spread(6)],
                centre: [0, 1].map(mean),
                size: [0, 1].map(spread),
                emittance: [area(0, 2), area(1, 3)],
                normalised_emittance: [area(0, 4), area(1, 5)],
            }
        })
    }
}
