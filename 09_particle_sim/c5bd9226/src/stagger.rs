//! Between the user's particles, whose velocity is at the time of their position, and the solvers'
//! states, whose velocity is half a step behind. It is all done in `f64`.

use rayon::prelude::*;

use crate::crossing::{Crossing, GRID_EXIT};
use crate::fields::{Moment, Sweep};
use crate::model::{Method, Model};
use crate::particle::{ELEMENTARY_CHARGE, Particle};
use crate::pusher::Scheme;
use crate::real::Real;
use crate::state::{State, WAITING_STEP, WAS_IN_GRID};
use crate::vector::Vec3;

/// A particle at a detector, at an aperture or at the edge of the grids.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hit {
    /// The particle's number, from 0.
    pub particle: usize,
    /// The surface's number, or `None` for the edge of the grids.
    pub surface: Option<usize>,
    /// In s.
    pub time: f64,
    /// In m.
    pub position: Vec3,
    /// In m/s.
    pub velocity: Vec3,
    /// The kinetic energy in eV.
    pub energy: f64,
}

impl Model<f64> {
    /// The states from which `model`, which is this one in any precision, takes its first step.
    pub fn start<R: Real>(&self, model: &Model<R>, particles: &[Particle]) -> Vec<State<R>> {
        self.start_at(model, particles, &[])
    }

    /// The same for particles that start at these `times`, or with the run if there are none.
    pub fn start_at<R: Real>(
        &self,
        model: &Model<R>,
        particles: &[Particle],
        times: &[f64],
    ) -> Vec<State<R>> {
        let delay =
            |number: usize| times.get(number).map_or(0.0, |time| (time - self.epoch) / self.dt);
        let numbered = particles.par_iter().enumerate();
        numbered.map(|(number, particle)| self.start_one(model, particle, delay(number))).collect()
    }

    /// Takes a particle that starts after `delay` steps to the next whole step, by half a push, a
    /// move and half a push. Its u is then at the time of its position.
    fn at_first_step(&self, particle: &Particle, delay: f64) -> State<f64> {
        let (mut state, step) = (self.at_time_zero(particle), delay.ceil() as u64);
        let part = delay.ceil() - delay;
        if part > 0.0 {
            let stride = self.stride(state.u) * part;
            state.u = self
                .push(
                    &state,
                    Sweep { stride: stride * -1.0, ahead: 0.0 },
                    part / 2.0,
                    Moment { step, fraction: -part },
                )
                .u;
            state.offset = self.stride(state.u) * part;
            state.u = self.push(&state, Sweep { stride, ahead: 0.0 }, part / 2.0, step.into()).u;
        }
        state
    }

    fn start_one<R: Real>(&self, model: &Model<R>, particle: &Particle, delay: f64) -> State<R> {
        let (first, wait) = (self.at_first_step(particle, delay), delay.ceil() as u32);
        let sweep = Sweep { stride: self.stride(first.u), ahead: 0.0 };
        let (mut u, mut kick) =
            (self.push(&first, sweep, -0.5, u64::from(wait).into()).u, first.kick);
        let base: Vec3<R> = particle.position.cast();
        let (mut offset, mut sharpest) = (particle.position - base.cast() + first.offset, 1.0);
        if model.method == Method::Gyration {
            kick *= self.magnetic.uniform.length() * self.scheme.slowdown(u);
            (offset, u) = (self.frame.to_local(offset), self.frame.to_local(self.stride(u)));
            sharpest += kick * kick;
        }
        let (offset, u, kick, sharpest) = (offset.cast(), u.cast(), R::of(kick), R::of(sharpest));
        let flags = if model.in_any_grid(base, offset) { WAS_IN_GRID } else { 0 };
        State { base, offset, u, kick, sharpest, flags: (flags + wait * WAITING_STEP).into() }
    }

    /// The state of `particle` with both u and the position at time 0.
    pub(crate) fn at_time_zero(&self, particle: &Particle) -> State<f64> {
        let gamma = if self.scheme == Scheme::Newtonian { 1.0 } else { particle.gamma() };
        let kick = particle.charge / particle.mass * self.dt / 2.0;
        State { base: particle.position, u: particle.velocity * gamma, kick, ..State::default() }
    }

    /// The hit of a `crossing` by a particle of a group that starts at number `first` of `all`.
    pub fn hit<R: Real>(&self, crossing: &Crossing<R>, all: &[Particle], first: usize) -> Hit {
        let particle = first + crossing.particle as usize;
        let (position, u) = (crossing.position.cast(), crossing.u.cast());
        let state = State { base: position, u, kick: crossing.kick.wide(), ..State::default() };
        let past_middle = crossing.fraction.wide() - 0.5;
        let sweep = Sweep { stride: self.stride(u) * (2.0 * past_middle), ahead: 0.0 };
        let u = self
            .push(
                &state,
                sweep,
                past_middle,
                Moment { step: crossing.step, fraction: crossing.fraction.wide() },
            )
            .u;
        let slow = self.scheme.slowdown(u);
        Hit {
            particle,
            surface: (crossing.surface != GRID_EXIT)
                .then(|| self.surface_numbers[crossing.surface as usize]),
            time: self.epoch + (crossing.step as f64 + crossing.fraction.wide()) * self.dt,
            position,
            velocity: u * slow,
            energy: all[particle].mass * u.dot(u) / (1.0 + slow.recip()) / ELEMENTARY_CHARGE,
        }
    }
}
