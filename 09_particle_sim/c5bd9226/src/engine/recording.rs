//! A run's results, all in memory.

use common::{Result, zeroed_vec};

use super::{Backend, Delivery, Quantity, Sink, Summary, track_with};
use crate::real::Real;
use crate::simulation::{Additions, Simulation};
use crate::stagger::Hit;
use crate::vector::Vec3;

/// Trajectories and hits.
#[derive(Clone, Debug)]
pub struct Recording<S = f64> {
    /// The records of each particle.
    pub records: usize,
    /// Particle by particle.
    pub positions: Vec<Vec3<S>>,
    /// The same, or none if they were not asked for.
    pub velocities: Vec<Vec3<S>>,
    /// By particle, and then by step.
    pub hits: Vec<Hit>,
    /// The run's figures.
    pub summary: Summary,
}

impl<S: Real> Recording<S> {
    /// Runs `simulation`.
    pub fn of(simulation: &Simulation, backend: Backend, delivery: Delivery) -> Result<Self> {
        Self::with(simulation, &Additions::default(), backend, delivery)
    }

    /// The same with `additions`.
    pub fn with(
        simulation: &Simulation,
        additions: &Additions,
        backend: Backend,
        delivery: Delivery,
    ) -> Result<Self> {
        simulation.check()?;
        let records = simulation.settings.records();
        let len = simulation.particles.len() * records;
        let mut recording = Self {
            records,
            positions: zeroed_vec(len)?,
            velocities: zeroed_vec(if delivery.velocities { len } else { 0 })?,
            hits: Vec::new(),
            summary: Summary::default(),
        };
        recording.summary = track_with(simulation, additions, backend, delivery, &mut recording)?;
        Ok(recording)
    }

    /// The positions of one particle.
    pub fn path(&self, particle: usize) -> &[Vec3<S>] {
        &self.positions[particle * self.records..][..self.records]
    }
}

impl<S: Real> Sink<S> for Recording<S> {
    fn records(&mut self, quantity: Quantity, first: usize, records: &[Vec3<S>]) -> Result<()> {
        let all = match quantity {
            Quantity::Position => &mut self.positions,
            Quantity::Velocity => &mut self.velocities,
        };
        all[first..][..records.len()].copy_from_slice(records);
        Ok(())
    }

    fn hits(&mut self, hits: &[Hit]) -> Result<()> {
        self.hits.extend_from_slice(hits);
        Ok(())
    }
}
