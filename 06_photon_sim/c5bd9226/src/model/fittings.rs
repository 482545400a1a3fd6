//! The focal spot, the bowtie, the grid and the detector's fluorescence, as the transport sees them.

use bytemuck::{Pod, Zeroable};
use common::{Result, ensure};
use glam::{DVec3, Vec2};

use super::Energies;
use super::tables::threshold;
use crate::cpu::random::{exponential, uniform};
use crate::physics::angles::AngularLaws;
use crate::physics::{Material, Spectrum};
use crate::scene::{Rays, Scene, Signal};

/// With less passing the bowtie, it would take over a hundred tries to draw one photon.
const LEAST_TRANSMISSION: f64 = 0.01;

/// Their numbers. All are 0 for what the scanner lacks.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Shapes {
    /// The size of the focal spot over that of the field.
    pub spot: Vec2,
    /// The part of the grid's face that strips cover.
    pub strip_share: f32,
    /// The periods of the grid that a ray crosses for each column that it moves in a cm of depth.
    pub periods_per_slope: f32,
    /// That slope of the strips at column 0.
    pub first_slope: f32,
    /// How it grows with each column.
    pub slope_step: f32,
    /// The photons that a collision in the detector's absorber may send on.
    pub escape_count: u32,
}

/// A photon that a collision in the detector's absorber sends on, in any direction: a K line, or
/// the scattered one.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Escape {
    /// A collision emits the first whose threshold is above its random word.
    pub threshold: u32,
    /// The node of its energy.
    pub node: u32,
    /// Its free path over the absorber's thickness.
    pub free_path: f32,
}

/// Their numbers and tables. The table of what the scanner lacks is empty.
#[derive(Debug, Default)]
pub struct Fittings {
    /// The numbers.
    pub shapes: Shapes,
    /// The path beyond its thinnest at even places across the field, and then by node its
    /// attenuation.
    pub bowtie: Vec<f32>,
    /// By node, the optical depth of the grid's height in a strip and in a gap.
    pub grid: Vec<[f32; 2]>,
    /// By node and line.
    pub escapes: Vec<Escape>,
    /// The share of the spectrum's photons that passes the rest of the bowtie.
    pub transmission: f64,
    /// The periods of the grid that a ray from the side of the focal spot crosses.
    spot_periods: f64,
}

/// From the source to a place in the field, along the detector's axes.
fn towards(scene: &Scene, across: f64, up: f64) -> DVec3 {
    let (detector, field) = (&scene.detector, scene.field());
    let place = field.centre + field.size * (glam::dvec2(across, up) - 0.5);
    detector.axes().transpose() * (detector.centre - scene.source.position) + place.extend(0.0)
}

/// The paths through the bowtie at the places of its table.
fn bowtie_paths(scene: &Scene) -> Option<(&Material, Vec<f64>)> {
    let bowtie = scene.scanner.bowtie.as_ref()?;
    let paths = (0..=Fittings::BOWTIE_STEPS).map(|step| {
        let ray = towards(scene, step as f64 / Fittings::BOWTIE_STEPS as f64, 0.5);
        bowtie.thickness(ray.x.atan2(ray.z).to_degrees())
    });
    Some((&bowtie.material, paths.collect()))
}

fn least(paths: &[f64]) -> f64 {
    paths.iter().copied().fold(f64::INFINITY, f64::min)
}

/// The spectrum behind the flat filters and the thinnest part of the bowtie.
pub(super) fn least_filtered_spectrum(scene: &Scene) -> Result<Spectrum> {
    let spectrum = scene.source.emission.filtered()?;
    match bowtie_paths(scene) {
        Some((material, paths)) => spectrum.filtered(material, least(&paths)),
        None => Ok(spectrum),
    }
}

/// The mean of 1 - cos of Rayleigh's angle.
fn mean_turn(laws: &AngularLaws, energy: f64) -> f64 {
    let half_sines = (0..64).map(|step| (f64::from(step) + 0.5) / 64.0);
    let weighted = half_sines.map(|sine| (sine * laws.rayleigh(energy, sine), 2.0 * sine * sine));
    let (sum, turns) = weighted
        .fold((0.0, 0.0), |(sum, turns), (weight, turn)| (sum + weight, turns + weight * turn));
    turns / sum
}

impl Fittings {
    /// The intervals of the bowtie's table.
    pub const BOWTIE_STEPS: usize = 256;
    /// The collisions in the absorber that are followed.
    const GENERATIONS: usize = 4;

    pub(super) fn new(scene: &Scene, spectrum: &Spectrum, energies: &Energies) -> Result<Self> {
        let (scanner, mut fittings) =
            (&scene.scanner, Self { transmission: 1.0, ..Self::default() });
        let is_shaped = scanner.focal_spot.is_some() || scanner.bowtie.is_some();
        ensure!(
            !is_shaped
                || scene.source.rays == Rays::Point && scene.field().size.min_element() > 0.0,
            "a focal spot or a bowtie needs a point source"
        );
        if let Some(spot) = scanner.focal_spot {
            fittings.shapes.spot = (spot / scene.field().size).as_vec2();
        }
        fittings.add_bowtie(scene, &energies.weights(spectrum), energies);
        ensure!(fittings.transmission >= LEAST_TRANSMISSION, "almost nothing passes the bowtie");
        fittings.add_grid(scene, energies);
        fittings.add_escapes(scene, energies);
        Ok(fittings)
    }

    fn add_bowtie(&mut self, scene: &Scene, weights: &[f64], energies: &Energies) {
        const ROWS: u32 = 16;
        let Some((material, paths)) = bowtie_paths(scene) else { return };
        let thinnest = least(&paths);
        let attenuations: Vec<_> =
            energies.all().map(|energy| material.attenuation(energy)).collect();
        self.bowtie =
            (paths.iter().map(|path| path - thinnest).chain(attenuations.iter().copied()))
                .map(|value| value as f32)
                .collect();
        let (mut emitted, mut passed) = (0.0, 0.0);
        for step in 0..4 * Self::BOWTIE_STEPS {
            let across = (step as f64 + 0.5) / (4 * Self::BOWTIE_STEPS) as f64;
            let rays = (0..ROWS)
                .map(|row| towards(scene, across, (f64::from(row) + 0.5) / f64::from(ROWS)));
            let solid_angle: f64 = rays.map(|ray| ray.length().powi(-3)).sum();
            let path = f64::from(self.bowtie_path(across as f32));
            let shares =
                weights.iter().zip(&attenuations).map(|(weight, mu)| weight * (-mu * path).exp());
            emitted += solid_angle;
            passed += solid_angle * shares.sum::<f64>();
        }
        self.transmission = passed / emitted;
    }

    /// The path through the bowtie beyond its thinnest, at a place from 0 to 1 across the field.
    #[inline(always)]
    pub fn bowtie_path(&self, across: f32) -> f32 {
        let place = across * Self::BOWTIE_STEPS as f32;
        let step = (place as usize).min(Self::BOWTIE_STEPS - 1);
        (self.bowtie[step + 1] - self.bowtie[step]).mul_add(place - step as f32, self.bowtie[step])
    }

    /// Its attenuation at each node, if there is one.
    #[inline(always)]
    pub fn bowtie_attenuation(&self) -> Option<&[f32]> {
        self.bowtie.get(Self::BOWTIE_STEPS + 1..)
    }

    fn add_grid(&mut self, scene: &Scene, energies: &Energies) {
        let Some(grid) = &scene.scanner.grid else { return };
        let (detector, pitch) = (&scene.detector, scene.detector.pitch().x);
        let to_panel = detector.axes().transpose();
        let (first, step) = match scene.source.rays {
            Rays::Point => (
                to_panel * (detector.centre - scene.source.position)
                    - DVec3::X * detector.size.x / 2.0,
                pitch,
            ),
            Rays::Parallel(direction) => (to_panel * direction, 0.0),
        };
        self.shapes.strip_share = grid.strip_share() as f32;
        self.shapes.periods_per_slope = (grid.height() * pitch * grid.strips_per_cm) as f32;
        self.shapes.first_slope = (first.x / first.z / pitch) as f32;
        self.shapes.slope_step = (step / first.z / pitch) as f32;
        let half_spot = scene.scanner.focal_spot.map_or(0.0, |spot| spot.x / 2.0);
        self.spot_periods = (half_spot / first.z).abs() * grid.height() * grid.strips_per_cm;
        let depths = |energy| {
            [&grid.strips, &grid.interspace]
                .map(|own| (own.attenuation(energy) * grid.height()) as f32)
        };
        self.grid = energies.all().map(depths).collect();
    }

    fn add_escapes(&mut self, scene: &Scene, energies: &Energies) {
        let loses = scene.scanner.has_k_escape && scene.detector.signal == Signal::Energy;
        let Some(sheet) = scene
            .detector
            .absorber
            .as_ref()
            .filter(|sheet| loses && !sheet.material.elements.is_empty())
        else {
            return;
        };
        let (material, laws) = (&sheet.material, AngularLaws::new(&sheet.material));
        for energy in energies.all() {
            let at = material.coefficients(energy);
            let lines = material
                .fluorescence(energy)
                .into_iter()
                .map(|(line, chance)| (line, chance * at.photoelectric));
            // The transport approximation: what is scattered forwards stays where it is.
            let scattered = (energy, at.compton + at.rayleigh * mean_turn(&laws, energy));
            let mut sum = 0.0;
            self.escapes.extend(lines.chain([scattered]).map(|(own, rate)| {
                sum += rate / at.total();
                Escape {
                    threshold: threshold(sum),
                    node: energies.node(own.min(energy) as f32).min(energies.nodes - 1),
                    free_path: (1.0 / (material.attenuation(own) * sheet.thickness)) as f32,
                }
            }));
        }
        self.shapes.escape_count = self.escapes.len() as u32 / energies.nodes;
    }

    /// The node of the photon that leaves the absorber, if any does, after a collision at this
    /// `part` of its thickness. `fittings.cuh` does the same.
    #[inline(always)]
    pub fn escape(
        &self,
        mut node: u32,
        mut part: f32,
        mut draw: impl FnMut() -> [u32; 4],
    ) -> Option<u32> {
        let count = self.shapes.escape_count as usize;
        for _ in 0..Self::GENERATIONS {
            let [kind_word, cosine_word, length_word, _] = draw();
            let sent = self.escapes[node as usize * count..][..count]
                .iter()
                .find(|sent| kind_word < sent.threshold)?;
            let cosine = uniform(cosine_word >> 9, 23).mul_add(2.0, -1.0);
            (node, part) =
                (sent.node, (exponential(length_word) * cosine).mul_add(sent.free_path, part));
            if !(0.0..=1.0).contains(&part) {
                return Some(node);
            }
        }
        None
    }

    /// The mean part of a primary photon's signal that the grid and the escapes leave, at normal
    /// incidence on an absorber of that optical `depth`.
    pub(super) fn primary_share(&self, energies: &Energies, node: usize, depth: f32) -> f64 {
        const POINTS: u32 = 4096;
        /// Multiples of their roots cover the random words far more evenly than chance does.
        const PRIMES: [[u32; 4]; Fittings::GENERATIONS] =
            [[2, 3, 5, 0], [7, 11, 13, 0], [17, 19, 23, 0], [29, 31, 37, 0]];
        let steps =
            PRIMES.map(|primes| primes.map(|prime| threshold(f64::from(prime).sqrt().fract())));
        let escaped = (0..POINTS).filter(|_| !self.escapes.is_empty()).filter_map(|point| {
            let collided = (point as f32 + 0.5) / POINTS as f32;
            let mut draws =
                steps.iter().map(|steps| steps.map(|step| step.wrapping_mul(point + 1)));
            let part = -(collided * (-depth).exp_m1()).ln_1p() / depth;
            self.escape(node as u32, part, || draws.next().unwrap_or_default())
        });
        let lost = escaped
            .map(|own| f64::from(energies.energy(own) / energies.energy(node as u32)))
            .sum::<f64>()
            / f64::from(POINTS);
        let passes = self.grid.get(node).map_or(1.0, |&depths| self.grid_transmission(depths));
        passes * (1.0 - lost)
    }

    /// The part of the primary photons that passes a grid with those optical depths. The strips point
    /// at the middle of the focal spot, so rays from its sides meet their flanks.
    fn grid_transmission(&self, depths: [f32; 2]) -> f64 {
        const PLACES: u32 = 16;
        let ([strip, gap], strips) = (depths.map(f64::from), f64::from(self.shapes.strip_share));
        if self.spot_periods == 0.0 {
            return strips * (-strip).exp() + (1.0 - strips) * (-gap).exp();
        }
        let from_place = |place: u32| {
            let periods = self.spot_periods * (f64::from(place) + 0.5) / f64::from(PLACES);
            let (whole, part) = (periods.floor(), periods.fract());
            // By where a ray enters, its way through strips is a trapezoid between these two.
            let (most, least) = (part.min(strips), (part + strips - 1.0).max(0.0));
            let [high, low] =
                [most, least].map(|way| gap + (strip - gap) * (whole * strips + way) / periods);
            let between = if high == low {
                (-low).exp()
            } else {
                ((-low).exp() - (-high).exp()) / (high - low)
            };
            (part - strips).abs() * (-high).exp()
                + (1.0 - strips - part).abs() * (-low).exp()
                + 2.0 * (most - least) * between
        };
        (0..PLACES).map(from_place).sum::<f64>() / f64::from(PLACES)
    }
}
