//! A static field, magnetic or electric, as a sum; and the [`Part`]s that oscillate or are round.

mod axial;
mod element;
pub mod expansion;
pub mod grid;
mod part;
mod solenoid;

pub use axial::AxialMap;
pub use element::{Element, Kind, Parameters, Sweep};
pub use grid::Grid;
pub use part::{MAX_PARTS, Part, Pattern};
pub(crate) use part::{Moment, Wave};

use crate::real::Real;
use crate::vector::Vec3;

/// The most grids of a run, in both of its fields together.
pub const MAX_GRIDS: usize = 16;
/// The most elements of a field. Every step evaluates all of them.
pub const MAX_ELEMENTS: usize = 4096;

/// The sum of a uniform field, grids and analytic elements, in T or V/m.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Field<R: Real = f64> {
    /// The part that is the same everywhere.
    pub uniform: Vec3<R>,
    /// The parts that are interpolated.
    pub grids: Vec<Grid<R>>,
    /// The parts that have a formula.
    pub elements: Vec<Element<R>>,
}

impl Field {
    /// The field at `point`.
    pub fn at(&self, point: Vec3) -> Vec3 {
        self.prepared::<f64>().felt(point, Vec3::default(), Sweep::default())
    }

    /// The field to compute with, whose elements are grouped by kind.
    pub(crate) fn prepared<R: Real>(&self) -> Field<R> {
        let mut elements: Vec<_> = self.elements.iter().map(Element::cast).collect();
        elements.sort_by_key(|element| element.kind);
        let grids = self.grids.iter().map(Grid::prepared).collect();
        Field { uniform: self.uniform.cast(), grids, elements }
    }
}

impl<R: Real> Field<R> {
    /// Whether it is the same everywhere.
    pub fn is_uniform(&self) -> bool {
        self.grids.is_empty() && self.elements.is_empty()
    }

    /// Whether it is zero everywhere.
    pub fn is_empty(&self) -> bool {
        self.is_uniform() && self.uniform == Vec3::default()
    }

    /// What a particle at `base + offset` feels.
    #[inline(always)]
    pub(crate) fn felt(&self, base: Vec3<R>, offset: Vec3<R>, sweep: Sweep<R>) -> Vec3<R> {
        let mut sum = self.uniform;
        for grid in &self.grids {
            sum = sum + grid.field(grid.site(base, offset));
        }
        for element in &self.elements {
            sum = sum + element.parameters.field(element.kind, base + offset, sweep);
        }
        sum
    }
}

impl From<Vec3> for Field {
    fn from(uniform: Vec3) -> Self {
        Self { uniform, ..Self::default() }
    }
}

impl From<Grid> for Field {
    fn from(grid: Grid) -> Self {
        Self { grids: vec![grid], ..Self::default() }
    }
}
