//! The CPU path: batches of particles on all cores, a vector lane for each particle.

mod field;
mod gyration;
mod lanes;
mod leapfrog;
mod plain;

use std::sync::atomic::{AtomicUsize, Ordering};

use common::{Result, vectorised};
use rayon::prelude::*;

use self::lanes::LANES;
use crate::crossing::{Crossing, check_count};
use crate::model::{Method, Model};
use crate::real::Real;
use crate::span::{Leg, Span};
use crate::state::State;
use crate::vector::Vec3;

/// The code that takes the steps. Both give the same bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stepper {
    /// Vectorised, with grid cells kept and far surfaces skipped.
    Batched,
    /// One particle and one step at a time, with no short cut.
    Plain,
}

/// Takes `states` through `span`, and returns what they cross in any order. `positions` has a row
/// for each particle, and so has `velocities` unless it is empty.
pub fn advance<R: Real, S: Real>(
    model: &Model<R>,
    stepper: Stepper,
    span: Span,
    states: &mut [State<R>],
    positions: &mut [Vec3<S>],
    velocities: &mut [Vec3<S>],
) -> Result<Vec<Crossing<R>>> {
    span.check(states.len(), positions.len())?;
    if !velocities.is_empty() {
        span.check(states.len(), velocities.len())?;
    }
    let width = states.len().div_ceil(rayon::current_num_threads()).clamp(1, LANES);
    let columns = span.columns as usize;
    let mut position_rows = positions.chunks_mut((width * columns).max(1));
    let mut velocity_rows = velocities.chunks_mut((width * columns).max(1));
    let batches = (0..).step_by(width).zip(states.chunks_mut(width)).map(|(first, states)| {
        let rows = [&mut position_rows, &mut velocity_rows].map(|r| r.next().unwrap_or_default());
        (first, states, rows)
    });
    let count = AtomicUsize::new(0);
    let found = batches.collect::<Vec<_>>().into_par_iter().map(|(first, states, mut rows)| {
        let mut batch = leapfrog::Batch::new(model, first);
        let mut found = Vec::new();
        for leg in span.legs() {
            let known = found.len();
            match (stepper, model.method) {
                // Lanes cannot wait.
                _ if model.has_start_times && states.iter().any(State::waits) => {
                    plain::advance(model, leg, first, states, &mut found)
                }
                (Stepper::Plain, _) => plain::advance(model, leg, first, states, &mut found),
                (Stepper::Batched, Method::Leapfrog) => batch.advance(leg, states, &mut found),
                (Stepper::Batched, Method::Gyration) => gyration::advance(leg.steps, states),
            }
            end_leg(model, leg, states, columns, &mut rows);
            let new = found.len() - known;
            if new > 0 {
                check_count(count.fetch_add(new, Ordering::Relaxed) + new)?;
            }
        }
        Ok(found)
    });
    Ok(found.collect::<Result<Vec<_>>>()?.concat())
}

/// Folds and records, where that is due.
fn end_leg<R: Real, S: Real>(
    model: &Model<R>,
    leg: Leg,
    states: &mut [State<R>],
    columns: usize,
    [positions, velocities]: &mut [&mut [Vec3<S>]; 2],
) {
    vectorised(
        #[inline(always)]
        || {
            for (row, state) in states.iter_mut().enumerate() {
                if leg.folds {
                    model.fold(state);
                }
                let Some(column) = leg.record else { continue };
                positions[row * columns + column] = model.position(state);
                if !velocities.is_empty() {
                    velocities[row * columns + column] =
                        model.velocity_after(state, leg.first_step + u64::from(leg.steps)).cast();
                }
            }
        },
    )
}
