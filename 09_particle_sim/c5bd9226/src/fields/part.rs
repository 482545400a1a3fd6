//! The parts of a field that oscillate, or that are maps in r and z.

use std::f64::consts::TAU;

use super::{AxialMap, Element, Grid, Sweep};
use crate::real::Real;
use crate::vector::{Placement, Vec3};

/// The most parts of a run. A complex map is two.
pub const MAX_PARTS: usize = 4096;

/// The shape of a part's field.
#[derive(Clone, Debug, PartialEq)]
pub enum Pattern<R: Real = f64> {
    /// The same everywhere.
    Uniform(Vec3<R>),
    /// A formula.
    Element(Element<R>),
    /// A map in x, y and z.
    Grid(Grid<R>),
    /// A map in r and z.
    Axial(AxialMap<R>),
}

/// The field `pattern` x cos(2 pi `frequency` t + `phase`).
#[derive(Clone, Debug, PartialEq)]
pub struct Part {
    /// Its shape and strength.
    pub pattern: Pattern,
    /// Whether it is E, or else B.
    pub is_electric: bool,
    /// In Hz, or 0.
    pub frequency: f64,
    /// In degrees.
    pub phase: f64,
}

/// A part as it is computed with. Phases count 2^64 to a turn, so that they wrap by themselves and
/// lose nothing in any number of steps.
#[derive(Clone, Debug)]
pub(crate) struct Wave<R: Real> {
    pub pattern: Pattern<R>,
    pub is_electric: bool,
    pub first_phase: u64,
    pub phase_step: u64,
    /// That step in turns, with its whole ones.
    turns: f64,
}

/// A time, in steps from the start of the run.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Moment {
    pub step: u64,
    /// Only the host's own pushes have one.
    pub fraction: f64,
}

impl From<u64> for Moment {
    fn from(step: u64) -> Self {
        Self { step, fraction: 0.0 }
    }
}

fn as_phase(turns: f64) -> u64 {
    ((turns - turns.round()) * 2f64.powi(64)) as i64 as u64
}

impl Part {
    /// In a run with steps of `dt` that starts at the time `epoch`.
    pub(crate) fn wave<R: Real>(&self, dt: f64, epoch: f64) -> Wave<R> {
        Wave {
            pattern: match &self.pattern {
                Pattern::Uniform(field) => Pattern::Uniform(field.cast()),
                Pattern::Element(element) => Pattern::Element(element.cast()),
                Pattern::Grid(grid) => Pattern::Grid(grid.prepared()),
                Pattern::Axial(map) => Pattern::Axial(map.prepared()),
            },
            is_electric: self.is_electric,
            first_phase: as_phase(self.phase / 360.0 + self.frequency * epoch),
            phase_step: as_phase(self.frequency * dt),
            turns: self.frequency * dt,
        }
    }
}

impl<R: Real> Pattern<R> {
    /// The nodes, if it is a map.
    pub(crate) fn map(&self) -> Option<&Grid<R>> {
        match self {
            Self::Grid(grid) | Self::Axial(AxialMap { grid }) => Some(grid),
            _ => None,
        }
    }

    /// Where it stands, unless it is uniform.
    pub(crate) fn place(&self) -> Option<Placement<R>> {
        match self {
            Self::Element(element) => Some(element.parameters.place),
            _ => self.map().map(|map| map.place),
        }
    }

    /// Whether it is a map that holds `base + offset`.
    #[inline(always)]
    pub(crate) fn holds(&self, base: Vec3<R>, offset: Vec3<R>) -> bool {
        match self {
            Self::Grid(grid) => grid.holds(grid.site(base, offset)),
            Self::Axial(map) => map.holds(map.site(base, offset)),
            _ => false,
        }
    }

    #[inline(always)]
    pub(crate) fn felt(&self, base: Vec3<R>, offset: Vec3<R>, sweep: Sweep<R>) -> Vec3<R> {
        match self {
            Self::Uniform(field) => *field,
            Self::Element(own) => own.parameters.field(own.kind, base + offset, sweep),
            Self::Grid(grid) => grid.field(grid.site(base, offset)),
            Self::Axial(map) => map.field(map.site(base, offset)),
        }
    }
}

impl<R: Real> Wave<R> {
    /// The factor of its pattern.
    #[inline(always)]
    pub fn amplitude(&self, Moment { step, fraction }: Moment) -> R {
        let within = if fraction == 0.0 { 0 } else { as_phase(self.turns * fraction) };
        cosine(
            self.phase_step.wrapping_mul(step).wrapping_add(self.first_phase).wrapping_add(within),
        )
    }
}

/// By Taylor's series of the sine of the way to the nearest zero, which rounds alike everywhere.
#[inline(always)]
fn cosine<R: Real>(phase: u64) -> R {
    let to_zero = (1u64 << 62).wrapping_sub((phase as i64).unsigned_abs()) as i64;
    let angle = R::of((to_zero >> 11) as f64 * (TAU / (1u64 << 53) as f64));
    let mut sum = R::one();
    for term in (1..=if R::IS_SINGLE { 6 } else { 10 }).rev() {
        sum = (angle * angle * sum)
            .mul_add(R::of(-1.0 / f64::from(2 * term * (2 * term + 1))), R::one());
    }
    angle * sum
}
