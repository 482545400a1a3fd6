//! A batch of particles in any fields. Each stage of a step is a loop over the lanes.

use std::ops::Range;

use common::vectorised;

use super::field::Reader;
use super::lanes::{LANES, Vectors};
use crate::crossing::{Crossing, Move};
use crate::model::Model;
use crate::pusher::Scheme;
use crate::real::Real;
use crate::span::Leg;
use crate::state::{STOPPED, State, WAS_IN_GRID, WAS_OUTSIDE_GRID};

/// The states of a batch, field by field. One that has stopped has no u and no kick, and stays put.
#[repr(C)]
pub struct Particles<R> {
    pub base: Vectors<R>,
    pub offset: Vectors<R>,
    pub u: Vectors<R>,
    /// 1 / gamma.
    pub slow: [R; LANES],
    kick: [R; LANES],
    sharpest: [R; LANES],
    /// The path that is left before a surface can be reached, which saves looking at them.
    free_path: [R; LANES],
    flags: [u32; LANES],
    len: usize,
}

impl<R: Real> Particles<R> {
    /// The lanes in use, in a form from which the compiler can tell that they are in bounds.
    #[inline(always)]
    pub fn lanes(&self) -> Range<usize> {
        0..self.len.min(LANES)
    }

    #[inline(always)]
    fn get(&self, lane: usize) -> State<R> {
        State {
            base: self.base.get(lane),
            offset: self.offset.get(lane),
            u: self.u.get(lane),
            kick: self.kick[lane],
            sharpest: self.sharpest[lane],
            flags: self.flags[lane].into(),
        }
    }

    #[inline(always)]
    fn set(&mut self, lane: usize, state: &State<R>) {
        self.base.set(lane, state.base);
        self.offset.set(lane, state.offset);
        self.u.set(lane, state.u);
        (self.kick[lane], self.sharpest[lane]) = (state.kick, state.sharpest);
        self.flags[lane] = state.flag_bits();
    }
}

/// Some particles, with the fields around them.
pub struct Batch<'a, R: Real> {
    model: &'a Model<R>,
    /// The number of the particle in lane 0.
    first: u32,
    particles: Particles<R>,
    magnetic: Reader<'a, R>,
    electric: Reader<'a, R>,
}

impl<'a, R: Real> Batch<'a, R> {
    pub fn new(model: &'a Model<R>, first: u32) -> Self {
        let (vectors, scalars) = (Vectors::default(), [R::zero(); LANES]);
        let particles = Particles {
            base: vectors,
            offset: vectors,
            u: vectors,
            slow: scalars,
            kick: scalars,
            sharpest: scalars,
            free_path: scalars,
            flags: [0; LANES],
            len: 0,
        };
        let (magnetic, electric) = (Reader::new(&model.magnetic), Reader::new(&model.electric));
        Self { model, first, particles, magnetic, electric }
    }

    /// Takes the steps of `leg` with at most [`LANES`] `states`, the same ones in every call.
    pub fn advance(&mut self, leg: Leg, states: &mut [State<R>], found: &mut Vec<Crossing<R>>) {
        if leg.steps == 0 || states.iter().all(|state| state.has(STOPPED)) {
            return;
        }
        vectorised(
            #[inline(always)]
            || {
                self.particles.len = states.len();
                for (lane, state) in states.iter().enumerate() {
                    self.particles.set(lane, state);
                    self.particles.slow[lane] = self.model.scheme.slowdown(state.u);
                }
                for step in leg.first_step..leg.first_step + u64::from(leg.steps) {
                    self.step(step, found);
                }
                for (lane, state) in states.iter_mut().enumerate() {
                    *state = self.particles.get(lane);
                }
            },
        )
    }

    #[inline(always)]
    fn step(&mut self, step: u64, found: &mut Vec<Crossing<R>>) {
        let model = self.model;
        let mut in_grid = [0; LANES];
        self.magnetic.read(&self.particles, model.dt, &mut in_grid);
        self.electric.read(&self.particles, model.dt, &mut in_grid);
        for (number, wave) in model.waves.iter().enumerate() {
            let reader = if wave.is_electric { &mut self.electric } else { &mut self.magnetic };
            reader.add_wave((number, wave), &self.particles, model.dt, step, &mut in_grid);
        }
        if model.has_maps() {
            for (flags, in_grid) in self.particles.flags.iter_mut().zip(in_grid) {
                *flags |= if (*flags & STOPPED) | in_grid == 0 { WAS_OUTSIDE_GRID } else { 0 };
            }
        }
        // Each arm gets a loop without a branch.
        match (model.scheme, model.has_e()) {
            (Scheme::Newtonian, false) => self.push(Scheme::Newtonian, false),
            (Scheme::Newtonian, true) => self.push(Scheme::Newtonian, true),
            (Scheme::Boris, false) => self.push(Scheme::Boris, false),
            (Scheme::Boris, true) => self.push(Scheme::Boris, true),
            // These two give the same bits with an E of zero as with none.
            (Scheme::Vay, _) => self.push(Scheme::Vay, true),
            (Scheme::HigueraCary, _) => self.push(Scheme::HigueraCary, true),
        }
        if model.watches() {
            self.watch(step, found);
        }
        let particles = &mut self.particles;
        for lane in particles.lanes() {
            let (u, pace) = (particles.u.get(lane), model.dt * particles.slow[lane]);
            particles.offset.set(lane, u.mul_add(pace, particles.offset.get(lane)));
        }
    }

    #[inline(always)]
    fn push(&mut self, scheme: Scheme, has_e: bool) {
        let particles = &mut self.particles;
        for lane in particles.lanes() {
            let kick = particles.kick[lane];
            let e = has_e.then_some(self.electric.values.get(lane) * kick);
            let b = self.magnetic.values.get(lane) * kick;
            let pushed = scheme.push(particles.u.get(lane), particles.slow[lane], e, b);
            particles.u.set(lane, pushed.u);
            particles.sharpest[lane] = particles.sharpest[lane].max(pushed.sharpness);
            particles.slow[lane] = scheme.slowdown(pushed.u);
        }
    }

    /// Examines the coming moves that may cross a surface or leave the grids.
    #[inline(always)]
    fn watch(&mut self, step: u64, found: &mut Vec<Crossing<R>>) {
        let (model, particles) = (self.model, &mut self.particles);
        let (mut next, mut exits) = (Vectors::default(), [false; LANES]);
        for lane in particles.lanes() {
            let (u, pace) = (particles.u.get(lane), model.dt * particles.slow[lane]);
            next.set(lane, u.mul_add(pace, particles.offset.get(lane)));
            particles.free_path[lane] =
                u.taxicab_length().mul_add(-pace.abs(), particles.free_path[lane]);
        }
        if model.stops_outside {
            let mut inside = [false; LANES];
            for grid in model.grids() {
                for lane in particles.lanes() {
                    inside[lane] |= grid.holds(grid.site(particles.base.get(lane), next.get(lane)));
                }
            }
            for wave in &model.waves {
                for lane in particles.lanes() {
                    inside[lane] |= wave.pattern.holds(particles.base.get(lane), next.get(lane));
                }
            }
            for lane in particles.lanes() {
                let flags = &mut particles.flags[lane];
                exits[lane] = !inside[lane] & (*flags & WAS_IN_GRID != 0);
                *flags |= if inside[lane] & (*flags & STOPPED == 0) { WAS_IN_GRID } else { 0 };
            }
        }
        for lane in particles.lanes() {
            let is_near = exits[lane] || particles.free_path[lane] <= R::zero();
            if !is_near || particles.flags[lane] & STOPPED != 0 {
                continue;
            }
            let (particle, pace) = (self.first + lane as u32, model.dt * particles.slow[lane]);
            let mut state = particles.get(lane);
            if model.examine(Move { particle, step, pace, exits: exits[lane] }, &mut state, found) {
                particles.set(lane, &state);
            }
            particles.free_path[lane] = model.clearance(state.base + next.get(lane));
        }
    }
}
