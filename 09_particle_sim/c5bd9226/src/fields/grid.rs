//! Trilinear interpolation in a grid of field values.

use std::sync::Arc;

use common::{Result, ensure};
use rayon::prelude::*;

use crate::real::{Real, plain_data};
use crate::vector::{Placement, Vec3, vec3};

/// The most nodes of a grid.
pub const MAX_NODES: usize = 1 << 30;
/// The most nodes along one axis. An `f32` must still tell places within a cell apart.
pub const MAX_SIDE: usize = 1 << 16;

/// Field values on a regular grid, which is a closed box. Outside it they are zero.
#[derive(Clone, Debug, PartialEq)]
pub struct Grid<R = f64> {
    /// The first node, and the grid's axes.
    pub place: Placement<R>,
    pub(crate) cells_per_metre: Vec3<R>,
    pub(crate) cells: [u32; 3],
    /// X fastest.
    pub(crate) nodes: Arc<Vec<Vec3<f32>>>,
}

/// The interpolant of one cell. Term i multiplies the coordinates whose bits are set in i.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Cell<R>(pub [Vec3<R>; 8]);
plain_data!(Cell, 24 reals + 0 bytes);

impl<R: Real> Cell<R> {
    /// The field at `w`, which runs from 0 to 1 across the cell.
    #[inline(always)]
    pub fn at(&self, w: Vec3<R>) -> Vec3<R> {
        let t = &self.0;
        let low = t[3].mul_add(w.x, t[2]).mul_add(w.y, t[1].mul_add(w.x, t[0]));
        let high = t[7].mul_add(w.x, t[6]).mul_add(w.y, t[5].mul_add(w.x, t[4]));
        high.mul_add(w.z, low)
    }
}

/// The number of nodes of a grid with `sides` of them along its axes, if that is within the limits.
pub fn node_count(sides: [usize; 3]) -> Result<usize> {
    let [nx, ny, nz] = sides;
    ensure!(
        sides.iter().all(|side| (2..=MAX_SIDE).contains(side)),
        "a grid has 2 to {MAX_SIDE} nodes along each axis, not {nx} x {ny} x {nz}"
    );
    ensure!(nx * ny * nz <= MAX_NODES, "{nx} x {ny} x {nz} nodes pass the limit of {MAX_NODES}");
    Ok(nx * ny * nz)
}

impl Grid {
    /// The grid whose node (i, j, k) is at `origin` + (i, j, k) * `spacing`, with i fastest.
    pub fn new(
        sides: [usize; 3],
        origin: Vec3,
        spacing: Vec3,
        nodes: Vec<Vec3<f32>>,
    ) -> Result<Self> {
        let count = node_count(sides)?;
        ensure!(nodes.len() == count, "the grid has {} values for {count} nodes", nodes.len());
        ensure!(origin.is_finite(), "the grid's origin is not finite");
        ensure!(
            spacing.to_array().iter().all(|step| step.is_normal() && *step > 0.0),
            "the grid's spacing must be positive, not {:?}",
            spacing.to_array()
        );
        if let Some(node) = nodes.par_iter().position_first(|node| !node.is_finite()) {
            let [i, j, k] = indices(node, sides);
            return Err(common::invalid!("the field at node ({i}, {j}, {k}) is not finite"));
        }
        Ok(Self {
            place: Placement { at: origin, ..Placement::default() },
            cells_per_metre: spacing.map(f64::recip),
            cells: sides.map(|side| side as u32 - 1),
            nodes: Arc::new(nodes),
        })
    }

    /// The same with the values of `field` at the nodes.
    pub fn sample(
        sides: [usize; 3],
        origin: Vec3,
        spacing: Vec3,
        field: impl Fn(Vec3) -> Vec3 + Sync,
    ) -> Result<Self> {
        let nodes = (0..node_count(sides)?).into_par_iter().map(|node| {
            let [i, j, k] = indices(node, sides).map(|index| index as f64);
            field(origin + vec3(i * spacing.x, j * spacing.y, k * spacing.z)).cast()
        });
        Self::new(sides, origin, spacing, nodes.collect())
    }

    /// The same grid, with its coordinates taken as those of the frame `place`.
    pub fn placed(self, place: Placement) -> Self {
        Self { place: Placement { at: place.lab_point(self.place.at), ..place }, ..self }
    }

    /// The distances between nodes.
    pub fn spacing(&self) -> Vec3 {
        self.cells_per_metre.map(f64::recip)
    }

    /// The nodes along each axis.
    pub fn sides(&self) -> [usize; 3] {
        self.cells.map(|cells| cells as usize + 1)
    }

    /// The values at the nodes, x fastest.
    pub fn nodes(&self) -> &[Vec3<f32>] {
        &self.nodes
    }

    /// The grid to compute with. It is a few roundings larger, which puts its faces inside.
    pub(crate) fn prepared<R: Real>(&self) -> Grid<R> {
        self.widened([true; 3])
    }

    /// The same, where only some axes may start sooner.
    pub(super) fn widened<R: Real>(&self, moves: [bool; 3]) -> Grid<R> {
        let (epsilon, scales) = (R::epsilon().wide(), self.cells_per_metre.to_array());
        let corner = self.place.at.map(f64::abs);
        let margins = [0, 1, 2].map(|axis| {
            let direction =
                self.place.axes.to_lab([0, 1, 2].map(|own| f64::from(own == axis)).into());
            if moves[axis] { 2.0 * epsilon * corner.dot(direction.map(f64::abs)) } else { 0.0 }
        });
        let scales = [0, 1, 2].map(|axis| {
            let stretch = 2.0 * margins[axis] * scales[axis] / f64::from(self.cells[axis].max(1));
            scales[axis] / (1.0 + stretch) * (1.0 - 3.0 * epsilon)
        });
        let at = self.place.at - self.place.axes.to_lab(margins.into());
        Grid {
            place: Placement { at, ..self.place }.cast(),
            cells_per_metre: Vec3::from(scales).cast(),
            cells: self.cells,
            nodes: self.nodes.clone(),
        }
    }
}

fn indices(node: usize, [nx, ny, _]: [usize; 3]) -> [usize; 3] {
    [node % nx, node / nx % ny, node / nx / ny]
}

impl<R: Real> Grid<R> {
    /// Where `base + offset` is, in cells from the first node.
    #[inline(always)]
    pub(crate) fn site(&self, base: Vec3<R>, offset: Vec3<R>) -> Vec3<R> {
        let (from, by) = (self.place.locate(base), self.place.axes.to_local(offset));
        let scale = self.cells_per_metre;
        vec3(
            by.x.mul_add(scale.x, from.x * scale.x),
            by.y.mul_add(scale.y, from.y * scale.y),
            by.z.mul_add(scale.z, from.z * scale.z),
        )
    }

    #[inline(always)]
    pub(crate) fn holds(&self, site: Vec3<R>) -> bool {
        let within = |place: R, cells: u32| (place >= R::zero()) & (place < R::of(cells.into()));
        within(site.x, self.cells[0])
            & within(site.y, self.cells[1])
            & within(site.z, self.cells[2])
    }

    /// The cell of a site, which is all zeros outside the grid.
    #[inline(always)]
    pub(crate) fn cell(&self, site: Vec3<R>) -> Cell<R> {
        let mut terms = [Vec3::default(); 8];
        if !self.holds(site) {
            return Cell(terms);
        }
        let row = self.cells[0] as usize + 1;
        let layer = row * (self.cells[1] as usize + 1);
        let Vec3 { x, y, z } = site.map(|place| place.wide() as u32 as usize);
        let corners = &self.nodes[z * layer + y * row + x..][..layer + row + 2];
        for (i, term) in terms.iter_mut().enumerate() {
            *term = corners[(i >> 2) * layer + (i >> 1 & 1) * row + (i & 1)].cast();
        }
        for axis in [1, 2, 4] {
            for i in 0..8 {
                if i & axis != 0 {
                    terms[i] = terms[i] - terms[i - axis];
                }
            }
        }
        Cell(terms)
    }

    /// The field at a site, in lab coordinates.
    #[inline(always)]
    pub(crate) fn field(&self, site: Vec3<R>) -> Vec3<R> {
        self.place.axes.to_lab(self.cell(site).at(site - site.map(R::floor)))
    }
}
