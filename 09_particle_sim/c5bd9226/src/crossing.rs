//! Recording the surfaces that a step crosses, and finding where a particle stops.

use common::{Result, ensure};

use crate::model::Model;
use crate::real::{Real, plain_data};
use crate::state::{STOPPED, State, WAS_OUTSIDE_GRID};
use crate::surface::NEVER;
use crate::vector::Vec3;

/// Stands for the surface, when a particle stops on leaving the grids.
pub const GRID_EXIT: u32 = u32::MAX;
/// The most crossings of one group of particles, which are held in memory to be sorted.
pub const MAX_CROSSINGS: usize = 1 << 25;

/// A particle at a surface.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Crossing<R> {
    /// The number of the step, from 0.
    pub step: u64,
    /// The particle's place in its group.
    pub particle: u32,
    /// The surface's place in the [`Model`], or [`GRID_EXIT`].
    pub surface: u32,
    /// How much of the step had passed.
    pub fraction: R,
    /// The particle's q dt / 2m.
    pub kick: R,
    /// Where it was.
    pub position: Vec3<R>,
    /// Its u in the middle of the step.
    pub u: Vec3<R>,
}
plain_data!(Crossing, 8 reals + 16 bytes);

/// Refuses more than [`MAX_CROSSINGS`].
pub(crate) fn check_count(crossings: usize) -> Result<()> {
    ensure!(
        crossings <= MAX_CROSSINGS,
        "the particles cross detectors more than {MAX_CROSSINGS} times; use fewer steps or \
         detectors, or a smaller --memory, which tracks fewer particles at a time"
    );
    Ok(())
}

/// One step of one particle, in which it moves by u * `pace`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Move<R> {
    pub particle: u32,
    pub step: u64,
    pub pace: R,
    /// Whether it leaves the grids, and is to stop there.
    pub exits: bool,
}

impl<R: Real> Model<R> {
    /// Whether any grid holds `base + offset`.
    #[inline(always)]
    pub(crate) fn in_any_grid(&self, base: Vec3<R>, offset: Vec3<R>) -> bool {
        let mut is_inside = false;
        for grid in self.grids() {
            is_inside |= grid.holds(grid.site(base, offset));
        }
        for wave in &self.waves {
            is_inside |= wave.pattern.holds(base, offset);
        }
        is_inside
    }

    /// The last fraction of a step out of the grids at which the particle is in one.
    fn exit_fraction(&self, state: &State<R>, pace: R) -> R {
        let (mut inside, mut width) = (R::zero(), R::one());
        for _ in 0..if R::IS_SINGLE { 23 } else { 52 } {
            width = width * R::of(0.5);
            if self.in_any_grid(state.base, state.u.mul_add(pace * (inside + width), state.offset))
            {
                inside = inside + width;
            }
        }
        inside
    }

    /// No path from `point` that is shorter than this reaches a surface.
    #[inline(always)]
    pub(crate) fn clearance(&self, point: Vec3<R>) -> R {
        let mut least = R::of(1e30);
        for sheet in &self.sheets {
            least = least.min(sheet.clearance(point));
        }
        least
    }

    /// Records what `motion` crosses, up to its first aperture or the edge of the grids. Returns
    /// whether the particle stops, in which case `state` is final.
    #[inline(always)]
    pub(crate) fn examine(
        &self,
        motion: Move<R>,
        state: &mut State<R>,
        found: &mut Vec<Crossing<R>>,
    ) -> bool {
        let Move { particle, step, pace, exits } = motion;
        let State { base, offset, u, kick, .. } = *state;
        let (from, to, never) = (base + offset, base + u.mul_add(pace, offset), R::of(NEVER));
        let mut record = |surface: u32, fraction: R| {
            let position = base + u.mul_add(pace * fraction, offset);
            found.push(Crossing { step, particle, surface, fraction, kick, position, u });
        };
        let mut end = if exits { self.exit_fraction(state, pace) } else { never };
        let mut stopper = GRID_EXIT;
        // Apertures come first in the list, so `end` is final when the detectors' turn comes.
        for (index, sheet) in (0..).zip(&self.sheets) {
            let [first, second] = sheet.crossings(from, to);
            if sheet.stops == 0 {
                let reached = [first, second].into_iter().filter(|&at| at < never && at <= end);
                reached.for_each(|fraction| record(index, fraction));
            } else if first.min(second) < end {
                (end, stopper) = (first.min(second), index);
            }
        }
        if end == never {
            return false;
        }
        record(stopper, end);
        state.offset = u.mul_add(pace * end, offset);
        (state.u, state.kick) = (Vec3::default(), R::zero());
        state.raise(if stopper == GRID_EXIT { STOPPED | WAS_OUTSIDE_GRID } else { STOPPED });
        true
    }
}
