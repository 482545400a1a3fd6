//! The physics of a scene's materials, source and detector at each node of energy.

use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;

use super::{Energies, Fittings, alias};
use crate::physics::angles::AngularLaws;
use crate::physics::{Material, Spectrum, air_kerma};
use crate::scene::{Physics, Scene, Signal};
use crate::tally::electronvolts;

/// Ray tracing takes so many neighbouring nodes as one band, which spans about 1% in energy.
const BAND_NODES: usize = 4;

/// A K line of a material.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Line {
    /// An absorption emits the first line whose threshold is above its random word.
    pub threshold: u32,
    /// In keV.
    pub energy: f32,
}

/// Flat arrays. The last index runs fastest.
#[derive(Debug, Default)]
pub struct Tables {
    /// By material and node, per cm.
    pub attenuation: Vec<f32>,
    /// By material and node: a random word below the first means Compton scattering, else one below
    /// the second Rayleigh scattering, and any other absorption.
    pub processes: Vec<[u32; 2]>,
    /// By material, Compton or Rayleigh, and row: an alias table over even bins of the root of the
    /// sine of half the angle, which crowds them where Rayleigh's peak is.
    pub angles: Vec<u32>,
    /// The rows of `angles` for each process, one for every [`Self::ROW_NODES`] nodes.
    pub rows: u32,
    /// By material, node and line.
    pub lines: Vec<Line>,
    /// How many lines each has; none without fluorescence.
    pub line_count: u32,
    /// An alias table over the nodes, unless the source has one energy.
    pub spectrum: Vec<u32>,
    /// By node: energy in eV times air's mass energy-absorption coefficient, for a kerma detector.
    pub kerma: Vec<f32>,
    /// By node: the optical depth of the detector's absorber, if it has one.
    pub absorber: Vec<f32>,
    /// The spectrum for ray tracing, by row and band. The rows are the signal per source photon at
    /// normal incidence, the absorber's optical depth, each material's attenuation, and any bowtie's.
    pub bands: Vec<f32>,
    /// How many bands there are.
    pub band_count: u32,
}

impl Tables {
    /// An alias table of angles has 2 to this power of bins.
    pub const ANGLE_BITS: u32 = 8;
    /// The same for the spectrum.
    pub const SPECTRUM_BITS: u32 = 11;
    /// The nodes between two rows of angles. A photon takes either row, by its distance from them.
    pub const ROW_NODES: u32 = 16;

    pub(super) fn new(
        scene: &Scene,
        materials: &[Material],
        spectrum: &Spectrum,
        energies: &Energies,
        fittings: &Fittings,
    ) -> Self {
        let mut tables = Self::default();
        let coefficients = materials
            .par_iter()
            .flat_map_iter(|material| energies.all().map(|energy| material.coefficients(energy)));
        (tables.attenuation, tables.processes) = coefficients
            .map(|at| {
                let shares = [at.compton, at.compton + at.rayleigh].map(|mu| mu / at.total());
                (at.total() as f32, shares.map(threshold))
            })
            .unzip();
        if let Physics::Full { cutoff, fluorescence } = scene.physics {
            tables.rows = (energies.nodes - 1).div_ceil(Self::ROW_NODES) + 1;
            tables.angles = angles(materials, energies, tables.rows);
            if fluorescence {
                tables.add_lines(materials, energies, cutoff);
            }
        }
        tables.add_detector(scene, energies);

        let mut weights = energies.weights(spectrum);
        tables.add_bands(&weights, scene.detector.signal, energies, fittings);
        if weights[1..].iter().any(|&weight| weight > 0.0) {
            weights.resize(1 << Self::SPECTRUM_BITS, 0.0);
            tables.spectrum = alias::table(&weights);
        }
        tables
    }

    fn add_lines(&mut self, materials: &[Material], energies: &Energies, cutoff: f64) {
        let lines_at = |material: &Material, energy: f64| {
            material.fluorescence(energy).into_iter().filter(move |&(line, _)| line >= cutoff)
        };
        let counts = materials.iter().map(|material| lines_at(material, cutoff).count());
        let count = counts.max().unwrap_or(0);
        self.line_count = count as u32;
        for material in materials {
            for energy in energies.all() {
                let lines = lines_at(material, energy).scan(0.0, |sum, (line, probability)| {
                    *sum += probability;
                    Some(Line { threshold: threshold(*sum), energy: line as f32 })
                });
                self.lines.extend(lines.chain(std::iter::repeat(Line::default())).take(count));
            }
        }
    }

    fn add_detector(&mut self, scene: &Scene, energies: &Energies) {
        if scene.detector.signal == Signal::Kerma {
            self.kerma = energies.all().map(|energy| air_kerma(energy) as f32).collect();
        }
        if let Some(sheet) = &scene.detector.absorber {
            let depth = |energy| (sheet.material.attenuation(energy) * sheet.thickness) as f32;
            self.absorber = energies.all().map(depth).collect();
        }
    }

    fn add_bands(
        &mut self,
        weights: &[f64],
        signal: Signal,
        energies: &Energies,
        fittings: &Fittings,
    ) {
        let signal_at = |node: usize| {
            let depth = self.absorber.get(node).copied().unwrap_or_default();
            weights[node]
                * fittings.primary_share(energies, node, depth)
                * match signal {
                    Signal::Energy => electronvolts(energies.energy(node as u32)).into(),
                    Signal::Counts => 1.0,
                    Signal::Kerma => f64::from(self.kerma[node]),
                }
        };
        let signals: Vec<_> = (0..weights.len()).into_par_iter().map(signal_at).collect();
        let bands = (0..weights.len()).step_by(BAND_NODES).filter_map(|first| {
            let nodes = first..weights.len().min(first + BAND_NODES);
            let signal: f64 = signals[nodes.clone()].iter().sum();
            let mean = |row: &[f32]| {
                let terms = nodes.clone().map(|node| signals[node] * f64::from(row[node]));
                (terms.sum::<f64>() / signal) as f32
            };
            (signal > 0.0).then(|| {
                let absorber = if self.absorber.is_empty() { 0.0 } else { mean(&self.absorber) };
                let materials = self
                    .attenuation
                    .chunks(weights.len())
                    .chain(fittings.bowtie_attenuation())
                    .map(mean);
                [signal as f32, absorber].into_iter().chain(materials).collect()
            })
        });
        let bands: Vec<Vec<f32>> = bands.collect();
        let rows = (0..bands[0].len()).flat_map(|row| bands.iter().map(move |band| band[row]));
        (self.bands, self.band_count) = (rows.collect(), bands.len() as u32);
    }
}

/// The random words below this have that probability.
pub(super) fn threshold(probability: f64) -> u32 {
    (probability * 2f64.powi(32)).round() as u32
}

fn angles(materials: &[Material], energies: &Energies, rows: u32) -> Vec<u32> {
    let bins = 1u32 << Tables::ANGLE_BITS;
    let laws: Vec<_> = materials.iter().map(AngularLaws::new).collect();
    let processes = laws.iter().flat_map(|laws| {
        [AngularLaws::compton, AngularLaws::rayleigh].map(|process| (laws, process))
    });
    let rows: Vec<_> = processes.flat_map(|law| (0..rows).map(move |row| (law, row))).collect();
    let tables = rows.into_par_iter().flat_map_iter(|((laws, process), row)| {
        let energy = energies.energy(row * Tables::ROW_NODES).into();
        // With v^2 the sine of half the angle, solid angle grows as v^3 dv.
        let density = |v: f64| v.powi(3) * process(laws, energy, v * v);
        let gauss_points = [0.5 - 3f64.sqrt() / 6.0, 0.5 + 3f64.sqrt() / 6.0];
        let weight = |bin: u32| {
            gauss_points.iter().map(|at| density((f64::from(bin) + at) / f64::from(bins))).sum()
        };
        alias::table(&(0..bins).map(weight).collect::<Vec<f64>>())
    });
    tables.collect()
}
