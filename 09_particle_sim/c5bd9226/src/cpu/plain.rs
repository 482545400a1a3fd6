//! The definition of a step, against which the fast paths are checked.

use common::vectorised;

use crate::crossing::{Crossing, Move};
use crate::fields::Sweep;
use crate::gyration::Rotation;
use crate::model::{Method, Model};
use crate::real::Real;
use crate::span::Leg;
use crate::state::{STOPPED, State, WAITING_STEP, WAS_IN_GRID, WAS_OUTSIDE_GRID};

/// Takes the steps of `leg` with `states`, of which the first is particle `first`.
pub fn advance<R: Real>(
    model: &Model<R>,
    leg: Leg,
    first: u32,
    states: &mut [State<R>],
    found: &mut Vec<Crossing<R>>,
) {
    // Only for the fused multiply-add instruction.
    vectorised(
        #[inline(always)]
        || {
            for step in leg.first_step..leg.first_step + u64::from(leg.steps) {
                for (particle, state) in (first..).zip(&mut *states) {
                    if model.method == Method::Gyration {
                        state.u = Rotation::new(state.kick).turn(state.u);
                        state.offset = state.offset + state.u;
                    } else if state.waits() {
                        state.flags = (state.flag_bits() - WAITING_STEP).into();
                    } else if !state.has(STOPPED) {
                        leap(model, particle, step, state, found);
                    }
                }
            }
        },
    )
}

#[inline(always)]
fn leap<R: Real>(
    model: &Model<R>,
    particle: u32,
    step: u64,
    state: &mut State<R>,
    found: &mut Vec<Crossing<R>>,
) {
    if model.has_maps() && !model.in_any_grid(state.base, state.offset) {
        state.raise(WAS_OUTSIDE_GRID);
    }
    let sweep = Sweep { stride: model.stride(state.u), ahead: R::of(0.5) };
    let pushed = model.push(state, sweep, R::one(), step.into());
    (state.u, state.sharpest) = (pushed.u, state.sharpest.max(pushed.sharpness));
    let pace = model.dt * model.scheme.slowdown(state.u);
    let next = state.u.mul_add(pace, state.offset);

    let stays_inside = model.stops_outside && model.in_any_grid(state.base, next);
    let exits = model.stops_outside && !stays_inside && state.has(WAS_IN_GRID);
    state.raise(if stays_inside { WAS_IN_GRID } else { 0 });
    if !(model.watches() && model.examine(Move { particle, step, pace, exits }, state, found)) {
        state.offset = next;
    }
}
