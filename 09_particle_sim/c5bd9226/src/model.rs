//! A simulation's fields and surfaces in the form and precision that solvers compute with.

use rayon::prelude::*;

use crate::fields::{Field, Grid, Moment, Pattern, Sweep, Wave};
use crate::gyration::Rotation;
use crate::pusher::{Pushed, Scheme};
use crate::real::Real;
use crate::settings::Outside;
use crate::simulation::{Additions, Simulation};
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
    pub(crate) waves: Vec<Wave<R>>,
    /// The time of step 0.
    pub(crate) epoch: f64,
    pub(crate) has_start_times: bool,
}

impl<R: Real> Model<R> {
    /// The model of a checked `simulation`. The `method` is [`Method::Leapfrog`] or the
    /// [`fastest`](Method::fastest).
    pub fn new(simulation: &Simulation, method: Method) -> Self {
        Self::with(simulation, &Additions::default(), method)
    }

    /// The same with `additions`, which need [`Method::Leapfrog`].
    pub fn with(simulation: &Simulation, additions: &Additions, method: Method) -> Self {
        let (epoch, has_maps) =
            (additions.epoch(), simulation.grid_count() > 0 || additions.has_maps());
        let Simulation { magnetic, electric, surfaces, settings, .. } = simulation;
        let mut surface_numbers: Vec<_> = (0..surfaces.len()).collect();
        surface_numbers.sort_by_key(|&number| !surfaces[number].stops);
        let mut waves: Vec<_> =
            additions.parts.iter().map(|part| part.wave(settings.substep(), epoch)).collect();
        // The kernels read the first few faster, and grids gain the most from that.
        waves.sort_by_key(|wave| {
            (!matches!(wave.pattern, Pattern::Grid(_)), wave.pattern.map().is_none())
        });
        Self {
            method,
            scheme: settings.scheme(),
            dt: R::of(settings.substep()),
            magnetic: magnetic.prepared(),
            electric: electric.prepared(),
            frame: Axes::along(magnetic.uniform, 0.0).unwrap_or_default().cast(),
            sheets: surface_numbers.iter().map(|&number| Sheet::new(&surfaces[number])).collect(),
            surface_numbers,
            stops_outside: has_maps && settings.outside == Outside::Stop,
            waves,
            epoch,
            has_start_times: !additions.start_times.is_empty(),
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

    /// Whether any field is a map.
    #[inline(always)]
    pub(crate) fn has_maps(&self) -> bool {
        self.grids().next().is_some() || self.waves.iter().any(|wave| wave.pattern.map().is_some())
    }

    /// Whether there is an electric field.
    #[inline(always)]
    pub(crate) fn has_e(&self) -> bool {
        !self.electric.is_empty() || self.waves.iter().any(|wave| wave.is_electric)
    }

    /// The B and the E that a particle at `base + offset` feels.
    #[inline(always)]
    pub(crate) fn fields(
        &self,
        base: Vec3<R>,
        offset: Vec3<R>,
        sweep: Sweep<R>,
        at: Moment,
    ) -> [Vec3<R>; 2] {
        let mut fields =
            [self.magnetic.felt(base, offset, sweep), self.electric.felt(base, offset, sweep)];
        for wave in &self.waves {
            let sum = &mut fields[usize::from(wave.is_electric)];
            *sum = *sum + wave.pattern.felt(base, offset, sweep) * wave.amplitude(at);
        }
        fields
    }

    /// Pushes the u of `state` through `steps` of a step, in the field that it feels over `sweep`.
    #[inline(always)]
    pub(crate) fn push(
        &self,
        state: &State<R>,
        sweep: Sweep<R>,
        steps: R,
        at: Moment,
    ) -> Pushed<R> {
        let ([b, e], kick) = (self.fields(state.base, state.offset, sweep, at), state.kick * steps);
        self.scheme.push(
            state.u,
            self.scheme.slowdown(state.u),
            self.has_e().then_some(e * kick),
            b * kick,
        )
    }

    /// The move of one step at this u.
    #[inline(always)]
    pub(crate) fn stride(&self, u: Vec3<R>) -> Vec3<R> {
        u * (self.dt * self.scheme.slowdown(u))
    }

    #[inline(always)]
    fn lab_offset(&self, state: &State<R>) -> Vec3<R> {
        match self.method {
            Method::Leapfrog if state.waits() => Vec3::default(),
            Method::Leapfrog => state.offset,
            Method::Gyration => self.frame.to_lab(state.offset),
        }
    }

    /// Moves all of the offset that fits into the base.
    #[inline(always)]
    pub(crate) fn fold(&self, state: &mut State<R>) {
        if state.waits() {
            return;
        }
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
        self.velocity_after(state, 0)
    }

    /// The same after so many `steps`, which matters in a field that oscillates.
    #[inline(always)]
    pub fn velocity_after(&self, state: &State<R>, steps: u64) -> Vec3<R> {
        if state.waits() {
            return Vec3::default();
        }
        let half = R::of(0.5);
        if self.method == Method::Gyration {
            let stride = Rotation::new(state.kick * half).turn(state.u);
            return self.frame.to_lab(stride) * self.dt.recip();
        }
        let u = self
            .push(
                state,
                Sweep { stride: self.stride(state.u), ahead: R::zero() },
                half,
                steps.into(),
            )
            .u;
        u * self.scheme.slowdown(u)
    }
}
