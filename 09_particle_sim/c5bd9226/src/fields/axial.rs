//! Fields that are the same all round an axis: bilinear maps in r and z.

use std::sync::Arc;

use common::{Result, ensure};

use super::Grid;
use super::grid::node_count;
use crate::real::Real;
use crate::vector::{Placement, Vec3, vec3};

/// The components along r, round the axis and along z, in a closed cylinder. Outside they are zero.
#[derive(Clone, Debug, PartialEq)]
pub struct AxialMap<R = f64> {
    /// Its x is r, and it has no cells along y.
    pub(crate) grid: Grid<R>,
}

/// A point as such a map sees it.
#[derive(Clone, Copy)]
pub(crate) struct Site<R> {
    /// Across the axis.
    local: Vec3<R>,
    radius: R,
    /// In cells.
    r: R,
    z: R,
}

impl AxialMap {
    /// The map whose node (i, k) is at r = i `spacing[0]` and z = `first_z` + k `spacing[1]`, with i
    /// fastest.
    pub fn new(
        [radii, heights]: [usize; 2],
        first_z: f64,
        spacing: [f64; 2],
        nodes: Vec<Vec3<f32>>,
    ) -> Result<Self> {
        ensure!(
            2 * nodes.len() == node_count([radii, 2, heights])?,
            "the values do not fill the map"
        );
        ensure!(nodes.iter().all(|node| node.is_finite()), "a field is not finite");
        let is_sound = spacing.iter().all(|step| step.is_normal() && *step > 0.0);
        ensure!(is_sound && first_z.is_finite(), "the map's spacing must be positive");
        let grid = Grid {
            place: Placement { at: vec3(0.0, 0.0, first_z), ..Placement::default() },
            cells_per_metre: vec3(spacing[0].recip(), 0.0, spacing[1].recip()),
            cells: [radii as u32 - 1, 0, heights as u32 - 1],
            nodes: Arc::new(nodes),
        };
        Ok(Self { grid })
    }

    /// The same map, with its coordinates taken as those of the frame `place`.
    pub fn placed(self, place: Placement) -> Self {
        Self { grid: self.grid.placed(place) }
    }

    /// Its radius and its length.
    pub fn size(&self) -> [f64; 2] {
        let Grid { cells, cells_per_metre, .. } = self.grid;
        [f64::from(cells[0]) / cells_per_metre.x, f64::from(cells[2]) / cells_per_metre.z]
    }

    pub(crate) fn prepared<R: Real>(&self) -> AxialMap<R> {
        AxialMap { grid: self.grid.widened([false, false, true]) }
    }
}

impl<R: Real> AxialMap<R> {
    #[inline(always)]
    pub(crate) fn site(&self, base: Vec3<R>, offset: Vec3<R>) -> Site<R> {
        let Grid { place, cells_per_metre: scale, .. } = &self.grid;
        let local = place.locate(base) + place.axes.to_local(offset);
        let radius = local.x.mul_add(local.x, local.y * local.y).sqrt();
        Site { local, radius, r: radius * scale.x, z: local.z * scale.z }
    }

    #[inline(always)]
    pub(crate) fn holds(&self, site: Site<R>) -> bool {
        let [radii, _, heights] = self.grid.cells.map(|cells| R::of(cells.into()));
        (site.r < radii) & (site.z >= R::zero()) & (site.z < heights)
    }

    /// The field at a site, in lab coordinates.
    #[inline(always)]
    pub(crate) fn field(&self, site: Site<R>) -> Vec3<R> {
        if !self.holds(site) {
            return Vec3::default();
        }
        let (r, z, row) = (site.r.floor(), site.z.floor(), self.grid.cells[0] as usize + 1);
        let nodes = &self.grid.nodes[z.wide() as usize * row + r.wide() as usize..];
        let between = |a: Vec3<R>, b: Vec3<R>, share: R| (b - a).mul_add(share, a);
        let [low, high] =
            [0, row].map(|at| between(nodes[at].cast(), nodes[at + 1].cast(), site.r - r));
        let own = between(low, high, site.z - z);
        let outwards =
            site.local * if site.radius > R::zero() { site.radius.recip() } else { R::zero() };
        self.grid.place.axes.to_lab(vec3(
            own.x.mul_add(outwards.x, -own.y * outwards.y),
            own.x.mul_add(outwards.y, own.y * outwards.x),
            own.z,
        ))
    }
}
