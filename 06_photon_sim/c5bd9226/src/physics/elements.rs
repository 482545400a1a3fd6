//! The embedded data of each element.

use std::sync::LazyLock;

use common::input::quoted;
use common::{Result, invalid};

use super::{interval, number, rows};

/// How likely each interaction is: per g/cm2 of an element, or per cm of a material.
#[derive(Clone, Copy, Debug, Default)]
pub struct Coefficients {
    /// Photoelectric absorption.
    pub photoelectric: f64,
    /// Incoherent scattering.
    pub compton: f64,
    /// Coherent scattering.
    pub rayleigh: f64,
    /// The share of the energy that stays behind, from which kerma follows.
    pub energy_absorption: f64,
}

impl Coefficients {
    /// The attenuation coefficient.
    pub fn total(self) -> f64 {
        self.photoelectric + self.compton + self.rayleigh
    }

    pub(super) fn from_array(values: [f64; 4]) -> Self {
        let [photoelectric, compton, rayleigh, energy_absorption] = values;
        Self { photoelectric, compton, rayleigh, energy_absorption }
    }
}

/// What follows an absorption above the K edge.
#[derive(Debug)]
pub struct KShell {
    /// The binding energy.
    pub edge: f64,
    /// The energy of K-alpha and of K-beta, each with its probability per absorption.
    pub lines: [(f64, f64); 2],
}

/// One element.
#[derive(Debug)]
pub struct Element {
    /// Its chemical symbol.
    pub symbol: &'static str,
    /// Its atomic weight in g/mol.
    pub weight: f64,
    /// Its fluorescence, from aluminium on.
    pub k_shell: Option<KShell>,
    log_energies: Vec<f64>,
    log_coefficients: Vec<[f64; 4]>,
    /// Momentum transfers in 1/angstrom, the same for every element.
    pub(super) momenta: Vec<f64>,
    pub(super) form_factors: Vec<f64>,
    pub(super) incoherent_functions: Vec<f64>,
}

static ELEMENTS: LazyLock<Vec<Element>> = LazyLock::new(|| {
    let sections: Vec<_> = rows(include_str!("../../data/cross_sections.csv")).collect();
    let functions: Vec<_> = rows(include_str!("../../data/scattering_functions.csv")).collect();
    let elements = rows(include_str!("../../data/elements.csv")).map(|cells| {
        let sections = || sections.iter().filter(|row| row[0] == cells[0]);
        let function = |column: usize| {
            let own = functions.iter().filter(|row| row[0] == cells[0]);
            own.map(|row| number(row[column])).collect()
        };
        Element {
            symbol: cells[1],
            weight: number(cells[2]),
            k_shell: (!cells[3].is_empty()).then(|| k_shell(&cells[3..])),
            log_energies: sections().map(|row| number(row[1]).ln()).collect(),
            log_coefficients: sections()
                .map(|row| [2, 3, 4, 5].map(|column| number(row[column]).ln()))
                .collect(),
            momenta: function(1),
            form_factors: function(2),
            incoherent_functions: function(3),
        }
    });
    elements.collect()
});

fn k_shell(cells: &[&str]) -> KShell {
    let [edge, emission, jump, alpha, beta, alpha_share] =
        std::array::from_fn(|column| number(cells[column]));
    let probability = emission * (1.0 - 1.0 / jump);
    let lines = [(alpha, probability * alpha_share), (beta, probability * (1.0 - alpha_share))];
    KShell { edge, lines }
}

impl Element {
    /// Every element that has data.
    pub fn all() -> &'static [Self] {
        &ELEMENTS
    }

    /// The element with that symbol, in any case.
    pub fn named(symbol: &str) -> Result<&'static Self> {
        let found = Self::all().iter().find(|element| element.symbol.eq_ignore_ascii_case(symbol));
        found.ok_or_else(|| {
            let known: Vec<_> = Self::all().iter().map(|element| element.symbol).collect();
            invalid!("no data for the element {}; there are {}", quoted(symbol), known.join(" "))
        })
    }

    /// The fields of [`Coefficients`] in cm2/g, interpolated log-log and never across an edge.
    pub(super) fn coefficients(&self, energy: f64) -> [f64; 4] {
        let energies = &self.log_energies;
        // Caesium's table starts with an edge at 1.003 keV, from which no line leads down.
        let log_energy = energy.ln().max(energies[0]);
        let row = interval(energies, log_energy);
        let share = (log_energy - energies[row]) / (energies[row + 1] - energies[row]);
        let (below, above) = (self.log_coefficients[row], self.log_coefficients[row + 1]);
        std::array::from_fn(|kind| (below[kind] + share * (above[kind] - below[kind])).exp())
    }
}
