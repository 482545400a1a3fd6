//! A field at the positions of a batch.

use super::lanes::{LANES, Vectors};
use super::leapfrog::Particles;
use crate::fields::grid::Cell;
use crate::fields::{Field, Grid, Kind, Parameters, Pattern, Sweep, Wave};
use crate::real::Real;
use crate::vector::Vec3;

/// One batch's access to a field.
pub struct Reader<'a, R: Real> {
    field: &'a Field<R>,
    caches: Vec<CellCache<R>>,
    /// Those of the first waves, as far as they are grids.
    wave_caches: Vec<CellCache<R>>,
    /// Whether waves have been added to a uniform field's values.
    has_waves: bool,
    /// What each lane feels, after [`read`](Self::read).
    pub values: Vectors<R>,
}

/// The cell of one grid that each lane is in.
#[derive(Clone, Default)]
struct CellCache<R: Real> {
    corners: Vectors<R>,
    terms: [Vectors<R>; 8],
}

impl<'a, R: Real> Reader<'a, R> {
    pub fn new(field: &'a Field<R>) -> Self {
        let mut values = Vectors::default();
        for lane in 0..LANES {
            values.set(lane, field.uniform);
        }
        Self {
            field,
            caches: vec![CellCache::empty(); field.grids.len()],
            wave_caches: Vec::new(),
            has_waves: false,
            values,
        }
    }

    /// Sets [`values`](Self::values) for steps of `dt`, and marks the lanes that a grid holds.
    #[inline(always)]
    pub fn read(&mut self, particles: &Particles<R>, dt: R, in_grid: &mut [u32; LANES]) {
        if self.field.is_uniform() && !self.has_waves {
            return;
        }
        let mut sum = Vectors::default();
        for lane in 0..LANES {
            sum.set(lane, self.field.uniform);
        }
        for (grid, cache) in self.field.grids.iter().zip(&mut self.caches) {
            cache.add_field(grid, particles, &mut sum, in_grid);
        }
        for element in &self.field.elements {
            let parameters = element.parameters;
            // Each arm gets a loop without a branch.
            match element.kind {
                Kind::Dipole => add_element(Kind::Dipole, parameters, particles, dt, &mut sum),
                Kind::Mirror => add_element(Kind::Mirror, parameters, particles, dt, &mut sum),
                Kind::Solenoid => add_element(Kind::Solenoid, parameters, particles, dt, &mut sum),
                Kind::Magnet => add_element(Kind::Magnet, parameters, particles, dt, &mut sum),
            }
        }
        self.values = sum;
    }

    /// Adds the model's wave of that `number` to what [`read`](Self::read) gave.
    #[inline(always)]
    pub fn add_wave(
        &mut self,
        (number, wave): (usize, &Wave<R>),
        particles: &Particles<R>,
        dt: R,
        step: u64,
        in_grid: &mut [u32; LANES],
    ) {
        let amplitude = wave.amplitude(step.into());
        self.has_waves = true;
        if let Pattern::Grid(grid) = &wave.pattern {
            self.wave_caches.resize_with(self.wave_caches.len().max(number + 1), CellCache::empty);
            let mut pattern = Vectors::default();
            self.wave_caches[number].add_field(grid, particles, &mut pattern, in_grid);
            for lane in particles.lanes() {
                self.values.add(lane, pattern.get(lane) * amplitude);
            }
            return;
        }
        for lane in particles.lanes() {
            let (base, offset) = (particles.base.get(lane), particles.offset.get(lane));
            let sweep = Sweep {
                stride: particles.u.get(lane) * (dt * particles.slow[lane]),
                ahead: R::of(0.5),
            };
            self.values.add(lane, wave.pattern.felt(base, offset, sweep) * amplitude);
            in_grid[lane] |= u32::from(wave.pattern.holds(base, offset));
        }
    }
}

#[inline(always)]
fn add_element<R: Real>(
    kind: Kind,
    parameters: Parameters<R>,
    particles: &Particles<R>,
    dt: R,
    sum: &mut Vectors<R>,
) {
    for lane in particles.lanes() {
        let stride = particles.u.get(lane) * (dt * particles.slow[lane]);
        let point = particles.base.get(lane) + particles.offset.get(lane);
        sum.add(lane, parameters.field(kind, point, Sweep { stride, ahead: R::of(0.5) }));
    }
}

impl<R: Real> CellCache<R> {
    fn empty() -> Self {
        let mut cache = Self::default();
        for lane in 0..LANES {
            // Outside the grid, as befits terms of zero.
            cache.corners.set(lane, Vec3::from([-R::one(); 3]));
        }
        cache
    }

    #[inline(always)]
    fn add_field(
        &mut self,
        grid: &Grid<R>,
        particles: &Particles<R>,
        sum: &mut Vectors<R>,
        in_grid: &mut [u32; LANES],
    ) {
        let (mut sites, mut has_moved) = (Vectors::default(), [0u8; LANES]);
        for lane in particles.lanes() {
            let site = grid.site(particles.base.get(lane), particles.offset.get(lane));
            let (corner, held) = (site.map(R::floor), self.corners.get(lane));
            sites.set(lane, site);
            in_grid[lane] |= u32::from(grid.holds(site));
            has_moved[lane] =
                u8::from((corner.x != held.x) | (corner.y != held.y) | (corner.z != held.z));
        }
        // Few lanes change cell in a step, so they are looked for eight at a time.
        for (first, eight) in (0..).step_by(8).zip(has_moved.as_chunks::<8>().0) {
            let mut moved = u64::from_le_bytes(*eight);
            while moved != 0 {
                let lane = (first + moved.trailing_zeros() as usize / 8) % LANES;
                moved &= moved - 1;
                self.corners.set(lane, sites.get(lane).map(R::floor));
                for (terms, term) in self.terms.iter_mut().zip(grid.cell(sites.get(lane)).0) {
                    terms.set(lane, term);
                }
            }
        }
        let axes = grid.place.axes;
        for lane in particles.lanes() {
            let mut cell = Cell::default();
            for (term, terms) in cell.0.iter_mut().zip(&self.terms) {
                *term = terms.get(lane);
            }
            sum.add(lane, axes.to_lab(cell.at(sites.get(lane) - self.corners.get(lane))));
        }
    }
}
