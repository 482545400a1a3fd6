//! A simulation's fields and surfaces in the form and precision that solvers compute with.

use rayon::prelude::*;

use crate::fields::{Field, Grid, Sweep};
use crate::gyration::Rotation;
use crate::pusher::{Pushed, Scheme};
use crate::real::Real;
use crate::settings::Outside;
use crate::simulation::Simulation;
use crate::state::State;
use crate::surface::Sheet;
use crate::vector::{Axes, Vec3};

/// Near half a turn a step, the shears of [`Method::Gyration`] magnify rounding by the tangent.
const MAX_GYRATION_TANGENT: f64 = 16.0;

/// The form of a step. Both give the same orbit but for rounding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// Look up the fields, push and move, in lab coordinates.
    Leapfrog,
    /// Turn about z and move, in the frame of a uniform magnetic field: 6 operations, not 15.
    Gyration,
}

impl Method {
    /// The fastest method that suits `simulation`.
    pub fn fastest(simulation: &Simulation) -> Self {
        let Simulation { particles, magnetic, electric, surfaces, settings } = simulation;
        let per_charge = magnetic.uniform.length() * settings.substep() / 2.0;
        let gyrates = magnetic.is_uniform()
            && electric.is_empty()
            && surfaces.is_empty()
            // That scheme turns by a slightly different angle.
            && settings.scheme() != Scheme::HigueraCary
            && particles
                .par_iter()
                .all(|p| (p.charge / p.mass * per_charge).abs() <= MAX_GYRATION_TANGENT);
        if gyrates { Self::Gyration } else { Self::Leapfrog }
    }
}

/// All that the particles move through: the kernels' `Scene`.
#[derive(Clone, Debug)]
pub struct Model<R: Real> {
    pub(crate) method: Method,
    pub(crate) scheme: Scheme,
    pub(crate) dt: R,
    pub(crate) magnetic: Field<R>,
    pub(crate) electric: Field<R>,
    /// Its z lies along the uniform part of the magnetic field.
    pub(crate) frame: Axes<R>,
    /// The apertures, and then the detectors.
    pub(crate) sheets: Vec<Sheet<R>>,
    /// Each sheet's place among the simulation's surfaces.
    pub(crate) surface_numbers: Vec<usize>,
    pub(crate) stops_outside: bool,
}

impl<R: Real> Model<R> {
    /// The model of a checked `simulation`. The `method` is [`Method::Leapfrog`] or the
    /// [`fastest`](Method::fastest).
    pub fn new(simulation: &Simulation, method: Method) -> Self {
        let Simulation { magnetic, electric, surfaces, settings, .. } = simulation;
        let mut surface_numbers: Vec<_> = (0..surfaces.len()).collect();
        surface_numbers.sort_by_key(|&number| !surfaces[number].stops);
        Self {
            method,
            scheme: settings.scheme(),
            dt: R::of(settings.substep()),
            magnetic: magnetic.prepared(),
            electric: electric.prepared(),
            frame: Axes::along(magnetic.uniform, 0.0).unwrap_or_default().cast(),
            sheets: surface_numbers.iter().map(|&number| Sheet::new(&surfaces[number])).collect(),
            surface_numbers,
            stops_outside: simulation.grid_count() > 0 && settings.outside == Outside::Stop,
        }
    }

    /// The grids of B, and then those of E.
    #[inline(always)]
    pub(crate) fn grids(&self) -> impl Iterator<Item = &Grid<R>> {
        self.magnetic.grids.iter().chain(&self.electric.grids)
    }

    /// Whether a step can cross or stop at anything.
    pub(crate) fn watches(&self) -> bool {
        !self.sheets.is_empty() || self.stops_outside
    }

    /// Pushes the u of `state` through `steps` of a step, in the field that it feels over `sweep`.
    #[inline(always)]
    pub(crate) fn push(&self, state: &State<R>, sweep: Sweep<R>, steps: R) -> Pushed<R> {
        let kick = state.kick * steps;
        let b = self.magnetic.felt(state.base, state.offset, sweep) * kick;
        let e = self.electric.felt(state.base, state.offset, sweep) * kick;
        let e = Some(e).filter(|_| !self.electric.is_empty());
        self.scheme.push(state.u, self.scheme.slowdown(state.u), e, b)
    }

    /// The move of one step at this u.
    #[inline(always)]
    pub(crate) fn stride(&self, u: Vec3<R>) -> Vec3<R> {
        u * (self.dt * self.scheme.slowdown(u))
    }

    #[inline(always)]
    fn lab_offset(&self, state: &State<R>) -> Vec3<R> {
        match self.method {
            Method::Leapfrog => state.offset,
            Method::Gyration => self.frame.to_lab(state.offset),
        }
    }

    /// Moves all of the offset that fits into the base.
    #[inline(always)]
    pub(crate) fn fold(&self, state: &mut State<R>) {
        let lost = state.absorb(self.lab_offset(state));
        state.offset = match self.method {
            Method::Leapfrog => lost,
            Method::Gyration => self.frame.to_local(lost),
        };
    }

    /// The position of `state`, rounded once to the wider of the two precisions.
    #[inline(always)]
    pub fn position<S: Real>(&self, state: &State<R>) -> Vec3<S> {
        match S::IS_SINGLE {
            true => (state.base + self.lab_offset(state)).cast(),
            false => state.base.cast() + self.lab_offset(state).cast(),
        }
    }

    /// The velocity at the time of the position.
    #[inline(always)]
    pub fn velocity(&self, state: &State<R>) -> Vec3<R> {
        let half = R::of(0.5);
        if self.method == Method::Gyration {
            let stride = Rotation::new(state.kick * half).turn(state.u);
            return self.frame.to_lab(stride) * self.dt.recip();
        }
        let u = self.push(state, Sweep { stride: self.stride(state.u), ahead: R::zero() }, half).u;
        u * self.scheme.slowdown(u)
    }
}
