//! Mixtures of elements.

use common::input::quoted;
use common::{Result, ensure, invalid};

use super::{Coefficients, Element, number, rows};

const TABLE: &str = include_str!("../../data/materials.csv");

/// How far the mass fractions of a rounded table may be from adding up.
const FRACTION_SLACK: f64 = 0.02;

/// What a part of the scene is made of.
#[derive(Clone, Debug)]
pub struct Material {
    /// The name under which its dose is reported.
    pub name: String,
    /// In g/cm3.
    pub density: f64,
    /// Each element with its share of the mass.
    pub elements: Vec<(&'static Element, f64)>,
    /// Absorption per cm that no element accounts for: all that the course's materials have.
    pub plain_absorption: f64,
}

impl Material {
    /// The names of the built-in materials.
    pub fn names() -> impl Iterator<Item = &'static str> {
        rows(TABLE).map(|cells| cells[0]).chain(["vacuum"])
    }

    /// A built-in material.
    pub fn named(name: &str) -> Result<Self> {
        let wanted = name.to_lowercase().replace("aluminum", "aluminium");
        if wanted == "vacuum" {
            return Ok(Self::absorber("vacuum", 0.0));
        }
        let cells = rows(TABLE).find(|cells| cells[0] == wanted).ok_or_else(|| {
            let known: Vec<_> = Self::names().collect();
            invalid!("unknown material {}; built in are {}", quoted(name), known.join(", "))
        })?;
        let pairs = cells[2].split(' ').filter_map(|pair| pair.split_once(':'));
        let fractions = pairs.map(|(symbol, share)| Ok((Element::named(symbol)?, number(share))));
        Self::from_fractions(cells[0], number(cells[1]), fractions.collect::<Result<_>>()?)
    }

    /// A material that only absorbs, `mu` per cm at any energy.
    pub fn absorber(name: &str, mu: f64) -> Self {
        Self { name: name.into(), density: 0.0, elements: Vec::new(), plain_absorption: mu }
    }

    /// A mixture by mass fractions, which must add up to 1 or to 100.
    pub fn from_fractions(
        name: &str,
        density: f64,
        fractions: Vec<(&'static Element, f64)>,
    ) -> Result<Self> {
        let sum: f64 = fractions.iter().map(|(_, share)| share).sum();
        ensure!(
            [1.0, 100.0].iter().any(|whole| (sum / whole - 1.0).abs() <= FRACTION_SLACK),
            "the mass fractions add up to {sum:.4}, not to 1 or 100"
        );
        Ok(Self::from_masses(name, density, fractions))
    }

    /// A compound by a formula without brackets, such as `Gd2O2S`.
    pub fn from_formula(name: &str, density: f64, formula: &str) -> Result<Self> {
        let malformed = || invalid!("expected a formula without brackets, such as C5H8O2");
        let (mut masses, mut rest) = (Vec::new(), formula);
        while masses.is_empty() || !rest.is_empty() {
            let capital = |c: char| c.is_ascii_uppercase();
            let tail = rest.strip_prefix(capital).ok_or_else(malformed)?;
            let (term, after) = rest.split_at(1 + tail.find(capital).unwrap_or(tail.len()));
            let count = term.trim_start_matches(|c: char| c.is_ascii_alphabetic());
            let element = Element::named(&term[..term.len() - count.len()])?;
            let count = if count.is_empty() { Some(1.0) } else { count.parse().ok() };
            let count = count.filter(|count| (1e-9..=1e9).contains(count)).ok_or_else(malformed)?;
            masses.push((element, count * element.weight));
            rest = after;
        }
        Ok(Self::from_masses(name, density, masses))
    }

    /// A mixture of materials, each with its share of the volume.
    pub fn blend(name: &str, parts: &[(&Self, f64)]) -> Self {
        let masses = parts.iter().flat_map(|&(part, volume)| {
            let mass = part.density * volume;
            part.elements.iter().map(move |&(element, share)| (element, share * mass))
        });
        let density = parts.iter().map(|(part, volume)| part.density * volume).sum();
        Self::from_masses(name, density, masses.collect())
    }

    fn from_masses(name: &str, density: f64, masses: Vec<(&'static Element, f64)>) -> Self {
        let sum: f64 = masses.iter().map(|(_, mass)| mass).sum();
        let shares = Element::all().iter().map(|element| {
            let own = masses.iter().filter(|(other, _)| other.symbol == element.symbol);
            (element, own.map(|(_, mass)| mass / sum).sum())
        });
        let elements = shares.filter(|&(_, share)| share > 0.0).collect();
        Self { name: name.into(), density, elements, plain_absorption: 0.0 }
    }

    /// Its coefficients per cm.
    pub fn coefficients(&self, energy: f64) -> Coefficients {
        let mut sums = [self.plain_absorption, 0.0, 0.0, self.plain_absorption];
        for (element, share) in &self.elements {
            for (sum, value) in sums.iter_mut().zip(element.coefficients(energy)) {
                *sum += self.density * share * value;
            }
        }
        Coefficients::from_array(sums)
    }

    /// Its attenuation per cm.
    pub fn attenuation(&self, energy: f64) -> f64 {
        self.coefficients(energy).total()
    }

    /// The energy of each K line, with its probability per absorption of a photon of `energy`.
    pub fn fluorescence(&self, energy: f64) -> Vec<(f64, f64)> {
        let absorption = self.coefficients(energy).photoelectric;
        let lines = self.elements.iter().filter_map(|(element, share)| {
            let shell = element.k_shell.as_ref()?;
            let own = self.density * share * element.coefficients(energy)[0] / absorption;
            let excited = if energy >= shell.edge { own } else { 0.0 };
            Some(shell.lines.map(|(line, probability)| (line, probability * excited)))
        });
        lines.flatten().collect()
    }
}
